// Package seeded is for tests: it runs properties on the same cases every time.
package seeded

import (
	"flag"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

// Check runs a property on a number of fixed cases, unless -rapid.seed gives
// others or -rapid.checks another number. It sets those flags until the test
// ends, so the test must not be parallel.
//
// With -short it runs the first twenty-fifth, but at least one, and ends the test,
// as what follows may ask what the cases have covered.
func Check(t *testing.T, cases int, property func(*rapid.T)) {
	t.Helper()
	if testing.Short() {
		cases = max(cases/5, 5) // of which rapid runs a fifth
	}
	for name, value := range map[string]int{"rapid.seed": 1, "rapid.checks": cases, "rapid.nofailfile": 1} {
		setting := flag.Lookup(name)
		if setting.Value.String() != setting.DefValue {
			continue
		}
		if err := setting.Value.Set(strconv.Itoa(value)); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = setting.Value.Set(setting.DefValue) })
	}
	if rapid.Check(t, property); testing.Short() {
		t.Skip("ran only the first cases")
	}
}
