package uet

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/config"
	"github.com/weftsim/weft/netmodel/internal/lp"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/transport"
)

const (
	us      = engine.Microsecond
	payload = 4096
	full    = payload + 64
)

// params are those of 400 Gbit/s and links of 1 µs.
func params(tiers int) *Params {
	return NewParams(&config.Config{PayloadBytes: payload}, 400e9, engine.Time(4*tiers)*us, 2*tiers)
}

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if math.Abs(got-want) > 2e-4*math.Abs(want) {
		t.Errorf("%s = %g, want %g", what, got, want)
	}
}

func TestConstantsAreHtsims(t *testing.T) {
	for tiers, want := range map[int][5]float64{2: {8337.92, 420_160, 87_360, 336_960, 65_420}, 3: {12506.88, 628_160, 128_960, 503_360, 90_380}} {
		p := params(tiers)
		for i, got := range []int64{int64(p.roundTrip), p.QueuePackets * full, p.MinMarkPackets * full, p.MaxMarkPackets * full, int64(p.timeout)} {
			near(t, []string{"T", "Q", "Kmin", "Kmax", "RTO"}[i], float64(got), want[i])
		}
	}
	g := params(2).gains
	for i, got := range []float64{g.target, g.proportional, g.fair, g.periodic, g.fast, newNSCC(params(2)).window} {
		near(t, []string{"τ", "α", "φ", "η", "the fast gain", "Wmax"}[i], got, []float64{6253.44, 3.7947, 56_920, 1707.6, 0.6948, 625_344}[i])
	}
}

func TestAMarkedDelayCutsTheWindowOnceARoundTrip(t *testing.T) {
	for average, factor := range map[float64]float64{6000: 1, 8337: 0.8, 24_000: 0.5} {
		n := newNSCC(params(2))
		n.average, n.steppedAt, n.deadline, n.isFast = average, 100*us, engine.Never, true
		start := n.window
		// Without a sample, the delay is the average.
		n.hearAck(100*us, 0, noSample, true, 0)
		near(t, "the share after one ACK", n.window/start, factor)
		n.hearAck(100*us+n.base, 0, noSample, true, 0)
		near(t, "the share within the round trip", n.window/start, factor)
		if n.isFast != (factor == 1) {
			t.Errorf("with a delay of %g ns, fast increase is on: %t", average, n.isFast)
		}
	}
}

func TestACutNeedsALongAverageDelayToo(t *testing.T) {
	n := newNSCC(params(2))
	n.window, n.average, n.calmBytes, n.steppedAt, n.deadline = 100_000, 3000, full, 100*us, engine.Never
	n.hearAck(100*us, 0, n.base+7*us, true, 0)
	near(t, "the window", n.window, 100_000)
	near(t, "the calm bytes", float64(n.calmBytes), 0)
}

func TestWhatAnAckAddsToTheWindowAndTheAverage(t *testing.T) {
	const window, periodic = 100_000, 1707.6
	for name, c := range map[string]struct {
		delay      engine.Time
		marked     bool
		gain, feed float64
	}{
		"fair":         {7 * us, false, 56_920.0*full/window + periodic, 8337.0 / 4},
		"proportional": {2 * us, false, 3.7947*full*(6253-2000)/window + periodic, 2000},
		"marked":       {2 * us, true, periodic, 2000},
	} {
		n := newNSCC(params(2))
		n.window = window
		n.hearAck(100*us, full, n.base+c.delay, c.marked, 0)
		near(t, name+": the gain", n.window-window, c.gain)
		near(t, name+": the average", n.average, 0.0125*c.feed)
	}
	n := newNSCC(params(2))
	n.hearNack(100*us, full, 20*us, 0)
	near(t, "the average after a NACK", n.average, 0.0125*8337)
}

func TestAVeryLongDelayAdaptsWithoutANack(t *testing.T) {
	n := newNSCC(params(2))
	n.hearAck(10*us, full, n.base, false, 0) // sets the deadline
	n.hearAck(40*us, 2*full, n.base+26*us, false, 0)
	near(t, "the window", n.window, 2*full)
}

