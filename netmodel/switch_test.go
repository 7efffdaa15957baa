package netmodel_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

func checkOneWarning(t *testing.T, o *outcome, want string) {
	t.Helper()
	if len(o.warnings) != 1 || !strings.Contains(o.warnings[0], want) {
		t.Errorf("warnings %q, want one with %q", o.warnings, want)
	}
}

// unrestrained sends at line rate, held back by nothing but PFC.
func unrestrained(topology *netmodel.Topology, sends ...send) *scenario {
	s := newScenario(topology, sends...)
	s.config.Window, s.config.Congestion.Mode = false, noControl
	return s
}

// burst fills a queue. Rank 0 sends a packet every 181 ns, and all are in switch 2
// before the second can leave for rank 1. Each then leaves the later ones behind.
func burst(packets int64) *scenario {
	s := unrestrained(star(2, ethernet()), send{to: 1, bytes: 9000 * packets})
	s.topology.Links[1].Rate = gbps / 10
	s.config.BufferBytes = 1 << 30
	s.config.ECN[gbps/10] = s.config.ECN[400*gbps]
	return s
}

func checkPausesAlternate(t *testing.T, o *outcome) {
	t.Helper()
	paused := map[[2]int32]bool{}
	for _, frame := range o.pauses {
		port := [2]int32{frame.Node, frame.Port}
		if paused[port] == frame.Pause {
			t.Fatalf("frame %+v changes nothing", frame)
		}
		paused[port] = frame.Pause
	}
	equal(t, "PFC frames received", int64(len(o.pauses)), 2*o.counters.PFCPauses)
}

func TestPFCLosesNothing(t *testing.T) {
	for _, c := range []cable{ethernet(), {100 * gbps, 500 * ns}, {400 * gbps, 0}, {1600 * gbps, 200 * ns}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			s := unrestrained(star(17, c), incast(16, 900_000)...)
			for from := range int32(16) { // data in the way of the PFC frames
				s.sends = append(s.sends, send{from: from + 1, to: (from+1)%16 + 1, bytes: 900_000})
			}
			s.config.BufferBytes = 4 << 20
			o := s.finish(t)
			equal(t, "drops", o.counters.Drops, 0)
			between(t, "pauses", o.counters.PFCPauses, 16, 2*16*100) // at most one for each data packet
			between(t, "peak queue", o.port(17, 0).PeakQueueBytes, 1<<20, 4<<20)
			between(t, "the last finish", o.last(), c.alone(16*900_000, 2), c.alone(16*900_000, 2)*102/100)
			checkPausesAlternate(t, o)
		})
	}
}

// SimAI crashes when a switch is resumed.
func TestPausesSpreadThroughSwitches(t *testing.T) {
	s := unrestrained(chain(2, 2, ethernet()), send{to: 1, bytes: 4e6})
	s.topology.Links[2].Rate, s.config.BufferBytes = 100*gbps, 1<<20
	o := s.finish(t)
	checkPausesAlternate(t, o)
	equal(t, "drops", o.counters.Drops, 0)
	first := o.pauses[0]
	first.At = 0
	equal(t, "first frame", first, netmodel.PauseRecord{Node: 2, Port: 2, Kind: netmodel.Switch, Pause: true})
	between(t, "pauses sent to the GPU", o.port(2, 0).PFCPauses, 1, 100)
}

// The pool is 1 MiB less 75,018 bytes of headroom and 8,192 of reserve: 965,366.
// With n packets held, s is 9052n - 4096 and the threshold (965,366 - s)/8. The
// 13th packet is over it, and the resume just allows 12.
func TestPFCThresholds(t *testing.T) {
	s := burst(30)
	s.config.BufferBytes = 1 << 20
	o := s.finish(t)
	pausedAt := sendLatency + (1+13)*181 + 500 + 500 // the first packet has left again
	equal(t, "pause", o.pauses[0], netmodel.PauseRecord{At: pausedAt, Port: 1, Pause: true})
	// By then 20 packets had begun, so 12 are left as the eighth starts to leave.
	equal(t, "resume", o.pauses[1], netmodel.PauseRecord{At: sendLatency + 681 + 7*724_160 + 500, Port: 1})
	between(t, "peak queue", o.port(2, 1).PeakQueueBytes, 18*9052, 19*9052)
}

// Rank 0 is paused for milliseconds by its own burst when rank 2's message comes.
func TestPauseHoldsAcksUnlessTheyHavePriority(t *testing.T) {
	s := unrestrained(star(3, ethernet()), send{to: 1, bytes: 30 * 9000}, send{from: 2, bytes: 948, at: 10 * us})
	s.topology.Links[1].Rate, s.config.BufferBytes = gbps/10, 1<<20
	o := s.finish(t)
	equal(t, "delivery behind the resume", o.delivered[1][0].at, o.pauses[1].At+2*501)
	s.config.AcksIgnorePause = true
	equal(t, "duration with priority", s.took(s.finish(t), 1), ethernet().alone(948, 2))
}

