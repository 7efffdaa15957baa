package main

import (
	"math/big"
	"strconv"
	"strings"

	"github.com/weftsim/weft/internal/sim"
	"github.com/weftsim/weft/internal/textfile"
)

func jitterSetting() setting {
	return setting{
		name: "jitter", byDefault: "0", set: setJitter,
		usage: "vary each compute step of each rank, with this standard deviation: a `FRACTION` such as 0.05 or 5%",
	}
}

func setJitter(s *sim.Settings, value string) (err error) {
	s.Jitter, err = parseFraction(value, 0)
	return err
}

// parseFraction takes a number from least to 1, or a percentage. It divides exactly, so
// that 0.7% is what 0.007 is.
func parseFraction(value string, least float64) (float64, error) {
	number, isPercentage := strings.CutSuffix(strings.TrimSpace(value), "%")
	number, whole := strings.TrimSpace(number), 1.0
	if isPercentage {
		whole = 100
	}
	var fraction float64
	rounded, err := textfile.Real(number, 0, whole)
	if rounded > 0 {
		exact, _ := textfile.Decimal(number)
		fraction, _ = exact.Quo(exact, big.NewRat(int64(whole), 1)).Float64()
	}
	if err != nil || fraction < least {
		return 0, textfile.Unexpected(value, "a fraction from %s to 1, such as 0.05, or a percentage up to 100%%, such as 5%%%s",
			strconv.FormatFloat(least, 'f', -1, 64), textfile.CommaHint(number))
	}
	return fraction, nil
}
