package calibration

import (
	"context"
	"math"
	"slices"
	"strconv"
)

const (
	maxRounds = 3
	// notableGap is the logarithm of a ratio beyond which the closed form misses something,
	// which is mostly contention.
	notableGap = 0.04
	// settledGap is an error of the surrogate that another round would not repay.
	settledGap = 0.004
)

// trial is a set of factors, with the simulator's time for each point.
type trial struct {
	factors     factors
	simulatedUs []float64
}

// fitter looks for the factors that best explain some points.
type fitter struct {
	points    []point
	simulator simulator

	before, best trial
	bestCost     float64
}

// fit leaves a trial of the given factors in before, and in best one whose mean error is no larger.
func (f *fitter) fit(ctx context.Context, given factors) (err error) {
	if f.before, err = f.try(ctx, given); err != nil {
		return err
	}
	f.best, f.bestCost = f.before, math.Inf(1)
	// A surrogate is wrong beyond a change of algorithm, and many factors would bend to make
	// up for that. So one factor goes first, and brings the surrogate near to any fault.
	if err := f.improve(ctx, f.before, searchAlone); err != nil {
		return err
	}
	return f.improve(ctx, f.best, searchWidely)
}

// improve searches a surrogate of the simulator, simulates what it found, and corrects the
// surrogate there, until the two agree.
func (f *fitter) improve(ctx context.Context, latest trial, search func(context.Context, costFunc, factors) factors) error {
	for range maxRounds {
		model, err := f.surrogateAt(ctx, latest)
		if err != nil {
			return err
		}
		found := f.tidy(search(ctx, model.cost, latest.factors))
		if latest, err = f.try(ctx, found); err != nil {
			return err
		}
		residuals := f.residuals(latest)
		if c := cost(residuals, found); c < f.bestCost && f.meanError(latest) <= f.meanError(f.before) {
			f.best, f.bestCost = latest, c
		}
		if slices.EqualFunc(residuals, model.residuals(found), func(a, b float64) bool { return math.Abs(a-b) < settledGap }) {
			break
		}
	}
	return nil
}

func (f *fitter) try(ctx context.Context, at factors) (t trial, err error) {
	t = trial{at, make([]float64, len(f.points))}
	for i := 0; i < len(f.points) && err == nil; i++ {
		t.simulatedUs[i], err = f.simulator.timeUs(ctx, &f.points[i], at)
	}
	return t, err
}

func (f *fitter) residuals(t trial) (residuals []float64) {
	for i, p := range f.points {
		residuals = append(residuals, math.Log(t.simulatedUs[i]/p.measuredUs))
	}
	return residuals
}

func (f *fitter) meanError(t trial) (mean float64) {
	for i, p := range f.points {
		mean += math.Abs(t.simulatedUs[i]/p.measuredUs-1) / float64(len(f.points))
	}
	return mean
}

// tidy rounds the factors as the file will hold them, and gives those that no point
// bears on their given values.
func (f *fitter) tidy(found factors) factors {
	const digits = 3
	given := f.before.factors
	for i, value := range found {
		found[i], _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', digits, 64), 64) // of a finite number
	}
	for i := range found {
		if !f.bearsOn(found, i, given[i]) {
			found[i] = given[i]
		}
	}
	return found
}

// bearsOn reports whether any point would notice a factor's change to a value nearby, or to another.
func (f *fitter) bearsOn(at factors, index int, other float64) bool {
	const nearby, noticeable = 1.1, 0.001
	return slices.ContainsFunc(f.points, func(p point) bool {
		return slices.ContainsFunc([]float64{at[index] * nearby, at[index] / nearby, other, 1 / (nearby * nearby)}, func(value float64) bool {
			return math.Abs(p.formulaUs(at.with(index, value))/p.formulaUs(at)-1) > noticeable
		})
	})
}

// surrogateAt agrees with the simulator at a trial. Where the two differ notably, another
// limit may bind in the simulator, so there it takes the simulator's slopes as well.
func (f *fitter) surrogateAt(ctx context.Context, t trial) (*surrogate, error) {
	const step = 0.1
	s := &surrogate{f.points, t.factors, make([]correction, len(f.points))}
	for i := range f.points {
		s.corrections[i].gap = math.Log(t.simulatedUs[i] / f.points[i].formulaUs(t.factors))
	}
	for index := range factorCount {
		moved := t.factors
		moved[index] *= math.Exp(-step)
		for i := range f.points {
			if p, c := &f.points[i], &s.corrections[i]; math.Abs(c.gap) > notableGap {
				simulatedUs, err := f.simulator.timeUs(ctx, p, moved)
				if err != nil {
					return nil, err
				}
				// No time is steeper than its factor; more is a jump to another algorithm.
				if slope := (c.gap - math.Log(simulatedUs/p.formulaUs(moved))) / step; math.Abs(slope) < 1+step {
					c.slopes[index] = slope
				}
			}
		}
	}
	return s, nil
}
