package netmodel_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// character is how the last link of a 16-to-1 incast fares once it has settled.
type character struct {
	utilisation         float64
	meanQueue, topQueue int64 // bytes
	*outcome
}

// published is the setting of the controllers' papers: 100 Gbit/s links of 1 µs,
// and payloads of 1000 bytes.
func published(topology *netmodel.Topology, mode int) *scenario {
	s := newScenario(topology, incast(16, 1e12)...)
	s.config.PayloadBytes, s.config.Congestion.Mode = 1000, mode
	return s
}

func paperLink() cable { return cable{100 * gbps, us} }

// characterOf watches the port to rank 0 from one time to another.
func characterOf(t *testing.T, s *scenario, from, to engine.Time) character {
	t.Helper()
	var samples []netmodel.PortState
	s.interval = (to - from) / 50
	s.watch = func(f *netmodel.Fabric, now engine.Time) bool {
		for port := range f.Ports() {
			if port.Peer == 0 && now >= from {
				samples = append(samples, port)
			}
		}
		return now < to
	}
	c := character{outcome: s.run(t)}
	for _, port := range samples {
		c.meanQueue, c.topQueue = c.meanQueue+port.QueueBytes/int64(len(samples)), max(c.topQueue, port.QueueBytes)
	}
	first, last := samples[0], samples[len(samples)-1]
	c.utilisation = 8e9 * float64(last.SentBytes-first.SentBytes) / float64(s.interval) / float64(len(samples)-1) / float64(last.Rate)
	equal(t, "drops", c.counters.Drops, 0)
	equal(t, "running flows", len(c.running), 16)
	return c
}

// A window is 52 packets. Of sixteen windows, 50 packets or their ACKs are on the links.
func TestWindowsAloneKeepTheQueueFull(t *testing.T) {
	c := characterOf(t, published(star(17, paperLink()), noControl), 100*us, 200*us)
	between(t, "utilisation", c.utilisation, 0.99, 1.01)
	between(t, "mean queue", c.meanQueue, (16*52-51)*1052, (16*52-49)*1052)
}

func TestHPCCKeepsItsTargetWithAnEmptyQueue(t *testing.T) {
	t.Parallel()
	for _, v := range []struct {
		name     string
		mode     int
		topology *netmodel.Topology
		tune     func(*netmodel.Congestion)
	}{
		{name: "shipped", mode: hpcc},
		{name: "target 0.7", mode: hpcc, tune: func(c *netmodel.Congestion) { c.TargetUtilisation = 0.7 }},
		{name: "rate per hop", mode: hpcc, topology: chain(17, 2, paperLink()), tune: func(c *netmodel.Congestion) { c.RatePerHop = true }},
		{name: "empty hops skipped", mode: hpcc, tune: func(c *netmodel.Congestion) { c.SkipEmptyHops = true }},
		{name: "no fast reaction", mode: hpcc, tune: func(c *netmodel.Congestion) { c.FastReact = false }},
		{name: "additive stages", mode: hpcc, tune: func(c *netmodel.Congestion) { c.AdditiveStages = 5 }},
		{name: "coarse telemetry", mode: hpcc, tune: func(c *netmodel.Congestion) { c.TelemetryScale = 4 }},
		{name: "bottleneck at hop 7, of 37 Gbit/s", mode: hpcc, topology: slowLast(chain(17, 7, cable{73 * gbps, 500 * ns}), 37*gbps)},
		{name: "PINT", mode: pint},
		{name: "PINT, target 0.7", mode: pint, tune: func(c *netmodel.Congestion) { c.TargetUtilisation = 0.7 }},
		{name: "PINT, half the ACKs", mode: pint, tune: func(c *netmodel.Congestion) { c.PINTProbability = 0.5 }},
		{name: "PINT, bottleneck at hop 7", mode: pint, topology: slowLast(chain(17, 7, cable{73 * gbps, 500 * ns}), 37*gbps)},
	} {
		t.Run(v.name, func(t *testing.T) {
			if v.topology == nil {
				v.topology = star(17, paperLink())
			}
			s := published(v.topology, v.mode)
			if v.tune != nil {
				v.tune(&s.config.Congestion)
			}
			c, target := characterOf(t, s, 400*us, 800*us), s.config.Congestion.TargetUtilisation
			between(t, "utilisation", c.utilisation, target-0.04, target+0.04)
			between(t, "mean queue", c.meanQueue, 0, 5*1094)
			equal(t, "pauses", c.counters.PFCPauses, 0)
		})
	}
}

