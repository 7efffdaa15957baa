package netmodel

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/route"
)

// Recording is the outcome of a rehearsal. It never changes, so sites share it.
//
// Its nodes are the rehearsal's: the ranks from 0, then the NVSwitch.
type Recording struct {
	length   engine.Time
	counters Counters
	flows    []FlowRecord // source ports count from 0; empty unless flows are recorded
	peers    []recordedPeer
	links    []recordedLink // by rank
}

type recordedPeer struct {
	from, to int32
	flows    uint16 // modulo the range of source ports
}

type recordedLink struct {
	upBytes, downBytes       int64
	longestWait              engine.Time
	upServed, endpointServed uint32 // last
}

// Length returns the time until the last ACK.
func (r *Recording) Length() engine.Time { return r.length }

// Flows returns the number of flows.
func (r *Recording) Flows() int64 { return r.counters.Flows }

// MemoryBytes returns about how much memory the recording holds.
func (r *Recording) MemoryBytes() int64 {
	return int64(unsafe.Sizeof(*r)) + sliceBytes(r.flows) + sliceBytes(r.peers) + sliceBytes(r.links)
}

func sliceBytes[T any](s []T) int64 { return int64(cap(s)) * int64(unsafe.Sizeof(s[0])) }

// replay is a recording whose counters are still to be added.
type replay struct {
	end       engine.Time
	recording *Recording
}

// SendLatency implements Replayer.
func (s *site) SendLatency() engine.Time { return s.protocol.sendLatency }

// Horizon implements Replayer.
func (s *site) Horizon() engine.Time {
	switch f := s.fabric; {
	case f.mayCutOff:
		return 0
	case len(f.failures) > 0:
		return f.failures[0].At
	default:
		return engine.Never
	}
}

// leavesRoutes reports whether every flow surely has a route after a failure:
// no NVSwitch has lost a GPU, and some switch still reaches them all.
func (f *Fabric) leavesRoutes(failure Failure) bool {
	if f.kinds[failure.A] == NVSwitch || f.kinds[failure.B] == NVSwitch {
		return false
	}
	return slices.ContainsFunc(f.switches, func(sw *networkSwitch) bool {
		for gpu := range f.graph.GPUs {
			if sw.router.Port(route.Header{To: gpu}) == route.None {
				return false
			}
		}
		return true
	})
}

// nvlink is a rank's link to its NVSwitch.
type nvlink struct {
	up, endpoint *nic
	down         *switchPort
}

// nvlink returns a rank's link if it is the only path inside the server and has
// no faults, and otherwise none.
func (s *site) nvlink(rank int32) (link nvlink, found bool) {
	if s.fabric.siteOf[rank] != s.id { // a server's GPUs need not share a site
		return link, false
	}
	nics := s.fabric.nicsOf(rank)
	for i := range nics {
		if up := &nics[i]; up.trusted {
			down := &s.ports[up.arrival.port()]
			return nvlink{up, &s.nics[down.owner.firstNIC+down.index-down.owner.ports[0].index], down}, true
		}
	}
	return link, false
}

// isIdle holds once a port's last flow has finished, because the scan that the
// last ACK sets off collects all of its queue pairs.
func (n *nic) isIdle() bool { return n.due() == engine.Never && len(n.turns.pairs) == 0 }

// Describe implements Replayer.
func (s *site) Describe(ranks []int32, key []byte) ([]byte, bool) {
	first, found := s.nvlink(ranks[0])
	if !found || !s.fabric.isServersOwn(first.up.peer, ranks[0]) {
		return key, false
	}
	for _, rank := range ranks {
		link, found := s.nvlink(rank)
		if !found || link.up.peer != first.up.peer || link.up.delay == 0 ||
			s.host(rank).localFlows > 0 || !link.up.isIdle() || !link.endpoint.isIdle() {
			return key, false
		}
		// The NVSwitch's ports order simultaneous arrivals.
		if rank != ranks[0] && link.down.index < first.down.index {
			return key, false
		}
		first = link
		for _, field := range [...]int64{link.up.rate, int64(link.up.delay), int64(link.up.turns.last), int64(link.endpoint.turns.last)} {
			key = binary.AppendVarint(key, field)
		}
	}
	return key, true
}

