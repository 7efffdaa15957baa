package job

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/weftsim/weft/internal/yamlkeys"
)

// remedy offers values of some keys with which the whole layout works, or else values
// that mend one rule. It changes several keys only if no single one will do.
func (r refuser) remedy(rule rules, paths []string) string {
	const allRules, partly = endOfRules - 1, " would keep this rule, but another key must change too"
	if rule == fp8NeedsHopper {
		return BF16 + " would do"
	}
	isProduct := rule == dpIsWhole || rule == edpIsWhole
	if rule > microBatchesAreWhole { // which it rests on
		rule |= microBatchesAreWhole
	}
	for _, aim := range []struct {
		kept    rules
		verdict string
	}{{allRules &^ fp8NeedsHopper, " would do"}, {rule | allRules&^r.broken, partly}, {rule, partly}} {
		offer := r.offerEach(paths, aim.kept)
		if offer == "" && isProduct {
			offer = r.offerTogether(paths, aim.kept)
		}
		if offer != "" {
			return offer + aim.verdict
		}
	}
	return "more than one key must change"
}

func (r refuser) keeps(trial *Job, kept rules) bool {
	_, broken := trial.check(r.gpus, r.device.Generation)
	return broken&kept == 0
}

// offerEach names, for each key, the nearest values on either side that keep some rules.
func (r refuser) offerEach(paths []string, kept rules) string {
	var offers []string
	for _, path := range paths {
		trial := *r.Job
		field, most := countOf(&trial, path)
		found, step := *field, 1
		if path == batchKey {
			step = r.layout.DP * r.MicroBatch
		}
		var values []string
		for _, scan := range []struct{ from, by int }{{(found - 1) / step * step, -step}, {(found/step + 1) * step, step}} {
			for *field = scan.from; *field >= 1 && *field <= most; *field += scan.by {
				if r.keeps(&trial, kept) {
					values = append(values, fmt.Sprint(*field))
					break
				}
			}
		}
		if len(values) > 0 {
			offers = append(offers, ShortName(path)+" "+strings.Join(values, " or "))
		}
	}
	return strings.Join(offers, ", or ")
}

// offerTogether names the divisors of the GPUs, one for each key, that keep some rules
// and differ from the file's values by the least factor.
func (r refuser) offerTogether(paths []string, kept rules) (best string) {
	trial, least := *r.Job, math.Inf(1)
	var try func(i, gpusLeft int, distance float64, offer []string)
	try = func(i, gpusLeft int, distance float64, offer []string) {
		if i == len(paths) {
			if distance < least && r.keeps(&trial, kept) {
				best, least = strings.Join(offer, " with "), distance
			}
			return
		}
		field, most := countOf(&trial, paths[i])
		found := *field
		for *field = 1; *field <= min(most, gpusLeft); *field++ {
			if gpusLeft%*field == 0 {
				factor := math.Abs(math.Log(float64(*field) / float64(found)))
				try(i+1, gpusLeft / *field, distance+factor, append(offer, fmt.Sprint(ShortName(paths[i]), " ", *field)))
			}
		}
		*field = found
	}
	try(0, r.gpus, 0, nil)
	return best
}

// ShortName returns a key's path without its section.
func ShortName(path string) string { return strings.TrimPrefix(path, "parallel.") }

// Most returns the largest value that a file may give a key that is a whole number.
func Most(path string) int {
	_, most := countOf(&Job{}, path)
	return most
}

// countOf returns the field of a key that is a whole number, and its upper bound.
func countOf(j *Job, path string) (field *int, most int) {
	keys := yamlkeys.RootOf[Keys]().Leaves()
	k := keys[slices.IndexFunc(keys, func(k yamlkeys.Key) bool { return k.Path == path })]
	section := reflect.ValueOf(&j.Keys)
	if strings.Contains(path, ".") {
		section = reflect.ValueOf(&j.Parallel)
	}
	_, bound := k.Bounds()
	return section.Elem().FieldByName(k.Name).Addr().Interface().(*int), int(bound)
}
