package netmodel

import "github.com/weftsim/weft/engine"

// Now implements Site.
func (s *site) Now() engine.Time { return s.c.Now() }

// WakeAt implements Site.
func (s *site) WakeAt(at engine.Time, node int32, tag uint64) {
	s.callBackAt(at, callback(kindWake, node, tag))
}

// Signal implements Site.
func (s *site) Signal(at engine.Time, m Message) {
	*s.c.Post(s.fabric.siteOf[m.To], at) = fromOutside(delivery(connect(m.From, m.To, 0), m.Bytes, m.Tag, m.Note))
}

func callback(kind header, node int32, tag uint64) packet {
	return packet{head: kind, conn: connect(node, node, 0), seq: int64(tag)}
}

func delivery(conn connection, bytes int64, tag uint64, note uint32) packet {
	return packet{kindDelivered | header(bytes)<<8, conn, withNote(0, note), int64(tag)}
}

// fromOutside wraps a callback for an LP that is not running, which will give
// it its key.
func fromOutside(p packet) packet {
	p.flow = withNote(uint32(p.head.kind()), p.flow.note())
	p.head = p.head&^kindMask | kindToKeyed
	return p
}

// callBackAt schedules a callback by node, tag, kind and sender. A replay skips
// events, so nothing that a client sees may depend on the order of scheduling.
func (s *site) callBackAt(at engine.Time, p packet) {
	tag := uint64(p.seq)
	*s.c.ScheduleKeyed(at, engine.Key{
		Major: uint64(p.conn.receiver())<<32 | tag>>32,
		Minor: tag<<32 | uint64(p.head.kind())<<nodeBits | uint64(p.conn.sender()),
	}) = p
}
