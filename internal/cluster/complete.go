package cluster

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/gpu"
	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/netmodel"
)

// The paths of the keys that others depend on.
const (
	gpuKey              = "gpu"
	serversKey          = "servers"
	gpusKey             = "gpus_per_server"
	domainKey           = "nvlink_domain"
	nicsKey             = "nics_per_server"
	kindKey             = "network.kind"
	serversPerLeafKey   = "network.servers_per_leaf"
	tiersKey            = "network.tiers"
	leavesPerPodKey     = "network.leaves_per_pod"
	oversubscriptionKey = "network.oversubscription"
	mtuKey              = "network.mtu"
	congestionKey       = "network.congestion"
	slowSpinesKey       = "network.slow_spines"
)

// Defaults.
const (
	defaultNIC        netmodel.Rate = 400e9
	defaultLinkDelay  engine.Time   = 500 // 100 m of fibre
	defaultMTU                      = 4096
	leafPortsDown                   = 32
	defaultPodLeaves                = 32
	mostTwoTierLeaves               = 64
)

// Limits on a cluster.
const (
	maxGPUs  = 1 << 17
	maxLinks = 1 << 21
	// maxRoutes bounds the switches times the places that they route to, which are the
	// leaves, or the NICs where those are shared.
	maxRoutes = 100_000_000
)

// completer fills in a cluster's defaults and its shape, and refuses keys that do not fit together.
type completer struct {
	*Cluster
	*textfile.Report
}

func complete(cluster *Cluster, report *textfile.Report) {
	c := completer{cluster, report}
	for _, step := range []func(){c.chooseDevice, c.fillServers, c.fillLeaves, c.fillUpperTiers, c.checkSize, c.fillProtocol} {
		if step(); c.Failed() {
			return
		}
	}
	readVariables(c)
	c.warnOfIdleKeys()
	c.warnOfRounding()
}

func (c completer) chooseDevice() {
	if !c.States(serversKey) {
		c.Errorf(0, "found no servers key, expected one such as servers: 16")
	}
	switch stated := &c.GPU; {
	case stated.Preset != "":
		d, _ := gpu.Find(string(stated.Preset))
		d.NVLink, d.TFLOPS = cmp.Or(stated.NVLink, d.NVLink), cmp.Or(stated.TFLOPS, d.TFLOPS)
		d.MemoryBytes, d.MemoryBandwidth = cmp.Or(int64(stated.Memory), d.MemoryBytes), cmp.Or(stated.MemoryBandwidth, d.MemoryBandwidth)
		c.Device = d
	case c.States(gpuKey):
		c.Errorf(c.line(gpuKey), "gpu: found no preset, expected one whose figures the other keys replace, such as preset: H100-SXM")
	case c.GPUsPerServer != 1 || c.NVLinkDomain > 1:
		c.Errorf(0, "found no gpu key, expected one such as gpu: H100-SXM; only a traffic matrix runs without, on gpus_per_server: 1 and no NVLink")
	}
}

func (c completer) fillServers() {
	c.GPUsPerServer = cmp.Or(c.GPUsPerServer, c.Device.PerServer)
	gpus := c.GPUsPerServer
	c.NVLinkDomain, c.NICsPerServer = cmp.Or(c.NVLinkDomain, c.Device.Domain, gpus), cmp.Or(c.NICsPerServer, gpus)
	c.NIC = cmp.Or(c.NIC, defaultNIC)
	isEven := func(n int) bool { return n%gpus == 0 || gpus%n == 0 }
	if !isEven(c.NVLinkDomain) {
		c.Errorf(c.line(domainKey, gpusKey), "%s: found %d, expected whole servers of %d GPUs or an equal part of one; %s",
			domainKey, c.NVLinkDomain, gpus, nearby(c.NVLinkDomain, isEven))
	}
	if !isEven(c.NICsPerServer) {
		c.Errorf(c.line(nicsKey), "%s: found %d, expected a number that the %d GPUs of a server can share evenly; %s",
			nicsKey, c.NICsPerServer, gpus, nearby(c.NICsPerServer, isEven))
	}
	if c.Servers*gpus > maxGPUs {
		c.Errorf(c.line(serversKey), "%s: found %d, which makes %d GPUs; the limit is %d GPUs, or %d such servers", serversKey, c.Servers, c.Servers*gpus, maxGPUs, maxGPUs/gpus)
	}
	s := &c.Shape
	s.GPUs, s.Bundle, s.GPUsPerNIC = c.Servers*gpus, max(c.NICsPerServer/gpus, 1), max(gpus/c.NICsPerServer, 1)
	if s.Domain = min(c.NVLinkDomain, s.GPUs); c.NIC > maxRate/netmodel.Rate(s.Bundle) {
		c.Errorf(c.line("nic"), "nic: a GPU's %d NICs together pass the limit of %dTbps", s.Bundle, maxRate/1e12)
	}
}

