package netmodel_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// many repeats a one-packet message, whose source ports then spread it over all paths.
func many(from, to int32) []send { return slices.Repeat([]send{{from: from, to: to, bytes: 948}}, 64) }

func checkAllUsed(t *testing.T, what string, ports []netmodel.PortState, count int, totalBytes int64) {
	t.Helper()
	equal(t, what+": ports", len(ports), count)
	for _, port := range ports {
		between(t, what+": bytes on one port", port.SentBytes, 1, totalBytes)
		totalBytes -= port.SentBytes
	}
	equal(t, what+": bytes missing", totalBytes, 0)
}

func TestDualToR(t *testing.T) {
	o := newScenario(dualToR(), many(0, 1)...).finish(t)
	checkAllUsed(t, "data", []netmodel.PortState{o.port(0, 2), o.port(0, 3)}, 2, 64*1000)
	checkAllUsed(t, "ACKs", []netmodel.PortState{o.port(1, 2), o.port(1, 3)}, 2, 64*60)
	equal(t, "one flow, which has one NIC's rate", newScenario(dualToR(), send{to: 1, bytes: 1e6}).finish(t).last(), 22295)
}

func TestParallelLinksAreAllUsed(t *testing.T) {
	topology := chain(2, 2, ethernet())
	topology.Links = slices.Repeat(topology.Links, 3)
	o := newScenario(topology, many(0, 1)...).finish(t)
	for _, hop := range [][2]int32{{0, 2}, {2, 3}, {3, 1}} {
		checkAllUsed(t, fmt.Sprint("data on ", hop), portsTo(o.ports, hop[0], hop[1]), 3, 64*1000)
		checkAllUsed(t, fmt.Sprint("ACKs on ", hop), portsTo(o.ports, hop[1], hop[0]), 3, 64*60)
	}
}

func TestLanesPickNVSwitches(t *testing.T) {
	quarter := cable{720 * gbps, 25 * ns}
	s := newScenario(server(2, 4, quarter))
	for lane := range int32(4) {
		s.sends = append(s.sends, send{to: 1, bytes: 9000 * int64(100+lane), lane: 1 + 4 + lane})
	}
	s.config.Window = false
	o := s.finish(t)
	for lane := range int32(4) {
		equal(t, fmt.Sprint("bytes in lane ", lane), o.port(0, 2+lane).SentBytes, 9052*int64(100+lane))
		equal(t, fmt.Sprint("duration in lane ", lane), s.took(o, int(lane)), quarter.alone(s.sends[lane].bytes, 2))
	}
}

func TestNVSwitchesShareAMessageByTheirRates(t *testing.T) {
	quarter := cable{720 * gbps, 25 * ns}
	s := newScenario(server(2, 4, quarter), send{to: 1, bytes: 400 * 9000})
	o := s.finish(t)
	for hub := range int32(4) {
		equal(t, "bytes through a switch", o.port(0, 2+hub).SentBytes, 100*9052)
	}
	between(t, "duration", o.last(), quarter.alone(100*9000, 2), quarter.alone(100*9000, 2)+2)
	equal(t, "sent at", o.sent[0][0], sendLatency+100*100)
	equal(t, "ideal time", o.flows[0].Ideal, 10_057+300)

	s.topology.Links[len(s.topology.Links)-1].Rate *= 2 // which the link before it cannot fill
	s.topology.Links[0].Rate /= 2
	s.sends[0].bytes = 350 * 9000
	o = s.finish(t)
	for hub, packets := range []int64{50, 100, 100, 100} {
		between(t, "bytes through an unequal switch", o.port(0, 2+int32(hub)).SentBytes, packets*9052-2, packets*9052+54)
	}

	s = newScenario(server(2, 4, quarter), send{to: 1, bytes: 300 * 9000, at: us})
	s.config.Failures = []netmodel.Failure{{A: 1, B: 3}}
	between(t, "duration on the three that are left", s.finish(t).last(), quarter.alone(100*9000, 2), quarter.alone(100*9000, 2)+2)
}

func TestServerWithoutNVSwitchUsesTheNetwork(t *testing.T) {
	topology := star(4, ethernet())
	topology.GPUsPerServer = 4
	equal(t, "duration", newScenario(topology, send{to: 1, bytes: 1e6}).finish(t).last(), 22295)
}

func TestDirectLinksBetweenGPUs(t *testing.T) {
	for _, perServer := range []int{1, 3} {
		direct := shape{star(3, ethernet())}
		direct.GPUsPerServer = perServer
		direct.join(0, 1, nvlink())
		direct.join(1, 2, nvlink())
		s := newScenario(direct.Topology, send{to: 1, bytes: 1e6}, send{to: 2, bytes: 1e6})
		s.workers = 3
		o := s.finish(t)
		equal(t, "over the direct link", s.took(o, 0), 2827)
		equal(t, "through the switch, as a GPU never relays", s.took(o, 1), 22295)
	}
}

