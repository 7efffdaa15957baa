package calibration

import (
	"fmt"
	"math"
	"slices"
)

// doubts returns the warnings about a finished fit.
func doubts(f *fitter) (warnings []string) {
	const poorError = 0.2
	for i, kind := range factorKinds() {
		if rate := f.best.factors[i]; rate < kind.low && isPlain(f, i) {
			warnings = append(warnings, fmt.Sprintf("%s is %g: %s is %.0f%% of what this hardware should give, so the cluster may be unhealthy; "+
				"check its links, and that the file describes it", kind.key, rate, kind.meaning, 100*rate))
		}
	}
	if mean := f.meanError(f.best); mean > poorError {
		warnings = append(warnings, fmt.Sprintf("a mean error of %.0f%% remains; check that the logs are of this cluster, and that nccl.env has the variables that they ran with", 100*mean))
	}
	return warnings
}

// isPlain reports whether the rows leave no doubt of a low rate, which the fit may also use
// to bend a curve. The large rows that it slows most must be slower than the uncalibrated
// model by far more than the fit misses them.
func isPlain(f *fitter, index int) bool {
	const leastBytes, margin, leastExcess = 16 << 20, 3, 0.01
	effects := make([]float64, len(f.points))
	for i, p := range f.points {
		if p.bytes >= leastBytes {
			effects[i] = math.Log(p.formulaUs(f.best.factors) / p.formulaUs(f.best.factors.with(index, 1)))
		}
	}
	var excess, missed, rows float64
	most := slices.Max(effects)
	for i, residual := range f.residuals(f.best) {
		if p := &f.points[i]; effects[i] > most/2 {
			excess += math.Log(p.formulaUs(f.best.factors)/p.formulaUs(defaultFactors())) - residual
			missed, rows = missed+math.Abs(residual), rows+1
		}
	}
	return excess > max(margin*missed, leastExcess*rows)
}
