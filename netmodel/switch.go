package netmodel

import (
	"math/bits"
	"math/rand/v2"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/congestion"
	"github.com/weftsim/weft/netmodel/internal/route"
)

// networkSwitch stores and forwards. An NVSwitch is one too, with no limit to
// its buffer, and so no PFC, and with no ECN or telemetry.
type networkSwitch struct {
	router route.Router
	ports  []switchPort // a part of the site's
	// heldBytes counts the packets in the ports' queues, future ones included.
	heldBytes int64
	node      int32
	firstNIC  uint32 // of an NVSwitch

	entrances []entrance // a part of the site's
	buffer
	// pfcPending counts the ports that are pausing, and the PFC frames that are
	// still to be sent or handled.
	pfcPending int
}

// portFor returns the port by which a packet leaves, or route.None.
func (sw *networkSwitch) portFor(p *packet) int {
	if port := sw.router.OnlyPort(p.target()); port != route.None {
		return port
	}
	return sw.router.Port(p.routeHeader())
}

// entrance is the little that a packet needs of the port by which it comes in.
type entrance struct {
	owner     *networkSwitch
	heldBytes int64
	// hinted has all bits if the port is a GPU's first hop and notes hold hints.
	hinted uint16
}

// switchPort is a switch's port. Its queue holds the packets that will leave by
// it, whose headers name the ports they come in by. Between frames, those before
// queue.fixed have arrived and are the output queue; the rest are on their links.
type switchPort struct {
	unit
	wire
	heldBytes  int64 // in the queue
	queueBytes int64 // before queue.fixed
	// watchBytes is the output queue above which a departure needs a closer look:
	// the lower ECN threshold, or -1 if packets collect telemetry or the port
	// has ever been paused.
	watchBytes int64
	// longestWait, until the first pause, and peakQueueBytes, above watchBytes,
	// together give the deepest queue without a count at every departure.
	longestWait engine.Time
	owner       *networkSwitch
	station     *station // at the far end, if that is a GPU's trusted port
	paused      bool

	// announced is what the last PFC frame sent said. Frames alternate, so
	// their queue is a count.
	announced bool
	frames    int32
	signals   queue // PFC frames that are coming in
	ingress
	ecn            ECN
	peakQueueBytes int64
	marks, pauses  int64
	random         rand.PCG
}

// runPorts runs the switch ports up to end, each by itself. Those of a crowded
// switch have been run already.
func (s *site) runPorts(end engine.Time) {
	set, due := &s.portSet, engine.Never
	for w, word := range set.active {
		for ; word != 0; word &= word - 1 {
			out := &s.ports[w*64+bits.TrailingZeros64(word)]
			switch {
			case out.due >= end:
			case out.station != nil:
				s.tally.took[trustedLink] = true
				s.drainIntoStation(out, end)
			case out.heldBytes <= out.watchBytes && out.careful != allPackets && !s.protocol.reference:
				s.tally.took[fastDeparture] = true
				s.drainShortQueue(out, end)
			default:
				s.drain(out, end)
			}
			if out.due == engine.Never {
				set.active[w] &^= word & -word
			}
			due = min(due, out.due)
		}
	}
	set.due = due
}

// arriveBy moves the packets that have arrived by a time into the output queue.
func (out *switchPort) arriveBy(at engine.Time) {
	for q := &out.queue; q.next() <= at; q.fixed += step {
		out.queueBytes += q.at(q.fixed).Event.head.bytes()
	}
}

// settle leaves a port as the end of a frame requires.
func (out *switchPort) settle(end engine.Time) {
	out.arriveBy(end - 1)
	if out.due = out.queue.next(); out.queueBytes > 0 && !out.paused {
		out.due = min(out.due, out.freeAt)
	}
}