func TestLinksWithoutDelay(t *testing.T) {
	for _, c := range []struct {
		name    string
		instant []int // of the links 0-2, 2-3 and 1-3
		sites   int
	}{
		{"between the switches", []int{1}, 3},
		{"at the sender", []int{0}, 1},
		{"at the receiver", []int{2}, 1},
		{"everywhere", []int{0, 1, 2}, 1},
	} {
		s := newScenario(chain(2, 2, ethernet()), send{to: 1, bytes: 1e6})
		s.workers, s.config.Window = 3, false
		for _, link := range c.instant {
			s.topology.Links[link].Delay = 0
		}
		f, _ := s.build(t)
		equal(t, c.name+": sites", f.Layout().Sites, c.sites)
		equal(t, c.name+": duration", s.finish(t).last(), ethernet().alone(1e6, 3)-engine.Time(len(c.instant))*1000)
	}
}

// The receiver's notice leaves with the ACK's last link, which here is a short
// NVLink inside another site.
func TestNVSwitchesWiredToANetworkSwitch(t *testing.T) {
	wired := gpus(2, 1)
	nvSwitch, centre := wired.add(netmodel.NVSwitch, 2), wired.add(netmodel.Switch, 1)
	for gpu := range 2 {
		wired.join(gpu, nvSwitch+gpu, cable{400 * gbps, 25 * ns})
		wired.join(nvSwitch+gpu, centre, ethernet())
	}
	s := newScenario(wired.Topology, send{to: 1, bytes: 1e6}, send{from: 3, to: 1, bytes: 948, at: ms})
	s.workers = 3
	o := s.finish(t)
	equal(t, "between the servers", s.took(o, 0), 24659-4*475)
	equal(t, "from an NVSwitch", s.took(o, 1), 20+25+1+25)
}

func TestOneVeryLongLink(t *testing.T) {
	s := newScenario(chain(2, 2, ethernet()), send{to: 1, bytes: 1e6})
	s.topology.Links[1].Delay = 10 * ms
	o := s.finish(t)
	equal(t, "duration", o.last(), ethernet().alone(1e6, 3)+2*(10*ms-500))
	equal(t, "pauses", o.counters.PFCPauses, 0)
	checkOneWarning(t, o, "headroom")
}

// Seven GPUs fill an NVSwitch's port far beyond the buffer of a network switch.
func TestNVSwitchNeverDropsMarksOrPauses(t *testing.T) {
	s := newScenario(server(8, 1, nvlink()), incast(7, 900_000)...)
	s.config.Window, s.config.BufferBytes = false, 100_000
	s.config.ECN = map[netmodel.Rate]netmodel.ECN{nvlink().rate: {}}
	o := s.finish(t)
	equal(t, "drops, marks and pauses", o.counters.Drops+o.counters.ECNMarks+o.counters.PFCPauses, 0)
	equal(t, "the last finish", o.last(), nvlink().alone(7*900_000, 2))
}

func TestNVSwitchServesBothSides(t *testing.T) {
	s := newScenario(rails(), send{from: 1, bytes: 900_000}, send{from: 16, bytes: 900_000}, send{to: 16, bytes: 900_000})
	o := s.finish(t)
	equal(t, "bytes to rank 0", o.port(16, 0).SentBytes, 200*9052+100*60)
	between(t, "the last finish", o.last(), 200*25, 200*25+150)
}

// Beside three long flows into rank 0, a flow has a quarter of that link, whether
// it comes from a GPU or from the NVSwitch. A flow to the NVSwitch, whose ACKs
// wait in that link's queue, moves a window in the time that it takes to drain.
func TestNVSwitchGivesItsOwnFlowsAFairShare(t *testing.T) {
	const packets = 445
	for m, share := range map[send]engine.Time{{from: 7}: 4, {from: 16}: 4, {to: 16}: 3} {
		m.bytes = packets * 9000
		s := newScenario(rails(), append(incast(3, 8e6), m)...)
		want := share * packets * 25
		between(t, fmt.Sprintf("duration from %d to %d", m.from, m.to), s.took(s.finish(t), 3), want*9/10, want*11/10)
	}
}

// A flow leaves its NVSwitch by the link at whose rate it is sent.
func TestNVSwitchSendsOnParallelLinks(t *testing.T) {
	slow, twin := cable{400 * gbps, 25 * ns}, shape{server(1, 1, nvlink())}
	twin.join(0, 1, slow)
	s := newScenario(twin.Topology)
	s.config.Window = false
	for i := range engine.Time(16) {
		s.sends = append(s.sends, send{from: 1, bytes: 90_000, at: i * 10 * us})
	}
	o := s.finish(t)
	for tag, m := range s.sends {
		between(t, "from Sent to Delivered", o.delivered[tag][0].at-o.sent[tag][0], 50, 51)
		if sending := o.sent[tag][0] - m.at - sendLatency; sending != 10*25 && sending != 10*181 {
			t.Errorf("flow %d took %d ns to send", tag, sending)
		}
	}
}
