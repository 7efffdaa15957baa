package fabric

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/fastforward"
)

// withFastForward returns the fabric's interlude, and a pause that brings the skipped
// flows back before the run ends.
func withFastForward(f *Fabric, pause engine.Pause) (engine.Interlude, engine.Pause) {
	parts := fastforward.Fabric{
		Directory: &f.directory, Params: f.params, Tallies: f.tallies,
		NextEvent: func(site int32) engine.Time { return f.engine.NextEvent(site) },
		Wake:      f.wake,
	}
	for i := range f.sites {
		s := &f.sites[i]
		parts.Sites = append(parts.Sites, fastforward.Site{Context: &s.Context, Hosts: &s.hosts, Switches: &s.switches})
	}
	forwarder := fastforward.New(parts)
	return forwarder.Interlude, func(next engine.Time) (until engine.Time, proceed bool) {
		if fatal := f.tallies.FirstFatal(); fatal.Err != nil { // the rest of the run hears of no newcomer
			next = min(next, forwarder.Stop(min(next, fatal.End())))
		}
		forwarder.Settle(next)
		if until, proceed = pause(next); !proceed {
			forwarder.Stop(next)
		}
		return until, proceed
	}
}
