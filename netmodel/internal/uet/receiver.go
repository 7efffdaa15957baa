package uet

import (
	"github.com/weftsim/weft/netmodel/internal/multipath"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/transport"
)

// AckAfterBytes is how much may arrive without an ACK.
const AckAfterBytes = 16384

type receiver struct {
	*common
	flows transport.Table[inbound]
}

type inbound struct {
	held          multipath.Held
	receivedBytes int64
	unackedBytes  int64
	end           int64 // of the payload; 0 until the last packet has come
	// pending says that an ACK was asked for, and another is owed once the gaps are filled.
	pending bool
}

func (r *receiver) Open() uint32 {
	number := r.flows.Open()
	in := r.flows.At(number)
	in.held.Reset()
	*in = inbound{held: in.held}
	return number
}

func (r *receiver) Close(number uint32) { r.flows.Close(number) }

func (r *receiver) Receive(flow uint32, data *packet.Packet) (ack packet.Packet, due bool) {
	const echoed = packet.FlagMarked | packet.FlagResent | packet.EntropyMask
	in, number, head := r.flows.At(flow), data.Seq/r.payloadBytes, data.Head
	ack = packet.Packet{Head: packet.Ack | packet.Sized(packet.ControlBytes) | head&echoed, Conn: data.Conn, Ref: data.Ref, Seq: data.Seq}
	switch isHeld := in.held.Has(number); {
	case head.Has(packet.FlagTrimmed) && !isHeld:
		ack.Head |= packet.FlagNack | head&packet.FlagTrimmedLast
		return ack, true
	case head.Has(packet.FlagTrimmed):
		ack.Head &^= packet.FlagMarked
	case !isHeld && !r.take(in, number, data):
		return ack, false
	default:
		in.unackedBytes = 0
	}
	first := max(number-63, in.held.Missing+1)
	if head.Has(packet.FlagMarked | packet.FlagWantAck) {
		first = number
	}
	handle := r.pool.Take()
	*r.pool.At(handle) = feedback{in.receivedBytes, number, first, in.held.Bitmap(first)}
	ack.Ref, ack.Seq = packet.MakeRef(data.Ref.Slot(), handle), in.held.Missing*r.payloadBytes
	if in.end > 0 && ack.Seq >= in.end {
		ack.Head, ack.Seq = ack.Head|packet.FlagLast|packet.FlagNotice, in.end
	}
	return ack, true
}

// take records a new packet, and reports whether it is to be acknowledged.
func (r *receiver) take(in *inbound, number int64, data *packet.Packet) (due bool) {
	head, inOrder := data.Head, number == in.held.Missing
	if !inOrder {
		r.site.Tally.OutOfOrder++
	}
	if head.Has(packet.FlagLast) {
		in.end = data.Seq + head.Bytes() - packet.ControlBytes
	}
	due = in.receivedBytes == 0 || head.Has(packet.FlagMarked|packet.FlagWantAck)
	in.held.Add(number)
	in.receivedBytes, in.unackedBytes = in.receivedBytes+head.Bytes(), in.unackedBytes+head.Bytes()
	if in.pending = in.pending || head.Has(packet.FlagWantAck); in.pending && inOrder && in.held.Above == 0 {
		in.pending, due = false, true
	}
	return due || in.unackedBytes >= AckAfterBytes
}
