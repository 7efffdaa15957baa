package sweep

import (
	"strconv"
	"strings"
	"testing"

	"github.com/weftsim/weft/internal/sim"
)

func TestRepeatsThatReachAnotherPointsSeedDrawAWarning(t *testing.T) {
	flag := func(name string, set func(*sim.Settings, int)) Flag {
		return Flag{Name: name, Set: func(s *sim.Settings, value string) error {
			n, err := strconv.Atoi(value)
			set(s, n)
			return err
		}}
	}
	flags := []Flag{
		flag("seed", func(s *sim.Settings, n int) { s.Seed = uint64(n) }),
		flag("hash-seed", func(s *sim.Settings, n int) { s.HashSeed = uint32(n) }),
		flag("repeats", func(s *sim.Settings, n int) { s.Repeats = n }),
	}
	for keys, want := range map[string]string{
		"seed: [1, 2, 3]\nflags: {repeats: 3}":        "grid.yaml:3: seed: the 3 repeats from 1 also use 2,",
		"flags: {repeats: [2, 4], seed: [13, 1, 10]}": "grid.yaml:3: seed: the 4 repeats from 10 also use 13,",
		"flags: {repeats: 2, hash-seed: [null, 1]}":   "grid.yaml:3: hash-seed: the 2 repeats from 0 also use 1,",
		"seed: [1, 4, 7]\nflags: {repeats: 3}":        "",
		"seed: 2\nflags: {repeats: 3}":                "",
		"seed: [1, 2, 3]":                             "",
	} {
		_, warnings, err := Read("grid.yaml", strings.NewReader("workload: w\nnetwork: n\n"+keys), flags)
		if got := strings.Join(warnings, "\n"); err != nil || len(warnings) != min(len(want), 1) || !strings.HasPrefix(got, want) {
			t.Errorf("%q: got %q, %v; want %q", keys, got, err, want)
		}
	}
}
