package link

import (
	"math/bits"

	"github.com/weftsim/weft/engine"
)

const bitNanoseconds = 8e9

// SendTime is route.SendTime for one frame, which cannot overflow. The fraction
// of a nanosecond is dropped, as in SimAI.
func SendTime(bytes, rate int64) engine.Time {
	return engine.Time(uint64(bytes) * bitNanoseconds / uint64(rate))
}

// byteTime is the nanoseconds that a byte takes, in fixed point. It spares each
// hop a division, which on some processors costs as much as the rest of it.
//
// The fraction is rounded up by less than 2^-64. For a frame of under 2^16 bytes
// that is too little to reach the next whole number at any rate below 2^48 bit/s,
// so the result is SendTime's.
type byteTime struct{ whole, fraction uint64 }

func newByteTime(rate int64) byteTime {
	fraction, rest := bits.Div64(bitNanoseconds%uint64(rate), 0, uint64(rate))
	return byteTime{bitNanoseconds / uint64(rate), fraction + min(rest, 1)}
}

func (t byteTime) times(bytes int64) engine.Time {
	carried, _ := bits.Mul64(uint64(bytes), t.fraction)
	return engine.Time(uint64(bytes)*t.whole + carried)
}
