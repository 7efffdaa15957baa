package transport

import (
	"math/rand/v2"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/multipath"
	"github.com/weftsim/weft/netmodel/internal/packet"
)

// While the receiver has a gap, an ACK's Seq counts packets and not bytes: it holds
// gapFlag, the packets that are held above the gap, and the first that is missing. The
// former must have room for all that a flow sends in nackQuietTime, or its window
// closes and no arrival is left to draw the NACK.
const (
	gapFlag       = 1 << 62
	missingBits   = 40
	mostHeldAbove = gapFlag>>missingBits - 1
)

// sprayed is RoCE over many paths. The receiver keeps packets that are ahead, and
// the window counts only those that it does not hold. A gap is taken for a loss once
// it has lasted nackQuietTime, and go-back-N follows.
type sprayed struct {
	*Sender
	outbound Table[sprayedOutbound]
	inbound  Table[sprayedInbound]
}

type sprayedOutbound struct {
	entropy multipath.Entropy
	// The receiver holds all before expected, and so many bytes above.
	expected, aboveBytes int64
}

type sprayedInbound struct {
	held       multipath.Held
	end        int64       // 0 until the last packet has come
	stuckSince engine.Time // the gap, or its last NACK
}

// NewSprayed returns RoCE over many paths, for the site of a sender.
func NewSprayed(s *Sender) Multipath { return &sprayed{Sender: s} }

func (s *sprayed) Start(c *Connection, _ bool, _ engine.Time) {
	*s.outbound.OfSlot(c) = sprayedOutbound{}
}

func (s *sprayed) CanSend(c *Connection) bool {
	return c.NextByte < c.end && c.NextByte-c.acked-s.outbound.OfSlot(c).aboveBytes < c.window
}

func (s *sprayed) NextPacket(c *Connection, random *rand.PCG) (data packet.Packet, sent bool, timeoutAt engine.Time) {
	data, sent = s.Sender.NextPacket(c)
	data.Head |= packet.WithEntropy(s.outbound.OfSlot(c).entropy.Next(s.params.Routing, random))
	return data, sent, engine.Never
}

func (s *sprayed) Ack(c *Connection, ack *packet.Packet, random *rand.PCG) engine.Time {
	out, plain, above := s.outbound.OfSlot(c), *ack, int64(0)
	if counts := ack.Seq - gapFlag; counts >= 0 {
		plain.Seq, above = counts%(1<<missingBits)*s.params.PayloadBytes, counts>>missingBits*s.params.PayloadBytes
	}
	// ACKs overtake each other too.
	if plain.Seq > out.expected || plain.Seq == out.expected && above > out.aboveBytes {
		out.expected, out.aboveBytes = plain.Seq, above
	} else if plain.Seq < out.expected {
		plain.Head &^= packet.FlagNack
	}
	out.entropy.Hear(ack.Head.Entropy(), !ack.Head.Has(packet.FlagMarked|packet.FlagNack), s.site.Now)
	controlAt, _ := s.Sender.Ack(c, &plain, random) // no controller that moves Earliest can spray
	return controlAt
}

func (s *sprayed) NoteLoss(c *Connection, upTo int64) engine.Time {
	return c.NoteLoss(upTo, s.site.Now)
}

func (s *sprayed) Timeout(c *Connection) (next engine.Time, resends bool) {
	if next, resends = s.Sender.Timeout(c); resends {
		s.outbound.OfSlot(c).entropy.TimeOut(s.site.Now)
	}
	return next, resends
}

func (s *sprayed) Open() uint32 {
	number := s.inbound.Open()
	in := s.inbound.At(number)
	in.held.Reset()
	in.end, in.stuckSince = 0, engine.Never
	return number
}

func (s *sprayed) Close(inbound uint32) { s.inbound.Close(inbound) }

func (s *sprayed) Receive(inbound uint32, data *packet.Packet) (ack packet.Packet, due bool) {
	in, p, now := s.inbound.At(inbound), s.params, s.site.Now
	if data.Head.Has(packet.FlagLast) {
		in.end = data.Seq + data.Head.Bytes() - p.headerBytes
	}
	if number := data.Seq / p.PayloadBytes; !in.held.Has(number) {
		if number == in.held.Missing {
			in.stuckSince = engine.Never
		} else {
			s.site.Tally.OutOfOrder++
		}
		in.held.Add(number)
	}
	ack = packet.Packet{Head: p.AckHead | data.Head&(packet.FlagMarked|packet.EntropyMask), Conn: data.Conn, Ref: data.Ref, Seq: in.held.Missing * p.PayloadBytes}
	switch {
	case in.end > 0 && ack.Seq >= in.end:
		ack.Head, ack.Seq = ack.Head|packet.FlagLast|packet.FlagNotice, in.end
	case in.held.Above == 0:
	case now-in.stuckSince >= nackQuietTime:
		ack.Head, in.stuckSince = ack.Head|packet.FlagNack, now
	default:
		in.stuckSince = min(in.stuckSince, now)
	}
	if in.held.Above > 0 {
		ack.Seq = gapFlag | min(in.held.Above, mostHeldAbove)<<missingBits | in.held.Missing
	}
	return ack, true
}
