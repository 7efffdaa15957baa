package uet

import (
	"fmt"
	"math/bits"
	"math/rand/v2"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/multipath"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/transport"
)

// fruitlessTimeouts is for how many time-outs a flow may get nothing through before it
// gives up. NACKs do not count: a few thousand senders can fill a port with trimmed
// headers for good, as those go ahead of data.
const fruitlessTimeouts = 1000

type sender struct {
	*common
	flows transport.Table[outbound]
}

type outbound struct {
	nscc
	board         scoreboard
	heard         lastBitmap
	entropy       multipath.Entropy
	packets       int64
	lastBytes     int64 // of the last packet
	inFlightBytes int64
	receivedBytes int64 // the most that an ACK has told of
	progressAt    engine.Time
	hasTimer      bool
	// isSparse says that a packet could time out while its receiver waits for enough others
	// to send an ACK. Each then asks for its own.
	isSparse bool
}

// lastBitmap is the packets that the last ACK held. The next mostly repeats them.
type lastBitmap struct {
	first int64
	bits  uint64
}

// add takes the next ACK's, and returns those that the last did not have.
func (l *lastBitmap) add(first int64, bits uint64) (news uint64) {
	known := l.bits>>uint64(first-l.first) | l.bits<<uint64(l.first-first) // a negative shift leaves nothing
	*l = lastBitmap{first, bits}
	return bits &^ known
}

func (s *sender) bytesOf(f *outbound, number int64) int64 {
	if number == f.packets-1 {
		return f.lastBytes
	}
	return s.FullBytes
}

func (s *sender) Start(c *transport.Connection, resumed bool, gap engine.Time) {
	f, payload, control := s.flows.OfSlot(c), c.Message.Bytes, newNSCC(s.Params)
	if resumed {
		control.window, control.maxWindow, control.base, control.average = f.window, f.maxWindow, f.base, f.average
	}
	f.board.reset()
	*f = outbound{
		nscc: control, board: f.board, progressAt: s.site.Now,
		packets: (payload-1)/s.payloadBytes + 1, lastBytes: (payload-1)%s.payloadBytes + 1 + packet.ControlBytes,
		isSparse: gap > s.timeout/2/engine.Time(AckAfterBytes/s.FullBytes+1),
	}
}

func (s *sender) CanSend(c *transport.Connection) bool {
	f := s.flows.OfSlot(c)
	next := f.board.next()
	return next < f.packets && float64(f.inFlightBytes+s.bytesOf(f, next)) <= f.window
}

func (s *sender) NextPacket(c *transport.Connection, random *rand.PCG) (data packet.Packet, sent bool, timeoutAt engine.Time) {
	f, now := s.flows.OfSlot(c), s.site.Now
	number := f.board.next()
	bytes, isLast, again := s.bytesOf(f, number), number == f.packets-1, f.board.send(number, now)
	head := packet.Data | packet.Sized(bytes) | packet.WithEntropy(f.entropy.Next(s.routing, random))
	if f.inFlightBytes += bytes; again || isLast || f.isSparse || float64(f.inFlightBytes+bytes) >= f.window {
		head |= packet.FlagWantAck
	}
	if isLast {
		head |= packet.FlagLast
	}
	if again {
		head |= packet.FlagResent
		s.site.Tally.Retransmits++
	}
	if timeoutAt = engine.Never; !f.hasTimer {
		timeoutAt, f.hasTimer = now+s.timeout, true
	}
	s.site.Made()
	return packet.Packet{Head: head, Conn: c.ID, Ref: packet.MakeRef(c.Slot, 0), Seq: number * s.payloadBytes}, isLast && !again, timeoutAt
}

func (s *sender) Ack(c *transport.Connection, ack *packet.Packet, _ *rand.PCG) engine.Time {
	f := s.flows.OfSlot(c)
	if ack.Head.Has(packet.FlagNack) {
		s.takeNack(f, ack)
	} else {
		s.takeAck(f, ack, s.pool.At(ack.Ref.Value()))
	}
	return engine.Never
}

func (s *sender) takeAck(f *outbound, ack *packet.Packet, told *feedback) {
	now, marked := s.site.Now, ack.Head.Has(packet.FlagMarked)
	newBytes := max(0, told.receivedBytes-f.receivedBytes)
	f.receivedBytes, f.inFlightBytes = f.receivedBytes+newBytes, f.inFlightBytes-newBytes
	if newBytes > 0 {
		f.progressAt = now
	}
	roundTrip := noSample
	// Only then is it sure which transmission the ACK answers.
	if r := f.board.find(told.cause); r != nil && r.status == outstanding && (r.sends == 1 || r.sends == 2 && ack.Head.Has(packet.FlagResent)) {
		roundTrip = now - r.sentAt
	}
	for missing := ack.Seq / s.payloadBytes; f.board.first < missing; {
		s.acknowledge(f, f.board.first)
	}
	for held := f.heard.add(told.first, told.bitmap); held != 0; held &= held - 1 {
		s.acknowledge(f, told.first+int64(bits.TrailingZeros64(held)))
	}
	f.entropy.Hear(ack.Head.Entropy(), !marked, now)
	f.hearAck(now, newBytes, roundTrip, marked, f.inFlightBytes)
}

func (s *sender) acknowledge(f *outbound, number int64) {
	if f.board.acknowledge(number) { // it has been taken off twice: when given up, and as received
		f.inFlightBytes += s.bytesOf(f, number)
	}
}

func (s *sender) takeNack(f *outbound, nack *packet.Packet) {
	number, now := nack.Seq/s.payloadBytes, s.site.Now
	r := f.board.find(number)
	if r == nil || r.status != outstanding {
		return
	}
	f.hearNack(now, s.bytesOf(f, number), now-r.sentAt, f.inFlightBytes)
	s.giveUp(f, number)
	f.entropy.Hear(nack.Head.Entropy(), nack.Head&(packet.FlagMarked|packet.FlagTrimmedLast) == packet.FlagTrimmedLast, now)
}

func (s *sender) giveUp(f *outbound, number int64) {
	f.inFlightBytes -= s.bytesOf(f, number)
	f.board.giveUp(number)
}

// NoteLoss needs no help: every packet has a time-out.
func (s *sender) NoteLoss(*transport.Connection, int64) engine.Time { return engine.Never }

// Timeout follows the oldest outstanding packet with one timer. If the window still
// holds a packet back, others are outstanding, and their ACKs or time-outs open it.
func (s *sender) Timeout(c *transport.Connection) (next engine.Time, resends bool) {
	f, now := s.flows.OfSlot(c), s.site.Now
	givesUp := now-f.progressAt >= fruitlessTimeouts*s.timeout
	if s.site.WaitsForMend(c.ID, givesUp) {
		f.progressAt = s.site.MendAt
		return s.site.MendAt, false
	} else if givesUp {
		s.site.Fail(c.ID, fmt.Errorf("at %d ns the flow from node %d to node %d gave up: all its packets were lost or trimmed for %d time-outs",
			now, s.site.Graph.ID(c.ID.Sender()), s.site.Graph.ID(c.ID.Receiver()), fruitlessTimeouts))
		return engine.Never, false
	}
	for {
		number, sentAt := f.board.oldest()
		if f.hasTimer = sentAt != engine.Never; !f.hasTimer {
			return engine.Never, resends
		}
		if sentAt+s.timeout > now {
			return sentAt + s.timeout, resends
		}
		f.shrink(s.bytesOf(f, number))
		s.giveUp(f, number)
		f.entropy.TimeOut(now)
		resends = true
	}
}
