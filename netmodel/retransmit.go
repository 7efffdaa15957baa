package netmodel

import (
	"fmt"

	"github.com/weftsim/weft/engine"
)

const (
	shortestTimeout   = engine.Millisecond
	timeoutRoundTrips = 4
	maxFruitlessTries = 10
)

// retransmitTimer rewinds a flow whose ACKs have stopped. Progress only moves
// since; the one pending event finds that out and arms itself again.
type retransmitTimer struct {
	since    engine.Time
	received int64 // the most that the receiver is known to have
	tries    uint8 // since the last progress
	armed    bool
}

func (t *retransmitTimer) noteProgress(received int64, now engine.Time) {
	if received > t.received {
		t.received, t.since, t.tries = received, now, 0
	}
}

func (q *queuePair) firstTimeout() engine.Time { return max(shortestTimeout, timeoutRoundTrips*q.RTT) }

func (q *queuePair) deadline() engine.Time {
	return q.retransmit.since + q.firstTimeout()<<q.retransmit.tries
}

// armRetransmitTimer is called with each data packet sent.
func (s *site) armRetransmitTimer(q *queuePair) {
	if !q.retransmit.armed {
		q.retransmit.since = s.now
		s.scheduleDeadline(q)
	}
}

// scheduleDeadline looks no further than the first timeout, because progress
// can bring a doubled deadline back to that.
func (s *site) scheduleDeadline(q *queuePair) {
	q.retransmit.armed = true
	s.setTimer(q, kindRetransmit, min(q.deadline(), s.now+q.firstTimeout()))
}

// fireRetransmitTimer leaves the timer off until the next packet goes, so a
// flow that is paused for good lets the run end and be reported as stalled.
func (s *site) fireRetransmitTimer(q *queuePair) {
	q.retransmit.armed = false
	switch {
	case q.NextByte == q.acked: // nothing is outstanding
	case s.now < q.deadline():
		s.scheduleDeadline(q)
	case q.retransmit.tries == maxFruitlessTries:
		s.c.Fail(fmt.Errorf("at %d ns the flow from node %d to node %d gave up: %d retransmissions in a row brought no progress",
			s.now, q.from, q.to, maxFruitlessTries))
	default:
		q.retransmit.tries++
		q.rewind(q.acked)
		n := q.nic
		n.turns.setReady(q.position, true)
		n.wake(s.now)
	}
}
