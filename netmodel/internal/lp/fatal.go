package lp

import (
	"cmp"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/packet"
)

// Fatal is why a connection can never finish. Its zero value is no such thing.
type Fatal struct {
	Err  error
	At   engine.Time
	conn packet.ConnID
}

// KeepFirst keeps the earlier of two, and of simultaneous ones the lowest sender's.
func (f *Fatal) KeepFirst(other Fatal) {
	if other.Err != nil && (f.Err == nil || cmp.Or(
		cmp.Compare(other.At, f.At), cmp.Compare(other.conn.Sender(), f.conn.Sender()), cmp.Compare(other.conn.Receiver(), f.conn.Receiver())) < 0) {
		*f = other
	}
}
