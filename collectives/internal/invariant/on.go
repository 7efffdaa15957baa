//go:build invariants

package invariant

// Enabled says whether the build checks invariants.
const Enabled = true
