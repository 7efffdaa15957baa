package nccllog

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/weftsim/weft/collectives"
)

// Hints settle what a table leaves open, and never override what it says.
type Hints struct {
	Op    *collectives.Op // from the user, as are the Ranks
	Ranks int
	// GPUs and GPUsPerServer are the cluster's.
	GPUs, GPUsPerServer int
}

// Source says how a fact about a test is known, in words that follow it in a message.
type Source string

// The sources that a caller tells from the others.
const (
	Stated      Source = "as listed"
	FromFlag    Source = "from the flag"
	FromCluster Source = "assumed from the cluster"
)

// Test is what a table measured.
type Test struct {
	Op                   collectives.Op
	Ranks                int
	OpSource, RankSource Source
	Placement
	Models []string // of the listed GPUs
}

// ErrNoModel marks a table that is sound, but of a test that Weft cannot simulate.
var ErrNoModel = errors.New("the table is left out")

func noModelOf(what string) error { return fmt.Errorf("there is no model of %s; %w", what, ErrNoModel) }

// Identify works out a table's collective and ranks, or says which flag would tell.
func Identify(t *Table, hints Hints) (test Test, err error) {
	// The quickest row has the most digits in its bandwidths.
	row := slices.MaxFunc(t.Rows, func(a, b Row) int { return cmp.Compare(a.algGBps, b.algGBps) })
	switch {
	case t.isTimeOfAHost:
		return test, noModelOf("the host's time, which the column cputime holds")
	case isSplit(t.devices):
		return test, noModelOf("a test that is split into groups")
	}
	if test.Op, test.OpSource, err = findOp(t, &row, hints); err != nil {
		return test, err
	}
	if test.Ranks, test.RankSource, err = findRanks(t, &row, test.Op, hints); err != nil {
		return test, err
	} else if test.Ranks == 1 {
		return test, noModelOf("a test on one rank")
	}
	test.Placement, test.Models = placementOf(t.devices, test.Ranks), modelsOf(t.devices)
	if test.IsInterleaved && test.Op == collectives.Transfer {
		return test, noModelOf("sendrecv with ranks that are dealt to the hosts in turn")
	}
	return test, nil
}
