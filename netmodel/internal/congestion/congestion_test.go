package congestion_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/congestion"
)

const (
	us       = engine.Microsecond
	gbps     = 1e9
	lineRate = 100 * gbps
	rtt      = 8 * us
	bdp      = 100_000
)

// params has round steps, so that the rates below can be followed by hand.
func params() *congestion.Params {
	return &congestion.Params{
		PayloadBytes: 1000, FabricRTT: rtt, MinRate: gbps / 10, Increase: gbps, HyperIncrease: 4 * gbps, Gain: 0.5,
		AlphaInterval: us, CutInterval: 4 * us, RecoveryInterval: 100 * us, FastRecoveries: 1, DCTCPIncrease: 2 * gbps,
		TargetUtilisation: 0.8, FastReact: true, TelemetryScale: 1, PINTLogBase: 2, PINTProbability: 1,
	}
}

// sender is one flow under a controller, with the timers that it has asked for.
type sender struct {
	congestion.Flow
	t       *testing.T
	control congestion.Controller
	timers  []engine.Time
	random  rand.PCG
}

func start(t *testing.T, mode int, p *congestion.Params) *sender {
	s := &sender{t: t, control: congestion.Lookup(mode).Setup(p)()}
	s.Flow = congestion.Flow{Rate: lineRate, Limits: &congestion.Limits{LineRate: lineRate, BDP: bdp, RTT: rtt}, Slot: 3}
	s.control.Start(&s.Flow)
	return s
}

func (s *sender) arm(at engine.Time) {
	if at != engine.Never {
		s.timers = append(s.timers, at)
		slices.Sort(s.timers)
	}
}

func (s *sender) runTo(now engine.Time) {
	for len(s.timers) > 0 && s.timers[0] <= now {
		at := s.timers[0]
		s.timers = s.timers[1:]
		s.arm(s.control.Timer(&s.Flow, at))
	}
}

// ack takes an ACK while ten more packets are outstanding, so that an ACK more
// than 10,000 bytes beyond the end of a round ends the next.
func (s *sender) ack(ack congestion.Ack) {
	s.runTo(ack.Now)
	s.NextByte, ack.Random = ack.Seq+10_000, &s.random
	s.arm(s.control.Ack(&s.Flow, ack))
}

func (s *sender) want(what string, rateGbps float64) {
	s.t.Helper()
	if math.Abs(float64(s.Rate)-rateGbps*gbps) > 10 {
		s.t.Errorf("%s: the rate is %d, want %v Gbit/s", what, s.Rate, rateGbps)
	}
}

func TestUnknownModeKeepsTheLineRate(t *testing.T) {
	s := start(t, 99, params())
	s.ack(congestion.Ack{Seq: 1000, Marked: true})
	s.runTo(engine.Second)
	s.want("after a mark", 100)
}

func TestDCQCN(t *testing.T) {
	s := start(t, 1, params())
	s.ack(congestion.Ack{Now: 1000, Marked: true})
	s.runTo(5000)
	s.want("before the first cut", 100)
	s.runTo(5001)
	s.want("alpha has halved four times", 100*(1-1.0/32))
	// Three quiet ticks leave 1/128, and one with a mark makes that 129/256.
	s.ack(congestion.Ack{Now: 8500, Marked: true})
	s.runTo(9001)
	rate := 96.875 * (1 - 129.0/512)
	s.want("second cut", rate)
	s.runTo(109_000)
	s.want("the second cut restarted the recovery", rate)
	s.runTo(109_001)
	rate = (rate + 100) / 2
	s.want("fast recovery, towards the rate before both cuts", rate)

	s.ack(congestion.Ack{Now: 112_500, Marked: true})
	target := rate
	s.runTo(113_001)
	rate *= 0.75
	s.want("a cut after a recovery", rate)
	for i, raise := range []float64{0, 1, 4, 4, 4, 4} {
		s.runTo(113_001 + engine.Time(i+1)*100*us)
		target = min(target+raise, 100)
		rate = (rate + target) / 2
		s.want("recovery", rate)
	}
}

