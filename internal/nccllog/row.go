package nccllog

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weftsim/weft/internal/textfile"
)

const (
	typeNames      = `u?int(?:8|32|64)|half|float|double|bfloat16|fp?8_?e[45]m[23]`
	reductionNames = `sum|prod|max|min|avg|mulsum`
	notChecked     = "N/A"
)

// Limits on a row.
const (
	maxRowBytes                      = 1 << 40
	minMicroseconds, maxMicroseconds = 0.01, 1e11
)

// printedGBps bounds what a bandwidth loses by being printed with two decimals.
const printedGBps = 0.0051

var (
	// rowStart matches the size, count and type, behind any prefix.
	rowStart  = regexp.MustCompile(`(?:^|[\s:\]|])(\d+\s+\d+\s+(?:` + typeNames + `)(?:\s|$))`)
	reduction = regexp.MustCompile(`^(?:` + reductionNames + `)$`)
	root      = regexp.MustCompile(`^(?:-1|\d+)$`)
)

func findRowStart(line string) []int {
	if !containsAny(line, "int8", "int32", "int64", "half", "float", "double", "f8", "fp8") { // of which each type has one
		return nil
	}
	return rowStart.FindStringSubmatchIndex(line)
}

// Row is one size of a test.
type Row struct {
	Bytes        int64
	Microseconds float64 // out of place

	signature
	algGBps, busGBps float64
	// check is the count of wrong values out of place, or in older logs the largest error.
	check, inPlaceCheck string
}

// signature is what the rows of one collective have in common.
type signature struct {
	shares            int64 // into which the count divides the size
	reduces           bool
	hasRoot, isRooted bool // the column is there, and names a rank
}

// columns is what a header tells beyond the rows themselves.
type columns struct {
	perPlace      int  // from the time out of place to that in place; 0 without a header
	countsWrong   bool // and does not give a rounding error
	isTimeOfAHost bool
}

func readHeader(names []string) columns {
	isTime := func(name string) bool { return name == "time" || name == "cputime" }
	c := columns{countsWrong: slices.Contains(names, "#wrong"), isTimeOfAHost: slices.Contains(names, "cputime")}
	if first := slices.IndexFunc(names, isTime); first >= 0 {
		c.perPlace = slices.IndexFunc(names[first+1:], isTime) + 1
	}
	return c
}

// The figures of one place, in the order of their columns.
const (
	timeColumn = iota
	algColumn
	busColumn
	checkColumn
	usualPerPlace
)

// rowText is a row's fields from the size on, perhaps from several lines.
type rowText struct {
	fields       []string
	line         int
	prefixFields int
}

// split tells the labels from the figures by their look, as a header may be missing, and
// some collectives leave a column blank. A time can be whole too, but then no time follows it.
func (t *rowText) split() (s signature, figures []string) {
	const sizeCountAndType = 3
	figures = t.fields[sizeCountAndType:]
	if len(figures) > 0 && (figures[0] == "none" || reduction.MatchString(figures[0])) {
		s.reduces, figures = figures[0] != "none", figures[1:]
	}
	if len(figures) > 0 && root.MatchString(figures[0]) && !startsWithTime(figures) {
		s.hasRoot, s.isRooted, figures = true, figures[0] != "-1", figures[1:]
	}
	return s, figures
}

// startsWithTime relies on a bandwidth having a point, and the check having none. In a
// row that may be cut it goes by length, as times lose their point only from 10,000 µs.
func startsWithTime(fields []string) bool {
	const leastWholeTimeDigits = 5
	if len(fields) > usualPerPlace && areFigures(fields[:usualPerPlace+1]) {
		return fields[0] != "-1" && fields[0] != "0" && !strings.Contains(fields[checkColumn], ".")
	}
	return len(fields[0]) >= leastWholeTimeDigits
}

func (t *rowText) isWhole(c columns) bool {
	_, figures := t.split()
	return len(figures) >= max(c.perPlace, usualPerPlace)+usualPerPlace
}

// row needs the check after the bandwidths, which shows that no number was cut short.
func (t *rowText) row(c columns) (r Row, ok bool) {
	var figures []string
	if r.signature, figures = t.split(); len(figures) <= checkColumn {
		return r, false
	}
	bytes, bytesErr := textfile.Whole(t.fields[0], 0, maxRowBytes)
	count, countErr := textfile.Whole(t.fields[1], 0, maxRowBytes)
	if bytesErr == nil && bytes == 0 {
		return r, true
	}
	time, timeErr := textfile.Real(figures[timeColumn], minMicroseconds, maxMicroseconds)
	alg, algErr := textfile.Real(figures[algColumn], 0, math.Inf(1))
	bus, busErr := textfile.Real(figures[busColumn], 0, math.Inf(1))
	r.Bytes, r.Microseconds, r.algGBps, r.busGBps, r.check = bytes, time, alg, bus, figures[checkColumn]
	if t.isWhole(c) {
		r.inPlaceCheck = figures[max(c.perPlace, usualPerPlace)+checkColumn]
	}
	if counted := count * elementBytes(t.fields[2]); counted > 0 && bytes%counted == 0 {
		r.shares = bytes / counted
	}
	return r, bytesErr == nil && countErr == nil && timeErr == nil && algErr == nil && busErr == nil
}

func elementBytes(typeName string) int64 {
	switch typeName {
	case "double", "int64", "uint64":
		return 8
	case "float", "int32", "uint32":
		return 4
	case "half", "bfloat16":
		return 2
	default:
		return 1
	}
}

// addsUp reports whether the bandwidth is the size over the time. Older versions leave a
// rank's own share out of it, and a time in exponent form has only two digits.
func (r *Row) addsUp() bool {
	const slack = 0.06
	most := float64(r.Bytes) / r.Microseconds / 1000
	least := most
	if r.shares > 1 {
		least -= most / float64(r.shares)
	}
	return r.algGBps >= least*(1-slack)-printedGBps && r.algGBps <= most*(1+slack)+printedGBps
}

// hasWrongData takes a whole number for a count even without a header, as errors have an exponent.
func (r *Row) hasWrongData(c columns) bool {
	return slices.ContainsFunc([]string{r.check, r.inPlaceCheck}, func(check string) bool {
		wrong, err := strconv.ParseFloat(check, 64)
		return err == nil && wrong > 0 && (c.countsWrong || !strings.Contains(check, "e"))
	})
}

func areFigures(fields []string) bool {
	return !slices.ContainsFunc(fields, func(field string) bool { return field != notChecked && !textfile.IsNumber(field) })
}
