package nccllog

import (
	"fmt"
	"math"

	"github.com/weftsim/weft/collectives"
)

// anyRanks is more than any cluster has.
const anyRanks = 1 << 30

// rankRange includes both its ends.
type rankRange struct{ least, most int }

func (r rankRange) holds(ranks int) bool   { return r.least <= ranks && ranks <= r.most }
func (r rankRange) reaches(ranks int) bool { return ranks <= r.most }

func findRanks(t *Table, row *Row, op collectives.Op, hints Hints) (int, Source, error) {
	possible, source := ranksByBandwidth(row, op), Source("from busbw/algbw")
	if row.shares > 1 && row.shares < anyRanks && op != collectives.AllReduce {
		possible, source = rankRange{int(row.shares), int(row.shares)}, "from size/count"
	}
	listed := listedRanks(t.devices)
	switch {
	case listed >= possible.least:
		return listed, Stated, nil
	case possible.least == possible.most:
		return possible.least, source, nil
	case possible.holds(hints.Ranks):
		return hints.Ranks, FromFlag, nil
	case possible.holds(t.loggedRanks):
		return t.loggedRanks, "from NCCL's messages", nil
	case possible.least > hints.GPUs:
		return 0, "", fmt.Errorf("found at least %d ranks, %s, expected at most the cluster's %d GPUs", possible.least, source, hints.GPUs)
	case possible.holds(hints.GPUs):
		return hints.GPUs, FromCluster, nil
	}
	if whole := possible.most - possible.most%hints.GPUsPerServer; possible.holds(whole) && !possible.holds(whole-hints.GPUsPerServer) {
		return whole, source + ", in whole servers", nil
	}
	return 0, "", fmt.Errorf("the table could be of %d to %d ranks; say how many with --ranks", possible.least, possible.most)
}

// ranksByBandwidth inverts nccl-tests' factor from algbw to busbw, allowing for the
// rounding of both. If the factor is none that a collective has, any ranks are possible.
func ranksByBandwidth(row *Row, op collectives.Op) rankRange {
	unknown, passes := rankRange{1, anyRanks}, 1.0
	switch {
	case op == collectives.Broadcast || op == collectives.Transfer || row.algGBps <= printedGBps:
		return unknown
	case op == collectives.AllReduce:
		passes = 2
	}
	ranksAt := func(factor float64) float64 {
		if own := 1 - factor/passes; own > 1.0/anyRanks { // the share that a rank keeps
			return 1 / own
		}
		return anyRanks
	}
	least := math.Ceil(ranksAt((row.busGBps - printedGBps) / (row.algGBps + printedGBps)))
	most := math.Floor(ranksAt((row.busGBps + printedGBps) / (row.algGBps - printedGBps)))
	if least > most || least == anyRanks {
		return unknown
	}
	return rankRange{max(1, int(least)), int(most)}
}
