package partition

import "slices"

// Spreader returns a function for engine.Options.Spread. tiers[i] is a small
// number that LP i shares with the LPs that are busy at the same moments.
//
// Every worker gets an equal share of each tier's load, because a window lasts
// as long as its busiest worker: with servers on one worker and switches on
// another, the two would take turns. Shares are runs of consecutive LPs, which
// in a cluster are neighbours, so that less mail crosses between workers.
//
// Where there are workers to spare, an LP that is more than one's share of the whole
// load gets one to itself.
func Spreader(tiers []int) func(loads []int64, workers int) []int {
	var members [][]int
	for lp, tier := range tiers {
		for len(members) <= tier {
			members = append(members, nil)
		}
		members[tier] = append(members[tier], lp)
	}
	return func(loads []int64, workers int) []int {
		owners := make([]int, len(loads))
		alone := isolate(loads, workers, owners)
		given := make([]int64, workers-len(alone))
		for _, tier := range members {
			if len(alone) > 0 {
				tier = slices.DeleteFunc(slices.Clone(tier), func(lp int) bool { return alone[lp] })
			}
			if len(tier) < len(given) {
				fillLightest(tier, loads, given, owners)
			} else {
				splitInRuns(tier, loads, given, owners)
			}
		}
		return owners
	}
}

// isolate gives the last workers to the LPs that need one each, and returns those.
func isolate(loads []int64, workers int, owners []int) map[int]bool {
	var total int64
	for _, load := range loads {
		total += load
	}
	alone := map[int]bool{}
	for lp, load := range loads {
		if load*int64(workers) > total && 2*(len(alone)+1) < workers {
			owners[lp], alone[lp] = workers-1-len(alone), true
		}
	}
	return alone
}

// weight makes idle LPs count a little, so that they are spread as well.
func weight(load int64) int64 { return load + 1 }

func splitInRuns(tier []int, loads, given []int64, owners []int) {
	var total, before int64
	for _, lp := range tier {
		total += weight(loads[lp])
	}
	for _, lp := range tier {
		own := weight(loads[lp])
		// An LP goes to the worker whose share holds its middle.
		owners[lp] = int((2*before + own) * int64(len(given)) / (2 * total))
		given[owners[lp]] += own
		before += own
	}
}

// fillLightest places a tier that has too few LPs to go round.
func fillLightest(tier []int, loads, given []int64, owners []int) {
	for _, lp := range tier {
		owners[lp] = slices.Index(given, slices.Min(given))
		given[owners[lp]] += weight(loads[lp])
	}
}
