package transport

import (
	"math"
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/congestion"
	"github.com/weftsim/weft/netmodel/internal/network"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/snapshot"
)

// Lasting keeps a site's connections from one message to the next, and their messages to
// their limits. Its state stands beside the connections, so that it costs other runs nothing.
//
// Between messages a connection rests: it keeps its slot, and with that its controller's
// state, but has no ID and no timers. On one path it keeps its source port, and its sequence
// numbers go on, which makes stale packets harmless. Over many paths the port does not
// matter, so each message has a new one and counts from 0.
type Lasting struct {
	sender  *Sender
	slots   []lastingSlot
	resting map[lastingName]uint32 // the last to have rested, plus 1
	rests   int
}

// lastingName has the message's number of the connection, or 0 for one that does not last.
type lastingName struct {
	from, to int32
	number   uint32
}

type lastingSlot struct {
	pace   pace
	name   lastingName
	next   uint32        // as in Lasting.resting; two messages at once make two of a name
	timers []engine.Time // that the controller has asked for
}

// pace lets a packet leave once the time for its bytes has passed. Times are in ticks.
type pace struct {
	packetTicks int64 // 0 without a limit
	due         engine.Time
	dueTicks    int64 // beyond due
}

// A packet on NVLink takes under 10 ns, so whole ones would miss a rate by a tenth. A finer
// tick would make flows repeat later, which fast-forward waits for.
const ticksPerNanosecond = 16

func ticksFor(bytes int64, limit float32) int64 {
	return int64(min(math.Round(float64(bytes)*ticksPerNanosecond/float64(limit)), 1<<60))
}

func (p *pace) add(ticks int64) (at engine.Time) {
	ticks += p.dueTicks
	p.due, p.dueTicks = p.due+engine.Time(ticks/ticksPerNanosecond), ticks%ticksPerNanosecond
	return p.due
}

// Open takes what a message asks of the connection that has just been opened for it.
func (l *Lasting) Open(c *Connection, m *network.Message, lasts bool) {
	if missing := int(c.Slot) + 1 - len(l.slots); missing > 0 {
		l.slots = append(l.slots, make([]lastingSlot, missing)...)
	}
	own, payload := &l.slots[c.Slot], l.sender.params.PayloadBytes
	if *own = (lastingSlot{timers: own.timers[:0]}); m.Limit > 0 {
		// The first packet waits for the bytes of the last, so that the rest are all alike.
		own.pace = pace{packetTicks: max(1, ticksFor(min(c.Message.Bytes, payload), m.Limit)), dueTicks: ticksFor((c.Message.Bytes-1)%payload+1, m.Limit)}
	}
	if lasts && m.Connection != 0 {
		if own.name = (lastingName{m.From, m.To, m.Connection}); !l.sender.params.Multipath {
			c.ID = packet.Connect(m.From, m.To, LastingPort(m.Connection))
		}
	}
}

// LastingPort returns the source port of a pair's lasting connection.
func LastingPort(number uint32) uint16 { return uint16(FirstSourcePort + number - 1) }

// Lasts reports whether a connection outlives its message. The Lasting may be nil.
func (l *Lasting) Lasts(c *Connection) bool { return l != nil && l.slots[c.Slot].name.number != 0 }

// Resume stands in for Sender.Start if a connection of the same name rests. That takes
// over the message, and is returned with the times of its controller's timers.
//
// It cannot be chosen as the message is opened: by then, a station may have run ahead.
func (l *Lasting) Resume(opened *Connection, lineRate int64) (c *Connection, timers []engine.Time) {
	s, name := l.sender, l.slots[opened.Slot].name
	slot := l.resting[name]
	if slot == 0 {
		return nil, nil
	}
	c = s.connections[slot-1]
	own := &l.slots[c.Slot]
	l.resting[name], l.rests, own.pace = own.next, l.rests-1, l.slots[opened.Slot].pace
	c.ID, c.Port, c.Message, c.Earliest = opened.ID, opened.Port, opened.Message, s.site.Now
	s.Close(opened)
	for len(own.timers) > 0 && slices.Min(own.timers) < s.site.Now {
		s.runControlTimer(c, slices.Min(own.timers))
	}
	if s.params.Multipath {
		c.NextByte, c.end, c.acked = 0, 0, 0
		congestion.Renumber(s.control, &c.Flow)
	}
	c.Head, c.Ref, c.lastBytes = packet.Data, packet.MakeRef(c.Slot, 0), uint16(s.params.FullHead.Bytes())
	if c.trouble != nil {
		*c.trouble = trouble{timeout: timeout{since: engine.Never, received: c.acked}}
	}
	s.SetLineRate(c, lineRate)
	return c, own.timers
}

// Rest stands in for Sender.Close.
func (l *Lasting) Rest(c *Connection) {
	own := &l.slots[c.Slot]
	own.next, l.resting[own.name] = l.resting[own.name], c.Slot+1
	c.ID = 0
	c.Serial++
	l.rests++
}

// Gap returns the time between the packets of a message at its limit, or 0 if it has
// none. The Lasting may be nil.
func (l *Lasting) Gap(c *Connection) engine.Time {
	if l == nil {
		return 0
	}
	return engine.Time(l.slots[c.Slot].pace.packetTicks / ticksPerNanosecond)
}

// BeginPace holds a message's first packet back, if it has a limit.
func (l *Lasting) BeginPace(c *Connection, now engine.Time) {
	if p := &l.slots[c.Slot].pace; p.packetTicks > 0 {
		p.due = now
		c.Earliest = p.add(0)
	}
}

// KeepPace does that for the packet after one that starts now. A message makes up for
// a wait at its port of up to one packet's time.
func (l *Lasting) KeepPace(c *Connection, now engine.Time) {
	if p := &l.slots[c.Slot].pace; p.packetTicks > 0 {
		if p.add(p.packetTicks) < now {
			p.due, p.dueTicks = now, 0
		}
		c.Earliest = max(c.Earliest, p.due)
	}
}

// Describe gives a snapshot a connection's pace. The Lasting may be nil.
func (l *Lasting) Describe(c *Connection, state *snapshot.Snapshot) {
	if l != nil {
		p := &l.slots[c.Slot].pace
		state.Time(&p.due) // which matters even if it is past, but then changes with the next packet
		state.Same(p.dueTicks)
	}
}

// noteTimer keeps track of a controller's timers: one has fired, and another is asked for.
// Either may be engine.Never.
func (l *Lasting) noteTimer(c *Connection, fired, asked engine.Time) {
	own := &l.slots[c.Slot]
	if i := slices.Index(own.timers, fired); i >= 0 {
		own.timers = slices.Delete(own.timers, i, i+1)
	}
	if asked != engine.Never {
		own.timers = append(own.timers, asked)
	}
}
