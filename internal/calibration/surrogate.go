package calibration

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// surrogate stands in for the simulator near some factors: the closed form, corrected point by point.
type surrogate struct {
	points      []point
	origin      factors
	corrections []correction
}

// correction is the logarithm of simulated over closed form at the origin, and its slope
// along the logarithm of each factor.
type correction struct {
	gap    float64
	slopes [factorCount]float64
}

// residuals returns the logarithms of predicted over measured.
func (s *surrogate) residuals(f factors) []float64 {
	var moves [factorCount]float64
	for i := range moves {
		moves[i] = math.Log(f[i] / s.origin[i])
	}
	residuals := make([]float64, len(s.points))
	for i := range residuals {
		p, c := &s.points[i], &s.corrections[i]
		residuals[i] = math.Log(p.formulaUs(f)/p.measuredUs) + c.gap + floats.Dot(c.slopes[:], moves[:])
	}
	return residuals
}

func (s *surrogate) cost(f factors) float64 { return cost(s.residuals(f), f) }
