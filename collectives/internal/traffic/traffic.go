// Package traffic is the executor's part for a job's single flows: it starts them
// at their times, counts the activations of triggers, and keeps each flow's times.
//
// Both ends of a flow hear of its finish at the same instant. So a trigger whose
// flows all start in one site, and whose activations all have an end there, has
// that site as its home and fires at once. Any other is shared, and fires by
// signals, which take signalDelay.
package traffic

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/weftsim/weft/collectives/internal/placement"
	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/collectives/internal/tag"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// signalDelay is the least that the engine allows between sites.
const signalDelay = engine.Nanosecond

// Times is the history of one flow. Times not reached are engine.Never.
type Times struct {
	Start   engine.Time // written by the sender's site, and the others by the receiver's
	arrival engine.Time // kept only if it activates a trigger
	Finish  engine.Time
}

// ArrivalOf lets tests see when a flow activated its OnArrival. It is no method, as package
// collectives would export that.
func ArrivalOf(t Times) engine.Time { return t.arrival }

// Run is the state of a job's flows and triggers.
type Run struct {
	Times []Times // by flow

	flows    []program.Flow
	triggers []trigger // by number; the first stands for none
	hosts    []host    // by rank; each belongs to its site
	watched  []bool    // by site: it must hear of arrivals, or of finishes at the sender
	signals  bool      // some trigger is shared
}

type host struct {
	gpu, site int32
	timed     []int32 // the flows that it has yet to start at their times, in order
	incoming  int     // flows that have not finished
}

// Values of trigger.home besides a site.
const (
	nowhere int32 = -1 - iota // it starts no flow
	shared
)

// Every site that activates a shared trigger counts on the same word. Its signals keep
// all sites within one nanosecond, so the time at which the count reaches a number does
// not depend on which of them was first. A site that kept the count for the others would
// double the delay, and a count in each would take activations times sites signals.
type trigger struct {
	flows       []int32
	activations atomic.Int32
	count       int32
	home        int32
}

// New prepares a job's traffic, which has been checked.
func New(t *program.Traffic, ranks int, placed *placement.Placement, network netmodel.Network) *Run {
	r := &Run{
		Times: slices.Repeat([]Times{{engine.Never, engine.Never, engine.Never}}, len(t.Flows)),
		flows: t.Flows, triggers: make([]trigger, 1+len(t.Triggers)), hosts: make([]host, ranks), watched: make([]bool, network.Layout().Sites),
	}
	for rank := range int32(ranks) {
		r.hosts[rank] = host{gpu: placed.GPU(rank), site: int32(network.SiteOf(placed.GPU(rank)))}
	}
	for i := range r.triggers {
		if r.triggers[i].home = nowhere; i > 0 {
			r.triggers[i].count = t.Triggers[i-1].Count
		}
	}
	r.dealFlows()
	r.findHomes()
	return r
}

// dealFlows gives each flow to its trigger, or else to its sender.
func (r *Run) dealFlows() {
	for i, f := range r.flows {
		r.hosts[f.To].incoming++
		list := &r.hosts[f.From].timed
		if f.Trigger != 0 {
			list = &r.triggers[f.Trigger].flows
		}
		*list = append(*list, int32(i))
	}
	for _, h := range r.hosts {
		slices.SortFunc(h.timed, func(a, b int32) int { return cmp.Or(cmp.Compare(r.flows[a].Start, r.flows[b].Start), int(a-b)) })
	}
}

func (r *Run) findHomes() {
	// needs shares a trigger unless its home is one of two sites.
	needs := func(number, either, or int32) {
		if t := &r.triggers[number]; t.home != nowhere && t.home != either && t.home != or {
			t.home, r.signals = shared, true
		}
	}
	for i := range r.triggers {
		if t := &r.triggers[i]; len(t.flows) > 0 {
			t.home = r.hosts[r.flows[t.flows[0]].From].site
		}
	}
	for _, f := range r.flows {
		sender, receiver := r.hosts[f.From].site, r.hosts[f.To].site
		needs(f.Trigger, sender, sender)
		needs(f.OnFinish, sender, receiver)
		needs(f.OnArrival, receiver, receiver)
	}
	for i := range r.flows {
		f := &r.flows[i]
		if r.activatesAtSender(f) {
			r.watched[r.hosts[f.From].site] = true
		}
		if r.triggers[f.OnArrival].home != nowhere {
			r.watched[r.hosts[f.To].site] = true
		}
	}
}

