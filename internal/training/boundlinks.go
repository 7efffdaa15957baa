package training

import (
	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/netmodel"
)

// lineRates gives the times, in nanoseconds, that the bytes of transfers need on a GPU's two
// links. Where a job's groups lie differently in their domains, a time holds for the luckiest.
type lineRates struct {
	*collectives.NCCL
	gpus int
}

func timeAt(rate netmodel.Rate, bytes float64) float64 { return 8e9 * bytes / float64(rate) }

// staysInside reports whether every group lies within a domain.
func (l lineRates) staysInside(g collectives.Group) bool {
	return l.gpus <= l.Domain || l.Domain%(g.Stride*g.Size) == 0
}

func (l lineRates) time(t transfer) float64 {
	switch {
	case t.op == collectives.AllToAll:
		return l.exchange(t)
	case t.op != collectives.Transfer:
		return l.collective(t)
	case t.group.Stride >= l.Domain:
		return timeAt(l.NIC, t.bytes)
	}
	return timeAt(max(l.NVLink, l.NIC), t.bytes)
}

// collective is for an all-gather, a reduce-scatter or an all-reduce. Each rank moves the
// buffer, but for its own share unless it reduces all. Between domains, as much goes
// through the NICs of the members that a domain has.
func (l lineRates) collective(t transfer) float64 {
	bytes, rate := t.bytes, l.NVLink
	if t.op != collectives.AllReduce {
		bytes *= float64(t.group.Size-1) / float64(t.group.Size)
	}
	if !l.staysInside(t.group) {
		rate += l.NIC
		if members := (l.Domain + t.group.Stride - 1) / t.group.Stride; members < t.group.Size {
			rate = min(rate, netmodel.Rate(members)*l.NIC)
		}
	}
	return timeAt(rate, bytes)
}

// exchange is for an all-to-all. One with a fan-out sends each token once to every place
// that has any of its experts.
func (l lineRates) exchange(t transfer) float64 {
	toOthers := func(places int) float64 {
		missed := 1.0
		for range max(t.fanout, 1) {
			missed *= 1 - 1/float64(places)
		}
		return t.bytes * (1 - float64(missed)) * float64(places-1)
	}
	switch g := t.group; {
	case l.staysInside(g):
		return timeAt(l.NVLink, toOthers(g.Size))
	case g.Stride%l.Domain == 0:
		return timeAt(l.NIC, toOthers(g.Size))
	case l.Domain%g.Stride == 0 && g.Stride*g.Size%l.Domain == 0:
		return timeAt(l.NIC, toOthers(g.Stride*g.Size/l.Domain))
	}
	return 0
}
