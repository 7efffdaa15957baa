package netmodel

import "github.com/weftsim/weft/engine"

// The ports of a switch affect each other only through the shared buffer, and
// that only near the PFC threshold. A switch is calm if no port could get there
// even with all the packets that are on their way. Otherwise it is crowded, and
// its ports run in step. The outcome is the same either way.

func (sw *networkSwitch) isCalm() bool {
	if sw.pfcPending > 0 {
		return false
	}
	threshold := (sw.poolBytes - sw.heldBytes) >> largestShift
	if sw.heldBytes < threshold {
		return true
	}
	for i := range sw.entrances {
		if sw.entrances[i].heldBytes >= threshold {
			return false
		}
	}
	return true
}

// runCrowded runs a switch up to end a nanosecond at a time: first all that
// arrives, then all that leaves.
func (s *site) runCrowded(sw *networkSwitch, end engine.Time) {
	if !s.protocol.reference {
		s.recount(sw)
	}
	for {
		now, ready := engine.Never, s.ready[:0]
		for i := range sw.ports {
			if port := &sw.ports[i]; port.due < now {
				now, ready = port.due, append(ready[:0], port)
			} else if port.due == now && now < end {
				ready = append(ready, port)
			}
		}
		if s.now, s.ready = now, ready; now >= end {
			return
		}
		for _, port := range ready {
			s.obeyPFC(port)
			s.admit(port)
		}
		for _, port := range ready {
			s.serveCrowded(port)
		}
	}
}

// recount sets the buffer's counts, which a calm switch does not keep, from the
// packets that are held and have arrived.
func (s *site) recount(sw *networkSwitch) {
	for i := range sw.ports {
		sw.ports[i].usedBytes = sw.entrances[i].heldBytes - sw.ports[i].inHeadroom
	}
	for i := range sw.ports {
		q := &sw.ports[i].queue
		for _, a := range q.between(q.fixed, q.tail) {
			s.ports[a.Event.head.port()].usedBytes -= a.Event.head.bytes()
		}
	}
	sw.sharedBytes = 0
	for i := range sw.ports {
		sw.sharedBytes += sw.ports[i].shared()
	}
}

// admit finds room for the packets that arrive for a port now, or drops them.
func (s *site) admit(out *switchPort) {
	sw, q := out.owner, &out.queue
	for q.next() <= s.now {
		p := q.at(q.fixed).Event
		in := &s.ports[p.head.port()]
		if !sw.admit(&in.ingress, p.head.bytes()) {
			s.forget(out, p.head)
			s.drop(p)
			s.reportGap(p)
			q.remove(q.fixed + step)
			continue
		}
		q.fixed += step
		out.queueBytes += p.head.bytes()
		if sw.startsPausing(&in.ingress) {
			sw.pfcPending++
			s.sendPFC(in)
		}
	}
}

// forget takes a packet off the counts of held bytes.
func (s *site) forget(out *switchPort, head header) {
	s.entrances[head.port()].heldBytes -= head.bytes()
	out.heldBytes -= head.bytes()
	out.owner.heldBytes -= head.bytes()
}

// serveCrowded starts what a port can start now, PFC frames first.
func (s *site) serveCrowded(out *switchPort) {
	for out.frames > 0 && out.freeAt <= s.now {
		s.departPFC(out)
	}
	first := out.queue.head
	s.drain(out, s.now+1)
	for index := first; index != out.queue.head; index += step {
		s.release(out.queue.at(index).Event.head)
	}
	out.due = min(out.due, out.signals.next())
	if out.frames > 0 {
		out.due = min(out.due, max(out.freeAt, s.now))
	}
}

// release frees the buffer space of a packet that has left its queue.
func (s *site) release(head header) {
	in := &s.ports[head.port()]
	in.owner.release(&in.ingress, head.bytes())
	if in.pausing && in.owner.stopsPausing(&in.ingress) {
		in.owner.pfcPending--
		s.sendPFC(in)
	}
}

// sendPFC queues the frame that tells of a change in a port's pausing.
func (s *site) sendPFC(port *switchPort) {
	port.frames++
	port.owner.pfcPending++
	port.wake(max(port.freeAt, s.now))
}

func (s *site) departPFC(out *switchPort) {
	out.frames--
	out.owner.pfcPending--
	head := kindPFC | sized(pfcBytes)
	if out.announced = !out.announced; out.announced {
		head |= flagPause
		out.pauses++
		s.tally.PFCPauses++
	}
	s.carry(&out.wire, s.now, packet{head: out.occupy(s.now, head)})
}

// sortInPFC queues a frame that is on its way to a switch. An NVSwitch ignores it.
func (s *site) sortInPFC(a *arrival) {
	if port := &s.ports[a.Event.head.port()]; s.fabric.kinds[port.owner.node] == Switch {
		port.signals.insert(a)
		port.owner.pfcPending++
		port.wake(a.At)
	}
}

func (s *site) obeyPFC(port *switchPort) {
	for port.signals.next() <= s.now {
		port.owner.pfcPending--
		port.watchBytes = -1
		port.setPaused(port.signals.pop().Event.head.has(flagPause), s.now)
		s.recordPause(port.owner.node, port.index-port.owner.ports[0].index, port.paused)
	}
}

// setPaused keeps the packets that waited through a pause from starting before its end.
func (out *switchPort) setPaused(paused bool, now engine.Time) {
	out.paused, out.freeAt = paused, max(out.freeAt, now)
}
