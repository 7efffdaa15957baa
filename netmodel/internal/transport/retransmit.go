package transport

import (
	"fmt"

	"github.com/weftsim/weft/engine"
)

const (
	shortestTimeout   = engine.Millisecond
	timeoutRoundTrips = 4
	maxFruitlessTries = 10
)

// timeout rewinds a connection whose ACKs have stopped after a loss.
//
// A real NIC cannot tell a lost packet from one that waits behind PFC, and so has
// a timeout far longer than any pause. This one is short, and fires only if the
// fabric has reported a loss that nothing has made good. The last packet of a
// stranded connection is always reported: it is dropped, or comes out of order, or
// its ACK is dropped. So the mere chance of a fault changes no result.
//
// Progress only moves since; the one pending event finds that out and arms itself again.
type timeout struct {
	since    engine.Time // the last progress or else the first packet, of this try
	lostUpTo int64       // the highest reported since the last rewind
	received int64       // the most that the receiver is known to have
	tries    uint8       // since the last progress
	armed    bool
}

func (t *timeout) noteProgress(received int64, now engine.Time) {
	if received > t.received {
		t.received, t.since, t.tries = received, now, 0
	}
}

func (c *Connection) firstTimeout() engine.Time { return max(shortestTimeout, timeoutRoundTrips*c.RTT) }

func (c *Connection) deadline() engine.Time {
	return c.trouble.timeout.since + c.firstTimeout()<<c.trouble.timeout.tries
}

// IsRepairing reports whether a connection that may lose packets has yet to make
// good a loss that it has heard of, or may have sent some of those under way twice.
func (c *Connection) IsRepairing() bool {
	return max(c.trouble.highest, c.trouble.timeout.lostUpTo) > c.acked
}

// NoteLoss hears that the packets up to a sequence number will not all be
// acknowledged. It returns a time for Sender.Timeout, or engine.Never.
func (c *Connection) NoteLoss(upTo int64, now engine.Time) engine.Time {
	t := &c.trouble.timeout
	if t.lostUpTo = max(t.lostUpTo, min(upTo, c.NextByte)); t.armed || t.lostUpTo <= c.acked {
		return engine.Never
	}
	if c.deadline() <= now { // the packet had only been waiting
		t.since = now
	}
	return c.nextLook(now)
}

// nextLook is no further than the first timeout, because progress can bring a
// doubled deadline back to that.
func (c *Connection) nextLook(now engine.Time) engine.Time {
	c.trouble.timeout.armed = true
	return min(c.deadline(), now+c.firstTimeout())
}

// Timeout returns its next time or engine.Never, and whether the connection has
// gone back. The timer then stays off until the next loss, so a flow that is
// paused for good lets the run end and be reported as stalled.
func (s *Sender) Timeout(c *Connection) (next engine.Time, rewound bool) {
	c.trouble.timeout.armed = false
	switch now := s.site.Now; {
	case c.trouble.timeout.lostUpTo <= c.acked:
	case now < c.deadline():
		return c.nextLook(now), false
	case s.site.WaitsForMend(c.ID, c.trouble.timeout.tries == maxFruitlessTries):
		c.trouble.timeout.tries, c.trouble.timeout.armed = 0, true
		return s.site.MendAt, false
	case c.trouble.timeout.tries == maxFruitlessTries:
		s.site.Fail(c.ID, fmt.Errorf("at %d ns the flow from node %d to node %d gave up: %d retransmissions in a row brought no progress",
			now, s.site.Graph.ID(c.ID.Sender()), s.site.Graph.ID(c.ID.Receiver()), maxFruitlessTries))
	default:
		c.trouble.timeout.tries++
		c.trouble.timeout.since = engine.Never
		c.rewind(c.acked)
		return engine.Never, true
	}
	return engine.Never, false
}
