package netmodel_test

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

func checkFailure(t *testing.T, o *outcome, want string) {
	t.Helper()
	if !strings.Contains(o.failure, want) {
		t.Errorf("the run ended with %q, want an error with %q", o.failure, want)
	}
}

// lossy sends one message from rank 0, whose own link loses packets both ways.
func lossy(bytes int64, loss float64, seed uint64) *scenario {
	s := newScenario(star(2, ethernet()), send{to: 1, bytes: bytes})
	s.topology.Links[0].Loss, s.config.Seed = loss, seed
	return s
}

func TestLossIsRepaired(t *testing.T) {
	for _, c := range []struct {
		loss    float64
		packets int64
	}{{0.001, 25_000}, {0.2, 200}} {
		s := newScenario(star(2, ethernet()), send{to: 1, bytes: 9000 * c.packets})
		s.config.Loss = c.loss
		if c.loss > 0.1 { // a try must have a fair chance on all four links
			s.topology.Links[1].Loss = 1e-12
		}
		o := s.finish(t)
		equal(t, "data packets sent", o.port(0, 2).SentBytes/9052, c.packets+o.counters.Retransmits)
		exposed := o.counters.PacketHops
		if c.loss > 0.1 {
			exposed = o.port(0, 2).SentBytes/9052 + o.port(2, 0).SentBytes/60
		}
		between(t, "share of packets lost", float64(o.counters.Drops)/float64(exposed), 0.7*c.loss, 1.3*c.loss)
	}
}

// A lone loss in mid-flow shows with the next packet. The NACK is back after a
// round trip, in which the window of 14 packets has been sent in vain.
func TestNackGoesBackToTheLostPacket(t *testing.T) {
	cases := 0
	for seed := range uint64(60) {
		o := lossy(100*9000, 0.005, seed).finish(t)
		if o.counters.Drops == 1 && o.counters.Retransmits > 13 {
			cases++
			equal(t, "retransmissions", o.counters.Retransmits, 14)
			equal(t, "duration", o.last(), ethernet().alone(100*9000, 2)+181+ethernet().alone(9000, 2))
		}
	}
	between(t, "seeds with one such loss", cases, 3, 30)
}

// A one-packet flow loses its data or its final ACK. Each loss costs one timeout,
// twice as long as the one before.
func TestTimerRepairsTheTailAndDoubles(t *testing.T) {
	for delay, timeout := range map[engine.Time]engine.Time{500 * ns: ms, ms: 4 * (4*ms + 360)} {
		lostAcks, mostLosses := 0, int64(0)
		for seed := range uint64(60) {
			s := lossy(948, 0.2, seed)
			s.topology.Links[0].Delay, s.topology.Links[1].Delay, s.workers = delay, delay, 2
			o := s.finish(t)
			losses := o.counters.Drops
			equal(t, "retransmissions", o.counters.Retransmits, losses)
			equal(t, fmt.Sprint("duration with losses: ", losses), o.last(), (1<<losses-1)*timeout+cable{400 * gbps, delay}.alone(948, 2))
			equal(t, "sent at", o.sent[0][0], sendLatency+20)
			lostAcks += int(o.port(2, 0).SentBytes/60 - 1)
			mostLosses = max(mostLosses, losses)
		}
		between(t, "final ACKs lost", lostAcks, 3, 60)
		between(t, "most losses in a row", mostLosses, 2, 10)
	}
}

// There are two ways to send five packets and lose three, when the flow has two
// and no ACK is lost. Either both are lost and then the second again, and the ACK in
// between takes the timeout back to 1 ms, or the second is lost three times.
func TestProgressResetsTheTimeout(t *testing.T) {
	durations := map[engine.Time]bool{}
	for seed := range uint64(400) {
		o := lossy(2*9000, 0.3, seed).run(t)
		if o.port(0, 2).SentBytes == 5*9052 && o.port(2, 1).SentBytes == 2*9052 && o.counters.Drops == 3 {
			durations[o.last()-2*ethernet().alone(9000, 2)] = true
		}
	}
	if want := map[engine.Time]bool{(1 + 1) * ms: true, (1 + 2 + 4) * ms: true}; !maps.Equal(durations, want) {
		t.Errorf("times spent waiting: %v, want %v", durations, want)
	}
}

func TestTenFruitlessTriesFailTheRun(t *testing.T) {
	o := lossy(948, 1, 1).run(t)
	checkFailure(t, o, fmt.Sprintf("at %d ns the flow from node 0 to node 1 gave up", sendLatency+2047*ms))
	equal(t, "retransmissions", o.counters.Retransmits, 10)
	equal(t, "deliveries", len(o.delivered[0]), 0)
}

// Fifteen flows take turns, so each sends about 1 ms after its last ACK. That wait
// is no reason to send anything again.
func TestTimerIgnoresTimeWithNothingOutstanding(t *testing.T) {
	slow := cable{gbps, 20 * us}
	s := newScenario(star(2, slow), slices.Repeat([]send{{to: 1, bytes: 4 * 9000}}, 15)...)
	s.config.Loss = 1e-12
	o := s.finish(t)
	equal(t, "retransmissions", o.counters.Retransmits, 0)
}

// Packets wait for milliseconds behind the slow link, and PFC holds the rest.
func TestAFaultThatNeverHappensChangesNothing(t *testing.T) {
	s := unrestrained(star(9, ethernet()), incast(8, 450_000)...)
	s.topology.Links[0].Rate, s.config.BufferBytes = gbps/4, 1<<20
	want := s.finish(t)
	between(t, "pauses", want.counters.PFCPauses, 8, 1000)
	for name, arm := range map[string]func(*netmodel.Config){
		"loss":    func(c *netmodel.Config) { c.Loss = 1e-15 },
		"failure": func(c *netmodel.Config) { c.Failures = []netmodel.Failure{{A: 1, B: 9, At: 100 * engine.Second}} },
	} {
		armed := *s
		arm(&armed.config)
		equal(t, "difference with "+name, firstDifference("", reflect.ValueOf(armed.finish(t)), reflect.ValueOf(want)), "")
	}
}

func TestPFCFramesAreNeverLost(t *testing.T) {
	s := unrestrained(star(9, ethernet()), incast(8, 1_500_000)...)
	s.config.BufferBytes, s.config.Loss = 1<<20, 0.02
	o := s.finish(t)
	between(t, "pauses", o.counters.PFCPauses, 150, 1e6)
	checkPausesAlternate(t, o)
}

// The timer goes back to byte 8000, and the receiver already has 9000.
func TestRewindToChunkRepairsTheTail(t *testing.T) {
	for seed := range uint64(50) {
		s := lossy(10_000, 0.2, seed)
		s.config.RewindToChunk = true
		s.finish(t)
	}
}
