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

// timeout rewinds a connection whose ACKs have stopped. Progress only moves
// since; the one pending event finds that out and arms itself again.
type timeout struct {
	since    engine.Time
	received int64 // the most that the receiver is known to have
	tries    uint8 // since the last progress
	armed    bool
}

func (t *timeout) noteProgress(received int64, now engine.Time) {
	if received > t.received {
		t.received, t.since, t.tries = received, now, 0
	}
}

func (c *Connection) firstTimeout() engine.Time { return max(shortestTimeout, timeoutRoundTrips*c.RTT) }

func (c *Connection) deadline() engine.Time {
	return c.timeout.since + c.firstTimeout()<<c.timeout.tries
}

// ArmTimeout is called with each data packet sent. It returns a time for
// Sender.Timeout, or engine.Never if one is pending.
func (c *Connection) ArmTimeout(now engine.Time) engine.Time {
	if c.timeout.armed {
		return engine.Never
	}
	c.timeout.since = now
	return c.nextLook(now)
}

// nextLook is no further than the first timeout, because progress can bring a
// doubled deadline back to that.
func (c *Connection) nextLook(now engine.Time) engine.Time {
	c.timeout.armed = true
	return min(c.deadline(), now+c.firstTimeout())
}

// Timeout returns its next time or engine.Never, and whether the connection has
// gone back. The timer then stays off until the next packet goes, so a flow that
// is paused for good lets the run end and be reported as stalled.
func (s *Sender) Timeout(c *Connection) (next engine.Time, rewound bool) {
	c.timeout.armed = false
	switch now := s.site.Now; {
	case c.NextByte == c.acked: // nothing is outstanding
	case now < c.deadline():
		return c.nextLook(now), false
	case c.timeout.tries == maxFruitlessTries:
		s.site.Engine.Fail(fmt.Errorf("at %d ns the flow from node %d to node %d gave up: %d retransmissions in a row brought no progress",
			now, s.site.Graph.ID(c.ID.Sender()), s.site.Graph.ID(c.ID.Receiver()), maxFruitlessTries))
	default:
		c.timeout.tries++
		c.rewind(c.acked)
		return engine.Never, true
	}
	return engine.Never, false
}
