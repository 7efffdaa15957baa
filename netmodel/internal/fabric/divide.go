package fabric

import (
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/invariant"
	"github.com/weftsim/weft/netmodel/internal/lp"
	"github.com/weftsim/weft/netmodel/internal/route"
	"github.com/weftsim/weft/netmodel/internal/switching"
	"github.com/weftsim/weft/netmodel/internal/topology"
)

// ToRs carry about half of all packet-hops, so one is worth dividing once there are
// fewestSlices workers for each.
const (
	fewestSlices = 3
	mostSlices   = 16
)

// A ToR that is near PFC is looked at again after this many windows, at least and at most.
const shortestRest, longestRest = 8, 1024

// tor is a ToR that more than one worker may run. Its fields change only between windows.
type tor struct {
	*switching.Division
	whole, firstSlice, slices int32 // sites
	leastWorkers              int
	divided                   bool
	rest, restsUntil          int64 // in windows
}

// feed is a site's links to a ToR.
type feed struct {
	*tor
	index int32 // in the divider
	links int64
}

// divider gives the ports of ToRs to several LPs while that pays and is exact, and
// takes them back; see switching.Division. Slices are sites without nodes.
type divider struct {
	fabric  *Fabric
	tors    []*tor
	windows int64
	dueAt   int64 // the first window in which a ToR's rest ends
	workers int
	toJoin  []int32
}

// planDivisions chooses the ToRs for a number of workers, and adds their slices to
// the fabric, which has room for them.
func (w wiring) planDivisions(workers int) {
	w.divider.fabric = w.Fabric
	if w.params.MayLose || w.params.Multipath || w.options.Reference || w.sites[0].Telemetry != nil {
		return
	}
	for node, count := range slicesByNode(w.topology, w.graph, workers) {
		if s := w.site(int32(node)); count > 0 && w.isPlainToR(int32(node)) {
			if division := switching.NewDivision(&s.switches, count, w.params.FullHead.Bytes()); division != nil {
				w.addToR(int32(node), &tor{
					Division: division, whole: s.ID, firstSlice: int32(len(w.sites)), slices: int32(count),
					leastWorkers: workers * fewestSlices / count, rest: shortestRest,
				})
			}
		}
	}
}

// slicesByNode gives each switch a slice for each worker that its share of the GPUs'
// links would keep busy, or none.
func slicesByNode(t *topology.Topology, graph *route.Graph, workers int) []int {
	counts, total := make([]int, len(t.Nodes)), 0
	for _, ports := range graph.Ports[:graph.GPUs] {
		for _, port := range ports {
			if t.Nodes[port.Peer] == topology.Switch {
				counts[port.Peer]++
				total++
			}
		}
	}
	for node, links := range counts {
		if counts[node] = min(workers*links/max(total, 1), links, mostSlices); counts[node] < fewestSlices {
			counts[node] = 0
		}
	}
	return counts
}

// isPlainToR reports whether a switch is a site by itself, gets all its packets as
// parcels, and has no ToR for a neighbour.
func (w wiring) isPlainToR(node int32) bool {
	s, ports := w.site(node), w.graph.Ports[node]
	for i, port := range ports {
		if w.site(port.Peer) == s || !s.switches.PortsOf(node)[i].IsOrdinary() || w.tiers[port.Peer] == w.tiers[node] {
			return false
		}
	}
	return len(s.switches.Ports) == len(ports) && len(s.hosts.Ports) == 0
}

func (w wiring) addToR(node int32, t *tor) {
	index, whole := int32(len(w.divider.tors)), w.site(node)
	w.divider.tors = append(w.divider.tors, t)
	for _, port := range w.graph.Ports[node] {
		peer := w.site(port.Peer)
		if last := len(peer.feeds) - 1; last < 0 || peer.feeds[last].tor != t {
			peer.feeds = append(peer.feeds, feed{tor: t, index: index})
		}
		peer.feeds[len(peer.feeds)-1].links++
	}
	for range t.slices {
		id := len(w.sites)
		w.sites = w.sites[:id+1]
		s := &w.sites[id]
		s.Context = lp.Context{Directory: &w.directory, ID: int32(id)}
		s.tallies, s.cold, s.longest, s.onlyTrustedLinks, s.sliceOf = w.tallies, whole.cold, whole.longest, false, feed{tor: t, index: index}
		s.hosts.Init(&s.Context, w.params, nil, 0, 0)
		s.hosts.Finish(nil)
		t.AddSlice(&s.switches, &s.Context)
	}
}

