// Package invariant holds the switch for checks that cost too much for ordinary
// builds. The build tag "invariants" turns it on.
package invariant

import "fmt"

// Check panics unless a condition holds. Calls stand under "if Enabled", so that
// other builds do not even evaluate the arguments.
func Check(holds bool, format string, args ...any) {
	if !holds {
		panic("collectives: broken invariant: " + fmt.Sprintf(format, args...))
	}
}
