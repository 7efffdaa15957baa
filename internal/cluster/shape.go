package cluster

import (
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/census"
	"github.com/weftsim/weft/internal/gpu"
	"github.com/weftsim/weft/netmodel"
)

const (
	nvLinkDelay engine.Time = 25 // as in SimAI's templates
	// slowSpineDivisor is htsim's.
	slowSpineDivisor = 4
)

// Shape holds the numbers of a cluster's fabric as it is simulated.
type Shape struct {
	GPUs   int
	Domain int // GPUs on an NVSwitch, but for the last
	// Bundle is the number of a GPU's NICs, and so of the cables that any link stands for.
	Bundle     int
	GPUsPerNIC int

	Rails                      int // the leaves that one server is on
	Leaves                     int
	LeafLinksDown, LeafLinksUp int // of a full leaf
	LeavesPerPod               int // all of them, without a third tier
	SpineLinksUp               int
}

// Pods returns 1 without a third tier.
func (s Shape) Pods() int { return ceilDiv(s.Leaves, s.LeavesPerPod) }

// Spines returns the number of switches in the second tier.
func (s Shape) Spines() int { return s.Pods() * s.LeafLinksUp }

// Cores returns the number of switches in the third tier.
func (s Shape) Cores() int { return s.LeafLinksUp * s.SpineLinksUp }

// SharedNICs returns 0 if each GPU has its own.
func (s Shape) SharedNICs() int {
	if s.GPUsPerNIC == 1 {
		return 0
	}
	return s.GPUs / s.GPUsPerNIC
}

// NVSwitches counts the domains of more than one GPU.
func (s Shape) NVSwitches() int {
	if s.Domain == 1 {
		return 0
	}
	return ceilDiv(s.GPUs-1, s.Domain)
}

func (s Shape) leafOf(nic int) int { return nic/(s.LeafLinksDown*s.Rails)*s.Rails + nic%s.Rails }

// between returns the number of cables from one NIC to another, and of such paths.
func (s Shape) between(a, b int) (cables, paths int) {
	switch from, to := s.leafOf(a), s.leafOf(b); {
	case a == b:
		return 1, 1
	case from == to || s.LeafLinksUp == 0:
		return 2, 1
	case from/s.LeavesPerPod == to/s.LeavesPerPod:
		return 4, s.LeafLinksUp
	default:
		return 6, s.Cores()
	}
}

// links may count one NVLink too many, that of a GPU alone in the last domain.
func (s Shape) links() int {
	return min(s.GPUs, s.NVSwitches()*s.Domain) + s.GPUs + s.SharedNICs() + s.Leaves*s.LeafLinksUp + s.Spines()*s.SpineLinksUp
}

// Topology wires the cluster. Its nodes are the GPUs, NVSwitches, shared NICs, leaves,
// spines and cores, in that order. As in SimAI's templates, a GPU's first port is its NVLink.
func (c *Cluster) Topology() *netmodel.Topology {
	s, n := c.Shape, &c.Network
	t := &netmodel.Topology{GPUsPerServer: s.Domain, GPUType: gpuType(c.Device), ExactRates: true, Links: make([]netmodel.Link, 0, s.links())}
	add := func(kind netmodel.NodeKind, count int) (first int) {
		t.Nodes = append(t.Nodes, slices.Repeat([]netmodel.NodeKind{kind}, count)...)
		return len(t.Nodes) - count
	}
	join := func(a, b int, rate netmodel.Rate, delay engine.Time) {
		t.Links = append(t.Links, netmodel.Link{A: a, B: b, Rate: rate, Delay: delay})
	}
	add(netmodel.GPU, s.GPUs)
	nvSwitches, nics := add(netmodel.NVSwitch, s.NVSwitches()), add(netmodel.Switch, s.SharedNICs())
	leaves, spines, cores := add(netmodel.Switch, s.Leaves), add(netmodel.Switch, s.Spines()), add(netmodel.Switch, s.Cores())

	rate := c.NIC * netmodel.Rate(s.Bundle)
	leafOf := func(nic int) int { return leaves + s.leafOf(nic) }
	for id := range s.GPUs {
		if domain := id / s.Domain; domain < s.NVSwitches() {
			join(id, nvSwitches+domain, c.Device.NVLink, nvLinkDelay)
		}
		if s.SharedNICs() == 0 {
			join(id, leafOf(id), rate, n.LinkDelay)
		} else { // half the delay on each side of the NIC, as the shorter sets the look-ahead
			join(id, nics+id/s.GPUsPerNIC, rate, n.LinkDelay/2)
		}
	}
	for nic := range s.SharedNICs() {
		t.NICs = append(t.NICs, nics+nic)
		join(nics+nic, leafOf(nic), rate, n.LinkDelay-n.LinkDelay/2)
	}
	for leaf := range s.Leaves {
		for up := range s.LeafLinksUp {
			spineRate := rate
			if up < n.SlowSpines {
				spineRate /= slowSpineDivisor
			}
			join(leaves+leaf, spines+leaf/s.LeavesPerPod*s.LeafLinksUp+up, spineRate, n.LinkDelay)
		}
	}
	for spine := range s.Spines() {
		for up := range s.SpineLinksUp {
			join(spines+spine, cores+spine%s.LeafLinksUp+up*s.LeafLinksUp, rate, n.LinkDelay)
		}
	}
	return t
}

// gpuType returns the nearest of SimAI's types, which say only whether there is NVLS.
func gpuType(device gpu.GPU) string {
	switch {
	case device.Name == "":
		return ""
	case device.Generation < gpu.Hopper:
		return "A100"
	default:
		return "H100"
	}
}

// Hardware counts what the fabric takes to build. Where a GPU has several NICs, the
// simulated fabric stands for as many planes, which share their leaves if there are no rails.
func (c *Cluster) Hardware() census.Hardware {
	s := c.Shape
	hostCables, switchCables := s.GPUs/s.GPUsPerNIC*s.Bundle, (s.Leaves*s.LeafLinksUp+s.Spines()*s.SpineLinksUp)*s.Bundle
	h := census.Hardware{
		Leaves: s.Leaves, Spines: s.Spines() * s.Bundle, Cores: s.Cores() * s.Bundle,
		Ports: hostCables + 2*switchCables, Cables: hostCables + switchCables,
	}
	if c.Network.Rails {
		h.Leaves *= s.Bundle
	}
	h.Switches = h.Leaves + h.Spines + h.Cores
	return h
}

// NeedsRelays reports whether some GPUs reach each other only through a third, as no
// spine joins their rails.
func (c *Cluster) NeedsRelays() bool { return c.Network.Tiers == 1 && c.Shape.Rails > 1 }
