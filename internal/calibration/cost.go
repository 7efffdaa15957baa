package calibration

import "math"

const (
	// outlierResidual is where a residual stops counting by its square, and counts by its size.
	outlierResidual = 0.1
	// leastLoss is that of a residual of 0.3%, by which the surrogate itself can be off.
	leastLoss = 5e-5
	// chanceLoss, over the cube of the rows, discounts a close fit to a few, which nine factors find by chance.
	chanceLoss = 0.05
	// rowWeight sets the rows against the prior. It was chosen by the error on rows held
	// out of published measurements, which changes little from 4 to 6.
	rowWeight = 5
	// priorCore is the width, in spreads, within which the prior is quadratic.
	priorCore = 0.3
	// headroom narrows a rate's spread above 1, as healthy hardware is near its limit.
	headroom = 0.4
	// A rate beyond healthySpreads pays a toll, in full at twice as far, so that it must halve
	// the loss. Without it, a rate that hardly binds in the logs could drop
	// to a third to mend a few rows, and ruin every prediction in which it does bind. The
	// NICs' rate pays none: it is the commonest fault, and showed no such drop in healthy logs.
	healthySpreads, faultToll = 2, 0.7
)

// cost weighs the residuals of some factors against their distance from 1.
//
// The noise of the rows is unknown, hence the logarithm: clean rows overrule the prior,
// and noisy ones leave it its say. Neither a stray row nor a stray factor pulls harder for
// being farther out, so the rows can show a fault of any size.
func cost(residuals []float64, f factors) float64 {
	rows := float64(len(residuals))
	loss := leastLoss + chanceLoss/(rows*rows*rows)
	for _, r := range residuals {
		loss += softAbs(r, outlierResidual) / rows
	}
	misfit, prior := math.Log(loss), 0.0
	for i, kind := range factorKinds() {
		spreads := math.Abs(math.Log(f[i])) / kind.spread
		if kind.isRate() && f[i] > 1 {
			spreads /= headroom
		}
		if prior += softAbs(spreads, priorCore); kind.isRate() && i != networkRate {
			misfit += faultToll * min(1, max(0, spreads/healthySpreads-1))
		}
	}
	return rowWeight*rows*misfit + prior
}

// softAbs is the absolute value, less a constant, with its corner rounded over a width.
func softAbs(x, width float64) float64 { return math.Sqrt(x*x+width*width) - width }
