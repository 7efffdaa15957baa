// Package tenancy lets several jobs share a network. Each gets a View of it, in which
// it is the only user and its start is time 0, so the executor knows of no neighbour.
//
// Jobs have no GPU in common, and every message has a GPU of its job at one end. So that
// GPU tells whose callback it is, and tags and connection numbers, which count for a pair
// of nodes, never meet. No message of one job uses the NVLink of another's GPU, which is
// all that replay's proofs must know of a neighbour.
package tenancy

import (
	"fmt"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// Network is a network with the jobs on it.
type Network struct {
	network netmodel.Network
	stopAt  engine.Time
	hosts   []*host // by site
	taken   []bool  // by GPU
	seats   []*seat // by GPU; each belongs to its site
}

// New takes a network that has no other user, and the time at which its run is to stop.
func New(network netmodel.Network, stopAt engine.Time) *Network {
	layout := network.Layout()
	return &Network{network, stopAt, make([]*host, layout.Sites), make([]bool, layout.Ranks), make([]*seat, layout.Ranks)}
}

// Lease returns the view of a job on some of the network's GPUs.
func (n *Network) Lease(gpus []int32, start engine.Time) (*View, error) {
	v := &View{Network: n.network, shared: n, gpus: map[int][]int32{}, origin: start}
	for _, gpu := range gpus {
		if n.taken[gpu] {
			return nil, fmt.Errorf("GPU %d belongs to another job", gpu)
		}
	}
	for _, gpu := range gpus {
		site := n.network.SiteOf(gpu)
		n.taken[gpu], v.gpus[site] = true, append(v.gpus[site], gpu)
	}
	return v, nil
}

// View is the network as one job sees it, by the job's own clock. Its Run must not be
// called: one loop runs the network for all jobs.
type View struct {
	netmodel.Network
	shared *Network
	gpus   map[int][]int32 // by site
	seats  []*seat

	// These change only in pauses.
	origin   engine.Time // the network's time at which the job's clock shows 0
	released engine.Time // by the job's clock, when it was last let go on after Hold
	wakes    int64       // asked for in pauses
}

// Origin returns the network's time at which the job's clock shows 0.
func (v *View) Origin() engine.Time { return v.origin }

// Clock returns what the job's clock shows at a time of the network.
func (v *View) Clock(now engine.Time) engine.Time { return max(now-v.origin, v.released) }

// Hold stops the clock of an idle job at one of its own times, until one of the network's.
func (v *View) Hold(at, until engine.Time) { v.origin, v.released = until-at, at }

// IsIdle reports, during a pause, whether no callback of the job is still to come.
func (v *View) IsIdle() bool {
	expected := v.wakes
	for _, s := range v.seats {
		expected += s.wakes + s.sent - s.delivered
	}
	return expected == 0
}

// WakeAt implements netmodel.Network.
func (v *View) WakeAt(at engine.Time, node int32, tag uint64) {
	v.wakes++
	v.Network.WakeAt(v.origin+at, node, tag)
}

// Counters gives as flows the job's messages and signals that were not replayed. Of the
// rest it has only the drops, which are the whole network's.
func (v *View) Counters() netmodel.Counters {
	c := netmodel.Counters{Drops: v.Network.Counters().Drops}
	for _, s := range v.seats {
		c.FlowsStarted, c.Flows = c.FlowsStarted+s.sent, c.Flows+s.delivered
	}
	return c
}

// Diagnose implements netmodel.Diagnoser. The network is no cause of an idle job's stall.
func (v *View) Diagnose() (at engine.Time, cause string) {
	if network, can := v.Network.(netmodel.Diagnoser); can && !v.IsIdle() {
		at, cause = network.Diagnose()
	}
	return v.Clock(at), cause
}

// Attach implements netmodel.Network. The site can do what the network's own can.
func (v *View) Attach(site int, client netmodel.Client) netmodel.Site {
	n := v.shared
	if n.hosts[site] == nil {
		n.hosts[site] = &host{byGPU: n.seats}
	}
	h, s := n.hosts[site], &seat{view: v, client: client}
	s.watcher, _ = client.(watcher)
	s.warmer, _ = client.(warmer)
	h.seats, h.watches, v.seats = append(h.seats, s), h.watches || s.watcher != nil, append(v.seats, s)
	for _, gpu := range v.gpus[site] {
		n.seats[gpu] = s
	}
	if h.watches {
		s.site = n.network.Attach(site, watchingHost{h})
	} else {
		s.site = n.network.Attach(site, h)
	}
	replayer, replays := s.site.(netmodel.Replayer)
	if !replays {
		return s
	}
	if untold, can := s.site.(UntoldSender); can {
		return &untoldSeat{replayingSeat{s, replayer}, untold}
	}
	return &replayingSeat{s, replayer}
}