// drain starts all packets that can start before end.
func (s *site) drain(out *switchPort, end engine.Time) {
	for q := &out.queue; !out.paused; q.head += step {
		a := q.at(q.head)
		start := max(a.At, out.freeAt)
		if start >= end {
			break
		}
		out.arriveBy(start)
		p := a.Event
		s.forget(out, p.head)
		if out.queueBytes -= p.head.bytes(); out.queueBytes > out.watchBytes {
			p = s.inspect(out, start, p)
		}
		if out.watchBytes >= 0 {
			out.longestWait = max(out.longestWait, start-a.At)
		}
		s.hops++
		if p.head = out.occupy(start, p.head); p.head.has(out.careful) {
			s.carry(&out.wire, start, p)
		} else {
			s.ship(out.site, out.freeAt+out.delay, p)
		}
	}
	out.settle(end)
}

// drainShortQueue is drain for a port whose queue is too short to be marked,
// and whose wire has no faults.
func (s *site) drainShortQueue(out *switchPort, end engine.Time) {
	q, box, sentBefore := &out.queue, s.box(out.site), out.sentBytes
	for !s.drainPlain(out, box, end) {
		a := q.at(q.head)
		start, p := max(a.At, out.freeAt), a.Event
		out.longestWait = max(out.longestWait, start-a.At)
		s.entrances[p.head.port()].heldBytes -= p.head.bytes()
		s.hops++
		q.head += step
		p.head = out.occupy(start, p.head)
		s.carry(&out.wire, start, p)
	}
	out.heldBytes -= out.sentBytes - sentBefore
	out.owner.heldBytes -= out.sentBytes - sentBefore
	q.fixed, out.queueBytes = q.head, 0
	out.settle(end)
	q.rewind()
}

// drainIntoStation is drain for an NVSwitch's port to a trusted one. Nothing can
// pause it, mark its packets or overtake them, so they go straight into the far
// end's queue, and no bytes are counted as held. A packet keeps
// the port that it came in by, which is where its ACK will leave.
func (s *site) drainIntoStation(out *switchPort, end engine.Time) {
	q, far := &out.queue, &out.station.queue
	sentBefore := out.sentBytes
	for a := q.at(q.head); max(a.At, out.freeAt) < end; a = following(a) {
		if far.isFull() {
			far.makeRoom()
		}
		start := max(a.At, out.freeAt)
		if start-a.At > out.longestWait {
			out.longestWait = start - a.At
		}
		s.hops++
		out.occupy(start, a.Event.head)
		next := far.push()
		*next = *a
		next.At = out.freeAt + out.delay
		q.head += step
	}
	if out.queueBytes -= out.sentBytes - sentBefore; q.fixed < q.head {
		q.fixed, out.queueBytes = q.head, 0
	}
	if out.settle(end); q.head > 3*step {
		q.rewind()
	}
	out.station.wake(far.next())
}

// inspect applies ECN and telemetry to a packet that is starting to leave.
func (s *site) inspect(out *switchPort, now engine.Time, p packet) packet {
	if out.peakQueueBytes = max(out.peakQueueBytes, out.queueBytes); !p.head.isData() {
		return p
	}
	if out.queueBytes > out.ecn.MinBytes && !p.head.has(flagMarked) && out.drawMark() {
		p.head |= flagMarked
		out.marks++
		s.tally.ECNMarks++
	}
	if s.annotator != nil {
		p.flow = withNote(p.flow.slot(), s.annotator.Forward(p.flow.note(), congestion.Departure{
			Now: now, Port: out.index, Rate: out.rate, PacketBytes: p.head.bytes(),
			SentBytes: out.sentBytes, QueueBytes: out.queueBytes, Random: &out.random,
		}))
	}
	return p
}

// drawMark decides on a packet that leaves a queue above the lower threshold.
func (out *switchPort) drawMark() bool {
	e := &out.ecn
	return out.queueBytes > e.MaxBytes ||
		congestion.Uniform(&out.random) < e.MaxProbability*float64(out.queueBytes-e.MinBytes)/float64(e.MaxBytes-e.MinBytes)
}