func TestAStarvedFlowAdaptsToWhatItDelivered(t *testing.T) {
	n := newNSCC(params(2))
	n.hearAck(10*us, full, n.base, false, 0) // sets the deadline
	n.hearAck(11*us, 3*full, n.base, false, 0)
	n.hearNack(12*us, full, n.base, 50*full)
	near(t, "the window after a NACK", n.window, n.maxWindow-full)
	n.hearNack(30*us, full, n.base, 2*full)
	near(t, "the window after the deadline", n.window, 3*full)
	n.hearNack(31*us, full, n.base, full)
	near(t, "the window while what was in flight is ignored", n.window, 3*full)
	n.hearNack(32*us, full, n.base, 0)
	near(t, "the window after that", n.window, 2*full)
}

// pair is the two ends of a flow, without a network.
type pair struct {
	transport.Multipath
	site    *lp.Context
	c       *transport.Connection
	inbound uint32
	random  *rand.PCG
}

func newPair(packets int64) pair {
	p := pair{site: &lp.Context{Directory: &lp.Directory{MendAt: engine.Never}, Tally: &lp.Tally{}}, c: &transport.Connection{Message: transport.Message{Bytes: packets * payload}}}
	p.Multipath = New(p.site, params(2))
	p.Start(p.c, false, 0)
	p.inbound, p.random = p.Open(), rand.NewPCG(1, 1)
	return p
}

func (p pair) send(at engine.Time) (*packet.Packet, engine.Time) {
	p.site.Now = at
	data, _, timeoutAt := p.NextPacket(p.c, p.random)
	return &data, timeoutAt
}

func (p pair) flow() *outbound { return p.Multipath.(*endpoint).sender.flows.OfSlot(p.c) }

func TestOnlyWhatTimesOutIsSentAgain(t *testing.T) {
	p, timeout := newPair(4), params(2).timeout
	_, timeoutAt := p.send(0)
	second, _ := p.send(100)
	p.send(200)
	last, _ := p.send(300)
	p.Receive(p.inbound, second) // whose ACK is lost
	ack, _ := p.Receive(p.inbound, last)
	p.site.Now = 9 * us
	p.Ack(p.c, &ack, nil)
	if timeoutAt != timeout || p.CanSend(p.c) || p.flow().inFlightBytes != 2*full {
		t.Fatalf("a timer for %d ns, and %d bytes in flight; a gap alone must send nothing", timeoutAt, p.flow().inFlightBytes)
	}
	p.site.Now = timeoutAt
	if next, resends := p.Timeout(p.c); next != timeout+100 || !resends || p.flow().window != p.flow().maxWindow-full {
		t.Fatalf("the time-out gave %d, %t and a window of %g", next, resends, p.flow().window)
	}
	again, _ := p.send(timeoutAt)
	if again.Seq != 0 || again.Head&(packet.FlagResent|packet.FlagWantAck) != packet.FlagResent|packet.FlagWantAck || p.CanSend(p.c) {
		t.Fatalf("sent %+v again, want only the first packet", again)
	}
	// The second packet is given up too, until this ACK says that it has come.
	p.site.Now = timeout + 100
	p.Timeout(p.c)
	ack, _ = p.Receive(p.inbound, again)
	if p.Ack(p.c, &ack, nil); p.CanSend(p.c) || p.flow().inFlightBytes != full || p.site.Tally.Retransmits != 1 {
		t.Errorf("%d bytes in flight after %d retransmits, want only the third packet", p.flow().inFlightBytes, p.site.Tally.Retransmits)
	}
}

// answer has a packet arrive with some flags, and its ACK or NACK come back at a time.
func (p pair) answer(data *packet.Packet, flags packet.Header, at engine.Time) {
	arrived := *data
	arrived.Head |= flags
	ack, _ := p.Receive(p.inbound, &arrived)
	p.site.Now = at
	p.Ack(p.c, &ack, p.random)
}

func (p pair) timeOut(at engine.Time) (next engine.Time, resends bool) {
	p.site.Now = at
	return p.Timeout(p.c)
}

func TestTheTimerFollowsEachPacketsLastTransmission(t *testing.T) {
	p, timeout := newPair(2), params(2).timeout
	first, _ := p.send(0)
	p.send(100)
	p.answer(first, packet.FlagTrimmed, 9*us)
	p.send(9 * us)
	if next, resends := p.timeOut(timeout); next != timeout+100 || resends {
		t.Fatalf("got %d, %t; want to wait for the second packet", next, resends)
	}
	if next, resends := p.timeOut(timeout + 9*us); next != engine.Never || !resends {
		t.Fatalf("got %d, %t; want both packets given up", next, resends)
	}
	// A late NACK finds its packet given up already.
	p.answer(first, packet.FlagTrimmed, 80*us)
	if again, timeoutAt := p.send(80 * us); again.Seq != 0 || timeoutAt != 80*us+timeout || p.flow().inFlightBytes != full {
		t.Errorf("sent byte %d with a timer for %d ns, and %d bytes are in flight; want the lowest packet alone, and no back-off",
			again.Seq, timeoutAt, p.flow().inFlightBytes)
	}
}

