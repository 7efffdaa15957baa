package switching

import (
	"math/rand/v2"
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/config"
	"github.com/weftsim/weft/netmodel/internal/congestion"
	"github.com/weftsim/weft/netmodel/internal/link"
	"github.com/weftsim/weft/netmodel/internal/lp"
	"github.com/weftsim/weft/netmodel/internal/network"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/route"
)

// Port is a switch's port. Its queue holds the packets that will leave by it,
// whose headers name the ports they come in by. Between subwindows, the admitted
// ones have arrived and are the output queue; the rest are on their links.
type Port struct {
	lp.Unit
	link.Wire
	heldBytes  int64 // in the queue, if the buffer is limited
	queueBytes int64 // admitted
	// batchBytes is the most that the port may hold and still use sendBatch:
	// watchBytes, or -1 if it never may.
	batchBytes int64
	// LongestWait, until the first pause, and peakQueueBytes, above watchBytes,
	// together give the deepest queue without a count at every departure.
	LongestWait     engine.Time
	owner           *Switch
	trusted         *lp.Unit // the station at the far end, if the link is trusted
	paused          bool
	inspectsBatches bool // it may use sendBatch after inspectBatch

	// announced is what the last PFC frame sent said. Frames alternate, so
	// their queue is a count.
	announced bool
	frames    int32
	signals   packet.Queue // PFC frames that are coming in
	ingress
	// watchBytes is the output queue above which a departure needs a closer look:
	// the lower ECN threshold, or -1 if packets collect telemetry or the port
	// has ever been paused.
	watchBytes     int64
	ecn            config.ECN
	peakQueueBytes int64
	marks, pauses  int64
	markChances    int64
	random         rand.PCG
	beforePause    sentSoFar
	trimmer        *trimmer // from its first packet, if the switch is one of Ultra Ethernet
}

// Connect gives the port its wire.
func (out *Port) Connect(wire link.Wire) {
	out.Wire = wire
	out.watch(out.watchBytes)
}

// Trust lets the port of an NVSwitch put its packets straight into the queue of
// the station at the far end: nothing can pause it, mark them or overtake them.
// A packet keeps the port that it came in by, which is where its ACK will leave.
func (out *Port) Trust(station *lp.Unit) {
	out.trusted = station
	out.KeepPort()
}

func (out *Port) watch(aboveBytes int64) {
	out.inspectsBatches = out.IsOrdinary() && !out.owner.owner.site.Reference
	if out.watchBytes, out.batchBytes = aboveBytes, aboveBytes; !out.inspectsBatches {
		out.batchBytes = -1
	}
}

// depart is the one place where packets leave a port. It starts the queue's first
// packets, as many as arrive and can start before the given times and fit in the
// room, and writes them there as they will arrive at the far end. It returns their
// number and all their flags.
//
// It makes no call, so that its state stays in registers.
func (out *Port) depart(room packet.Room, entrances []entrance, arriveBefore, startBefore engine.Time) (count int, flags packet.Header) {
	for a := out.Queue.First(); a.At < arriveBefore && !room.IsFull(); a = packet.Following(a) {
		start, head := max(a.At, out.FreeAt), a.Event.Head
		if start >= startBefore {
			break
		}
		out.Clock.Reach(a.At)
		if start-a.At > out.LongestWait && out.watchBytes >= 0 {
			out.LongestWait = start - a.At
		}
		if in := head.Port(); uint(in) < uint(len(entrances)) {
			entrances[in].heldBytes -= head.Bytes()
		}
		var sent *packet.Arrival
		sent, room = room.Take()
		*sent = *a
		sent.Event.Head = out.Book(start, out.Carried(start, head, out.TimeOf(head)), head)
		sent.At = out.FreeAt + out.Delay
		count, flags = count+1, flags|head
	}
	out.Queue.Drop(count)
	return count, flags
}

// send starts all packets that can start before end, one by one.
func (out *Port) send(end engine.Time) {
	for !out.paused && out.nextStart() < end {
		out.sendOne()
	}
	out.settle(end)
}

// sendOne starts the first packet as soon as it can, and returns the header that
// it had in the queue.
func (out *Port) sendOne() packet.Header {
	sw, first := out.owner, out.Queue.First()
	s, start, head := sw.owner, out.nextStart(), first.Event.Head
	out.arriveBy(start)
	if out.queueBytes -= head.Bytes(); out.queueBytes > out.watchBytes {
		out.inspect(s.site, start, out.SentBytes, &first.Event)
	}
	out.depart(packet.RoomOf(sw.leaving[:0]), sw.counted, start+1, start+1)
	out.unhold(head.Bytes())
	s.Hops++
	out.Carry(s.site, start, sw.leaving[0].Event)
	return head
}

// inspectBatch does sendOne's inspection for all packets that can start before end.
func (out *Port) inspectBatch(site *lp.Context, end engine.Time) {
	site.Took(lp.InspectedBatch)
	wire := out.Wire
	for a := out.Queue.First(); max(a.At, wire.FreeAt) < end; a = packet.Following(a) {
		start, head := max(a.At, wire.FreeAt), a.Event.Head
		out.arriveBy(start)
		if out.queueBytes -= head.Bytes(); out.queueBytes > out.watchBytes {
			out.inspect(site, start, wire.SentBytes, &a.Event)
		}
		wire.Book(start, wire.Carried(start, head, wire.TimeOf(head)), head)
	}
	out.queueBytes += wire.SentBytes - out.SentBytes // they have yet to leave
}

