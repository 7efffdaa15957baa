package switching

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/lp"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/route"
)

// Switch stores and forwards. An NVSwitch is one too, with no limit to its
// buffer, and so no PFC, and with no ECN or telemetry.
type Switch struct {
	router route.Router
	ports  []Port // a part of the site's, as are the entrances
	// heldBytes counts the packets in the ports' queues, coming ones included.
	heldBytes int64
	limited   bool
	adapter   *adapter  // nil unless it routes adaptively
	trimming  *trimming // nil unless it is one of Ultra Ethernet
	node      int32
	// counted is all the site's entrances if the buffer is limited, and otherwise nil.
	counted []entrance
	buffer
	// pfcPending counts the ports that are pausing, and the PFC frames that are
	// still to be sent or handled.
	pfcPending int

	owner     *Switches
	entrances []entrance
	agenda    agenda            // in use while it has an end
	ready     []*Port           // scratch
	leaving   [2]packet.Arrival // room for one
	_         [64]byte          // keeps the next switch, which another worker may run, off these cache lines
}

// run runs the switch up to end with its ports in step.
func (sw *Switch) run(end engine.Time) {
	if !sw.owner.site.Reference {
		sw.owner.site.Took(lp.PortAgenda)
		sw.recount()
		sw.agenda.fill(sw.ports, end)
	}
	for sw.step(end) {
	}
	sw.agenda.end = 0
}

// mayPause reports whether some port could reach the PFC threshold, with all the
// packets that are on their way. If none can, the buffer has no effect.
func (sw *Switch) mayPause() bool {
	return sw.pfcPending > 0 || !sw.holdsLessThan(sw.lowestThreshold(sw.heldBytes))
}

// isWithin is the test of a Division.
func (sw *Switch) isWithin(marginBytes int64) bool {
	return sw.holdsLessThan(marginBytes - sw.heldBytes>>largestShift - 1)
}

// holdsLessThan reports whether that is so of the bytes from each entrance.
func (sw *Switch) holdsLessThan(bytes int64) bool {
	if sw.heldBytes < bytes {
		return true
	}
	for i := range sw.entrances {
		if sw.entrances[i].heldBytes >= bytes {
			return false
		}
	}
	return true
}

// recount sets the buffer's counts, which independent ports do not keep, from the
// packets that are held and have arrived.
func (sw *Switch) recount() {
	for i := range sw.ports {
		sw.ports[i].usedBytes = sw.entrances[i].heldBytes - sw.ports[i].inHeadroom
	}
	for i := range sw.ports {
		for _, a := range sw.ports[i].Queue.Coming() {
			sw.inPort(a.Event.Head).usedBytes -= a.Event.Head.Bytes()
		}
	}
	sw.sharedBytes = 0
	for i := range sw.ports {
		sw.sharedBytes += sw.ports[i].shared()
	}
}

// inPort returns the port by which a queued packet came in.
func (sw *Switch) inPort(head packet.Header) *Port { return &sw.owner.Ports[head.Port()] }

// step runs the next nanosecond in which anything happens, if that is before
// end: first all that arrives, then all that leaves, each by port.
func (sw *Switch) step(end engine.Time) bool {
	now, ready := sw.firstDue(end)
	if sw.ready = ready; now >= end {
		return false
	}
	sw.owner.site.Now = now
	for _, port := range ready {
		port.obeyPFC(now)
		sw.receive(port, now)
	}
	for _, port := range ready {
		sw.serve(port, now)
		sw.noteDue(port)
	}
	return true
}

// firstDue returns the ports that are due first, if that is before end, and their time.
func (sw *Switch) firstDue(end engine.Time) (now engine.Time, ready []*Port) {
	if now, ready = engine.Never, sw.ready[:0]; sw.agenda.end > 0 {
		return sw.agenda.takeFirst(sw.ports, ready)
	}
	for i := range sw.ports {
		if port := &sw.ports[i]; port.Due < now {
			now, ready = port.Due, append(ready[:0], port)
		} else if port.Due == now && now < end {
			ready = append(ready, port)
		}
	}
	return now, ready
}

func (sw *Switch) noteDue(out *Port) {
	if sw.agenda.end > 0 {
		sw.agenda.set(int(out.Index-sw.ports[0].Index), out.Due)
	}
}

// receive finds room for the packets that arrive for a port now, or drops them.
func (sw *Switch) receive(out *Port, now engine.Time) {
	for q := &out.Queue; q.Next().At <= now; {
		p := q.Next().Event
		in := sw.inPort(p.Head)
		if !sw.admit(&in.ingress, p.Head.Bytes()) {
			sw.forget(out, p.Head)
			sw.owner.site.Drop(now, p)
			q.RemoveComing(1)
			continue
		}
		q.Admit()
		out.queueBytes += p.Head.Bytes()
		if sw.startsPausing(&in.ingress) {
			sw.pfcPending++
			in.queuePFC(now)
		}
	}
}

// serve starts what a port can start now, PFC frames first.
func (sw *Switch) serve(out *Port, now engine.Time) {
	for out.frames > 0 && out.FreeAt <= now {
		out.sendPFC(now)
	}
	for !out.paused && out.nextStart() <= now {
		sw.free(out.sendOne(), now)
	}
	out.settle(now + 1)
	if out.Due = min(out.Due, out.signals.First().At); out.frames > 0 {
		out.Due = min(out.Due, max(out.FreeAt, now))
	}
}

// free gives back the buffer space of a packet that has left its queue.
func (sw *Switch) free(head packet.Header, now engine.Time) {
	in := sw.inPort(head)
	if sw.release(&in.ingress, head.Bytes()); in.pausing && sw.stopsPausing(&in.ingress) {
		sw.pfcPending--
		in.queuePFC(now)
	}
}

// forget takes a packet that does not depart off the counts of held bytes.
func (sw *Switch) forget(out *Port, head packet.Header) {
	if sw.limited {
		sw.counted[head.Port()].heldBytes -= head.Bytes()
		out.unhold(head.Bytes())
	}
}
