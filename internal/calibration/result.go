package calibration

import (
	"context"
	"math"
)

// Result is a fit. Its predictions are the simulator's at flow fidelity.
type Result struct {
	Series  []Series
	Factors []Factor // those that the new file states
	// File is the cluster file with its new calibration.
	File     []byte
	Warnings []string
}

// Series is the rows of one shape, by size.
type Series struct {
	Shape
	Rows []Row
	// Sizes is how many the logs have, of which the rows may be a sample.
	Sizes int
}

// Row is a size, with the median of its measurements and what the two files predict.
type Row struct {
	Bytes                         int64
	MeasuredUs, BeforeUs, AfterUs float64
}

// Factor is a key of the calibration block.
type Factor struct {
	Key, Meaning  string
	Before, After float64
	// IsFitted is false for a key of the old file that no row bears on.
	IsFitted bool

	index int
}

// Errors returns predicted over measured, less 1.
func (r Row) Errors() (before, after float64) {
	return r.BeforeUs/r.MeasuredUs - 1, r.AfterUs/r.MeasuredUs - 1
}

// MeanErrors returns the means of some rows' errors, without their signs.
func MeanErrors(rows []Row) (before, after float64) {
	for _, row := range rows {
		b, a := row.Errors()
		before, after = before+math.Abs(b), after+math.Abs(a)
	}
	return before / float64(len(rows)), after / float64(len(rows))
}

// Rows returns those of all series.
func (r *Result) Rows() (rows []Row) {
	for _, s := range r.Series {
		rows = append(rows, s.Rows...)
	}
	return rows
}

// Fit calibrates a study's cluster. The mean error after is never above that before.
func Fit(ctx context.Context, s *Study) (*Result, error) {
	var f fitter
	for _, measured := range s.series {
		f.points = append(f.points, measured.points()...)
	}
	stated := s.file.Calibration
	err := f.fit(ctx, factorsOf(stated))
	if err != nil {
		return nil, err
	}
	before, after := f.before, f.best
	var r Result
	for i, p := range f.points {
		if i == 0 || p.series != f.points[i-1].series {
			r.Series = append(r.Series, Series{Shape: p.Shape, Sizes: len(p.repeats)})
		}
		last := &r.Series[len(r.Series)-1]
		last.Rows = append(last.Rows, Row{p.bytes, p.measuredUs, before.simulatedUs[i], after.simulatedUs[i]})
	}
	for i, kind := range factorKinds() {
		if isFitted := f.bearsOn(after.factors, i, before.factors[i]); isFitted || *fieldsOf(&stated)[i] != 0 {
			r.Factors = append(r.Factors, Factor{kind.key, kind.meaning, before.factors[i], after.factors[i], isFitted, i})
		}
	}
	r.Warnings = doubts(&f)
	r.File, err = s.file.calibrated(r.Factors)
	return &r, err
}
