package calibration

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/optimize"
)

// costFunc has a kink wherever NCCL changes its algorithm, and is flat in a rate until
// that rate binds. So no single descent can be trusted.
type costFunc func(factors) float64

func (cost costFunc) compare(a, b factors) int { return cmp.Compare(cost(a), cost(b)) }

// searchWidely descends from a start, and from the best changes of one factor alone.
func searchWidely(ctx context.Context, cost costFunc, start factors) factors {
	const otherStarts = 5
	var starts []factors
	var all []int
	for index := range factorCount {
		starts, all = append(starts, scan(cost, index, 1)), append(all, index)
	}
	slices.SortStableFunc(starts, cost.compare)
	starts = append(starts[:otherStarts], start)
	for i := range starts {
		starts[i] = descend(ctx, cost, starts[i], all, 0.2)
	}
	// A simplex collapses along a kink, and a fresh one gets past it.
	best := slices.MinFunc(starts, cost.compare)
	for _, width := range []float64{-0.2, 0.05, -0.02} {
		best = descend(ctx, cost, best, all, width)
	}
	return best
}

// searchAlone leaves all factors but one at 1.
func searchAlone(ctx context.Context, cost costFunc, start factors) factors {
	var found []factors
	for index, value := range start {
		found = append(found, descend(ctx, cost, scan(cost, index, value), []int{index}, -0.05))
	}
	return slices.MinFunc(found, cost.compare)
}

// scan tries a value of one factor, and a coarse range of others, with the rest at 1.
func scan(cost costFunc, index int, value float64) factors {
	var along []factors
	for _, value := range []float64{value, 0.05, 0.12, 0.25, 0.37, 0.5, 0.6, 0.7, 0.8, 0.9, 1.15, 1.5, 2, 4, 10} {
		along = append(along, defaultFactors().with(index, value))
	}
	return slices.MinFunc(along, cost.compare)
}

// descend runs Nelder and Mead's method, which needs no slopes, on the logarithms of the free factors.
func descend(ctx context.Context, cost costFunc, start factors, free []int, width float64) factors {
	const maxEvaluations, leastGain = 1500, 0.01
	patience := 5 * (len(free) + 1) // steps, a few for each corner of the simplex
	at := func(moves []float64) factors {
		f := start
		for i, index := range free {
			f = f.with(index, start[index]*math.Exp(moves[i]))
		}
		return f
	}
	problem := optimize.Problem{
		Func:   func(moves []float64) float64 { return cost(at(moves)) },
		Status: func() (optimize.Status, error) { return optimize.NotTerminated, ctx.Err() },
	}
	settings := optimize.Settings{FuncEvaluations: maxEvaluations, Converger: &optimize.FunctionConverge{Absolute: leastGain, Iterations: patience}}
	result, err := optimize.Minimize(problem, make([]float64, len(free)), &settings, &optimize.NelderMead{SimplexSize: width})
	if err != nil { // the context has ended, which the next simulation reports
		return start
	}
	return at(result.X)
}
