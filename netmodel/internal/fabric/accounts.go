package fabric

import (
	"github.com/weftsim/weft/netmodel/internal/invariant"
	"github.com/weftsim/weft/netmodel/internal/lp"
	"github.com/weftsim/weft/netmodel/internal/switching"
)

// checkAccounts runs at each pause, in builds with invariants. Once no event is
// left and every flow has finished, nothing may be left anywhere.
func checkAccounts(f *Fabric, drained bool) {
	counters := f.Counters()
	idle := drained && counters.FlowsStarted == counters.Flows
	for _, t := range f.divider.tors {
		if t.divided { // only a whole switch has accounts
			t.Join()
			defer t.Divide()
		}
	}
	for i := range f.sites[:f.layout.Sites] {
		s := &f.sites[i]
		invariant.Equal("a site's unsorted local mail", len(s.Local), 0)
		if switching.CheckAccounts(&s.switches, idle); idle {
			s.hosts.CheckIdle()
		}
	}
	var packets int64
	for i := range f.tallies {
		packets += f.tallies[i].Packets
	}
	if idle {
		invariant.Equal("the number of packets that were neither acknowledged nor dropped", packets, 0)
	}
}

// ShortCuts tells of every short cut whether a run has taken it.
func ShortCuts(f *Fabric) map[string]bool {
	taken := map[string]bool{}
	for s := range lp.ShortCuts {
		for i := range f.tallies {
			taken[s.String()] = taken[s.String()] || f.tallies[i].Took[s]
		}
	}
	for i := range f.sites {
		s := &f.sites[i]
		taken[lp.FastNIC.String()] = taken[lp.FastNIC.String()] || s.hosts.FastHops > 0
		taken[lp.BatchDeparture.String()] = taken[lp.BatchDeparture.String()] || s.switches.BatchHops > 0
	}
	return taken
}
