// Package jitter draws the log-normal factors by which compute times vary.
//
// A draw is a function of the seed, the rank and the number of the compute step, and of
// no state. So whoever needs a step's length, ahead of the run or after it, gets the same.
package jitter

import (
	"math"
	"math/bits"
	"math/rand/v2"

	"github.com/weftsim/weft/engine"
)

// Most is the largest standard deviation of the factors, whose mean is 1.
const Most = 1

// widest bounds the normal draws, so that a step has a least and a greatest length. One
// in 10^15 would lie beyond it.
const widest = 8

// Source holds the draws of one rank. It never changes. A nil Source varies nothing.
type Source struct {
	sigma float64 // the standard deviation of the factors' logarithms
	key   uint64
}

// New returns nil for a deviation of 0.
func New(deviation float64, seed uint64, rank int32) *Source {
	if deviation == 0 {
		return nil
	}
	return &Source{math.Sqrt(log(1 + float64(deviation*deviation))), rand.NewPCG(seed, uint64(rank)).Uint64()}
}

// SeedAt returns the seed of a job whose rank 0 is on some GPU. So jobs that share a network
// draw differently, and none depends on which others are there. On GPU 0 the seed stays.
func SeedAt(seed uint64, gpu int32) uint64 { return seed ^ bits.Reverse64(uint64(gpu)) }

// Vary returns the length of the rank's compute step of some number.
func (s *Source) Vary(length engine.Time, number int32) engine.Time {
	if s == nil {
		return length
	}
	return s.drawn(length, number)
}

// Least returns a length that Vary never goes below.
func (s *Source) Least(length engine.Time) engine.Time {
	if s == nil {
		return length
	}
	return times(length, s.factor(-widest))
}

// MostFactor returns one that no draw exceeds.
func (s *Source) MostFactor() float64 {
	if s == nil {
		return 1
	}
	return s.factor(widest)
}

func (s *Source) drawn(length engine.Time, number int32) engine.Time {
	return times(length, s.factor(normal(rand.NewPCG(s.key, uint64(number)))))
}

func (s *Source) factor(normal float64) float64 {
	return exp(float64(s.sigma * (normal - float64(s.sigma/2))))
}

// times leaves a step that takes time at least 1 ns, which a signal may count on.
func times(length engine.Time, factor float64) engine.Time {
	return max(engine.Time(math.Round(float64(length)*factor)), min(length, 1))
}

// normal uses Marsaglia's polar method.
func normal(random *rand.PCG) float64 {
	coordinate := func(word uint64) float64 { return float64((float64(int32(word)) + 0.5) / (1 << 31)) }
	for {
		word := random.Uint64()
		x, y := coordinate(word), coordinate(word>>32)
		if square := float64(x*x) + float64(y*y); square < 1 {
			return max(-widest, min(x*math.Sqrt(-2*log(square)/square), widest))
		}
	}
}
