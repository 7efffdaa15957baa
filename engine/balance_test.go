package engine

import (
	"slices"
	"testing"
	"time"
)

func TestLPsMoveOnlyForAGain(t *testing.T) {
	spreads := 0
	b := newBalance(&Options{Spread: func(loads []int64, _ int) []int {
		if spreads++; loads[1] > loads[0] {
			return []int{0, 1, 0}
		}
		return []int{spreads % 2, 1 - spreads%2, 1 - spreads%2} // as good as the last, and different
	}}, 3, 2)
	copy(b.loads, []int64{900, 100, 100})
	for range 100 {
		if b.update(2) {
			t.Fatal("the LPs moved, although the largest is alone already")
		}
	}
	if spreads > 10 {
		t.Errorf("%d spreads in 100 epochs, want few", spreads)
	}
	copy(b.loads, []int64{100, 500, 400})
	for range longestRest + 1 {
		b.update(2)
	}
	if !slices.Equal(b.owners, []int{0, 1, 0}) {
		t.Errorf("the owners are %v after the load has shifted, want [0 1 0]", b.owners)
	}
}

func TestAProjectedWindowLastsAsLongAsItsBusiestWorker(t *testing.T) {
	const workers = 5 // two levels of the barrier's tree
	p := projector{balance: newBalance(&Options{Spread: dealInTurn}, 10, workers), busy: make([]time.Duration, workers), level: 7}
	// The first real worker spent half as long again on its mail. LPs 1 and 6 go together.
	p.addWorker(&timings{ran: []timing{{lp: 0, took: 100}, {lp: 1, took: 60}}, ofLPs: 160, ofAll: 240})
	p.addWorker(&timings{ran: []timing{{lp: 6, took: 80}, {lp: 7, took: 165}}, ofLPs: 245, ofAll: 245})
	if p.closeWindow(); !slices.Equal(p.Windows, []time.Duration{170}) || p.Barriers != 14 {
		t.Errorf("got %+v, want a window of 170 ns and barriers of 14", p.Projection)
	}
}