// nearby names the nearest values on either side that fit. Some larger one must.
func nearby(found int, fits func(int) bool) string {
	below, above := found-1, found+1
	for below > 0 && !fits(below) {
		below--
	}
	for !fits(above) {
		above++
	}
	if below == 0 {
		return fmt.Sprintf("%d would do", above)
	}
	return fmt.Sprintf("%d or %d would do", below, above)
}

func (c completer) fillLeaves() {
	n, s := &c.Network, &c.Shape
	n.Rails = n.Rails || !c.States("network.rails")
	serverLinks, portsOnALeaf := c.NICsPerServer/s.Bundle, c.NICsPerServer
	if s.Rails = 1; n.Rails {
		s.Rails, portsOnALeaf = serverLinks, 1
	}
	// A leaf that is larger than the cluster would have uplinks to spare, whatever its oversubscription.
	n.ServersPerLeaf = cmp.Or(n.ServersPerLeaf, min(max(leafPortsDown/portsOnALeaf, 1), c.Servers))
	s.LeafLinksDown = n.ServersPerLeaf * serverLinks / s.Rails
	s.Leaves = ceilDiv(c.Servers, n.ServersPerLeaf) * s.Rails
	switch {
	case n.Tiers > 0:
	case s.Leaves == 1:
		n.Tiers = 1
	case s.Leaves <= mostTwoTierLeaves:
		n.Tiers = 2
	default:
		n.Tiers = 3
	}
	switch {
	case n.Tiers > 1 || s.Domain == s.GPUs:
	case s.Leaves > s.Rails:
		c.Errorf(c.line(tiersKey), "%s: found 1, but leaves of %d servers cannot join %d; tiers: 2, or servers_per_leaf: %[3]d, would do",
			tiersKey, n.ServersPerLeaf, c.Servers)
	case s.Rails > 1 && s.Domain < c.GPUsPerServer:
		c.Errorf(c.line(tiersKey), "%s: found 1, but then neither spines nor NVLink join the rails; tiers: 2, rails: false or nvlink_domain: %d would do",
			tiersKey, c.GPUsPerServer)
	}
}

func (c completer) fillUpperTiers() {
	n, s := &c.Network, &c.Shape
	ratio := slices.Concat(n.Oversubscription, ratios{1, 1})
	if s.LeavesPerPod = s.Leaves; n.Tiers > 1 {
		s.LeafLinksUp = uplinks(s.LeafLinksDown, ratio[0])
	}
	if n.Tiers == 3 {
		n.LeavesPerPod = cmp.Or(n.LeavesPerPod, min(max(defaultPodLeaves/s.Rails, 1)*s.Rails, s.Leaves))
		if holdsAllRails := func(leaves int) bool { return leaves%s.Rails == 0 }; !holdsAllRails(n.LeavesPerPod) {
			c.Errorf(c.line(leavesPerPodKey), "%s: found %d, expected a pod to hold all %d rails of its servers; %s",
				leavesPerPodKey, n.LeavesPerPod, s.Rails, nearby(n.LeavesPerPod, holdsAllRails))
		}
		s.LeavesPerPod, s.SpineLinksUp = n.LeavesPerPod, uplinks(n.LeavesPerPod, ratio[1])
	}
	switch {
	case n.SlowSpines > 0 && n.Tiers != 2:
		c.Errorf(c.line(slowSpinesKey), "%s: found %d, expected 0, as only a fabric of two tiers can have slow spines and this has %d", slowSpinesKey, n.SlowSpines, n.Tiers)
	case n.SlowSpines > s.Spines():
		c.Errorf(c.line(slowSpinesKey), "%s: found %d, expected at most the fabric's %d spines", slowSpinesKey, n.SlowSpines, s.Spines())
	}
}