// slowLast slows the link of rank 0.
func slowLast(topology *netmodel.Topology, rate netmodel.Rate) *netmodel.Topology {
	topology.Links[0].Rate = rate
	return topology
}

// The thresholds of these links are 400 and 1600 kB.
func TestMarksHoldTheQueueNearTheLowerThreshold(t *testing.T) {
	t.Parallel()
	for name, mode := range map[string]int{"DCQCN": dcqcn, "DCTCP": dctcp} {
		t.Run(name, func(t *testing.T) {
			c := characterOf(t, published(star(17, paperLink()), mode), ms, 2*ms)
			between(t, "utilisation", c.utilisation, 0.99, 1.01)
			between(t, "mean queue", c.meanQueue, 300_000, 500_000)
			between(t, "top queue", c.topQueue, 300_000, 600_000)
			for _, flow := range c.running {
				between(t, "marked ACKs", flow.MarkedAcks, 1, c.counters.ECNMarks)
				between(t, "rate", flow.Rate, 100*gbps/16, 99*gbps)
			}
		})
	}
}

// The windows alone would queue for 66 µs; TIMELY acts above a round trip of 50.
func TestTIMELYBoundsTheRoundTrip(t *testing.T) {
	c := characterOf(t, published(star(17, paperLink()), timely), ms, 2*ms)
	between(t, "utilisation", c.utilisation, 0.99, 1.01)
	between(t, "longest wait in the queue", paperLink().tx(c.topQueue), us, 46*us)
}

// Rank 1's second flow takes the slot of its first, which was in an incast.
func TestCongestionStateEndsWithItsFlow(t *testing.T) {
	for _, mode := range []int{dcqcn, dctcp, hpcc, pint, timely} {
		later := send{from: 1, bytes: 1e6, at: 100 * ms}
		s := newScenario(star(17, paperLink()), append(incast(16, 500_000), later)...)
		s.config.Congestion.Mode = mode
		s.config.Congestion.PINTLogBase = 1.000001 // its random rounding then changes nothing
		quiet := *s
		quiet.sends = []send{later}
		want := quiet.took(quiet.finish(t), 0)
		between(t, fmt.Sprint("duration after an incast in mode ", mode), s.took(s.finish(t), 16), want-want/1000, want+want/1000)
	}
}

// Each flow's only ACK is marked, and must start no timer.
func TestMarkOnTheFinalAckLeavesNoTimer(t *testing.T) {
	s := newScenario(star(17, ethernet()), incast(16, 9000)...)
	s.config.ECN[400*gbps] = netmodel.ECN{}
	s.interval, s.watch = 12*us, func(*netmodel.Fabric, engine.Time) bool {
		t.Error("an event is left after the flows")
		return false
	}
	between(t, "marks", s.finish(t).counters.ECNMarks, 14, 15)
}

// Rank 1's first flow is paced far below the line rate when its second has sent
// all it has. Like SimAI, the port then arms no timer, and the first flow sleeps
// until the second one's ACK comes, 2 ms later.
func TestPacedFlowSleepsBehindAWaitingOne(t *testing.T) {
	s := newScenario(star(3, ethernet()), send{from: 1, bytes: 1e9}, send{from: 1, to: 2, bytes: 1, at: 500 * us})
	s.topology.Links[2].Delay, s.config.PerPairWindow = ms, true
	s.config.Congestion.Mode, s.config.Congestion.TargetUtilisation = hpcc, 0.1
	s.config.VariableWindow, s.config.Window = false, false
	var sent []int64
	s.interval, s.watch = 200*us, func(f *netmodel.Fabric, now engine.Time) bool {
		sent = append(sent, portsTo(slices.Collect(f.Ports()), 1, 3)[0].SentBytes)
		return now < 2600*us
	}
	s.run(t)
	between(t, "bytes from 200 to 400 µs", sent[1]-sent[0], 800_000, 1_200_000)
	equal(t, "bytes from 600 to 2400 µs", sent[11]-sent[2], 0)
	between(t, "bytes after the ACK", sent[12]-sent[11], 400_000, 1_200_000)
}
