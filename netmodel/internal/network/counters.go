package network

import (
	"math"
	"math/bits"

	"github.com/weftsim/weft/engine"
)

// Counters holds the totals of a run. A flow is one message.
type Counters struct {
	FlowsStarted int64
	Flows        int64 // finished
	Bytes        int64 // of finished flows
	PacketHops   int64 // data packets and ACKs, on each link
	ECNMarks     int64
	PFCPauses    int64 // pause frames
	Drops        int64 // packets lost on a link or refused by a switch
	Retransmits  int64 // data packets sent again
	Trims        int64 // data packets cut to their headers
	OutOfOrder   int64 // data packets that a receiver has kept ahead of a gap

	// FlowTimes[i] counts the finished flows that took less than 2^i ns and no
	// less than half of that. The last also counts all longer ones.
	FlowTimes [40]int64
	// FlowSeconds and FlowNanoseconds, which is below a second, sum their times.
	FlowSeconds, FlowNanoseconds int64
	// Slowdowns[i] counts the finished flows that took from 2^(i/4) up to
	// 2^((i+1)/4) times their ideal time. Both ends are open.
	Slowdowns [32]int64
}

// AddBytes adds to a total that stops at math.MaxInt64, which a network without packets can reach.
func AddBytes(total *int64, bytes int64) { *total += min(bytes, math.MaxInt64-*total) }

// AddFlow counts a finished flow.
func AddFlow(c *Counters, bytes int64, took, ideal engine.Time) {
	c.Flows++
	AddBytes(&c.Bytes, bytes)
	c.FlowTimes[min(bits.Len64(uint64(took)), len(c.FlowTimes)-1)]++
	addFlowTime(c, int64(took))
	ratio := min(float64(took)/float64(max(ideal, 1)), 1<<(len(c.Slowdowns)/4))
	quarters := bits.Len64(uint64(ratio*ratio*ratio*ratio) | 1)
	c.Slowdowns[min(quarters, len(c.Slowdowns))-1]++
}

func addFlowTime(c *Counters, ns int64) {
	if c.FlowNanoseconds += ns; c.FlowNanoseconds >= int64(engine.Second) {
		c.FlowSeconds += c.FlowNanoseconds / int64(engine.Second)
		c.FlowNanoseconds %= int64(engine.Second)
	}
}

// Add adds other to c.
func Add(c, other *Counters) {
	c.FlowsStarted += other.FlowsStarted
	c.Flows += other.Flows
	AddBytes(&c.Bytes, other.Bytes)
	c.PacketHops += other.PacketHops
	c.ECNMarks += other.ECNMarks
	c.PFCPauses += other.PFCPauses
	c.Drops += other.Drops
	c.Retransmits += other.Retransmits
	c.Trims += other.Trims
	c.OutOfOrder += other.OutOfOrder
	c.FlowSeconds += other.FlowSeconds
	addFlowTime(c, other.FlowNanoseconds)
	for i, count := range &other.FlowTimes {
		c.FlowTimes[i] += count
	}
	for i, count := range &other.Slowdowns {
		c.Slowdowns[i] += count
	}
}
