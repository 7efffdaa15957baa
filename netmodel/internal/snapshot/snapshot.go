// Package snapshot tells whether a part of a fabric repeats itself, and moves it on
// by whole periods.
//
// Each type that has state describes it once, by passing its fields to a Snapshot in
// a fixed order. The same description serves to take the snapshot, to compare the
// state with it one period later, and to advance every field by a multiple of what
// it gained in that period.
package snapshot

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/packet"
)

type pass uint8

const (
	taking pass = iota
	comparing
	advancing
)

// Snapshot holds the fields of one state. Its zero value is ready, and it keeps
// its storage from one use to the next.
type Snapshot struct {
	pass      pass
	values    []int64
	gains     []int64 // by value, in the period that was last compared
	next      int
	shapes    []shape
	nextShape int
	differs   bool

	now, takenAt, period engine.Time
	periods              int64
	nextByteOf           func(*packet.Packet) int64
}

// Take records the state that describe gives, as it is at a time. It reports
// false if that cannot repeat. nextByteOf gives the next byte that a packet's
// connection will send.
func (s *Snapshot) Take(now engine.Time, nextByteOf func(*packet.Packet) int64, describe func(*Snapshot)) bool {
	s.begin(taking, now)
	s.values, s.shapes, s.takenAt, s.nextByteOf = s.values[:0], s.shapes[:0], now, nextByteOf
	describe(s)
	return !s.differs
}

// Repeats reports whether the state is now what was taken, but for the time that
// has passed and the bytes that each packet's connection has sent since.
func (s *Snapshot) Repeats(now engine.Time, describe func(*Snapshot)) bool {
	s.begin(comparing, now)
	s.gains, s.period = s.gains[:0], now-s.takenAt
	describe(s)
	return !s.differs && len(s.gains) == len(s.values)
}

// Advance moves a state that has just repeated on by a number of periods, or back
// by some of those.
func (s *Snapshot) Advance(periods int64, describe func(*Snapshot)) {
	s.begin(advancing, s.now)
	s.periods = periods
	describe(s)
}

func (s *Snapshot) begin(p pass, now engine.Time) {
	s.pass, s.now, s.next, s.nextShape, s.differs = p, now, 0, 0, false
}

// Fields returns the size of the state that was taken, with a packet as two.
func (s *Snapshot) Fields() int { return len(s.values) + 2*len(s.shapes) }

// Differs reports whether the rest of a description is of no use.
func (s *Snapshot) Differs() bool { return s.differs }

// IsAdvancing tells a description to bring up to date what follows from its fields.
func (s *Snapshot) IsAdvancing() bool { return s.pass == advancing }

// field does the pass's work. It returns what the field has gained, and whether
// the caller is to judge that.
func (s *Snapshot) field(value *int64) (gain int64, judge bool) {
	switch {
	case s.pass == taking:
		s.values = append(s.values, *value)
	case s.pass == advancing:
		*value += s.periods * s.gains[s.next]
		s.next++
	case len(s.gains) == len(s.values):
		s.differs = true
	default:
		gain = *value - s.values[len(s.gains)]
		s.gains = append(s.gains, gain)
		return gain, true
	}
	return 0, false
}

// Require describes a condition without which the state cannot repeat.
func (s *Snapshot) Require(holds bool) { s.differs = s.differs || !holds && s.pass != advancing }

// Same describes a value that must come back.
func (s *Snapshot) Same(value int64) {
	gain, _ := s.field(&value)
	s.Require(gain == 0)
}

// Count describes a total that may gain any amount.
func (s *Snapshot) Count(total *int64) { s.field(total) }

// Time describes an instant that has no more effect once it is past. It must keep
// its distance from now, or else stay past or never come.
func (s *Snapshot) Time(at *engine.Time) {
	if gain, judge := s.field((*int64)(at)); judge {
		s.Require(engine.Time(gain) == s.period || gain == 0 && (*at <= s.takenAt || *at == engine.Never))
	}
}

// Sequence describes a sequence number, which must keep its distance from the next
// byte of its connection.
func (s *Snapshot) Sequence(number *int64, nextByte int64) {
	s.Same(nextByte - *number)
	s.Count(number)
}

// shape is a packet as it must come back.
type shape struct {
	head   packet.Header
	conn   packet.ConnID
	ref    packet.Ref
	behind int64       // its connection's next byte
	ahead  engine.Time // of now; an arrival that is past still counts, for its wait
	// seq is as it was taken, and gain what the last comparison found it to have gained.
	seq, gain int64
}

// Queue describes the packets of a queue.
func (s *Snapshot) Queue(q *packet.Queue) {
	for _, all := range [...][]packet.Arrival{q.Admitted(), q.Coming()} {
		s.Same(int64(len(all)))
		for i := 0; i < len(all) && !s.differs; i++ {
			if s.packet(&all[i].Event, all[i].At-s.now); s.pass == advancing {
				all[i].At += engine.Time(s.periods) * s.period
			}
		}
	}
}

// Packets describes packets that wait outside a queue.
func (s *Snapshot) Packets(all []packet.Packet) {
	s.Same(int64(len(all)))
	for i := 0; i < len(all) && !s.differs; i++ {
		s.packet(&all[i], 0)
	}
}

// packet describes a data packet or an ACK in the middle of a healthy flow.
func (s *Snapshot) packet(p *packet.Packet, ahead engine.Time) {
	const unusual = packet.KindMask&^packet.Ack | packet.FlagLast | packet.FlagMarked | packet.FlagNack | packet.FlagNotice
	// Every packet gets an ACK, so the fast path does not ask for one.
	head := p.Head &^ packet.FlagWantAck
	switch s.nextShape++; s.pass {
	case taking:
		if s.differs = head.Has(unusual); !s.differs {
			taken := packet.Extend(&s.shapes)
			taken.head, taken.conn, taken.ref, taken.behind, taken.ahead, taken.seq = head, p.Conn, p.Ref, s.nextByteOf(p)-p.Seq, ahead, p.Seq
		}
	case comparing:
		taken := &s.shapes[s.nextShape-1]
		s.differs = head != taken.head || p.Conn != taken.conn || p.Ref != taken.ref || ahead != taken.ahead || s.nextByteOf(p)-p.Seq != taken.behind
		taken.gain = p.Seq - taken.seq
	default:
		p.Seq += s.periods * s.shapes[s.nextShape-1].gain
	}
}
