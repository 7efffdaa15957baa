package packet

import "github.com/weftsim/weft/engine"

// Callback returns a Sent, a Finished or a Wake.
func Callback(kind Header, node int32, tag uint64) Packet {
	return Packet{Head: kind, Conn: Connect(node, node, 0), Seq: int64(tag)}
}

// Delivery returns a Delivered.
func Delivery(conn ConnID, bytes int64, tag uint64, note uint32) Packet {
	return Packet{Delivered | Header(bytes)<<8, conn, MakeRef(0, note), int64(tag)}
}

// AsArrived turns a Delivered into an Arrived.
func (p Packet) AsArrived() Packet {
	p.Head = p.Head&^KindMask | Arrived
	return p
}

// DeliveredBytes returns the size of a Delivered's message.
func (p Packet) DeliveredBytes() int64 { return int64(p.Head >> 8) }

// Wrap prepares a callback for a site that is not running, which will give it
// its key.
func (p Packet) Wrap() Packet {
	return Packet{p.Head&^KindMask | Wrapped, p.Conn, MakeRef(uint32(p.Head.Kind()), p.Ref.Value()), p.Seq}
}

// Unwrap undoes Wrap.
func (p Packet) Unwrap() Packet {
	p.Head = p.Head&^KindMask | Header(p.Ref.Slot())
	return p
}

// Key orders callbacks by node, tag, kind and sender. A replay skips events, so
// nothing that a client sees may depend on the order of scheduling.
func (p Packet) Key() engine.Key {
	tag := uint64(p.Seq)
	return engine.Key{
		Major: uint64(p.Conn.Receiver())<<32 | tag>>32,
		Minor: tag<<32 | uint64(p.Head.Kind())<<nodeBits | uint64(p.Conn.Sender()),
	}
}
