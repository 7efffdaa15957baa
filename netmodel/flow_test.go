package netmodel_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// The durations and the first ideal time are those of SimAI's FCT file.
func TestLoneFlowsTakeSimAIsTime(t *testing.T) {
	for _, c := range []struct {
		name              string
		from, to          int32
		links             int64
		sent, took, ideal engine.Time
	}{
		{"NVLink", 0, 1, 2, 111*25 + 2, 2902, 2943},
		{"to an NVSwitch", 6, 16, 1, 111*25 + 2, 2827, 2793},
		{"from an NVSwitch", 16, 6, 1, 111*25 + 2, 2827, 2793},
		{"one ToR", 0, 8, 2, 111*181 + 21, 22295, 2360 + 20116},
		{"spine", 2, 11, 4, 111*181 + 21, 24659, 4720 + 20116},
	} {
		t.Run(c.name, func(t *testing.T) {
			o := newScenario(rails(), send{from: c.from, to: c.to, bytes: 1_000_000}).finish(t)
			equal(t, "record", o.flows[0], netmodel.FlowRecord{
				From: c.from, To: c.to, SourcePort: 10000, Bytes: 1_000_000, Start: sendLatency, Duration: c.took, Ideal: c.ideal,
			})
			equal(t, "sent at", o.sent[0][0], sendLatency+c.sent)
			equal(t, "packet hops", o.counters.PacketHops, 2*112*c.links)
			equal(t, "warnings", len(o.warnings), 0)
		})
	}
}

func TestLayoutOfRails(t *testing.T) {
	f, _ := newScenario(rails()).build(t)
	rtt, window := f.Largest()
	equal(t, "largest RTT", rtt, 4720)
	equal(t, "window", window, 236_000)
	equal(t, "layout", f.Layout(), netmodel.Layout{Ranks: 16, RanksPerServer: 8, Sites: 2 + 8 + 4, FullyConnected: true, NVLS: true})
	equal(t, "site of NVSwitch 17", f.SiteOf(17), f.SiteOf(15))
	equal(t, "NVSwitches of rank 8", fmt.Sprint(f.NVSwitches(8)), "[17]")
	equal(t, "rank 0 reaches the other server's NVSwitch", f.Reaches(0, 17), false)
	equal(t, "address of node 1", netmodel.Address(1), 0x0b000101)
	for port := range f.Ports() {
		equal(t, fmt.Sprint("tier of node ", port.Node), port.Tier, min(int(port.Node)/18, 1)+int(port.Node)/26)
	}
}

// SimAI takes a packet of 61 to 8999 bytes for the last, and so misses many of these.
func TestSentComesWithTheLastByte(t *testing.T) {
	for _, bytes := range []int64{0, 1, 4, 8, 8947, 8948, 9000, 9001, 9008, 17_948, 18_000, 900_000} {
		for to, c := range map[int32]cable{1: nvlink(), 8: ethernet()} {
			s := newScenario(rails(), send{to: to, bytes: bytes})
			o := s.finish(t)
			size := max(bytes, 1)
			before := (size - 1) / 9000
			what := fmt.Sprintf("%d bytes to rank %d", bytes, to)
			equal(t, what+" sent at", o.sent[0][0], sendLatency+engine.Time(before)*c.tx(9052)+c.tx(size-9000*before+52))
			equal(t, what+" took", s.took(o, 0), c.alone(size, 2))
		}
	}
}

func TestPacketSizesFollowTheController(t *testing.T) {
	for mode, sizes := range map[int]struct{ header, ack int64 }{
		noControl: {52, 60}, dcqcn: {52, 60}, dctcp: {52, 60}, hpcc: {94, 92}, timely: {60, 60}, pint: {54, 60},
	} {
		s := newScenario(star(2, ethernet()), send{to: 1, bytes: 2500})
		s.config.PayloadBytes, s.config.Congestion.Mode = 1000, mode
		o := s.finish(t)
		equal(t, fmt.Sprint("data bytes in mode ", mode), o.port(2, 1).SentBytes, 2500+3*sizes.header)
		equal(t, fmt.Sprint("ACK bytes in mode ", mode), o.port(2, 0).SentBytes, 3*sizes.ack)
		equal(t, fmt.Sprint("ideal time in mode ", mode), o.flows[0].Ideal, 2000+2*20+ethernet().tx(2500+3*52))
	}
}

