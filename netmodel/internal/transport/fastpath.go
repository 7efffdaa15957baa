package transport

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/packet"
)

// These are the transport's part of a NIC's fast path, for use under
// Params.FastPath. Each is small enough to be inlined.

// IsNextAck reports whether an ACK without flags is new and needs only TakeAck.
func (c *Connection) IsNextAck(ack *packet.Packet) bool {
	return c.ID == ack.Conn && ack.Seq > c.acked && ack.Seq <= c.NextByte
}

// TakeAck stands in for Sender.Ack, and reports whether the connection can send.
func (c *Connection) TakeAck(seq int64) bool {
	c.acked = seq
	return c.NextByte < c.end && c.NextByte-seq < c.window
}

// HasFullPacket reports whether the next packet is not the message's last.
func (c *Connection) HasFullPacket(p *Params) bool {
	return c.NextByte+p.PayloadBytes < c.end
}

// TakeFullPacket stands in for Sender.NextPacket. It reports whether that shuts the window.
func (c *Connection) TakeFullPacket(p *Params, now engine.Time) bool {
	c.NextByte, c.Earliest = c.NextByte+p.PayloadBytes, now+c.fullPacketTime
	return c.NextByte-c.acked >= c.window
}

// AckOfFullPacket stands in for Receiver.Receive.
func (p *Params) AckOfFullPacket(data *packet.Packet) packet.Packet {
	return packet.Packet{Head: p.AckHead | data.Head&(packet.FlagMarked|packet.PortMask), Conn: data.Conn, Ref: data.Ref, Seq: data.Seq + p.PayloadBytes}
}
