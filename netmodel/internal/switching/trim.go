package switching

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/config"
	"github.com/weftsim/weft/netmodel/internal/lp"
	"github.com/weftsim/weft/netmodel/internal/packet"
)

// trimmer is the output queues of a port under Ultra Ethernet. Ports share no buffer
// and send no PFC. Data that does not fit is cut to its header, and goes on with the
// control packets, which are sent first. The port's own queue has only the packets
// that are on their way.
//
// A packet counts in its queue, and is marked, until its transmission ends. So it is
// shipped only then, which is still a link's delay ahead.
type trimmer struct {
	limitBytes              int64 // of data; control packets have twice that
	dataBytes, controlBytes int64
	data, control           packet.Queue
	sending                 packet.Packet
	endsAt                  engine.Time // or engine.Never
}

// trimming holds the size of a switch's queues at a rate. A slower port has it in proportion.
type trimming struct{ rate, queueBytes int64 }

func (t *trimming) scale(bytes int64, out *Port) int64 {
	return int64(float64(bytes) * min(1, float64(out.LineRate())/float64(t.rate)))
}

// Trim makes a switch, whose ports have their wires, one of Ultra Ethernet.
func Trim(sw *Switch, rate, queueBytes int64, ecn config.ECN) {
	t := &trimming{rate, queueBytes}
	sw.trimming = t
	for i := range sw.ports {
		out := &sw.ports[i]
		out.ecn = config.ECN{MinBytes: t.scale(ecn.MinBytes, out), MaxBytes: t.scale(ecn.MaxBytes, out), MaxProbability: ecn.MaxProbability}
		out.batchBytes, out.inspectsBatches = -1, false
	}
}

func newTrimmer(out *Port) *trimmer {
	t, empty := out.owner.trimming, out.owner.owner.site.EmptyQueue
	return &trimmer{limitBytes: t.scale(t.queueBytes, out), data: empty, control: empty, endsAt: engine.Never}
}

func isControl(head packet.Header) bool {
	return head.Kind() != packet.Data || head.Has(packet.FlagTrimmed)
}

// run runs a port up to end. In one nanosecond a transmission ends, then packets
// arrive, and then the next starts.
func (t *trimmer) run(out *Port, end engine.Time) {
	site := out.owner.owner.site
	for out.Due = min(out.Queue.First().At, t.endsAt); out.Due < end; out.Due = min(out.Queue.First().At, t.endsAt) {
		now := out.Due
		if out.Clock.Reach(now); t.endsAt == now {
			t.finish(out)
		}
		if a := out.Queue.First(); t.dataBytes+t.controlBytes == 0 && a.At == now && packet.Following(a).At != now && !site.Reference {
			*t.bytesOf(a.Event.Head) = a.Event.Head.Bytes()
			t.start(out, now, &out.Queue.Pop().Event)
			site.Took(lp.IdleTrimmer)
			continue
		}
		for out.Queue.First().At == now {
			t.accept(out, now, out.Queue.Pop().Event)
		}
		if t.endsAt == engine.Never {
			t.startNext(out, now)
		}
	}
	out.queueBytes = t.dataBytes + t.controlBytes
	out.Queue.Tidy()
}

func (t *trimmer) accept(out *Port, now engine.Time, p packet.Packet) {
	site := out.owner.owner.site
	if !isControl(p.Head) {
		// A queue that is shorter than a packet still takes one at a time.
		if t.dataBytes+p.Head.Bytes() <= t.limitBytes || t.dataBytes == 0 {
			t.dataBytes += p.Head.Bytes()
			t.data.Append(p)
			return
		}
		if newest := t.data.Last(); newest != nil && out.random.Uint64()&1 == 0 {
			t.dataBytes += p.Head.Bytes() - newest.Head.Bytes()
			p, *newest = *newest, p
		}
		p.Head = p.Head&^packet.SizeMask | packet.Sized(packet.ControlBytes) | packet.FlagTrimmed
		if site.Tally.Trims++; out.Peer == p.Conn.Receiver() {
			p.Head |= packet.FlagTrimmedLast
		}
	}
	if t.controlBytes+p.Head.Bytes() > 2*t.limitBytes && t.controlBytes > 0 {
		site.Drop(now, p)
		return
	}
	t.controlBytes += p.Head.Bytes()
	t.control.Append(p)
}

// bytesOf returns the count of a packet's queue.
func (t *trimmer) bytesOf(head packet.Header) *int64 {
	if isControl(head) {
		return &t.controlBytes
	}
	return &t.dataBytes
}

func (t *trimmer) startNext(out *Port, now engine.Time) {
	from := &t.control
	if t.controlBytes == 0 {
		if from = &t.data; t.dataBytes == 0 {
			return
		}
	}
	if t.start(out, now, &from.Pop().Event); from.IsEmpty() {
		from.Reset()
	}
}

// start copies word by word, as a wide load of what was just stored so would stall.
func (t *trimmer) start(out *Port, now engine.Time, p *packet.Packet) {
	t.sending = packet.Packet{Head: out.Occupy(now, p.Head), Conn: p.Conn, Ref: p.Ref, Seq: p.Seq}
	t.endsAt = out.FreeAt
	out.owner.owner.Hops++
}

func (t *trimmer) finish(out *Port) {
	p, site := &t.sending, out.owner.owner.site
	if t.endsAt = engine.Never; isControl(p.Head) {
		t.controlBytes -= p.Head.Bytes()
	} else {
		t.dataBytes -= p.Head.Bytes()
		out.peakQueueBytes = max(out.peakQueueBytes, t.dataBytes)
		out.mark(site, t.dataBytes, p)
	}
	out.Carry(site, out.FreeAt, *p)
}
