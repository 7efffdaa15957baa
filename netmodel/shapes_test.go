package netmodel_test

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// cable is a kind of link.
type cable struct {
	rate  netmodel.Rate
	delay engine.Time
}

func nvlink() cable   { return cable{2880 * gbps, 25 * ns} }
func ethernet() cable { return cable{400 * gbps, 500 * ns} }

// tx returns how long a frame occupies the cable.
func (c cable) tx(bytes int64) engine.Time { return engine.Time(bytes * 8e9 / int64(c.rate)) }

// alone returns the duration of a flow that has a path of equal cables to itself
// and that no window holds back, with the default packet sizes. Its last packet
// follows the one before through every switch, and then its ACK returns.
func (c cable) alone(bytes int64, links engine.Time) engine.Time {
	before := (bytes - 1) / 9000
	last, back := c.tx(bytes-9000*before+52), links*(c.tx(60)+2*c.delay)
	if before == 0 {
		return links*last + back
	}
	return (engine.Time(before)+links-1)*c.tx(9052) + last + back
}

// shape builds a topology.
type shape struct{ *netmodel.Topology }

func gpus(count, perServer int) shape {
	return shape{&netmodel.Topology{Nodes: make([]netmodel.NodeKind, count), GPUsPerServer: perServer, GPUType: "H100"}}
}

// add appends nodes and returns the first.
func (s shape) add(kind netmodel.NodeKind, count int) int {
	for range count {
		s.Nodes = append(s.Nodes, kind)
	}
	return len(s.Nodes) - count
}

func (s shape) join(a, b int, c cable) {
	s.Links = append(s.Links, netmodel.Link{A: a, B: b, Rate: c.rate, Delay: c.delay})
}

// star puts GPUs, each its own server, on one switch, whose id is their number.
func star(count int, c cable) *netmodel.Topology {
	s := gpus(count, 1)
	centre := s.add(netmodel.Switch, 1)
	for gpu := range count {
		s.join(gpu, centre, c)
	}
	return s.Topology
}

// server is one server whose GPUs are on each of its NVSwitches.
func server(count, nvSwitches int, c cable) *netmodel.Topology {
	s := gpus(count, count)
	first := s.add(netmodel.NVSwitch, nvSwitches)
	for gpu := range count {
		for i := range nvSwitches {
			s.join(gpu, first+i, c)
		}
	}
	return s.Topology
}

// chain joins GPU 0 to the others through a row of switches.
func chain(count, switches int, c cable) *netmodel.Topology {
	s := gpus(count, 1)
	first := s.add(netmodel.Switch, switches)
	s.join(0, first, c)
	for i := 1; i < switches; i++ {
		s.join(first+i-1, first+i, c)
	}
	for gpu := 1; gpu < count; gpu++ {
		s.join(gpu, first+switches-1, c)
	}
	return s.Topology
}

// rails is Spectrum-X with two servers of eight GPUs: NVSwitches 16 and 17, a
// ToR for each rail from 18, and four spines from 26.
func rails() *netmodel.Topology {
	s := gpus(16, 8)
	nvSwitch, tor, spine := s.add(netmodel.NVSwitch, 2), s.add(netmodel.Switch, 8), s.add(netmodel.Switch, 4)
	for gpu := range 16 {
		s.join(gpu, nvSwitch+gpu/8, nvlink())
		s.join(gpu, tor+gpu%8, ethernet())
	}
	for i := range 8 * 4 {
		s.join(tor+i/4, spine+i%4, ethernet())
	}
	return s.Topology
}

// dualToR puts two GPUs, each its own server, on both of two switches.
func dualToR() *netmodel.Topology {
	s := gpus(2, 1)
	first := s.add(netmodel.Switch, 2)
	for gpu := range 2 {
		s.join(gpu, first, ethernet())
		s.join(gpu, first+1, ethernet())
	}
	return s.Topology
}

// incast sends from GPUs 1 to senders to GPU 0.
func incast(senders int32, bytes int64) []send {
	var sends []send
	for from := range senders {
		sends = append(sends, send{from: from + 1, bytes: bytes})
	}
	return sends
}
