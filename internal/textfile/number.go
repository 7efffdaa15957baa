package textfile

import (
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// maxNumberBytes, with the exponent's three digits, keeps exact arithmetic cheap.
const maxNumberBytes = 100

// decimalSyntax leaves out Go's hexadecimal numbers, underscores, Inf and NaN.
var decimalSyntax = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$`)

// Whole converts a whole number from least to most, which may be written with
// a decimal point or an exponent. The result is exact.
func Whole(field string, least, most int64) (int64, error) {
	// The suffix is how Python prints whole floats, and common enough for a fast path.
	n, err := strconv.ParseInt(strings.TrimSuffix(field, ".0"), 10, 64)
	ok := err == nil
	if !ok {
		if exact, isNumber := Decimal(field); isNumber && exact.IsInt() && exact.Num().IsInt64() {
			n, ok = exact.Num().Int64(), true
		}
	}
	if !ok || n < least || n > most {
		return 0, Unexpected(field, "a whole number from %d to %d%s", least, most, CommaHint(field))
	}
	return n, nil
}

// Real converts a finite number from least to most. The latter may be +Inf.
func Real(field string, least, most float64) (float64, error) {
	x, err := strconv.ParseFloat(field, 64)
	switch {
	case err == nil && IsNumber(field) && x >= least && x <= most:
		return x, nil
	case math.IsInf(most, 1):
		return 0, Unexpected(field, "a number of at least %g%s", least, CommaHint(field))
	}
	return 0, Unexpected(field, "a number from %g to %g%s", least, most, CommaHint(field))
}

// IsNumber reports whether field is a decimal number, with or without a sign,
// a point and an exponent.
func IsNumber(field string) bool {
	return len(field) <= maxNumberBytes && decimalSyntax.MatchString(field)
}

// Decimal returns the exact value of a field for which IsNumber holds.
func Decimal(field string) (*big.Rat, bool) {
	if !IsNumber(field) {
		return nil, false
	}
	return new(big.Rat).SetString(field)
}

var sizeSyntax = regexp.MustCompile(`^(.*?) ?(?:([kKMmGgTt])[iI]?)?[bB]?$`)

// Size converts whole bytes, such as 8, 64K or 1.5GiB. Every prefix is a power of 1,024.
func Size(field string) (bytes int64, ok bool) {
	parts := sizeSyntax.FindStringSubmatch(field)
	if parts == nil {
		return 0, false
	}
	size, isNumber := Decimal(parts[1])
	if !isNumber {
		return 0, false
	}
	size.Mul(size, big.NewRat(map[string]int64{"": 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30, "T": 1 << 40}[strings.ToUpper(parts[2])], 1))
	return size.Num().Int64(), size.IsInt() && size.Num().IsInt64()
}

// Count is Whole for a number that may also have a size's prefix, such as 8k for 8,192.
func Count(field string, least, most int64) (int64, error) {
	if n, ok := Size(field); ok && !strings.HasSuffix(strings.ToUpper(field), "B") && n >= least && n <= most {
		return n, nil
	}
	return Whole(field, least, most)
}

// CommaHint returns advice to append to the refusal of a number with a comma,
// and "" for any other field. Whether 1,024 is above 2 depends on the country.
func CommaHint(field string) string {
	if strings.Contains(field, ",") {
		return " (no commas: write a decimal point, and no thousands separators)"
	}
	return ""
}

// Floor converts a number from 0 to most, exactly, and rounds it down. It is for
// times and sizes that a script has divided.
func Floor(field string, most int64) (n int64, rounded bool, err error) {
	// Rational arithmetic would take most of the time of a file full of fractions.
	digits, fraction, _ := strings.Cut(field, ".")
	if whole, err := strconv.ParseUint(digits, 10, 63); err == nil && int64(whole) <= most && strings.Trim(fraction, "0123456789") == "" {
		return int64(whole), strings.Trim(fraction, "0") != "", nil
	}
	if exact, ok := Decimal(field); ok && exact.Sign() >= 0 {
		if whole := new(big.Int).Quo(exact.Num(), exact.Denom()); whole.IsInt64() && whole.Int64() <= most {
			return whole.Int64(), !exact.IsInt(), nil
		}
	}
	return 0, false, Unexpected(field, "a number from 0 to %d%s", most, CommaHint(field))
}