func TestDCQCNClampsItsTargetAndKeepsTheFloor(t *testing.T) {
	p := params()
	p.ClampTarget, p.Gain, p.MinRate = true, 0, 20*gbps
	s := start(t, 1, p)
	for i := range engine.Time(3) {
		s.ack(congestion.Ack{Now: i*4*us + i*2, Marked: true})
	}
	s.runTo(12*us + 1)
	s.want("three cuts by half", 20)
	s.runTo(112*us + 1)
	s.want("recovery towards the rate before the last", 22.5)
}

func TestDCTCP(t *testing.T) {
	s := start(t, 8, params())
	for _, c := range []struct {
		what   string
		seq    int64
		marked bool
		rate   float64
	}{
		{"the first round, of 12 packets", 1000, false, 100},
		{"a mark, with alpha 1", 2000, true, 50},
		{"a mark while holding", 3000, true, 50},
		{"a round ends while holding; alpha is 1/2 + 3/24", 12_000, true, 50},
		{"the hold is over", 13_000, false, 50},
		{"a round without marks; alpha is 5/16", 23_000, false, 52},
		{"another mark", 24_000, true, 52 * (1 - 5.0/32)},
	} {
		s.ack(congestion.Ack{Seq: c.seq, Marked: c.marked})
		s.want(c.what, c.rate)
	}
}

func TestTIMELY(t *testing.T) {
	s := start(t, 7, params())
	now, seq := 1<<32-700*us, int64(0) // the time in a packet wraps
	round := func(rtt engine.Time) {
		stamp := s.control.(congestion.Telemetry).NewStamp(now)
		now, seq = now+rtt, seq+11_000
		s.ack(congestion.Ack{Now: now, Seq: seq, Stamp: stamp})
	}
	round(60 * us)
	s.want("the first round", 100)
	round(68 * us)
	s.want("a gradient of 7/20", 72)
	s.ack(congestion.Ack{Now: now, Seq: seq + 1000})
	s.want("within a round", 72)
	round(1000 * us)
	s.want("twice the upper bound", 43.2)
	round(100 * us)
	s.want("a falling round trip", 44.2)
	for _, rate := range []float64{45.2, 46.2, 47.2, 48.2, 52.2, 56.2} {
		round(49 * us)
		s.want("below the lower bound", rate)
	}
	round(400 * us)
	s.want("a gradient that leaves nothing", 0.1)
}

// hop is what a switch port of the line rate has done since the last packet.
type hop struct {
	load       float64
	queueBytes int64
}

// hpccPath sends packets through switches, a span apart.
type hpccPath struct {
	*sender
	now  engine.Time
	sent [8]int64
}

func (p *hpccPath) packet(seq int64, span engine.Time, hops ...hop) {
	stamps := p.control.(congestion.Telemetry)
	stamp := stamps.NewStamp(p.now)
	p.now += span
	for i, h := range hops {
		p.sent[i] += int64(math.Round(h.load * float64(span) * lineRate / 8e9))
		stamp = stamps.Forward(stamp, congestion.Departure{Now: p.now, Port: uint32(i), Rate: lineRate, SentBytes: p.sent[i], QueueBytes: h.queueBytes})
	}
	p.ack(congestion.Ack{Now: p.now, Seq: seq, Stamp: stamp})
	stamps.Release(stamp)
}

// long is above the round trip, so that one sample replaces the utilisation. In
// it, the loads below come to whole units of telemetry.
const long = 1280 * us / 100

func TestHPCC(t *testing.T) {
	p := &hpccPath{sender: start(t, 3, params())}
	p.packet(1000, long, hop{}, hop{1, 60_000})
	p.want("the first ACK", 100)
	p.packet(2000, long, hop{0.4, 0}, hop{1, 80_000})
	p.want("the smaller queue counts: a load of 1.6", 51)
	p.packet(3000, rtt/2, hop{0.64, 0}, hop{0, 0})
	p.want("half of 1.6 and half of 0.64, from the same reference", 100/1.4+1)
	p.packet(12_000, long, hop{}, hop{1, 0})
	p.want("the round's end", 81)
	p.packet(13_000, long, hop{}, hop{1, 0})
	p.want("from the new reference", 81/1.25+1)
	p.packet(14_000, long, hop{}, hop{})
	p.want("an idle path", 100)
}

