package textfile

import (
	"math"
	"strings"
	"testing"
)

func TestWhole(t *testing.T) {
	for field, want := range map[string]int64{
		"0": 0, "-1": -1, "+7": 7, "010": 10, "010.00": 10, "1048576.0": 1 << 20, "1e6": 1e6, "1.5E+3": 1500, "5.": 5, "250e-1": 25,
		"9007199254740993.00": 1<<53 + 1, "9.223372036854775807e18": math.MaxInt64,
	} {
		if got, err := Whole(field, -1, math.MaxInt64); got != want || err != nil {
			t.Errorf("%s: got %d, %v; want %d", field, got, err, want)
		}
	}
	for _, field := range []string{
		"", "-2", "1.5", "1.0.0", "1e-1", "9223372036854775808", "1e19", "1e999999999", "1,0", "1,024", "0x10", "1_000", "4/2", "ten", "NaN",
	} {
		if got, err := Whole(field, -1, math.MaxInt64); err == nil {
			t.Errorf("%q: got %d, want a refusal", field, got)
		}
	}
}

func TestReal(t *testing.T) {
	for field, want := range map[string]float64{"0": 0, ".5": 0.5, "1e-3": 0.001, "2.": 2} {
		if got, err := Real(field, 0, math.Inf(1)); got != want || err != nil {
			t.Errorf("%s: got %g, %v; want %g", field, got, err, want)
		}
	}
	for _, field := range []string{"", "-0.1", "0,5", "inf", "NaN", "0x1p-2", "1e999", "5%"} {
		if got, err := Real(field, 0, math.Inf(1)); err == nil {
			t.Errorf("%q: got %g, want a refusal", field, got)
		}
	}
}

func TestRefusalsSayFoundAndExpected(t *testing.T) {
	_, whole := Whole("11", 1, 10)
	_, comma := Real("0,5", 0, 1)
	_, long := Whole(strings.Repeat("9", 1000), 0, 1)
	for want, err := range map[string]error{
		`found "11", expected a whole number from 1 to 10`:      whole,
		`found "0,5", expected a number from 0 to 1 (no commas`: comma,
		`found "` + strings.Repeat("9", 60) + `"..., expected`:  long,
	} {
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestKeyword(t *testing.T) {
	words := []string{"NONE", "ALLREDUCE", "ALLGATHER", "g", "G"}
	for field, want := range map[string]int{"NONE": 0, "AllReduce": 1, "g": 3, "G": 4} {
		if got, err := Keyword(field, words, "a word"); got != want || err != nil {
			t.Errorf("%s: got %d, %v; want %d", field, got, err, want)
		}
	}
	for field, want := range map[string]string{
		"all_reduce": "did you mean ALLREDUCE?",
		"NOEN":       "did you mean NONE?",
		"SCATTER":    "expected a word (NONE, ALLREDUCE, ALLGATHER, g, G)",
	} {
		if _, err := Keyword(field, words, "a word"); err == nil || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", field, err, want)
		}
	}
}

func TestFloor(t *testing.T) {
	for field, want := range map[string]struct {
		n       int64
		rounded bool
	}{
		"0": {}, "12.000": {12, false}, "+12": {12, false}, "1.5e3": {1500, false}, "1333.3333333333333": {1333, true},
		"0.99999999999999999999": {0, true}, "1e-05": {0, true}, "1.2345E+3": {1234, true}, ".5": {0, true}, "2000.9": {2000, true},
	} {
		if n, rounded, err := Floor(field, 2000); n != want.n || rounded != want.rounded || err != nil {
			t.Errorf("%s: got %d, %t, %v; want %v", field, n, rounded, err, want)
		}
	}
	for _, field := range []string{"", ".", "-0.5", "2001", "1e300", "1.2.3", "1.5ns", "1,5", "nan", "1_0"} {
		if n, _, err := Floor(field, 2000); err == nil {
			t.Errorf("%q: got %d, want a refusal", field, n)
		}
	}
}