// sendBatch is send for a port whose wire is ordinary, and whose queue is too short
// to be marked or has been inspected.
func (out *Port) sendBatch(s *Switches, end engine.Time) {
	sentBefore := out.SentBytes
	for box := s.site.Box(out.Site); ; *box = slices.Grow(*box, len(*box)+2) {
		count, flags := out.depart(packet.RoomOf(*box), out.owner.counted, end, end)
		*box = (*box)[:len(*box)+count]
		if s.BatchHops += int64(count); flags.Has(packet.FlagNotice) {
			out.notify((*box)[len(*box)-count:])
		}
		if out.nextStart() >= end {
			break
		}
	}
	if out.unhold(out.SentBytes - sentBefore); !out.settleEmpty() {
		out.settleBatch(out.SentBytes-sentBefore, end)
	}
}

// sendTrusted is send over a trusted link. Nothing can change the fate of a packet
// that has arrived, so it leaves ahead of its time, unless the fabric could be
// observed before then.
func (out *Port) sendTrusted(s *Switches, end engine.Time) {
	far, sentBefore := out.trusted, out.SentBytes
	for ; ; far.Queue.MakeRoom() {
		count, _ := out.depart(far.Queue.Room(), nil, end, s.site.Engine.WindowEnd())
		far.Queue.Extend(count)
		if s.Hops += int64(count); !far.Queue.IsFull() {
			break
		}
	}
	if far.Wake(far.Queue.First().At); !out.settleEmpty() {
		out.settleBatch(out.SentBytes-sentBefore, end)
	}
}

// settleEmpty is settle if no packet is left, and reports whether that is so.
func (out *Port) settleEmpty() bool {
	if !out.Queue.IsEmpty() {
		return false
	}
	out.Queue.Reset()
	out.queueBytes, out.Due = 0, engine.Never
	return true
}

// settleBatch is settle after a batch. Those of its packets that left without
// waiting were never admitted, and came after all that were.
func (out *Port) settleBatch(sentBytes int64, end engine.Time) {
	out.queueBytes = max(0, out.queueBytes-sentBytes)
	out.arriveBy(end - 1)
	out.setDue()
	out.Queue.Tidy()
}

func (out *Port) notify(sent []packet.Arrival) {
	for _, a := range sent {
		if a.Event.Head.Has(packet.FlagNotice) {
			out.Notify(out.owner.owner.site, a.At, a.Event)
		}
	}
}

// nextStart returns when the first packet can start, or engine.Never.
func (out *Port) nextStart() engine.Time { return max(out.Queue.First().At, out.FreeAt) }

// unhold takes bytes off the counts of the port and its switch.
func (out *Port) unhold(bytes int64) {
	if sw := out.owner; sw.limited {
		out.heldBytes -= bytes
		sw.heldBytes -= bytes
	}
}

// arriveBy admits the packets that have arrived by a time.
func (out *Port) arriveBy(at engine.Time) {
	for q := &out.Queue; q.Next().At <= at; q.Admit() {
		out.queueBytes += q.Next().Event.Head.Bytes()
	}
}

// settle leaves a port as the end of a subwindow requires.
func (out *Port) settle(end engine.Time) {
	out.arriveBy(end - 1)
	out.setDue()
}

func (out *Port) setDue() {
	if out.Due = out.Queue.Next().At; out.queueBytes > 0 && !out.paused {
		out.Due = min(out.Due, out.FreeAt)
	}
}

// inspect applies ECN and telemetry to a packet that is starting to leave.
func (out *Port) inspect(site *lp.Context, now engine.Time, sentBytes int64, p *packet.Packet) {
	if out.peakQueueBytes = max(out.peakQueueBytes, out.queueBytes); p.Head.Kind() != packet.Data {
		return
	}
	if out.queueBytes > out.ecn.MinBytes { // which spares most packets the call
		out.mark(site, out.queueBytes, p)
	}
	if site.Telemetry != nil {
		p.Ref = packet.MakeRef(p.Ref.Slot(), site.Telemetry.Forward(p.Ref.Value(), congestion.Departure{
			Now: now, Port: out.Index, Rate: out.Rate, PacketBytes: p.Head.Bytes(),
			SentBytes: sentBytes, QueueBytes: out.queueBytes, Random: &out.random,
		}))
	}
}

// mark decides on ECN for a data packet that leaves so many bytes behind.
func (out *Port) mark(site *lp.Context, queueBytes int64, p *packet.Packet) {
	e := &out.ecn
	if queueBytes <= e.MinBytes || p.Head.Has(packet.FlagMarked) {
		return
	}
	out.markChances++
	if queueBytes > e.MaxBytes || congestion.Uniform(&out.random) < e.MaxProbability*float64(queueBytes-e.MinBytes)/float64(e.MaxBytes-e.MinBytes) {
		p.Head |= packet.FlagMarked
		out.marks++
		site.Tally.ECNMarks++
	}
}

// Describe fills in the port's counts. It takes a packet's wait at a port that
// was sending all the while for the bytes that were ahead of it.
func (out *Port) Describe(state *network.PortState) {
	state.SentBytes, state.QueueBytes, state.ECNMarks, state.PFCPauses = out.SentBytes, out.queueBytes, out.marks, out.pauses
	state.PeakQueueBytes = max(out.peakQueueBytes, route.BytesIn(out.LongestWait, out.Rate))
}
