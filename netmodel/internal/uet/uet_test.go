package uet

import (
	"math"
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
}

func newPair(packets int64) pair {
	p := pair{site: &lp.Context{Tally: &lp.Tally{}}, c: &transport.Connection{Message: transport.Message{Bytes: packets * payload}}}
	p.Multipath = New(p.site, params(2))
	p.Start(p.c)
	p.inbound = p.Open()
	return p
}

func (p pair) send(at engine.Time) (*packet.Packet, engine.Time) {
	p.site.Now = at
	data, _, timeoutAt := p.NextPacket(p.c, nil)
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
