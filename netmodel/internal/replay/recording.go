package replay

import (
	"unsafe"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/network"
)

// Recording is the outcome of a rehearsal. It never changes, so sites share it.
//
// Its nodes are the rehearsal's: the ranks from 0, then the NVSwitch.
type Recording struct {
	length   engine.Time
	counters network.Counters
	flows    []network.FlowRecord // source ports count from 0; empty unless flows are recorded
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
