package netmodel_test

import (
	"runtime"
	"testing"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

func mallocs() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.Mallocs
}

// repeater sends each message again once it has left.
type repeater struct {
	site  netmodel.Site
	sends []send
}

func (r *repeater) Wake(_ int32, tag uint64) {
	s := r.sends[tag]
	r.site.Send(netmodel.Message{From: s.from, To: s.to, Bytes: s.bytes, Tag: tag, Lane: -1})
}
func (r *repeater) Sent(node int32, tag uint64) { r.Wake(node, tag) }
func (r *repeater) Delivered(netmodel.Message)  {}

// steadyCost returns the allocations and packet hops of a scenario's endless
// repetition, between warm and twice that.
func steadyCost(t *testing.T, s *scenario, warm engine.Time) (allocations uint64, hops int64) {
	t.Helper()
	f, _, err := netmodel.NewFabric(s.topology, s.config, netmodel.FabricOptions{})
	if err != nil {
		t.Fatal(err)
	}
	for site := range f.Layout().Sites {
		r := &repeater{sends: s.sends}
		r.site = f.Attach(site, r)
	}
	until := engine.Time(0)
	equal(t, "error", f.Run(engine.Never, func(next engine.Time) (engine.Time, bool) {
		if until == 0 {
			for tag, m := range s.sends {
				f.WakeAt(0, m.from, uint64(tag))
			}
			until = warm
		} else if next >= until {
			allocations, hops = mallocs()-allocations, f.Counters().PacketHops-hops
			until += warm
		}
		return until, until <= 2*warm
	}), nil)
	return allocations, hops
}

func TestSteadyStateDoesNotAllocate(t *testing.T) {
	congested := func(mode int) *scenario {
		s := newScenario(chain(17, 2, ethernet()), incast(16, 4e6)...)
		s.config.Congestion.Mode, s.config.BufferBytes = mode, 4<<20
		return s
	}
	for name, s := range map[string]*scenario{
		"NVLink": newScenario(rails(), send{to: 1, bytes: 1e5}, send{from: 2, to: 16, bytes: 1e5}),
		"spine":  newScenario(rails(), send{from: 2, to: 11, bytes: 1e6}),
		"PFC":    congested(noControl), "DCQCN": congested(dcqcn), "DCTCP": congested(dctcp),
		"HPCC": congested(hpcc), "PINT": congested(pint), "TIMELY": congested(timely),
	} {
		allocations, hops := steadyCost(t, s, ms)
		// A queue may still reach a new peak now and then.
		if hops < 10_000 || int64(allocations) > hops/250 {
			t.Errorf("%s: %d allocations in %d packet hops", name, allocations, hops)
		}
	}
}
