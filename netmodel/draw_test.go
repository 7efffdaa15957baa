package netmodel_test

import (
	"pgregory.net/rapid"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// choices draws the parts of a random case. Rapid favours the first of a list,
// so that a failure shrinks to the usual values.
type choices struct{ *rapid.T }

func oneOf[T any](c choices, label string, values ...T) T {
	return rapid.SampledFrom(values).Draw(c.T, label)
}

func (c choices) between(label string, least, most int) int {
	return rapid.IntRange(least, most).Draw(c.T, label)
}

func (c choices) sometimes(label string) bool { return oneOf(c, label, false, true, false) }

func (c choices) cable() cable {
	return oneOf(c, "cable", ethernet(), cable{100 * gbps, us}, cable{800 * gbps, 300 * ns})
}

// servers gives GPUs with their NVSwitches, and no network.
func (c choices) servers() shape {
	servers, size := c.between("servers", 2, 4), oneOf(c, "GPUs per server", 4, 2, 1, 3)
	s := gpus(servers*size, size)
	perServer := oneOf(c, "NVSwitches per server", 1, 1, 0, 2)
	first := s.add(netmodel.NVSwitch, servers*perServer)
	link := oneOf(c, "NVLink", nvlink(), nvlink(), cable{600 * gbps, 100 * ns})
	for gpu := range servers * size {
		for i := range perServer {
			s.join(gpu, first+gpu/size*perServer+i, link)
		}
	}
	return s
}

// switchRing puts every GPU on two switches of a ring, so that one failure never
// cuts the fabric, and adds any other links at random.
func (c choices) switchRing() *netmodel.Topology {
	s, switches, usual := c.servers(), c.between("switches", 2, 7), c.cable()
	first := s.add(netmodel.Switch, switches)
	for gpu := range s.Count(netmodel.GPU) {
		tor := c.between("ToR", 0, switches-1)
		s.join(gpu, first+tor, usual)
		s.join(gpu, first+(tor+1)%switches, usual)
	}
	for i := range switches {
		s.join(first+i, first+(i+1)%switches, usual)
	}
	for range c.between("odd links", 0, 4) {
		if a, b := c.between("a", 0, len(s.Nodes)-1), c.between("b", 0, len(s.Nodes)-1); a != b {
			s.join(a, b, oneOf(c, "odd cable", usual, nvlink(), cable{25 * gbps, 3 * us}, cable{400 * gbps, 0}, cable{400 * gbps, 40 * us}))
		}
	}
	return s.Topology
}

// leafSpine gives each GPU one link to the network, as most fabrics do.
func (c choices) leafSpine() *netmodel.Topology {
	s, leaves, spines := c.servers(), c.between("leaves", 1, 4), c.between("spines", 1, 3)
	leaf, spine := s.add(netmodel.Switch, leaves), s.add(netmodel.Switch, spines)
	down, up := c.cable(), c.cable()
	for gpu := range s.Count(netmodel.GPU) {
		s.join(gpu, leaf+gpu%leaves, down)
	}
	for i := range leaves * spines {
		s.join(leaf+i/spines, spine+i%spines, up)
	}
	return s.Topology
}

// nvSwitchUplink leads a server into the network through its NVSwitch. That
// ignores pauses, so the switch that it feeds has to drop.
func (c choices) nvSwitchUplink() *netmodel.Topology {
	size := c.between("GPUs per server", 2, 3)
	s := gpus(2*size, size)
	hub, tor := s.add(netmodel.NVSwitch, 1), s.add(netmodel.Switch, 1)
	for gpu := range size {
		s.join(gpu, hub, nvlink())
		s.join(size+gpu, tor, cable{100 * gbps, 500 * ns})
	}
	s.join(hub, tor, ethernet())
	return s.Topology
}

// brokenApart joins only the first GPU and the last, so that most servers cannot reach each other.
func (c choices) brokenApart() *netmodel.Topology {
	s := c.servers()
	s.join(0, s.Count(netmodel.GPU)-1, c.cable())
	return s.Topology
}

func (c choices) topology() *netmodel.Topology {
	return oneOf(c, "fabric", c.leafSpine, c.switchRing, c.leafSpine, c.nvSwitchUplink)()
}

// config leaves the protocol as shipped in many cases, since the fast paths need that.
func (c choices) config(topology *netmodel.Topology) netmodel.Config {
	config := netmodel.DefaultConfig()
	config.Seed = uint64(c.between("seed", 0, 99))
	config.SendLatency = oneOf(c, "send latency", sendLatency, 0, 300*ns, 20*us)
	config.PayloadBytes = oneOf(c, "payload", 9000, 4000)
	config.BufferBytes = oneOf[int64](c, "buffer", 1<<20, 32<<20, 200_000)
	config.ECN = map[netmodel.Rate]netmodel.ECN{
		400 * gbps: oneOf(c, "ECN", netmodel.ECN{MinBytes: 10_000, MaxBytes: 80_000, MaxProbability: 0.5}, config.ECN[400*gbps]),
	}
	config.Window = !c.sometimes("no window")
	cc := &config.Congestion
	cc.RecoveryInterval, cc.HyperIncrease = oneOf(c, "recovery", 20*us, 8*us, cc.RecoveryInterval), 20*gbps
	if c.sometimes("another controller") {
		cc.Mode = oneOf(c, "mode", hpcc, pint, timely, dctcp, noControl)
	}
	if c.sometimes("odd settings") {
		config.AckAfterBytes = oneOf[int64](c, "ACK interval", 1, 150_000)
		config.ChunkBytes = oneOf[int64](c, "chunk", 4000, 0, 20_000)
		for _, flag := range []*bool{
			&config.VariableWindow, &config.PerPairWindow, &config.Pace, &config.AcksIgnorePause, &config.RewindToChunk,
			&cc.FastReact, &cc.RatePerHop, &cc.SkipEmptyHops, &cc.ClampTarget,
		} {
			*flag = *flag != oneOf(c, "flip a flag", false, true)
		}
	}
	topology.ExactRates, config.HashSeed = c.sometimes("exact rates"), oneOf[uint32](c, "hash seed", 0, 1)
	if c.sometimes("many paths") && cc.Mode != hpcc && cc.Mode != pint {
		config.Routing = oneOf(c, "routing", netmodel.Adaptive, netmodel.Spray, netmodel.REPS, netmodel.ECMP)
		config.Transport = oneOf(c, "transport", netmodel.RoCE, netmodel.UET)
	}
	switch oneOf(c, "fault", "none", "failure", "none", "passing", "loss", "one lossy link", "none") {
	case "passing":
		config.Failures, config.RerouteDelay = c.passingFaults(topology), oneOf(c, "reroute delay", 0, 0, 3*us, 50*us)
	case "loss":
		config.Loss = oneOf(c, "loss", 0.001, 0.01)
	case "one lossy link":
		topology.Links[c.between("lossy link", 0, len(topology.Links)-1)].Loss = 0.02
	case "failure":
		link := topology.Links[len(topology.Links)-1-c.between("failing link", 0, len(topology.Links)-1)]
		config.Failures = []netmodel.Failure{{A: link.A, B: link.B, At: engine.Time(c.between("µs", 0, 40))*us + 7}}
	}
	return config
}

// passingFaults are outages and slow spells, which may overlap and may hit all links of a node.
func (c choices) passingFaults(topology *netmodel.Topology) (faults []netmodel.Failure) {
	for range oneOf(c, "faults", 1, 2, 4) {
		hit, isWhole := topology.Links[len(topology.Links)-1-c.between("link", 0, len(topology.Links)-1)], c.sometimes("a whole node")
		f := netmodel.Failure{At: engine.Time(c.between("µs", 0, 30)) * us, Factor: oneOf(c, "factor", 0, 0, 0.5, 0.03)}
		f.Until = f.At + oneOf(c, "length", 9*us, 30*us, 40*ns, 1500*us)
		for _, link := range topology.Links {
			if link == hit || isWhole && link.B == hit.B {
				f.A, f.B = link.A, link.B
				faults = append(faults, f)
			}
		}
	}
	return faults
}

// messages are sent at fixed times, many of them to one GPU.
func (c choices) messages(topology *netmodel.Topology, withNVSwitches bool) (sends []send) {
	ranks := topology.Count(netmodel.GPU)
	for range oneOf(c, "flows", 24, 8, 1, 80) {
		to := ranks - 1 - c.between("to", 0, ranks-1)
		sends = append(sends, send{
			from: int32((to + c.between("from", 1, ranks-1)) % ranks), to: int32(to),
			bytes: oneOf[int64](c, "bytes", 400_000, 108_000, 10_000, 1), at: oneOf(c, "at", 0, 0, 3*us, 20*us), lane: oneOf[int32](c, "lane", 0, 1, 2),
		})
	}
	for _, link := range topology.Links {
		if withNVSwitches && link.A < ranks && topology.Nodes[link.B] == netmodel.NVSwitch && c.sometimes("NVLS") {
			a, b := int32(link.A), int32(link.B)
			sends = append(sends, send{from: a, to: b, bytes: 50_000}, send{from: b, to: a, bytes: 50_000, at: us})
		}
	}
	return sends
}

func (c choices) scenario(topology *netmodel.Topology) *scenario {
	s := &scenario{topology: topology, config: c.config(topology)}
	s.sends = c.messages(topology, len(s.config.Failures) == 0 && c.sometimes("NVSwitches as ends"))
	return s
}

// longFlows gives a few flows time to settle into a rhythm, and then disturbs them
// with newcomers, and perhaps a failure or a flow that has no route.
func (c choices) longFlows() *scenario {
	topology := oneOf(c, "fabric", c.leafSpine, c.leafSpine, c.switchRing, c.leafSpine, c.brokenApart, c.nvSwitchUplink)()
	s := &scenario{topology: topology, config: c.config(topology)}
	s.config.BufferBytes = oneOf[int64](c, "larger buffer", 32<<20, 32<<20, 6<<20, 3<<20)
	s.config.Congestion.RecoveryInterval = oneOf(c, "slower recovery", 40*us, 900*us, 8*us)
	for i, later := 0, c.midFlight("failure"); i < len(s.config.Failures); i++ {
		f := &s.config.Failures[i]
		if f.At += later; f.Until != 0 {
			f.Until += later
		}
	}
	ranks, size := topology.Count(netmodel.GPU), topology.GPUsPerServer
	add := func(bytes int64, at engine.Time) {
		from := c.between("from", 0, ranks-1)
		to := (from + c.between("to", 1, ranks-1)) % ranks
		if size > 1 && c.sometimes("within a server") {
			to = from - from%size + (from+1)%size
		}
		for range oneOf(c, "alike", 1, 1, 2, 5) {
			s.sends = append(s.sends, send{from: int32(from), to: int32(to), bytes: bytes, at: at})
		}
	}
	for range c.between("long flows", 1, 4) {
		add(oneOf[int64](c, "bytes", 4_000_000, 1_500_001, 9_000_000), 0)
	}
	for range c.between("newcomers", 0, 4) {
		add(oneOf[int64](c, "bytes", 200_000, 1, 1_000_000), c.midFlight("newcomer"))
	}
	return s
}

// midFlight draws a time while long flows run. Rapid would favour the smallest.
func (c choices) midFlight(label string) engine.Time {
	return 10*us + engine.Time(c.between(label, 0, 1<<20))*7919%(120*us)
}

// job repeats a few calls within and across servers, some of them overlapped.
func (c choices) job(topology *netmodel.Topology) (collectives.Job, collectives.Options) {
	ranks, size := topology.Count(netmodel.GPU), topology.GPUsPerServer
	job, server := collectives.Job{Ranks: ranks}, collectives.Group{Stride: 1, Size: size}
	var script []collectives.Step
	for range c.between("kinds of call", 2, 4) {
		call := collectives.Call{
			Op: oneOf(c, "operation", collectives.AllToAll, collectives.AllReduce, collectives.AllGather, collectives.Broadcast),
			Group: oneOf(c, "group",
				server, server, server, collectives.Group{Stride: 1, Size: ranks}, collectives.Group{Stride: size, Size: ranks / size}),
			Bytes: oneOf[int64](c, "bytes", 600_000, 40_000, 250_001), Queue: c.between("queue", 0, 1), Cycle: size, Tensor: true,
		}
		compute, overlapped := oneOf(c, "compute", 30*us, us, 0), c.sometimes("overlapped")
		for range c.between("repeats", 1, 3) {
			id := int32(len(job.Calls))
			job.Calls = append(job.Calls, call)
			script = append(script, collectives.Step{Kind: collectives.Compute, Duration: compute}, collectives.Step{Kind: collectives.Issue, Call: id})
			if !overlapped {
				script = append(script, collectives.Step{Kind: collectives.Wait, Call: id})
			}
		}
	}
	if job.Scripts = [][]collectives.Step{script}; c.sometimes("a slow rank") {
		job.Slowdown = map[int]float64{c.between("slow rank", 0, ranks-1): 1.7}
	}
	return job, collectives.Options{Algorithm: oneOf(c, "algorithm", "", "nvls", "tree"), PXN: c.sometimes("PXN"), Record: []int{0, ranks - 1}}
}
