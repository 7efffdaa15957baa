// Package invariant lets the fabric check its own accounts in builds with the
// tag "invariants". In other builds the checks cost nothing.
package invariant

import "fmt"

// Equal panics unless two values agree.
func Equal[T comparable](what string, got, want T) {
	if got != want {
		panic(fmt.Sprintf("broken invariant: %s is %v, expected %v", what, got, want))
	}
}
