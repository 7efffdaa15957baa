package fluid

import (
	"math"
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/fairshare"
	"github.com/weftsim/weft/netmodel/internal/network"
	"github.com/weftsim/weft/netmodel/internal/packet"
)

// event is a callback, or a message on its way to a region. Its kinds are those of
// package packet. A Delivered also has what the flow's record needs.
type event struct {
	packet.Packet
	start engine.Time
	ideal engine.Time // or, on the way to a region, the sender's memo
}

// set fills an event in place. A copy of one that was just filled would wait for every
// store before it, and on a large fabric those miss the cache.
func (e *event) set(p packet.Packet, start, ideal engine.Time) {
	e.Packet, e.start, e.ideal = p, start, ideal
}

// ship sends an event to another LP.
func ship(c *engine.Context[event], to int32, at engine.Time) *event {
	box := c.Box(to)
	if len(*box) == cap(*box) {
		*box = slices.Grow(*box, 1)
	}
	*box = (*box)[:len(*box)+1]
	parcel := &(*box)[len(*box)-1]
	parcel.At = at
	return &parcel.Event
}

// These are set in the slot of a Delivered's Ref.
const (
	isFlow  packet.Ref = 1 << iota // and no signal
	crossed                        // a region
	slowed
)

// message is what the network keeps with a flow.
type message struct {
	delivery packet.Packet // its callback, with its wishes for a slot
	start    engine.Time   // as recorded, without the shift
	*course
}

// untold is the kind of a message's delivery, until its end, if no Sent is wanted.
const untold = packet.Nothing

func (m *message) isTold() bool { return m.delivery.Head.Kind() != untold }

// wishesOf packs a message's lane and limit in one word, which keeps events small. A
// message that keeps to one NVSwitch has no limit.
func wishesOf(lane int32, limit float32) uint32 {
	if lane >= 0 {
		return uint32(lane)
	}
	return ^math.Float32bits(limit)
}

func (m *message) wishes() int32  { return int32(m.delivery.Ref.Slot()) }
func (m *message) lane() int32    { return max(m.wishes(), -1) }
func (m *message) limit() float64 { return float64(math.Float32frombits(uint32(^min(m.wishes(), -1)))) }

// carrier holds the flows of a site or of a region, from when they are sent until they end.
type carrier struct {
	charter
	solver fairshare.Solver[message]
}

func newCarrier(l *links, reference bool) carrier {
	return carrier{charter{links: l}, fairshare.New[message](&l.shared, reference)}
}

// start has a message that is charted start at a time.
func (c *carrier) start(at engine.Time, m *message, links []int32, slowed bool) {
	kept := c.solver.Start(at, &fairshare.Flow{Links: links, Work: m.packets, Peak: m.peak, SharedPeak: m.sharedPeak, Slowed: slowed, Convoys: m.convoys})
	kept.delivery, kept.start, kept.course = m.delivery, m.start, m.course
}

// count adds a flow's bytes to its links.
func (l *links) count(c *course, links []int32, bytes int64) {
	for _, link := range links {
		if !c.isPinned || int(link) < 2*len(l.Topology.Links) {
			network.AddBytes(&l.bytes[link], bytes)
		}
	}
}

// memo is a sender's last message and its chart. A ring sends the same again and again, and
// on a large fabric charting it would wait for a dozen cache lines.
type memo struct {
	head     packet.Header // with the bytes
	conn     packet.ConnID
	course   *course
	epoch    uint32 // of the routes and the regions; never 0 in a memo that is set
	wishes   int32
	isHashed bool // so the source port matters
	count    uint8
	links    [7]int32
}

// recall returns a message's links, and gives it its course, if it is like the last.
func (o *memo) recall(m *message, epoch uint32) []int32 {
	conn := m.delivery.Conn
	if !o.isHashed {
		conn = packet.Connect(conn.Sender(), conn.Receiver(), o.conn.SourcePort())
	}
	if o.epoch != epoch || o.conn != conn || o.head != m.delivery.Head || o.wishes != m.wishes() {
		return nil
	}
	m.course = o.course
	return o.links[:o.count]
}

// keep takes the message that a charter has just charted.
func (o *memo) keep(m *message, c *charter, epoch uint32) {
	if len(c.found) <= len(o.links) {
		*o = memo{head: m.delivery.Head, conn: m.delivery.Conn, course: m.course, epoch: epoch, wishes: m.wishes(), isHashed: c.isHashed}
		o.count = uint8(copy(o.links[:], c.found))
	}
}

// toSender returns a Sent or a Finished.
func (m *message) toSender(kind packet.Header) packet.Packet {
	return packet.Callback(kind, m.delivery.Conn.Sender(), uint64(m.delivery.Seq))
}

func (m *message) delivered(flags packet.Ref) packet.Packet {
	p := m.delivery
	p.Head, p.Ref = p.Head&^packet.KindMask|packet.Delivered, packet.MakeRef(uint32(isFlow|flags), p.Ref.Value())
	return p
}