// The first flow is still running when its source port comes round again.
func TestSourcePortsWrap(t *testing.T) {
	t.Parallel()
	const flows = 1<<16 + 1
	s := newScenario(star(3, ethernet()), send{to: 1, bytes: 100e6}, send{to: 2}, send{from: 1})
	for i := range engine.Time(flows - 1) {
		s.sends = append(s.sends, send{to: 1, at: 1 + 20*i})
	}
	o := s.finish(t)
	var ports []uint16
	for _, flow := range o.flows {
		if flow.To == 1 {
			ports = append(ports, flow.SourcePort)
		} else {
			equal(t, "another pair's first port", flow.SourcePort, 10000)
		}
	}
	for i, port := range ports {
		if port != uint16(10000+i) {
			t.Fatalf("flow %d has source port %d", i, port)
		}
	}
	if o.delivered[0][0].at < o.delivered[len(s.sends)-1][0].at {
		t.Error("the first flow ended before its port was used again")
	}
}

func TestFlowBeyond32Bits(t *testing.T) {
	t.Parallel()
	const packets = 67_000
	s := newScenario(star(2, ethernet()), send{to: 1, bytes: packets * 65_000})
	s.config.PayloadBytes, s.config.Window = 65_000, false
	o := s.finish(t)
	equal(t, "duration", o.flows[0].Duration, (packets+1)*1301+2002)
	equal(t, "ideal time", o.flows[0].Ideal, 2000+2*1300+packets*65_052/50)
}

func TestNodeIDsBeyond16Bits(t *testing.T) {
	t.Parallel()
	const far = 1<<16 + 1
	s := gpus(far+1, 1)
	centre := s.add(netmodel.Switch, 1)
	for _, gpu := range []int{0, 1, far} {
		s.join(gpu, centre, ethernet())
	}
	o := newScenario(s.Topology, send{to: far, bytes: 100}).finish(t)
	equal(t, "bytes to the far GPU", o.port(int32(centre), far).SentBytes, 152)
}

// The sender is seven times as fast as the last link.
func TestWindowHoldsASenderBack(t *testing.T) {
	c := cable{400 * gbps, 10 * ns}
	s := newScenario(star(2, c), send{to: 1, bytes: 9 * 9000})
	s.topology.Links[0].Rate = 2880 * gbps
	f, _ := s.build(t)
	_, window := f.Largest()
	equal(t, "window", window, (40+25+180)*50)
	// Two packets fit. The first ACK is back after 247 ns, and the seventh frees the last packet.
	equal(t, "sent at", s.finish(t).sent[0][0], sendLatency+247+6*181+25)
	s.config.Window = false
	equal(t, "sent without a window at", s.finish(t).sent[0][0], sendLatency+9*25)
}

// Three flows into one NVLink keep their windows queued, and a fourth waits behind them.
func TestEveryFlowHasTheLargestWindow(t *testing.T) {
	wait := func(perPair bool) engine.Time {
		s := newScenario(rails(), append(incast(3, 5e6), send{from: 4, bytes: 1, at: 10 * us})...)
		s.config.PerPairWindow = perPair
		return s.took(s.finish(t), 3)
	}
	// 236,000 bytes are 27 packets; the pair's own 54,000 are 6. A few are under way.
	between(t, "wait under the fabric's window", wait(false), (3*27-8)*25, 3*27*25+100)
	between(t, "wait under each pair's window", wait(true), (3*6-8)*25, 3*6*25+100)
}

// Flow 0 starts at once. Then the scan begins behind the last served, so the
// packets go 0 1 2 0 1 2 and so on.
func TestQueuePairsTakeTurns(t *testing.T) {
	for _, flows := range []int{3, 64, 65, 200} {
		s := newScenario(star(2, ethernet()), slices.Repeat([]send{{to: 1, bytes: 3 * 9000}}, flows)...)
		o := s.finish(t)
		for tag := range 3 {
			equal(t, fmt.Sprintf("flow %d of %d sent at", tag, flows), o.sent[tag][0], sendLatency+engine.Time(2*flows+tag+1)*181)
		}
		equal(t, fmt.Sprintf("the end of %d flows", flows), o.last(), ethernet().alone(int64(flows)*3*9000, 2))
	}
}

// The ACK leaves rank 1 behind the one data packet under way, not behind the flow.
func TestAcksGoFirst(t *testing.T) {
	s := newScenario(star(3, ethernet()), send{to: 1, bytes: 9000}, send{from: 1, to: 2, bytes: 900_000})
	equal(t, "duration", s.took(s.finish(t), 0), 8*181+2*501)
}

