package jitter

import "math"

// The last bits of math.Exp and math.Log, and so of rand.NormFloat64, depend on the
// processor. These two use only operations that IEEE 754 fixes, and are good to 13 digits.

func exp(x float64) float64 {
	twos := math.Round(x * math.Log2E)
	rest := x - float64(twos*math.Ln2)
	return math.Ldexp(polynomial(rest, 1./39916800, 1./3628800, 1./362880, 1./40320, 1./5040, 1./720, 1./120, 1./24, 1./6, 1./2, 1, 1), int(twos))
}

func log(x float64) float64 {
	fraction, twos := math.Frexp(x)
	if fraction < math.Sqrt2/2 {
		fraction, twos = float64(2*fraction), twos-1
	}
	r := (fraction - 1) / (fraction + 1) // the logarithm is twice its artanh
	return float64(float64(twos)*math.Ln2) + float64(2*r*polynomial(r*r, 1./15, 1./13, 1./11, 1./9, 1./7, 1./5, 1./3, 1))
}

// polynomial takes the highest power's coefficient first.
func polynomial(x float64, coefficients ...float64) (sum float64) {
	for _, c := range coefficients {
		sum = float64(sum*x) + c
	}
	return sum
}
