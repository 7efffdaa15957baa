package main

import (
	"math/big"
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

// setJitter divides exactly, so that 0.7% draws what 0.007 does.
func setJitter(s *sim.Settings, value string) error {
	number, isPercentage := strings.CutSuffix(strings.TrimSpace(value), "%")
	number, whole := strings.TrimSpace(number), 1.0
	if isPercentage {
		whole = 100
	}
	rounded, err := textfile.Real(number, 0, whole)
	if err != nil {
		return textfile.Unexpected(value, "a fraction from 0 to 1, such as 0.05, or a percentage up to 100%%, such as 5%%%s", textfile.CommaHint(number))
	}
	if s.Jitter = 0; rounded > 0 {
		exact, _ := textfile.Decimal(number)
		s.Jitter, _ = exact.Quo(exact, big.NewRat(int64(whole), 1)).Float64()
	}
	return nil
}
