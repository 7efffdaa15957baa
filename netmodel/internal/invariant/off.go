//go:build !invariants

package invariant

import "github.com/weftsim/weft/engine"

// Enabled guards checks that are too costly for ordinary builds.
const Enabled = false

// Clock takes no room in this build.
type Clock struct{}

// Reach does nothing.
func (*Clock) Reach(engine.Time) {}
