package nic

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/network"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/transport"
)

// stripes spreads a site's messages over the NVSwitches of a server, as NVLink
// does. Each switch carries a stripe, on a connection of its own and in proportion
// to its rate. Users, counters and records see the one message.
type stripes struct {
	messages []stripedMessage // by transport.Message.Whole, less 1
	free     []uint32
	shares   []int64 // scratch
}

type stripedMessage struct {
	bytes, rate                   int64
	firstID                       packet.ConnID
	sentAt                        engine.Time
	unsent, unarrived, unfinished int // stripes
}

// send opens the stripes of a message, or reports that it is to go in one piece.
func (s *stripes) send(h *Hosts, m network.Message) bool {
	if m.Lane >= 0 || h.site.SiteOf[m.To] != h.site.ID {
		return false
	}
	var rate int64
	if s.shares, rate = h.site.Routes.Stripes(m.From, m.To, m.Bytes, s.shares); len(s.shares) == 0 {
		return false
	}
	count := len(s.shares)
	if len(s.free) == 0 {
		s.messages = append(s.messages, stripedMessage{})
		s.free = append(s.free, uint32(len(s.messages)))
	}
	handle := s.free[len(s.free)-1]
	s.free = s.free[:len(s.free)-1]
	whole := &s.messages[handle-1]
	*whole = stripedMessage{bytes: m.Bytes, rate: rate, unsent: count, unarrived: count, unfinished: count}
	limit := float64(m.Limit) / float64(m.Bytes)
	for index, share := range s.shares {
		m.Lane, m.Bytes, m.Limit = int32(index), share, float32(limit*float64(share))
		c := h.open(m)
		if c.Message.Whole = handle; index == 0 {
			whole.firstID = c.ID
		}
	}
	return true
}

// sent notes when a stripe's last byte leaves, and tells of the message's after the last.
func (s *stripes) sent(m *transport.Message, at engine.Time) (wholeAt engine.Time, isLast bool) {
	whole := &s.messages[m.Whole-1]
	whole.sentAt = max(whole.sentAt, at)
	whole.unsent--
	return whole.sentAt, whole.unsent == 0
}

// arrive notes that a stripe's last byte has, and tells the message's size after the last.
func (s *stripes) arrive(m *transport.Message) (bytes int64, isLast bool) {
	whole := &s.messages[m.Whole-1]
	whole.unarrived--
	return whole.bytes, whole.unarrived == 0
}

// finish notes a stripe's final ACK. The last ends the message, at both ends.
func (s *stripes) finish(h *Hosts, c *transport.Connection) {
	m := &c.Message
	whole := &s.messages[m.Whole-1]
	if whole.unfinished--; whole.unfinished == 0 {
		h.Sender.Record(c, whole.firstID, whole.bytes, whole.rate)
		h.site.CallBackAt(h.site.Now, packet.Delivery(c.ID, whole.bytes, m.Tag, m.Note))
		h.noteFinished(c)
		s.free = append(s.free, m.Whole)
	}
}
