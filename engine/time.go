package engine

import "math"

// Time is a simulated instant or duration in whole nanoseconds.
type Time int64

// Units of Time.
const (
	Nanosecond  Time = 1
	Microsecond      = 1000 * Nanosecond
	Millisecond      = 1000 * Microsecond
	Second           = 1000 * Millisecond
)

// Never is later than every event.
const Never Time = math.MaxInt64

// lastTime is the latest instant at which an event may run, about 73 years.
// The room above it lets models add delays without checking for overflow.
const lastTime Time = 1 << 61
