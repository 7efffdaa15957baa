package netmodel_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// usedPeer returns the node to which another sent the most bytes.
func usedPeer(o *outcome, node int32) int {
	var most netmodel.PortState
	for _, port := range o.ports {
		if port.Node == node && port.SentBytes > most.SentBytes {
			most = port
		}
	}
	return int(most.Peer)
}

func TestFailureReroutesARunningFlow(t *testing.T) {
	for _, c := range []struct {
		name     string
		topology *netmodel.Topology
		m        send
		node     int32 // whose link on the flow's way fails
	}{
		{"ToR to spine", rails(), send{from: 2, to: 11, bytes: 4e6}, 20},
		{"sender to ToR", dualToR(), send{to: 1, bytes: 4e6}, 0},
		{"the way of the ACKs", dualToR(), send{to: 1, bytes: 4e6}, 1},
		{"NVLink, for the network", rails(), send{to: 1, bytes: 4e6}, 0},
		{"NVLink, for another", server(2, 2, nvlink()), send{to: 1, bytes: 4e6, lane: 1}, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newScenario(c.topology, c.m)
			healthy := s.finish(t)
			peer := usedPeer(healthy, c.node)
			s.config.Failures, s.workers = []netmodel.Failure{{A: peer, B: int(c.node), At: 12 * us}}, 2
			o := s.finish(t)
			between(t, "drops", o.counters.Drops, 1, 2*27)
			between(t, "duration", o.last(), healthy.last(), ms+100*us)
			before := healthy.port(c.node, int32(peer)).SentBytes
			between(t, "bytes on the failed link", o.port(c.node, int32(peer)).SentBytes, 1, before*6/10)
		})
	}
}

func TestFailureKeepsTheWindowAndSparesLaterFlows(t *testing.T) {
	s := newScenario(rails(), send{to: 1, bytes: 1e6, at: ms})
	s.config.Failures = []netmodel.Failure{{A: 18, B: 26, At: 5 * us}, {A: 0, B: 16}, {A: 18, B: 27, At: 5 * us}, {A: 0, B: 16, At: us}}
	o := s.finish(t)
	equal(t, "duration through a spine", o.last(), 24659)
	equal(t, "drops", o.counters.Drops, 0)
}

// A frame is lost if it would arrive at the time of the failure or later.
func TestFailureTakesThePacketsInFlight(t *testing.T) {
	s := newScenario(dualToR(), send{to: 1, bytes: 948})
	tor := usedPeer(s.finish(t), 0)
	for at, drops := range map[engine.Time]int64{sendLatency + 520: 1, sendLatency + 2043: 0} {
		s.config.Failures = []netmodel.Failure{{A: 0, B: tor, At: at}}
		o := s.finish(t)
		equal(t, fmt.Sprint("drops by a failure at ", at), o.counters.Drops, drops)
		equal(t, fmt.Sprint("duration with a failure at ", at), o.last(), engine.Time(drops)*ms+2042)
	}
}

// Switch 2 holds rank 0 paused behind a slow link. When that link fails, its
// queue is dropped, which must free the buffer and resume rank 0.
func TestFailureFreesTheBufferAndClearsPauses(t *testing.T) {
	detour := gpus(2, 1)
	first := detour.add(netmodel.Switch, 3)
	detour.join(0, first, ethernet())
	detour.join(first, first+1, cable{25 * gbps, 500 * ns})
	detour.join(first+1, 1, ethernet())
	detour.join(first, first+2, ethernet())
	detour.join(first+2, first+1, ethernet())
	s := unrestrained(detour.Topology, send{to: 1, bytes: 4e6})
	s.config.BufferBytes = 1 << 20
	s.config.Failures = []netmodel.Failure{{A: first, B: first + 1, At: 15 * us}}
	o := s.finish(t)
	checkPausesAlternate(t, o)
	equal(t, "frames", len(o.pauses), 2)
	equal(t, "resume", o.pauses[1], netmodel.PauseRecord{At: 15*us + 500, Port: 1})
	equal(t, "queue of the failed link", o.port(2, 3).QueueBytes, 0)
	between(t, "duration", o.last(), 9*us+ethernet().alone(3.9e6, 4), 15*us+ethernet().alone(4e6, 4))
}

// No resume can cross the failed link, and the flow must not wait for one.
func TestFailureOfAPausedLink(t *testing.T) {
	s := unrestrained(dualToR(), send{to: 1, bytes: 900_000})
	tor := usedPeer(s.finish(t), 0)
	s.topology.Links[tor].Rate, s.config.BufferBytes = 25*gbps, 1<<20 // from that ToR to rank 1
	s.config.Failures = []netmodel.Failure{{A: 0, B: tor, At: 15 * us}}
	o := s.finish(t)
	equal(t, "frames received", len(o.pauses), 1)
	between(t, "duration", o.last(), 9*us, 2*ms)
}

func TestCutNamesTheRanks(t *testing.T) {
	for name, at := range map[string]engine.Time{"during the flow": 10 * us, "before it starts": sendLatency, "before the Send": 0} {
		t.Run(name, func(t *testing.T) {
			halves := gpus(9, 1)
			first := halves.add(netmodel.Switch, 2)
			for gpu := range 9 {
				if slices.Contains([]int{2, 3, 4, 7}, gpu) {
					halves.join(gpu, first, ethernet())
				} else {
					halves.join(gpu, first+1, ethernet())
				}
			}
			halves.join(first, first+1, ethernet())
			s := newScenario(halves.Topology, send{from: 8, to: 3, bytes: 1e6}, send{from: 2, to: 0, bytes: 1e6})
			s.config.Failures = []netmodel.Failure{{A: first, B: first + 1, At: at}}
			for _, s.workers = range []int{1, 8} {
				checkFailure(t, s.run(t), fmt.Sprintf("at %d ns node 2 has no route to node 0: the fabric is cut; ranks cut off from rank 0: 2-4, 7", at))
			}
		})
	}
}

func TestRunWithoutAPause(t *testing.T) {
	s := newScenario(dualToR())
	s.config.Failures = []netmodel.Failure{{A: 0, B: 2, At: us}}
	f, _ := s.build(t)
	equal(t, "error", f.Run(engine.Never, nil), nil)
}
