package sweep

import (
	"slices"

	"github.com/weftsim/weft/internal/sim"
)

const (
	hashSeedColumn = flagsKey + ".hash-seed"
	repeatsColumn  = flagsKey + ".repeats"
)

func (a axis) isSeed() bool { return a.column == seedKey || a.column == hashSeedColumn }

// warnOfSharedSeeds tells of samples that are not independent. A point's repeats raise its
// seeds by one each, and so reach those of another point. The sweep cannot move them
// apart, as a point must give what weft run does with the same flags.
func (r *reader) warnOfSharedSeeds() {
	var repeats uint64
	for _, a := range r.grid.axes {
		if a.column == repeatsColumn {
			repeats = slices.Max(a.numbers(func(s *sim.Settings) uint64 { return uint64(s.Repeats) }))
		}
	}
	for _, a := range r.grid.axes {
		if !a.isSeed() || repeats < 2 {
			continue
		}
		seeds := a.numbers(func(s *sim.Settings) uint64 {
			if a.column == hashSeedColumn {
				return uint64(s.HashSeed)
			}
			return s.Seed
		})
		slices.Sort(seeds)
		for i := 1; i < len(seeds); i++ {
			if seeds[i]-seeds[i-1] < repeats {
				r.Warnf(r.lines[a.column], "%s: the %d repeats from %d also use %d, so these points share random draws and their runs are not independent; "+
					"give values at least %[2]d apart, or more repeats and no list", a.name, repeats, seeds[i-1], seeds[i])
				break
			}
		}
	}
}

// numbers returns what each value of a flagAxis makes of one setting.
func (a axis) numbers(of func(*sim.Settings) uint64) (numbers []uint64) {
	for _, v := range a.values {
		settings := sim.DefaultSettings()
		_ = a.apply(&settings, v) // which readValue has tried
		numbers = append(numbers, of(&settings))
	}
	return numbers
}