func TestOnlyAFlowWithoutProgressGivesUp(t *testing.T) {
	p, late := newPair(2), fruitlessTimeouts*params(2).timeout
	first, _ := p.send(0)
	p.send(100)
	p.answer(first, 0, 9*us)
	if _, resends := p.timeOut(late); !resends {
		t.Error("the flow gave up, though it has had an ACK since it started")
	}
}

func TestAnAckThatMayAnswerEitherTransmissionGivesNoRoundTrip(t *testing.T) {
	for _, c := range []struct {
		resends, answered int
		isSample          bool
	}{{0, 0, true}, {1, 0, false}, {1, 1, true}, {2, 2, false}} {
		p := newPair(2)
		data, timeoutAt := p.send(0)
		sent := []*packet.Packet{data}
		for range c.resends {
			p.timeOut(timeoutAt)
			data, timeoutAt = p.send(timeoutAt)
			sent = append(sent, data)
		}
		if p.answer(sent[c.answered], 0, p.site.Now+us); (p.flow().base == us) != c.isSample {
			t.Errorf("%+v: the shortest round trip is %d ns", c, p.flow().base)
		}
	}
}

func TestThePacketsThatFillTheWindowAskForAnAck(t *testing.T) {
	p := newPair(100)
	p.flow().window = 3 * full
	for i, want := range []bool{false, true, true} {
		if data, _ := p.send(0); data.Head.Has(packet.FlagWantAck) != want || p.CanSend(p.c) != (i < 2) {
			t.Errorf("packet %d is %+v, and the flow can go on: %t", i, data, p.CanSend(p.c))
		}
	}
}

// A frozen flow takes its one good value for every packet, which draws would not give.
func TestATimeOutKeepsREPSToPathsThatWereGood(t *testing.T) {
	const trimmed, atLastHop, marked = packet.FlagTrimmed, packet.FlagTrimmedLast, packet.FlagMarked
	for flags, isGood := range map[packet.Header]bool{0: true, marked: false, trimmed: false, trimmed | atLastHop: true, trimmed | atLastHop | marked: false} {
		p := newPair(100)
		p.Multipath.(*endpoint).sender.routing = config.REPS
		first, _ := p.send(0)
		p.send(100)
		p.answer(first, flags, 9*us)
		p.timeOut(100 * us)
		same := 0
		for range 8 {
			if data, _ := p.send(100 * us); data.Head.Entropy() == first.Head.Entropy() {
				same++
			}
		}
		if (same == 8) != isGood {
			t.Errorf("after the flags %x, %d of 8 packets took the same path", flags, same)
		}
	}
}

func TestWhenTheReceiverAnswers(t *testing.T) {
	const trimmed, marked, asks = packet.FlagTrimmed, packet.FlagMarked, packet.FlagWantAck
	p := newPair(100)
	for i, step := range []struct {
		number int64
		flags  packet.Header
		want   string
	}{
		{0, 0, "ACK"}, {1, 0, ""}, {2, 0, ""}, {3, 0, ""}, {4, 0, "ACK"}, // the first, and each fourth
		{5, marked, "marked"}, {5, 0, "ACK"}, {5, trimmed | marked, "ACK"}, {6, trimmed, "NACK"},
		{8, asks, "ACK"}, {6, 0, ""}, {7, 0, "ACK"}, {9, 0, ""}, // the gap before a request is filled
	} {
		got := ""
		switch ack, due := p.Receive(p.inbound, &packet.Packet{Head: packet.Sized(full) | step.flags, Seq: step.number * payload}); {
		case !due:
		case ack.Head.Has(packet.FlagNack):
			got = "NACK"
		case ack.Head.Has(marked):
			got = "marked"
		default:
			got = "ACK"
		}
		if got != step.want {
			t.Errorf("step %d, %+v: got %q", i, step, got)
		}
	}
}