// uplinks rounds up, though not for the error of a ratio such as 4:3.
func uplinks(down int, ratio float64) int { return int(math.Ceil(float64(down) / ratio * (1 - 1e-12))) }

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func (c completer) checkSize() {
	s := &c.Shape
	switches, places, advice := s.SharedNICs()+s.Leaves+s.Spines()+s.Cores(), s.Leaves, "fewer servers or more servers_per_leaf"
	if s.SharedNICs() > 0 {
		places, advice = s.SharedNICs(), "fewer servers or one slower NIC for each GPU"
	}
	if max(s.Spines(), s.Cores()) > places {
		advice = "fewer spines and cores, by smaller leaves and pods or more oversubscription,"
	}
	const mostSwitches = math.MaxUint16 - 1 // which also bounds the links of any one
	switch line := c.line(serversPerLeafKey, leavesPerPodKey, oversubscriptionKey, serversKey); {
	case s.LeafLinksDown+s.LeafLinksUp > mostSwitches:
		c.Errorf(line, "a full leaf would have %d links down and %d up; the limit is %d in all, so fewer servers_per_leaf would do",
			s.LeafLinksDown, s.LeafLinksUp, mostSwitches)
	case switches > mostSwitches || switches*places > maxRoutes:
		c.Errorf(line, "the fabric is too large to route: %d switches and shared NICs (the limit is %d) with %d routes each (the limit is %d in all); "+
			"%s would do", switches, mostSwitches, places, maxRoutes, advice)
	case s.links() > maxLinks:
		c.Errorf(line, "the fabric would have %d links; the limit is %d", s.links(), maxLinks)
	}
}

func (c completer) fillProtocol() {
	n := &c.Network
	n.Kind, n.Transport, n.MTU = cmp.Or(n.Kind, "infiniband"), cmp.Or(n.Transport, "roce"), cmp.Or(n.MTU, defaultMTU)
	byKind := map[string]struct{ routing, congestion string }{
		"infiniband": {"adaptive", "none"}, "roce": {"ecmp", "dcqcn"}, "efa": {"spray", "dcqcn"},
	}[n.Kind]
	n.Routing, n.Congestion = cmp.Or(n.Routing, byKind.routing), cmp.Or(n.Congestion, byKind.congestion)
	if !c.States("network.link_delay") {
		n.LinkDelay = defaultLinkDelay
	}
}

func (c completer) warnOfIdleKeys() {
	n, s := &c.Network, &c.Shape
	idle := func(applies bool, keys, reason string) {
		for path := range strings.FieldsSeq(keys) {
			if applies && c.States(path) {
				c.Warnf(c.line(path), "%s has no effect %s", path, reason)
			}
		}
	}
	idle(n.Tiers < 3, leavesPerPodKey, "without a third tier")
	idle(n.Tiers == 1 && slices.ContainsFunc(n.Oversubscription, func(r float64) bool { return r != 1 }), oversubscriptionKey, "on one tier, whose leaves have no uplinks")
	idle(n.Tiers == 2 && len(n.Oversubscription) == 2 && n.Oversubscription[1] != 1, oversubscriptionKey, "on pods, as there is no third tier")
	idle(n.Tiers == 3 && s.Pods() == 1, tiersKey, fmt.Sprintf("on times: all %d leaves fit one pod, so the cores carry nothing; set leaves_per_pod", s.Leaves))
	idle(n.Transport == uet, congestionKey, "under the transport uet, which has its own controller")
}

// warnOfRounding tells of a fabric that whole uplinks make much better than was asked
// for, so that a sweep over such ratios is not taken to show that they cost nothing.
func (c completer) warnOfRounding() {
	const notableShare = 0.9
	s := &c.Shape
	tiers := []struct {
		name     string
		down, up int
	}{{"leaf", s.LeafLinksDown, s.LeafLinksUp}, {"spine", s.LeavesPerPod, s.SpineLinksUp}}
	for i, asked := range c.Network.Oversubscription {
		if t := tiers[i]; t.up > 0 && float64(t.down) < notableShare*asked*float64(t.up) {
			c.Warnf(c.line(oversubscriptionKey), "%s: a %s has %s down and its uplinks are rounded up to %d, which gives %s and not %.3g:1",
				oversubscriptionKey, t.name, textfile.Counted(t.down, "link"), t.up, ratio(t.down, t.up), asked)
		}
	}
}
