package fastforward

import (
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/switching"
)

// mostBytes is more than any buffer, and keeps sums from overflowing.
const mostBytes = 1 << 60

// loads bounds what the switches can come to hold, by the windows of their flows.
type loads struct {
	dataBytes, ackBytes int64 // of one flow
	firstSwitch         int32
	bySwitch            []load
}

type load struct{ totalBytes, entranceBytes int64 }

func newLoads(f *Fabric) loads {
	packets := min(f.Params.MostInFlight(), mostBytes>>16)
	return loads{packets * f.Params.FullHead.Bytes(), packets * f.Params.AckHead.Bytes(), f.Graph.GPUs, make([]load, len(f.Kinds)-int(f.Graph.GPUs))}
}

func (l *loads) reset() { clear(l.bySwitch) }

// add counts a flow, and reports whether every switch that was free of PFC still is.
func (l *loads) add(stops []stop) (safe bool) {
	safe = true
	for n, at := range stops {
		if at.out == nil || switching.SwitchOf(at.out) == nil {
			continue
		}
		bytes := l.dataBytes
		if at.kind == packet.Ack {
			bytes = l.ackBytes
		}
		// All that one unit sends is taken to come in by one entrance.
		wasFree, from, sum := !l.mayPause(at), stops[n-1].claim, &l.bySwitch[at.node-l.firstSwitch]
		from.sentBytes = min(from.sentBytes+bytes, mostBytes)
		*sum = load{min(sum.totalBytes+bytes, mostBytes), max(sum.entranceBytes, from.sentBytes)}
		safe = safe && (!wasFree || !l.mayPause(at))
	}
	return safe
}

func (l *loads) mayPause(at stop) bool {
	if at.out == nil {
		return false
	}
	sw, sum := switching.SwitchOf(at.out), l.bySwitch[at.node-l.firstSwitch]
	return sw != nil && !switching.NeverPauses(sw, sum.totalBytes, sum.entranceBytes)
}