// isServersOwn reports whether an NVSwitch's GPUs are all in one rank's server.
func (f *Fabric) isServersOwn(nvSwitch, rank int32) bool {
	size := int32(f.layout.RanksPerServer)
	first := rank - rank%size
	return !slices.ContainsFunc(f.graph.Ports[nvSwitch], func(p route.Port) bool { return p.Peer < first || p.Peer >= first+size })
}

// Rehearse implements Replayer.
func (s *site) Rehearse(ranks []int32, play func(Network) bool) *Recording {
	stage, err := s.copyServer(ranks)
	if err != nil || !play(stage) {
		return nil
	}
	played := &stage.sites[0]
	r := &Recording{counters: stage.Counters()}
	flows, _ := stage.TakeRecords(nil, nil)
	for i := range flows {
		flows[i].SourcePort -= firstSourcePort
		r.length = max(r.length, flows[i].Start+flows[i].Duration)
	}
	if played.lastTimer > r.length { // a pacing timer would outlive the flows
		return nil
	}
	if s.fabric.options.RecordFlows {
		r.flows = flows
	}
	for conn, p := range played.peers { // applied in any order
		r.peers = append(r.peers, recordedPeer{conn.sender(), conn.receiver(), p.nextPort - firstSourcePort})
	}
	for i := range int32(len(ranks)) {
		link, _ := played.nvlink(i)
		r.links = append(r.links, recordedLink{
			link.up.sentBytes, link.down.sentBytes, link.down.longestWait, link.up.turns.last, link.endpoint.turns.last,
		})
	}
	return r
}

// copyServer builds a fabric of only the ranks and their NVSwitch, with this
// one's window and the state that Describe gives.
func (s *site) copyServer(ranks []int32) (*Fabric, error) {
	t := &Topology{Nodes: append(make([]NodeKind, len(ranks)), NVSwitch), GPUsPerServer: len(ranks)}
	for i, rank := range ranks {
		link, _ := s.nvlink(rank)
		t.Links = append(t.Links, Link{A: i, B: len(ranks), Rate: Rate(link.up.rate), Delay: link.up.delay})
	}
	graph := t.graph()
	routes, err := route.New(graph)
	if err != nil {
		return nil, err
	}
	config := s.fabric.config
	config.Failures = nil
	stage, _ := build(t, config, FabricOptions{RecordFlows: true}, graph, routes, s.protocol.largest)
	for i, rank := range ranks {
		link, _ := s.nvlink(rank)
		copied, _ := stage.sites[0].nvlink(int32(i))
		copied.up.turns.last, copied.endpoint.turns.last = link.up.turns.last, link.endpoint.turns.last
	}
	return stage, nil
}

// Replay implements Replayer. Nothing else uses the ports within the span, so
// their state can change at once; the counters wait for its end.
func (s *site) Replay(ranks []int32, r *Recording) {
	first, _ := s.nvlink(ranks[0])
	s.tally.took[replayed] = true
	var buffer [16]int32
	nodes := append(append(buffer[:0], ranks...), first.up.peer)
	for _, flow := range r.flows {
		flow.From, flow.To = nodes[flow.From], nodes[flow.To]
		flow.SourcePort += s.peer(flow.From, flow.To).nextPort
		flow.Start += s.c.Now()
		s.tally.keep(flow)
	}
	// Records count as work, so that the engine pauses before many pile up.
	s.c.Report(int64(len(r.flows)), s.due())
	for _, p := range r.peers {
		s.peer(nodes[p.from], nodes[p.to]).nextPort += p.flows
	}
	for i, rank := range ranks {
		link, _ := s.nvlink(rank)
		recorded := &r.links[i]
		link.up.sentBytes += recorded.upBytes
		link.down.sentBytes += recorded.downBytes
		link.down.longestWait = max(link.down.longestWait, recorded.longestWait)
		link.up.turns.last, link.endpoint.turns.last = recorded.upServed, recorded.endpointServed
	}
	s.replays = append(s.replays, replay{s.c.Now() + r.length, r})
	*s.c.Schedule(s.c.Now() + r.length) = packet{head: kindSettle}
}

func (s *site) settleReplays() {
	s.replays = slices.DeleteFunc(s.replays, func(r replay) bool {
		if r.end == s.c.Now() {
			s.tally.add(&r.recording.counters)
		}
		return r.end == s.c.Now()
	})
}
