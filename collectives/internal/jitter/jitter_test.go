package jitter

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/weftsim/weft/engine"
)

const samples = 50_000

func factors(draw func(i int32) engine.Time) []float64 {
	all := make([]float64, samples)
	for i := range all {
		all[i] = float64(draw(int32(i))) / float64(engine.Second)
	}
	return all
}

// Each limit is about four standard errors.
func TestDrawsAreIndependentAndLogNormalWithMeanOne(t *testing.T) {
	for _, deviation := range []float64{0.001, 0.05, 0.3, 1} {
		for along, draw := range map[string]func(i int32) engine.Time{
			"steps": func(i int32) engine.Time { return New(deviation, 1, 0).Vary(engine.Second, i) },
			"ranks": func(i int32) engine.Time { return New(deviation, 1, i).Vary(engine.Second, 0) },
			"seeds": func(i int32) engine.Time { return New(deviation, uint64(i), 0).Vary(engine.Second, 0) },
			"jobs":  func(i int32) engine.Time { return New(deviation, SeedAt(1, i), 0).Vary(engine.Second, 0) },
		} {
			all, limit, variance := factors(draw), 4/math.Sqrt(samples), math.Log1p(deviation*deviation)
			kurtosis := math.Exp(4*variance) + 2*math.Exp(3*variance) + 3*math.Exp(2*variance) - 3
			if mean, got := stat.MeanStdDev(all, nil); math.Abs(mean-1) > limit*deviation || math.Abs(got/deviation-1) > limit*math.Sqrt(kurtosis-1)/2 {
				t.Errorf("%g along %s: got a mean of %g and a deviation of %g", deviation, along, mean, got)
			}
			if r := stat.Correlation(all[1:], all[:samples-1], nil); math.Abs(r) > limit {
				t.Errorf("%g along %s: neighbours have a correlation of %g", deviation, along, r)
			}
			want := distuv.LogNormal{Mu: -variance / 2, Sigma: math.Sqrt(variance)}
			for _, share := range []float64{0.001, 0.1, 0.5, 0.9, 0.999} {
				edge, below := want.Quantile(share), 0.0
				for _, factor := range all {
					if factor < edge {
						below++
					}
				}
				if math.Abs(below/samples-share) > limit*math.Sqrt(share*(1-share)) {
					t.Errorf("%g along %s: %g of the draws lie below the quantile %g", deviation, along, below/samples, share)
				}
			}
			if s := New(deviation, 0, 0); slices.Min(all) < float64(s.Least(engine.Second))/1e9 || slices.Max(all) > s.MostFactor() {
				t.Errorf("%g along %s: the draws from %g to %g leave their bounds", deviation, along, slices.Min(all), slices.Max(all))
			}
		}
	}
}

// The lengths are so large that they show every bit of their factors.
func TestDrawsAreTheSameOnEveryProcessor(t *testing.T) {
	var got uint64
	for i := range int32(10_000) {
		got = 31*got + uint64(New(0.3, 7, i%16).Vary(1<<56, i))
	}
	if want := uint64(8549313630379821916); got != want {
		t.Errorf("got the checksum %d, want %d", got, want)
	}
}

func TestAStepTakesTimeIfAndOnlyIfItDidBefore(t *testing.T) {
	s := New(1, 1, 0)
	for i := range int32(1000) {
		if s.Vary(0, i) != 0 || s.Vary(1, i) < 1 {
			t.Fatalf("draw %d makes %d ns of 0, and %d of 1", i, s.Vary(0, i), s.Vary(1, i))
		}
	}
}

func TestExpAndLogAgreeWithTheLibrary(t *testing.T) {
	for x := -45.0; x < 10; x += 0.0137 {
		if y := math.Exp(x); math.Abs(exp(x)/y-1) > 1e-13 || math.Abs(log(y)-x) > 1e-13 {
			t.Fatalf("at %g: exp is %g, want %g; log is %g", x, exp(x), y, log(y))
		}
	}
}
