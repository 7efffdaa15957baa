package training

import (
	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/workload"
)

// A transfer's flows begin after the latency of NCCL's closed form and are held to its
// rates, so they take at least these shares of its time. Within a domain only rounding is
// left. Between domains, packets may have less overhead than the 2.7% that it assumes,
// by which a calibrated NIC can also beat its line rate.
const insideShare, acrossShare = 0.995, 0.97

// IdleCluster gives the times that transfers cannot beat, whatever else runs. It keeps
// them, so only one goroutine may use it. On a nil IdleCluster they take no time.
type IdleCluster struct {
	lineRates
	known map[transfer]float64
}

// NewIdleCluster is for so many GPUs, whose collectives run as NCCL's do.
func NewIdleCluster(nccl *collectives.NCCL, gpus int) *IdleCluster {
	return &IdleCluster{lineRates{nccl, gpus}, map[transfer]float64{}}
}

// least is in nanoseconds.
func (c *IdleCluster) least(t transfer) float64 {
	if c == nil || t.group.Size < 2 || t.bytes < 1 {
		return 0
	}
	t.bytes = min(t.bytes, workload.MaxBytes)
	time, known := c.known[t]
	if !known {
		time = max(acrossShare*c.time(t), c.closedForm(t))
		// A flow that a calibration lets fill NVLink also gets the room of ACKs that are not sent.
		if k := c.Calibration; max(k.NVLinkRate, k.NVLSRate, k.SendRate) > 1 {
			time *= c.NVLinkFraming
		}
		c.known[t] = time
	}
	return time
}

// closedForm returns 0 unless all groups lie alike in their domains and at their NICs,
// and all ranks send alike.
func (c *IdleCluster) closedForm(t transfer) float64 {
	g, seen := t.group, *c.NCCL // is the cluster without the GPUs between a group's members
	nests := func(gpus int) bool {
		return gpus%g.Stride == 0 && (g.Stride*g.Size%gpus == 0 || gpus%(g.Stride*g.Size) == 0) || g.Stride%gpus == 0
	}
	share := insideShare
	delay, _ := c.Path(0, 0) // over NVLink
	switch {
	case t.fanout > 0 || t.skew != 0:
		return 0
	case c.staysInside(g):
	case !nests(c.Domain) || !nests(c.GPUsPerNIC) || t.op == collectives.Transfer && g.Stride < c.Domain:
		return 0
	default:
		farthest, _ := c.Path(0, int32(c.gpus-1))
		share, delay = acrossShare, delay+farthest
		seen.Domain, seen.GPUsPerNIC = max(c.Domain/g.Stride, 1), max(c.GPUsPerNIC/g.Stride, 1)
		if seen.GPUsPerServer = seen.Domain; c.Domain > c.GPUsPerServer { // which decides the channels
			if seen.GPUsPerServer--; seen.Domain == 1 {
				return 0
			}
		}
	}
	seen.Path = func(_, _ int32) (engine.Time, bool) { return 0, false }
	tuning, err := collectives.Tune(&seen, t.op, g.Size, int64(t.bytes))
	if err != nil { // as will the run
		return 0
	}
	// Not every rank waits for the last ACK's round trip.
	return sum(share*1000*tuning.IdleMicroseconds, -2*float64(delay))
}
