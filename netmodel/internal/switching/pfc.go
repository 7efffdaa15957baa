package switching

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/packet"
)

// QueuePFC queues a frame that is on its way to a switch. An NVSwitch ignores it.
func (s *Switches) QueuePFC(a *packet.Arrival) {
	if port := &s.Ports[a.Event.Head.Port()]; port.owner.limited {
		port.signals.Insert(a)
		port.owner.pfcPending++
		port.Wake(a.At)
	}
}

func (out *Port) obeyPFC(now engine.Time) {
	for sw := out.owner; out.signals.First().At <= now; {
		sw.pfcPending--
		out.watch(-1)
		out.setPaused(out.signals.Pop().Event.Head.Has(packet.FlagPause), now)
		sw.owner.site.RecordPause(sw.node, out.Index-sw.ports[0].Index, out.paused)
	}
}

// setPaused keeps the packets that waited through a pause from starting before its end.
func (out *Port) setPaused(paused bool, now engine.Time) {
	out.beforePause = sentSoFar{out.SentBytes, out.LastArrival()}
	out.paused, out.FreeAt = paused, max(out.FreeAt, now)
}

type sentSoFar struct {
	bytes       int64
	lastArrival engine.Time
}

// LastArrival is that of the port's wire, whose FreeAt a pause may have moved.
func (out *Port) LastArrival() engine.Time {
	if out.SentBytes == out.beforePause.bytes {
		return out.beforePause.lastArrival
	}
	return out.Wire.LastArrival()
}

// queuePFC queues the frame that tells of a change in the port's pausing.
func (out *Port) queuePFC(now engine.Time) {
	out.frames++
	out.owner.pfcPending++
	out.Wake(max(out.FreeAt, now))
	out.owner.noteDue(out)
}

// sendPFC puts a frame on the wire. It bypasses the queue and the buffer.
func (out *Port) sendPFC(now engine.Time) {
	site, head := out.owner.owner.site, packet.PFC|packet.Sized(packet.PFCBytes)
	out.frames--
	out.owner.pfcPending--
	if out.announced = !out.announced; out.announced {
		head |= packet.FlagPause
		out.pauses++
		site.Tally.PFCPauses++
	}
	out.Carry(site, now, packet.Packet{Head: out.Occupy(now, head)})
}