// serveDivisions ends the run of a site that feeds divided ToRs, or is a slice of one.
func (s *site) serveDivisions() {
	for _, f := range s.feeds {
		if !f.divided {
			continue
		}
		box := s.Engine.Box(f.whole)
		if !f.Distribute(&s.Context, f.links, *box) {
			s.askToJoin(f.index)
		}
		*box = (*box)[:0]
	}
	if t := s.sliceOf; t.tor != nil && t.divided && !t.IsWithinShare(int(s.ID-t.firstSlice)) {
		s.askToJoin(t.index)
	}
}

func (s *site) askToJoin(tor int32) {
	s.Tally.ToJoin = append(s.Tally.ToJoin, tor)
	s.Engine.AskInterlude()
}

// around returns the fabric's interlude, given the rest of it, which may be nil.
func (d *divider) around(rest engine.Interlude) engine.Interlude {
	if len(d.tors) == 0 {
		return rest
	}
	return func(s engine.Standing) (limit engine.Time, deliver bool) {
		if limit = engine.Never; rest != nil {
			limit, deliver = rest(s)
		}
		return limit, d.update(s) || deliver
	}
}

// update divides and joins ToRs, or reports that it needs the mail delivered for that.
func (d *divider) update(s engine.Standing) (deliver bool) {
	for i := 0; s.Asked && i < len(d.fabric.tallies); i++ {
		tally := d.fabric.tallies[i]
		d.toJoin, tally.ToJoin = append(d.toJoin, tally.ToJoin...), tally.ToJoin[:0]
	}
	if invariant.Enabled && d.windows%7 < 2 { // so that tests divide and join at all kinds of moments
		s.Workers = 1
	}
	if d.windows++; len(d.toJoin) == 0 && d.windows < d.dueAt && s.Workers == d.workers {
		return false
	}
	wanted := func(t *tor) bool {
		return s.Workers >= t.leastWorkers && (t.divided || d.windows >= t.restsUntil && t.CanDivide())
	}
	if s.Mail && (len(d.toJoin) > 0 || slices.ContainsFunc(d.tors, func(t *tor) bool { return wanted(t) != t.divided })) {
		return true
	}
	for _, index := range d.toJoin {
		if t := d.tors[index]; t.divided {
			d.toggle(t, s.Next)
			d.fabric.tallies[0].Took[lp.JoinedToR] = true
			t.retire(d.windows)
		}
	}
	d.toJoin, d.workers, d.dueAt = d.toJoin[:0], s.Workers, d.windows+longestRest
	for _, t := range d.tors {
		if wanted(t) != t.divided {
			d.toggle(t, s.Next)
		}
		if !t.divided && s.Workers >= t.leastWorkers {
			d.dueAt = min(d.dueAt, max(t.restsUntil, d.windows+shortestRest))
		}
	}
	return false
}

// retire keeps a ToR whole for a while, which doubles as long as divisions are brief.
func (t *tor) retire(windows int64) {
	if windows < t.restsUntil+2*t.rest {
		t.rest = min(2*t.rest, longestRest)
	} else {
		t.rest = shortestRest
	}
	t.restsUntil = windows + t.rest
}

// toggle divides or joins a ToR, and lets its sites tell the engine when they are due.
func (d *divider) toggle(t *tor, now engine.Time) {
	if t.divided = !t.divided; t.divided {
		t.Divide()
		d.fabric.tallies[0].Took[lp.DividedToR] = true
	} else {
		t.Join()
	}
	// A port is due before now if fast-forward has just moved it back.
	wake := func(id int32) { d.fabric.wake(id, min(now, d.fabric.sites[id].due())) }
	wake(t.whole)
	for i := range t.slices {
		wake(t.firstSlice + i)
	}
}
