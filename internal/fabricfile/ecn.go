package fabricfile

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/netmodel"
)

const (
	maxMapRates = 1024
	kilobyte    = 1000
)

// ecnMaps holds the marking thresholds as the file gives them: one map per key.
type ecnMaps struct {
	minBytes, maxBytes map[netmodel.Rate]int64
	maxProbability     map[netmodel.Rate]float64
	lines              map[netmodel.Rate]int // where the file last names each rate
	refused            bool                  // one of the keys had a problem
}

func splitECN(thresholds map[netmodel.Rate]netmodel.ECN) ecnMaps {
	m := ecnMaps{
		minBytes:       map[netmodel.Rate]int64{},
		maxBytes:       map[netmodel.Rate]int64{},
		maxProbability: map[netmodel.Rate]float64{},
		lines:          map[netmodel.Rate]int{},
	}
	for rate, ecn := range thresholds {
		m.minBytes[rate], m.maxBytes[rate], m.maxProbability[rate] = ecn.MinBytes, ecn.MaxBytes, ecn.MaxProbability
		m.lines[rate] = 0
	}
	return m
}

// storeMap returns the setter of a key whose values are a count and that many
// pairs of rate and value.
func storeMap[T comparable](r *configReader, to map[netmodel.Rate]T, parse parser[T]) setter {
	return func() (err error) {
		defer func() { r.ecn.refused = r.ecn.refused || err != nil }()
		pairs, err := r.declaredPairs()
		if err != nil {
			return err
		}
		for pair := range slices.Chunk(pairs, 2) {
			rate, errRate := ParseRate(pair[0].text)
			value, errValue := parse(pair[1].text)
			if err := cmp.Or(errRate, errValue); err != nil {
				return err
			}
			if old, listed := to[rate]; !listed || value != old {
				r.config.Changes.keys[r.entry.key.text], r.config.Changes.rates[rate] = r.entry.key.line, pair[0].line
			}
			to[rate], r.ecn.lines[rate] = value, pair[0].line
		}
		return nil
	}
}

// declaredPairs returns the values that the leading count covers.
func (r *configReader) declaredPairs() ([]token, error) {
	values := r.entry.values
	if len(values) == 0 {
		return nil, errors.New("found nothing, expected a count and that many pairs of rate and value")
	}
	count, err := wholeIn[int](0, maxMapRates)(values[0].text)
	if err != nil {
		return nil, fmt.Errorf("count of pairs: %w", err)
	}
	values = values[1:]
	if len(values) < 2*count {
		return nil, fmt.Errorf("found %d values after the count, expected %d pairs of rate and value", len(values), count)
	}
	if len(values) > 2*count && len(values)%2 == 0 && !slices.ContainsFunc(values, func(t token) bool { return !startsLikeNumber(t.text) }) {
		r.warn("has %d pairs but declares %d; the rest are ignored", len(values)/2, count)
	} else if _, err := r.takeValues(1+2*count, "pairs of rate and value"); err != nil {
		return nil, err
	}
	return values[:2*count], nil
}

// joinECN checks the three maps against each other and combines them.
func (r *configReader) joinECN() map[netmodel.Rate]netmodel.ECN {
	if r.ecn.refused {
		return nil // a refused map would show up again as missing rates
	}
	thresholds := map[netmodel.Rate]netmodel.ECN{}
	for _, rate := range slices.Sorted(maps.Keys(r.ecn.lines)) {
		ecn := netmodel.ECN{MinBytes: r.ecn.minBytes[rate], MaxBytes: r.ecn.maxBytes[rate], MaxProbability: r.ecn.maxProbability[rate]}
		if missing := r.ecn.lacking(rate); missing != nil {
			r.Errorf(r.ecn.lines[rate], "rate %d is missing from %s; expected it in all three ECN maps", rate, strings.Join(missing, " and "))
		} else if ecn.MinBytes > ecn.MaxBytes {
			// SimAI tests Kmax first.
			r.Warnf(r.ecn.lines[rate], "rate %d: KMIN_MAP %d is above KMAX_MAP %d, so every packet above the latter is marked, and none below",
				rate, ecn.MinBytes/kilobyte, ecn.MaxBytes/kilobyte)
			ecn.MinBytes = ecn.MaxBytes
		}
		thresholds[rate] = ecn
	}
	return thresholds
}

// lacking returns the keys whose maps have no value for rate.
func (m ecnMaps) lacking(rate netmodel.Rate) (keys []string) {
	if _, ok := m.minBytes[rate]; !ok {
		keys = append(keys, "KMIN_MAP")
	}
	if _, ok := m.maxBytes[rate]; !ok {
		keys = append(keys, "KMAX_MAP")
	}
	if _, ok := m.maxProbability[rate]; !ok {
		keys = append(keys, "PMAX_MAP")
	}
	return keys
}

func kilobytes(field string) (int64, error) {
	n, err := textfile.Whole(field, 0, 1e9)
	return n * kilobyte, err
}