// The 1002 packets leave queues of 0, then 1000 down to 0 packets.
func TestECNMarksByTheQueueLeftBehind(t *testing.T) {
	for _, c := range []struct {
		name      string
		ecn       netmodel.ECN
		off       bool
		low, high int64
	}{
		{name: "step", ecn: netmodel.ECN{MinBytes: 700 * 9052, MaxBytes: 700 * 9052}, low: 300, high: 300},
		{name: "step a byte lower", ecn: netmodel.ECN{MinBytes: 700*9052 - 1, MaxBytes: 700*9052 - 1}, low: 301, high: 301},
		// 100 for certain, and 800 at a mean of 0.25, with a deviation of 12.
		{name: "slope", ecn: netmodel.ECN{MinBytes: 100 * 9052, MaxBytes: 900 * 9052, MaxProbability: 0.5}, low: 264, high: 336},
		{name: "off", off: true},
	} {
		s := burst(1002)
		s.config.ECN[gbps/10], s.config.MarkECN = c.ecn, !c.off
		o := s.finish(t)
		between(t, c.name+": marks", o.counters.ECNMarks, c.low, c.high)
		equal(t, c.name+": the port's marks", o.port(2, 1).ECNMarks, o.counters.ECNMarks)
	}
}

func TestMissingECNRateIsScaledFromTheNearest(t *testing.T) {
	s := burst(102)
	s.config.ECN = map[netmodel.Rate]netmodel.ECN{gbps: {MinBytes: 700 * 9052, MaxBytes: 700 * 9052}, 400 * gbps: {}}
	o := s.finish(t)
	equal(t, "marks above 70 packets", o.counters.ECNMarks, 30)
	checkOneWarning(t, o, "0.1 Gbit/s")
	checkOneWarning(t, newScenario(chain(4, 2, cable{800 * gbps, 500 * ns})).finish(t), "800 Gbit/s; using Kmin 1600000 and Kmax 6400000")
}

func TestSeedDecidesTheMarks(t *testing.T) {
	var finishes []engine.Time
	for _, seed := range []uint64{1, 1, 2} {
		s := newScenario(star(17, ethernet()), incast(16, 1e6)...)
		s.config.Seed = seed
		finishes = append(finishes, s.took(s.finish(t), 3))
	}
	equal(t, fmt.Sprint("different finishes among ", finishes), len(slices.Compact(slices.Clone(finishes))), 2)
	equal(t, "the same seed again", finishes[1], finishes[0])
}

// Oversized headroom wraps SimAI's threshold, which turns PFC off.
func TestPFCWorksWhenHeadroomExceedsTheBuffer(t *testing.T) {
	s := unrestrained(star(17, cable{400 * gbps, 5 * us}), incast(16, 2e6)...)
	s.config.BufferBytes = 1 << 20
	o := s.finish(t)
	checkOneWarning(t, o, "headroom")
	equal(t, "drops", o.counters.Drops, 0)
	between(t, "pauses", o.counters.PFCPauses, 16, 2*16*100) // at most one for each data packet
}

// An NVSwitch ignores pauses, so the switch behind it drops the flow's tail.
func TestDropsBehindAnNVSwitchAreRepaired(t *testing.T) {
	wired := gpus(2, 1)
	nvSwitch, centre := wired.add(netmodel.NVSwitch, 1), wired.add(netmodel.Switch, 1)
	wired.join(0, nvSwitch, ethernet())
	wired.join(nvSwitch, centre, ethernet())
	wired.join(centre, 1, cable{gbps / 10, 500 * ns})
	s := newScenario(wired.Topology, send{to: 1, bytes: 900_000})
	s.config.Window, s.config.BufferBytes = false, 1<<20
	s.config.ECN[gbps/10] = netmodel.ECN{}
	o := s.finish(t)
	between(t, "drops", o.counters.Drops, 1, 1000)
	between(t, "retransmissions", o.counters.Retransmits, o.counters.Drops, 2000)
}

// Each GPU sends two switches round a ring, so each link waits for the next. DCQCN's
// timers must not keep the run going.
func TestPFCDeadlockIsNamed(t *testing.T) {
	const size = 5
	ring := gpus(size, 1)
	first := ring.add(netmodel.Switch, size)
	var sends []send
	for i := range size {
		ring.join(i, first+i, ethernet())
		sends = append(sends, send{from: int32(i), to: int32(i+2) % size, bytes: 9e6})
	}
	for i := range size {
		ring.join(first+i, first+(i+1)%size, cable{100 * gbps, 500 * ns})
	}
	s := newScenario(ring.Topology, sends...)
	s.config.Window, s.config.BufferBytes = false, 1<<20
	s.config.ECN[100*gbps] = netmodel.ECN{}
	for _, s.reference = range []bool{false, true} {
		f, _ := s.build(t)
		o := s.runOn(t, f, nil)
		equal(t, "unfinished flows", len(o.running), size)
		between(t, "marked ACKs", o.running[0].MarkedAcks, 1, 1000)
		at, cause := f.Diagnose()
		_, cycle, _ := strings.Cut(cause, "the first: ")
		equal(t, "cycle", cycle, "switch 5 port 2 (to 6), switch 6 port 3 (to 7), switch 7 port 3 (to 8), switch 8 port 3 (to 9), switch 9 port 3 (to 5)")
		lastPause := slices.MaxFunc(o.pauses, func(a, b netmodel.PauseRecord) int { return cmp.Compare(a.At, b.At) }).At
		between(t, "time of the last arrival", at, lastPause, lastPause+4*us)
	}
}

// Frames that take no time, such as ACKs at this rate, can outrun any headroom.
func TestPFCIsLosslessForFramesThatTakeNoTime(t *testing.T) {
	s := unrestrained(star(2, cable{800 * gbps, 500 * ns}), slices.Repeat([]send{{to: 1, bytes: 1}}, 10_000)...)
	s.topology.Links[1].Rate, s.config.BufferBytes = 10*gbps, 1<<20
	equal(t, "drops", s.finish(t).counters.Drops, 0)
}
