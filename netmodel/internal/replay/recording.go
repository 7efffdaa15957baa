package replay

import (
	"slices"
	"unsafe"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/lp"
	"github.com/weftsim/weft/netmodel/internal/network"
	"github.com/weftsim/weft/netmodel/internal/transport"
)

// Recording is the outcome of a rehearsal. It never changes, so sites share it.
//
// Its nodes are the rehearsal's: the ranks from 0, then the NVSwitch.
type Recording struct {
	length   engine.Time
	counters network.Counters
	flows    []network.FlowRecord // source ports count from 0; empty unless flows are recorded
	peers    []recordedPeer
	links    []Link // by rank
}

type recordedPeer struct {
	from, to int32
	flows    uint16 // modulo the range of source ports
}

// Link is what a rehearsal did to a rank's link. Only packets leave more than bytes.
type Link struct {
	UpBytes, DownBytes       int64
	longestWait              engine.Time
	upServed, endpointServed uint32 // last
}

// The functions of a Recording are no methods, as package netmodel would export those.

// Record takes the outcome of a rehearsal from its only site, which has kept its flows.
// AddLink completes it.
func Record(tally *lp.Tally, peers *transport.Peers, keepFlows bool) *Recording {
	r := &Recording{counters: tally.Counters}
	flows, _ := tally.Take(make([]network.FlowRecord, 0, r.counters.Flows), nil)
	for i := range flows {
		flows[i].SourcePort -= transport.FirstSourcePort
		r.length = max(r.length, flows[i].Start+flows[i].Duration)
	}
	if keepFlows {
		r.flows = flows
	}
	for ends, used := range peers.Used() { // applied in any order
		r.peers = append(r.peers, recordedPeer{ends.Sender(), ends.Receiver(), used})
	}
	return r
}

// AddLink adds the link of the next rank.
func AddLink(r *Recording, link Link) { r.links = append(r.links, link) }

// Running is a site's replays whose counters are still to be added.
type Running []running

type running struct {
	end       engine.Time
	recording *Recording
}

// Begin records the flows of a replay and uses up their source ports. It returns the
// ranks' links for the caller to apply, who must call Settle at the replay's end.
func (all *Running) Begin(r *Recording, now engine.Time, ranks []int32, nvSwitch int32, peers *transport.Peers, tally *lp.Tally) []Link {
	var buffer [16]int32
	nodes := append(append(buffer[:0], ranks...), nvSwitch)
	for _, flow := range r.flows {
		flow.From, flow.To = nodes[flow.From], nodes[flow.To]
		flow.SourcePort += peers.Of(flow.From, flow.To).NextPort
		flow.Start += now
		tally.Keep(flow)
	}
	for _, p := range r.peers {
		peers.Of(nodes[p.from], nodes[p.to]).NextPort += p.flows
	}
	*all = append(*all, running{now + r.length, r})
	return r.links
}

// Settle adds the counters of the replays that end now.
func (all *Running) Settle(now engine.Time, tally *lp.Tally) {
	*all = slices.DeleteFunc(*all, func(r running) bool {
		if r.end == now {
			network.Add(&tally.Counters, &r.recording.counters)
			tally.SkippedHops += r.recording.counters.PacketHops
		}
		return r.end == now
	})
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