func TestAckIntervalAndChunksFinish(t *testing.T) {
	for _, c := range []struct {
		name                   string
		bytes, interval, chunk int64
		rewind                 bool
		acks                   int64
	}{
		{"flow shorter than the interval", 50_000, 1e6, 0, false, 1},
		{"interval passed", 90_000, 45_000, 0, false, 6},
		{"chunk multiples", 90_000, 1e6, 4000, false, 3},
		{"size not a chunk multiple", 50_001, 1, 4000, true, 6},
		{"chunk above the window", 450_000, 1, 1e6, true, 50},
	} {
		s := newScenario(star(2, ethernet()), send{to: 1, bytes: c.bytes})
		s.config.AckAfterBytes, s.config.ChunkBytes, s.config.RewindToChunk = c.interval, c.chunk, c.rewind
		equal(t, c.name+": ACKs", s.finish(t).port(1, 2).SentBytes/60, c.acks)
	}
}

func TestAckIntervalAboveTheWindowFinishes(t *testing.T) {
	s := newScenario(rails(), send{to: 1, bytes: 1e6}, send{to: 8, bytes: 1e6})
	s.config.AckAfterBytes, s.config.ChunkBytes = 1e9, 0
	// One ACK for each window of 27 packets, and one for the last 4.
	o := s.finish(t)
	equal(t, "ACKs on NVLink", o.port(1, 16).SentBytes/60, 5)
	equal(t, "ACKs on the network", o.port(8, 18).SentBytes/60, 5)
}

func TestCountersBinFlowTimes(t *testing.T) {
	o := newScenario(rails(), send{to: 1, bytes: 1e6}, send{from: 2, to: 11, bytes: 1e6}).finish(t)
	want := netmodel.Counters{FlowsStarted: 2, Flows: 2, Bytes: 2e6, PacketHops: 2 * 112 * 6, FlowNanoseconds: 2902 + 24659}
	want.FlowTimes[12], want.FlowTimes[15], want.Slowdowns[0] = 1, 1, 2
	equal(t, "counters", o.counters, want)
}

func TestNewFabricRefuses(t *testing.T) {
	for want, spoil := range map[string]func(*scenario){
		"needs GPUs":           func(s *scenario) { s.topology.GPUsPerServer = 0 },
		"must be the first":    func(s *scenario) { s.topology.Nodes = append(s.topology.Nodes, netmodel.GPU) },
		"link 0-9":             func(s *scenario) { s.topology.Links[0].B = 9 },
		"link 0-0":             func(s *scenario) { s.topology.Links[0].B = 0 },
		"a positive rate":      func(s *scenario) { s.topology.Links[0].Rate = 0 },
		"not negative":         func(s *scenario) { s.topology.Links[0].Delay = -1 },
		"payload is 0":         func(s *scenario) { s.config.PayloadBytes = 0 },
		"payload is 65001":     func(s *scenario) { s.config.PayloadBytes = 65_001 },
		"send latency":         func(s *scenario) { s.config.SendLatency = -1 },
		"DCQCN's intervals":    func(s *scenario) { s.config.Congestion.RecoveryInterval = 0 },
		"rate step":            func(s *scenario) { s.config.Congestion.Increase = -1 },
		"negative time":        func(s *scenario) { s.config.Failures = []netmodel.Failure{{A: 0, B: 2, At: -1}} },
		"PINT base":            func(s *scenario) { s.config.Congestion.PINTLogBase = 1 },
		"link 0-1 is to fail":  func(s *scenario) { s.config.Failures = []netmodel.Failure{{A: 0, B: 1}} },
		"link 77-1 is to fail": func(s *scenario) { s.config.Failures = []netmodel.Failure{{A: 77, B: 1}} },
	} {
		s := newScenario(star(2, ethernet()))
		spoil(s)
		if _, _, err := netmodel.NewFabric(s.topology, s.config, netmodel.FabricOptions{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want one with %q", err, want)
		}
	}
}

// A cut can shut the window on packets of which none has asked for an ACK.
func TestAckIntervalSurvivesAShrinkingWindow(t *testing.T) {
	for _, mode := range []int{dcqcn, hpcc} {
		for senders := int32(2); senders <= 16; senders += 2 {
			s := newScenario(star(17, ethernet()), incast(senders, 2e6)...)
			s.config.AckAfterBytes, s.config.Congestion.Mode = 1e9, mode
			s.config.ECN[400*gbps] = netmodel.ECN{MinBytes: 10_000, MaxBytes: 80_000, MaxProbability: 0.5}
			s.finish(t)
		}
	}
}
