package netmodel

import (
	"math/rand/v2"

	"github.com/weftsim/weft/netmodel/internal/congestion"
	"github.com/weftsim/weft/netmodel/internal/route"
)

// networkSwitch is a store-and-forward switch with a shared buffer.
type networkSwitch struct {
	buffer
	router *route.Router
	ports  []switchPort // a part of the site's
	node   int32
}

// switchPort is both directions of a network switch's port.
type switchPort struct {
	wire
	// busy is set while an event is due to serve the port. A port that is
	// neither busy nor paused has an empty queue.
	busy   bool
	paused bool
	// announced is what the last PFC frame sent said. Frames alternate, so
	// their queue is a count.
	announced bool
	frames    int32

	owner *networkSwitch
	ingress
	queue      packetQueue // the packets' headers name their ingress ports
	queueBytes int64

	ecn            ECN
	peakQueueBytes int64
	marks, pauses  int64
	random         rand.PCG
}

// switchPacket handles a data packet or an ACK that has reached a switch.
func (s *site) switchPacket(p packet) {
	in := &s.ports[p.head.port()]
	sw, bytes := in.owner, p.head.bytes()
	port := p.nextPort(sw.router)
	if port == route.None {
		s.drop(p)
		return
	}
	out := &sw.ports[port]
	if !out.busy && !out.paused && out.freeAt <= s.c.Now() && sw.hasAmpleRoom(&in.ingress, bytes) {
		s.depart(out, p) // admitted and released in one instant
		return
	}
	if !sw.admit(&in.ingress, bytes) {
		s.drop(p)
		return
	}
	if sw.startsPausing(&in.ingress) {
		s.sendPFC(in)
	}
	out.queue.push(p)
	out.queueBytes += bytes
	s.wakePort(out)
}

// wakePort lets a port send, now or once it is free.
func (s *site) wakePort(out *switchPort) {
	if out.busy {
		return
	}
	if s.c.Now() < out.freeAt {
		s.servePortWhenFree(out)
	} else {
		s.servePort(out)
	}
}

func (s *site) servePortWhenFree(out *switchPort) {
	if out.busy = out.frames > 0 || out.queue.size > 0 && !out.paused; out.busy {
		s.c.Schedule(out.freeAt).head = kindPortFree | onPort(out.index)
	}
}

// servePort sends from a free port until a frame takes time.
func (s *site) servePort(out *switchPort) {
	out.busy = true
	out.peakQueueBytes = max(out.peakQueueBytes, out.queueBytes)
	for out.freeAt <= s.c.Now() {
		if out.frames > 0 {
			s.departPFC(out)
			continue
		}
		if out.paused || out.queue.size == 0 {
			break
		}
		p := out.queue.pop()
		out.queueBytes -= p.head.bytes()
		s.depart(out, p)
		s.release(p)
	}
	s.servePortWhenFree(out)
}

// release frees the buffer space of a packet that has left its queue.
func (s *site) release(p packet) {
	in := &s.ports[p.head.port()]
	in.owner.release(&in.ingress, p.head.bytes())
	if in.pausing && in.owner.stopsPausing(&in.ingress) {
		s.sendPFC(in)
	}
}

// depart starts a data packet or an ACK on a free port.
func (s *site) depart(out *switchPort, p packet) {
	if out.queueBytes > out.ecn.MinBytes && p.head&(typeMask|flagMarked) == typeData && out.drawMark() {
		p.head |= flagMarked
		out.marks++
		s.tally.ECNMarks++
	}
	if s.annotator != nil && p.head.isData() {
		p.flow = withNote(p.flow.slot(), s.annotator.Forward(p.flow.note(), congestion.Departure{
			Now: s.c.Now(), Port: out.index, Rate: out.rate, PacketBytes: p.head.bytes(),
			SentBytes: out.sentBytes, QueueBytes: out.queueBytes, Random: &out.random,
		}))
	}
	s.tally.PacketHops++
	out.occupy(s.c.Now(), p.head.bytes())
	s.carry(&out.wire, p)
}

// drawMark decides on a packet that leaves a queue above the lower threshold.
func (out *switchPort) drawMark() bool {
	e := &out.ecn
	return out.queueBytes > e.MaxBytes ||
		congestion.Uniform(&out.random) < e.MaxProbability*float64(out.queueBytes-e.MinBytes)/float64(e.MaxBytes-e.MinBytes)
}

// sendPFC queues the frame that tells of a change in a port's pausing.
func (s *site) sendPFC(port *switchPort) {
	port.frames++
	s.wakePort(port)
}

func (s *site) departPFC(out *switchPort) {
	out.frames--
	head := typePFC | sized(pfcBytes)
	if out.announced = !out.announced; out.announced {
		head |= flagPause
		out.pauses++
		s.tally.PFCPauses++
	}
	out.occupy(s.c.Now(), pfcBytes)
	s.carry(&out.wire, packet{head: head})
}

func (s *site) pausePort(port *switchPort, pause bool) {
	s.recordPause(port.owner.node, port.index-port.owner.ports[0].index, pause)
	if port.paused = pause; !pause {
		s.wakePort(port)
	}
}
