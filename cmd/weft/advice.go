package main

import (
	"fmt"
	"io"
	"time"

	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/internal/sim"
)

const (
	// longRun is the wall time from which a run of packets is told of flows, if those
	// are expected to be leastGain times as quick.
	longRun   = time.Minute
	leastGain = 2
	// paceKnown is when a run's own progress says more than its estimate.
	paceKnown = 10 * time.Second
)

func flowsPay(packetSeconds, flowSeconds float64) bool {
	return packetSeconds > longRun.Seconds() && packetSeconds > leastGain*flowSeconds
}

// flowAdvice tells a long run of packets, once, that flows would be quicker.
type flowAdvice struct {
	w           io.Writer
	flowSeconds float64
	settled     bool // by saying it, or as the run has no packets
}

// adviseOfFlows goes by the most that replay and fast-forward might spare.
func adviseOfFlows(w io.Writer, simulation *sim.Simulation) *flowAdvice {
	a := &flowAdvice{w: w, settled: simulation.Fidelity() != report.PacketFidelity}
	if !a.settled {
		estimate := simulation.Estimate()
		a.flowSeconds = estimate.FlowSeconds
		a.consider(estimate.LeastSeconds, "all the packets of this run are estimated to take %s or more")
	}
	return a
}

// follow covers the runs in which they spare less.
func (a *flowAdvice) follow(state sim.Progress) {
	switch {
	case state.Complete:
	case state.Wall > longRun:
		a.consider(state.Wall.Seconds(), "the packets of this run have taken %s so far")
	case state.Wall >= paceKnown && state.Share > 0:
		a.consider(state.Wall.Seconds()/state.Share, "at this pace the packets of this run will take %s")
	}
}

func (a *flowAdvice) consider(packetSeconds float64, format string) {
	if !a.settled && flowsPay(packetSeconds, a.flowSeconds) {
		a.settled = true
		fmt.Fprintf(a.w, "note: %s; --fidelity flow would be quicker\n", fmt.Sprintf(format, readableSeconds(packetSeconds)))
	}
}
