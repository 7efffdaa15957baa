package sim

import (
	"runtime"
	"time"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/netmodel"
)

// PacketHopCost is what one core is assumed to need for a packet on one link.
const PacketHopCost = 30 * time.Nanosecond

// What one core is assumed to need for starting and ending a flow of packets, and for a
// whole flow of an analytical network.
const (
	packetFlowCost = 500 * time.Nanosecond
	// From crowdFlows at once, their state no longer fits the processor's caches.
	crowdedFlowCost    = 6 * time.Microsecond
	crowdFlows         = 50_000
	analyticalFlowCost = time.Microsecond
)

// What a flow takes at flow fidelity: of one core, and in use while it is in flight.
const (
	fluidFlowCost        = 600 * time.Nanosecond
	crowdedFluidFlowCost = 4 * time.Microsecond
	ncclFluidFlowCost    = 5 * time.Microsecond // few flows stand for a call, and bear all its cost
	fluidFlowBytes       = 420
)

// The links that a packet is taken to cross. A group that spans servers has
// some flows of two links, and some of four.
const (
	linksInServer      = 2
	linksAcrossServers = 3
)

const (
	// longFlowHops is a flow of about a hundred packets, most of which fast-forward can skip.
	longFlowHops = 500
	// With more flows at once than this for each GPU, they disturb each other.
	undisturbedFlowsPerGPU = 16
)

// A run of packets that takes longer than LongRun is told of flows, if those are
// expected to be leastGain times as quick.
const (
	LongRun   = time.Minute
	leastGain = 2
)

// FlowsPay reports whether to advise flow fidelity for a run of packets.
func FlowsPay(packetSeconds, flowSeconds float64) bool {
	return packetSeconds > LongRun.Seconds() && packetSeconds > leastGain*flowSeconds
}

// Estimate is a rough idea of a run's wall time.
type Estimate struct {
	Cores      int
	FlowCost   time.Duration // of one core
	PacketHops float64       // 0 without packets
	// Seconds is with no short cut, and ReplayedSeconds with the collectives within
	// servers spared, if replay is on.
	Seconds, ReplayedSeconds float64
	// LeastSeconds also has long flows fast-forwarded, if they may run undisturbed.
	LeastSeconds float64
	// FlowSeconds is ReplayedSeconds for the same run at flow fidelity.
	FlowSeconds float64
}

// FavoursFlows goes by the most that short cuts might spare, and is false without packets.
func (e Estimate) FavoursFlows() bool {
	return e.PacketHops > 0 && FlowsPay(e.LeastSeconds, e.FlowSeconds)
}

func estimateOf(s *setup, v collectives.Volume, peak collectives.Peak) Estimate {
	e := Estimate{Cores: min(s.settings.Workers, runtime.GOMAXPROCS(0), s.network.Layout().Sites), FlowCost: packetFlowCost}
	fluidCores, fluidCost := e.Cores, fluidFlowCost
	if peak.Flows >= crowdFlows { // which share links, and so are solved as one set
		fluidCores, fluidCost = 1, crowdedFluidFlowCost
	}
	if s.wired != nil && s.inputs.Config.Network.Lasting {
		fluidCost = ncclFluidFlowCost
	}
	switch {
	case s.wired == nil:
		e.Cores, e.FlowCost = 1, analyticalFlowCost
	case s.fluid != nil:
		e.Cores, e.FlowCost = fluidCores, fluidCost
	case peak.Flows >= crowdFlows:
		e.FlowCost = crowdedFlowCost
	}
	config := &s.inputs.Config.Network
	hops := func(flows, bytes, links float64) float64 {
		if s.fabric == nil {
			return 0
		}
		packets := max(flows, flows/2+bytes/float64(config.PayloadBytes)) // the last is half full
		return 2 * packets * links                                        // each has its ACK
	}
	seconds := func(hops, flows float64) float64 {
		return (hops*PacketHopCost.Seconds() + flows*e.FlowCost.Seconds()) / float64(e.Cores)
	}
	flows := v.Flows - v.ServerFlows // that must be simulated
	farHops := hops(flows, v.Bytes-v.ServerBytes, linksAcrossServers)
	e.PacketHops = farHops + hops(v.ServerFlows, v.ServerBytes, linksInServer)
	e.Seconds = seconds(e.PacketHops, v.Flows)
	if !s.settings.Replay || s.wired == nil || s.graphs != nil {
		flows, farHops = v.Flows, e.PacketHops
	}
	e.ReplayedSeconds, e.FlowSeconds = seconds(farHops, flows), flows*fluidCost.Seconds()/float64(fluidCores)
	if s.settings.Replay && mayFastForward(config) && peak.Flows <= undisturbedFlowsPerGPU*float64(s.inputs.GPUs()) {
		farHops = min(farHops, longFlowHops*flows)
	}
	e.LeastSeconds = seconds(farHops, flows)
	return e
}

// mayFastForward is false where a flow never comes back to an earlier state.
func mayFastForward(config *netmodel.Config) bool {
	return config.Routing == netmodel.ECMP && config.Transport == netmodel.RoCE &&
		(config.Congestion.Mode == dcqcnMode || config.Congestion.Mode == noControlMode)
}
