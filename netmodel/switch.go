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
	router *route.Router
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

// entrance is the little that a packet needs of the port by which it comes in.
type entrance struct {
	owner     *networkSwitch
	heldBytes int64
}

// switchPort is a switch's port. Its queue holds the packets that will leave by
// it: those before queue.fixed have arrived and are the output queue, and the
// rest are still on their links. Their headers name the ports they come in by.
type switchPort struct {
	unit
	wire
	queueBytes     int64
	peakQueueBytes int64
	// watchBytes is the queue above which a departure needs a closer look: the
	// lower ECN threshold, or -1 if packets collect telemetry.
	watchBytes int64
	owner      *networkSwitch
	paused     bool

	// announced is what the last PFC frame sent said. Frames alternate, so
	// their queue is a count.
	announced bool
	frames    int32
	signals   queue // PFC frames that are coming in
	ingress
	ecn           ECN
	marks, pauses int64
	random        rand.PCG
}

// runPorts runs the switch ports up to end, each by itself, and returns when
// the first is due next. The ports of a crowded switch have been run already.
func (s *site) runPorts(end engine.Time) engine.Time {
	due := engine.Never
	for w, word := range s.activePorts {
		for ; word != 0; word &= word - 1 {
			out := &s.ports[w*64+bits.TrailingZeros64(word)]
			if out.due < end {
				s.drain(out, end)
			}
			if out.due == engine.Never {
				s.activePorts[w] &^= word & -word
				out.queue.rewind()
			}
			due = min(due, out.due)
		}
	}
	return due
}

// arriveBy moves the packets that have arrived by a time into the output queue.
func (out *switchPort) arriveBy(at engine.Time) {
	q := &out.queue
	for ; q.fixed != q.tail && q.at(q.fixed).At <= at; q.fixed++ {
		out.queueBytes += q.at(q.fixed).Event.head.bytes()
	}
}

// drain starts all packets that can start before end, and sets the port's due time.
func (s *site) drain(out *switchPort, end engine.Time) {
	q := &out.queue
	start := engine.Never
	for !out.paused && !q.isEmpty() {
		a := q.at(q.head)
		if start = max(a.At, out.freeAt); start >= end {
			break
		}
		out.arriveBy(start)
		q.head++
		p := a.Event
		out.queueBytes -= p.head.bytes()
		out.peakQueueBytes = max(out.peakQueueBytes, out.queueBytes)
		out.owner.heldBytes -= p.head.bytes()
		s.entrances[p.head.port()].heldBytes -= p.head.bytes()
		if out.queueBytes > out.watchBytes && p.head.isData() {
			p = s.inspect(out, start, p)
		}
		s.hops++
		if p.head = out.occupy(start, p.head); p.head.has(out.careful) {
			s.now = start
			s.carry(&out.wire, start, p)
		} else {
			box := s.box(out.site)
			*box = append(*box, arrival{At: out.freeAt + out.delay, Event: p})
		}
		start = engine.Never
	}
	out.arriveBy(end - 1)
	out.due = min(start, q.next())
}

// inspect applies ECN and telemetry to a data packet that is starting to leave.
func (s *site) inspect(out *switchPort, now engine.Time, p packet) packet {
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