func TestHPCCVariants(t *testing.T) {
	for _, c := range []struct {
		name  string
		tune  func(*congestion.Params)
		rates [3]float64
	}{
		{"plain", func(*congestion.Params) {}, [3]float64{81, 81, 100}},
		{"no fast reaction", func(p *congestion.Params) { p.FastReact = false }, [3]float64{100, 81, 100}},
		{"empty hops skipped", func(p *congestion.Params) { p.SkipEmptyHops = true }, [3]float64{100, 81, 100}},
		{"an additive stage", func(p *congestion.Params) { p.AdditiveStages = 1 }, [3]float64{81, 81, 82}},
	} {
		tuned := params()
		c.tune(tuned)
		p := &hpccPath{sender: start(t, 3, tuned)}
		p.packet(1000, long, hop{})
		for i, seq := range []int64{2000, 12_000, 23_000} {
			p.packet(seq, long, hop{load: [...]float64{1, 1, 0.4}[i]})
			p.want(c.name, c.rates[i])
		}
	}
}

// The load moves from one hop to another. With one reference the cuts add up.
func TestHPCCRatePerHop(t *testing.T) {
	for perHop, rate := range map[bool]float64{false: 81/1.25 + 1, true: 81} {
		tuned := params()
		tuned.RatePerHop = perHop
		p := &hpccPath{sender: start(t, 3, tuned)}
		p.packet(1000, long, make([]hop, 7)...)
		p.packet(12_000, long, []hop{0: {1, 0}, 6: {0.4, 0}}...)
		p.packet(23_000, long, []hop{0: {0.4, 0}, 6: {1, 0}}...)
		p.want("after both", rate)
	}
}

// pintStamp returns the stamp of a packet that leaves a port after a round trip
// of silence, which makes the port's utilisation its queue over the BDP.
func pintStamp(s *sender, stamp uint32, now engine.Time, queueBytes int64) uint32 {
	return s.control.(congestion.Telemetry).Forward(stamp, congestion.Departure{
		Now: now, Rate: 102.4 * gbps, QueueBytes: queueBytes, Random: &s.random,
	})
}

// The port's BDP is 102,400 bytes.
func TestPINT(t *testing.T) {
	s := start(t, 10, params())
	busy := pintStamp(s, 0, rtt, 204_800+255)
	s.ack(congestion.Ack{Seq: 1000, Stamp: busy})
	s.want("the first ACK", 100)
	s.ack(congestion.Ack{Seq: 2000, Stamp: pintStamp(s, busy, 2*rtt, 0)})
	s.want("the busiest hop, at a utilisation of 2", 41)
	s.ack(congestion.Ack{Seq: 12_000, Stamp: pintStamp(s, 0, 3*rtt, 102_400)})
	s.want("the round's end, at 1", 81)
	s.ack(congestion.Ack{Seq: 13_000, Stamp: busy})
	s.want("from the new reference", 81/2.5+1)
	s.ack(congestion.Ack{Seq: 14_000})
	s.want("a path without switches", 81/2.5+1)
}

// A utilisation of 1.25 is coded as 1 three times in four, and otherwise as 2.
func TestPINTRoundsWithoutBiasAndSamplesAcks(t *testing.T) {
	const acks = 4000
	tuned := params()
	tuned.PINTProbability = 0.5
	s, counts := start(t, 10, tuned), map[int64]int{}
	for i := range engine.Time(acks) {
		s.Rate = lineRate
		s.ack(congestion.Ack{Seq: 1000, Stamp: pintStamp(s, 0, (i+1)*rtt, 128_000)})
		counts[(s.Rate+10)/gbps]++
	}
	for rate, share := range map[int64]float64{100: 0.5, 81: 0.375, 41: 0.125} {
		if got := float64(counts[rate]) / acks; math.Abs(got-share) > 0.025 {
			t.Errorf("%d Gbit/s after %.3f of the ACKs, want %v", rate, got, share)
		}
	}
}