// activatesAtSender reports whether a flow's finish counts in its sender's site, and
// not in its receiver's.
func (r *Run) activatesAtSender(f *program.Flow) bool {
	home := r.triggers[f.OnFinish].home
	return home == r.hosts[f.From].site && home != r.hosts[f.To].site
}

// SignalLead returns what the network's Run needs.
func (r *Run) SignalLead() engine.Time {
	if r == nil || !r.signals {
		return engine.Never
	}
	return signalDelay
}

// Watches reports whether a site must be given Arrived and Finished.
func (r *Run) Watches(site int) bool { return r != nil && r.watched[site] }

// Awaits reports whether a flow to a rank has yet to finish.
func (r *Run) Awaits(rank int32) bool { return r != nil && r.hosts[rank].incoming > 0 }

// Peek returns a flow's times so far. Any goroutine may call it during the run.
func (r *Run) Peek(flow int32) (start, finish engine.Time) {
	t := &r.Times[flow]
	finish = engine.Time(atomic.LoadInt64((*int64)(&t.Finish))) // first, so that a finished flow has its start
	return engine.Time(atomic.LoadInt64((*int64)(&t.Start))), finish
}

// StartDue starts those of a rank's flows whose time has come, and asks to be woken
// for the next.
func (r *Run) StartDue(site netmodel.Site, rank int32) {
	for h := &r.hosts[rank]; len(h.timed) > 0; h.timed = h.timed[1:] {
		flow := h.timed[0]
		if at := r.flows[flow].Start; at > site.Now() {
			site.WakeAt(at, h.gpu, tag.OfFlow(flow))
			return
		}
		r.start(site, flow)
	}
}

func (r *Run) start(site netmodel.Site, flow int32) {
	f := &r.flows[flow]
	atomic.StoreInt64((*int64)(&r.Times[flow].Start), int64(site.Now()))
	site.Send(netmodel.Message{From: r.hosts[f.From].gpu, To: r.hosts[f.To].gpu, Bytes: f.Bytes, Tag: tag.OfFlow(flow), Lane: -1})
}

// Delivered takes a flow, or the signal that starts one.
func (r *Run) Delivered(site netmodel.Site, m netmodel.Message) {
	flow := tag.Flow(m.Tag)
	if m.From == m.To {
		r.start(site, flow)
		return
	}
	f := &r.flows[flow]
	atomic.StoreInt64((*int64)(&r.Times[flow].Finish), int64(site.Now()))
	r.hosts[f.To].incoming--
	if !r.activatesAtSender(f) {
		r.activate(site, f.OnFinish)
	}
}

// Finished is for the site of a flow's sender.
func (r *Run) Finished(site netmodel.Site, flow int32) {
	if f := &r.flows[flow]; r.activatesAtSender(f) {
		r.activate(site, f.OnFinish)
	}
}

// Arrived is for the site of a flow's receiver.
func (r *Run) Arrived(site netmodel.Site, flow int32) {
	if number := r.flows[flow].OnArrival; r.triggers[number].home != nowhere {
		r.Times[flow].arrival = site.Now()
		r.activate(site, number)
	}
}

func (r *Run) activate(site netmodel.Site, number int32) {
	t := &r.triggers[number]
	if t.home == nowhere {
		return
	}
	var fired []int32
	if n := t.activations.Add(1); n == t.count {
		fired = t.flows
	} else if t.count == 0 && int(n) <= len(t.flows) {
		fired = t.flows[n-1 : n]
	}
	for _, flow := range fired {
		if t.home != shared {
			r.start(site, flow)
			continue
		}
		// The signal comes from the sender itself, so its order does not tell who fired.
		gpu := r.hosts[r.flows[flow].From].gpu
		site.Signal(site.Now()+signalDelay, netmodel.Message{From: gpu, To: gpu, Tag: tag.OfFlow(flow)})
	}
}
