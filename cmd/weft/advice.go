package main

import (
	"fmt"
	"io"
	"time"

	"github.com/weftsim/weft/internal/sim"
)

// paceKnown is when a run's own progress says more than its estimate.
const paceKnown = 10 * time.Second

// quickerAdvice ends every note on a long run of packets.
const quickerAdvice = "--fidelity flow would be quicker"

// flowAdvice tells a long run of packets, once, that flows would be quicker.
type flowAdvice struct {
	w                          io.Writer
	packetSeconds, flowSeconds float64 // as estimated
	settled                    bool    // by saying it, or as the run has no packets
}

// add counts in a run that is about to start, by the most that replay and fast-forward might spare.
func (a *flowAdvice) add(estimate func() sim.Estimate, subject string) {
	if !a.settled {
		e := estimate()
		a.packetSeconds, a.flowSeconds = a.packetSeconds+e.LeastSeconds, a.flowSeconds+e.FlowSeconds
		a.consider(a.packetSeconds, subject+" are estimated to take %s or more")
	}
}

// follow covers the runs in which they spare less.
func (a *flowAdvice) follow(state sim.Progress) {
	switch {
	case state.Complete:
	case state.Wall > sim.LongRun:
		a.consider(state.Wall.Seconds(), "the packets of this run have taken %s so far")
	case state.Wall >= paceKnown && state.Share > 0:
		a.consider(state.Wall.Seconds()/state.Share, "at this pace the packets of this run will take %s")
	}
}

func (a *flowAdvice) consider(packetSeconds float64, format string) {
	if !a.settled && sim.FlowsPay(packetSeconds, a.flowSeconds) {
		a.settled = true
		fmt.Fprintf(a.w, "note: %s; %s\n", fmt.Sprintf(format, readableSeconds(packetSeconds)), quickerAdvice)
	}
}
