// Package fabricfile reads the two files that describe a fabric, in
// SimAI's formats: the topology and the network configuration.
// docs/fabric-files.md is the reference for both.
package fabricfile

import (
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/netmodel"
)

const (
	minRate  netmodel.Rate = 1e3
	maxRate  netmodel.Rate = 1e15
	hour                   = 3600 * engine.Second
	maxDelay               = hour
)

// ratePrefixes holds the multiplier of each prefix, in lower case.
var ratePrefixes = map[string]float64{
	"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12,
	"ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40,
}

// delayUnits holds each unit, in lower case, as a fraction of nanoseconds.
var delayUnits = map[string]struct{ ns, per engine.Time }{
	"fs": {1, 1e6}, "ps": {1, 1e3}, "ns": {1, 1},
	"us": {engine.Microsecond, 1}, "\u00b5s": {engine.Microsecond, 1}, "\u03bcs": {engine.Microsecond, 1},
	"ms": {engine.Millisecond, 1}, "s": {engine.Second, 1}, "": {engine.Second, 1},
	"min": {hour / 60, 1}, "h": {hour, 1}, "d": {24 * hour, 1}, "y": {365 * 24 * hour, 1},
}

// ParseRate converts a rate such as 400Gbps or 50GB/s, from 1 kbit/s to 10^15
// bit/s. A bare number is in bit/s. Letter case matters only in b for bits and
// B for bytes.
func ParseRate(field string) (netmodel.Rate, error) {
	return parseRate(field, minRate)
}

func parseRate(field string, least netmodel.Rate) (netmodel.Rate, error) {
	number, unit := cutUnit(field)
	multiplier, known := rateMultiplier(unit)
	if !known || !textfile.IsNumber(number) {
		return 0, textfile.Unexpected(field, "a rate such as 400Gbps, 100Mb/s or 50GB/s%s", textfile.CommaHint(field))
	}
	if unit != "" && unit == strings.ToUpper(unit) {
		return 0, textfile.Unexpected(field, "a unit that ends in bps for bits or Bps for bytes; all capitals could mean either")
	}
	// SimAI truncates this floating-point product, so exact arithmetic would
	// differ from it by a bit per second. An overflow gives Inf.
	value, _ := strconv.ParseFloat(number, 64)
	value *= multiplier
	if value < float64(least) || value > float64(maxRate) {
		return 0, textfile.Unexpected(field, "a rate from %dbps to %dTbps", least, maxRate/1e12)
	}
	return netmodel.Rate(value), nil
}

var spelledBits = regexp.MustCompile(`[Bb]its?(/s|/sec)?$`)

// rateMultiplier returns the bit/s in one unit.
func rateMultiplier(unit string) (multiplier float64, known bool) {
	if unit == "" {
		return 1, true
	}
	unit = spelledBits.ReplaceAllString(unit, "bps")
	cut := max(0, len(unit)-len("bps"))
	prefix, base := unit[:cut], unit[cut:]
	if !strings.EqualFold(base, "bps") && !strings.EqualFold(base, "b/s") {
		return 0, false
	}
	multiplier, known = ratePrefixes[strings.ToLower(prefix)]
	if base[0] == 'B' {
		multiplier *= 8
	}
	return multiplier, known
}

// ParseDelay converts a time such as 500ns or 0.0005ms, from 0 to one hour, to
// the nearest nanosecond. A bare number is in seconds.
func ParseDelay(field string) (engine.Time, error) {
	number, unit := cutUnit(field)
	scale, known := delayUnits[strings.ToLower(unit)]
	if !known || !textfile.IsNumber(number) {
		return 0, textfile.Unexpected(field, "a time such as 500ns, 2.5us, 0.001ms or 1s%s", textfile.CommaHint(field))
	}
	delay, ok := nanoseconds(number, scale.ns, scale.per)
	if !ok || delay > maxDelay {
		return 0, textfile.Unexpected(field, "a time from 0 to 1h")
	}
	return delay, nil
}

// ParseProbability converts a number from 0 to 1.
func ParseProbability(field string) (float64, error) {
	return textfile.Real(field, 0, 1)
}

// nanoseconds returns number × ns / per, halves rounded up. It fails for what is
// not a number, is negative or overflows.
func nanoseconds(number string, ns, per engine.Time) (engine.Time, bool) {
	exact, ok := textfile.Decimal(number)
	if !ok || exact.Sign() < 0 {
		return 0, false
	}
	exact.Mul(exact, big.NewRat(int64(ns), int64(per))).Add(exact, big.NewRat(1, 2))
	rounded := new(big.Int).Quo(exact.Num(), exact.Denom())
	return engine.Time(rounded.Int64()), rounded.IsInt64()
}

func cutUnit(field string) (number, unit string) {
	number = strings.TrimRightFunc(field, func(c rune) bool { return unicode.IsLetter(c) || c == '/' })
	return number, field[len(number):]
}
