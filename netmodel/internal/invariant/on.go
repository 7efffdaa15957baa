//go:build invariants

package invariant

import "github.com/weftsim/weft/engine"

// Enabled guards checks that are too costly for ordinary builds.
const Enabled = true

// Clock checks that the time of one part of the model never runs back.
type Clock struct{ last engine.Time }

// Reach moves the clock on.
func (c *Clock) Reach(now engine.Time) {
	if now < c.last {
		Equal("the time of an event that runs too late", now, c.last)
	}
	c.last = now
}
