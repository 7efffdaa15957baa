package analytical

import (
	"errors"
	"fmt"
	"math"

	"github.com/weftsim/weft/netmodel/internal/network"
)

// Dimension is one level of an analytical network. Times are in ns.
type Dimension struct {
	Shape Shape
	Size  int // ranks in a group
	Links int // of one rank

	LinkLatency   float64
	LinkBandwidth float64 // in 2^30 bytes a second
	NICLatency    float64 // at each end
	RouterLatency float64 // of a switch

	// A message takes at least MemoryScale times its time in memory.
	MemoryLatency   float64
	MemoryBandwidth float64 // in bytes a nanosecond
	MemoryScale     float64
}

// Shape is how the ranks of one group of a dimension are linked.
type Shape uint8

// The shapes.
const (
	RingShape   Shape = iota // each to its two neighbours
	MeshShape                // each to every other
	SwitchShape              // each to one switch
)

// longestTransitNs is past the engine's limit of time, and safe to add to any time.
const longestTransitNs = 1 << 62

// Check says why no network can have the dimension.
func (d *Dimension) Check() error {
	switch {
	case d.Size < 1 || d.Links < 0 || d.Shape > SwitchShape:
		return errors.New("a dimension needs a known shape and at least one rank")
	case !(min(d.LinkLatency, d.NICLatency, d.RouterLatency, d.MemoryLatency, d.MemoryScale) >= 0):
		return errors.New("a latency or the memory's scale is negative")
	case d.Size == 1:
		return nil
	case d.parallelLinks() == 0:
		least := [...]int{RingShape: 2, MeshShape: d.Size - 1, SwitchShape: 1}[d.Shape]
		return fmt.Errorf("found %d links for each of %d ranks, expected at least %d", d.Links, d.Size, least)
	case !(d.LinkBandwidth > 0) || d.MemoryScale > 0 && !(d.MemoryBandwidth > 0):
		return errors.New("a bandwidth is not above 0")
	}
	return nil
}

// parallelLinks returns the number of links over which one message is spread.
func (d *Dimension) parallelLinks() int {
	switch d.Shape {
	case RingShape:
		return d.Links &^ 1
	case MeshShape:
		return d.Links / max(d.Size-1, 1)
	default:
		return d.Links
	}
}

// RankBandwidth returns the sum over the links that one rank can use, in the
// unit of LinkBandwidth.
func (d *Dimension) RankBandwidth() float64 {
	links := d.parallelLinks()
	if d.Shape == MeshShape {
		links *= max(d.Size-1, 1)
	}
	return float64(links) * d.LinkBandwidth
}

// transitTime returns the nanoseconds until a message has left its sender, and
// until it has arrived. It crosses the highest dimension in which its ends differ.
func transitTime(dimensions []Dimension, m network.Message) (leaving, total float64) {
	from, to := m.From, m.To
	for i := range dimensions {
		d, size := &dimensions[i], int32(dimensions[i].Size)
		if from != to && from/size == to/size {
			return d.transitTime(int(max(from-to, to-from)), float64(m.Bytes))
		}
		from, to = from/size, to/size
	}
	return 0, 0
}

func (d *Dimension) transitTime(distance int, bytes float64) (leaving, total float64) {
	links, routing := 1, 0.0
	switch d.Shape {
	case RingShape:
		links = min(distance, d.Size-distance)
	case SwitchShape:
		links, routing = 2, math.Floor(d.RouterLatency)
	}
	bytesPerNs := float64(d.parallelLinks()) * d.LinkBandwidth * (1 << 30) / 1e9
	leaving = math.Floor(bytes / bytesPerNs)
	total = math.Floor(float64(links)*d.LinkLatency) + leaving + math.Floor(2*d.NICLatency) + routing
	if d.MemoryScale > 0 {
		total = max(total, d.MemoryScale*(d.MemoryLatency+bytes/d.MemoryBandwidth))
	}
	return min(leaving, longestTransitNs), min(total, longestTransitNs)
}
