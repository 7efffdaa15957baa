package workload

import (
	"fmt"
	"math/bits"
	"slices"
	"sort"
	"strings"
)

// Blocks locates the micro-batches among the rows: Count consecutive blocks
// of Rows rows each, from row First on.
type Blocks struct{ First, Rows, Count int }

func (b Blocks) start(microBatch int) int { return b.First + microBatch*b.Rows }

func (b Blocks) microBatchOf(row int) int32 {
	if row < b.First || row >= b.start(b.Count) {
		return -1
	}
	return int32((row - b.First) / b.Rows)
}

// shapeOf returns what must agree between the rows of equal blocks. Compute
// times need not: AICB gives the first block's embedding a time of its own.
func shapeOf(row Row) Row {
	for phase := range row.Phases {
		row.Phases[phase].Compute = 0
	}
	return row
}

// unsyncedShapeOf also leaves out the collectives between replicas, and the
// delay that comes with them. Gradient accumulation has those in one
// micro-batch only.
func unsyncedShapeOf(row Row) Row {
	row = shapeOf(row)
	row.UpdateDelay = 0
	for phase, work := range row.Phases {
		if Phase(phase) == WeightGradient || work.Group == DPEP {
			row.Phases[phase] = Work{}
		}
	}
	return row
}

// cutBlocks finds count consecutive blocks of equal unsynced shape: the longest
// there are, of those any that agree in whole shape, and of those the earliest.
func cutBlocks(rows []Row, count int) (Blocks, error) {
	if count == 1 && len(rows) > 0 {
		return soleBlock(rows), nil
	}
	shapes := newShapeSequence(rows, unsyncedShapeOf)
	for length := len(rows) / count; length > 0; length-- {
		first, found := shapes.findRepeat(length, (count-1)*length)
		if !found {
			continue
		}
		if exact, found := newShapeSequence(rows, shapeOf).findRepeat(length, (count-1)*length); found {
			first = exact
		}
		return Blocks{first, length, count}, nil
	}
	return Blocks{}, fmt.Errorf("the %d rows cannot be cut into micro-batches: expected ga = %d consecutive blocks with equal names and equal fwd and ig collectives (--pipeline=formula needs none)", len(rows), count)
}

// soleBlock has no repetition to go by, so it leaves out the rows that AICB
// puts around its micro-batches.
func soleBlock(rows []Row) Blocks {
	first := max(slices.IndexFunc(rows, func(r Row) bool { return r.Name == "embedding_layer" }), 0)
	end := len(rows)
	for end > first+1 && isClosingRow(rows[end-1].Name) {
		end--
	}
	return Blocks{first, end - first, 1}
}

func isClosingRow(name string) bool {
	return name == "embedding_norm" || strings.HasPrefix(name, "cross_entropy") || strings.HasPrefix(name, "optimizer")
}

// strayWarnings tells of a row outside the blocks that looks like one inside,
// the mark of a ga that does not match the rows.
func (b Blocks) strayWarnings(rows []Row) []string {
	if b.Count < 2 {
		return nil
	}
	inside := make(map[Row]bool)
	for _, row := range rows[b.First:b.start(b.Count)] {
		inside[shapeOf(row)] = true
	}
	for i, row := range rows {
		if b.microBatchOf(i) < 0 && inside[shapeOf(row)] {
			return []string{fmt.Sprintf("row %d (%s) looks like part of a micro-batch but runs once, outside the %d blocks of %d rows that start at row %d; check ga", i, row.Name, b.Count, b.Rows, b.First)}
		}
	}
	return nil
}

// shapeSequence compares stretches of rows in constant time by polynomial
// hashes. Comparing row by row would be quadratic in a long file.
type shapeSequence struct {
	prefix []uint64 // prefix[n] is the hash of the first n rows
	power  []uint64 // of hashBase
}

const (
	hashPrime = 1<<61 - 1
	hashBase  = 0x1b873593cc9e2d51
)

func mulModPrime(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return (high<<3 | low>>61 + low&hashPrime) % hashPrime
}

func newShapeSequence(rows []Row, shapeOf func(Row) Row) shapeSequence {
	s := shapeSequence{make([]uint64, len(rows)+1), make([]uint64, len(rows)+1)}
	s.power[0] = 1
	ids := make(map[Row]uint64)
	for i, row := range rows {
		shape := shapeOf(row)
		if ids[shape] == 0 {
			ids[shape] = uint64(len(ids) + 1)
		}
		s.prefix[i+1] = (mulModPrime(s.prefix[i], hashBase) + ids[shape]) % hashPrime
		s.power[i+1] = mulModPrime(s.power[i], hashBase)
	}
	return s
}

func (s shapeSequence) hash(first, end int) uint64 {
	return (s.prefix[end] + hashPrime - mulModPrime(s.prefix[first], s.power[end-first])) % hashPrime
}

// findRepeat finds the first stretch of span rows that equals the stretch
// period rows later. Any such stretch holds a multiple of span, so it is
// enough to grow one from each of those.
func (s shapeSequence) findRepeat(period, span int) (first int, found bool) {
	limit := len(s.prefix) - 1 - period
	repeats := func(first, end int) bool { return s.hash(first, end) == s.hash(first+period, end+period) }
	for anchor := 0; anchor < limit; anchor += span {
		if !repeats(anchor, anchor+1) {
			continue
		}
		first = anchor - sort.Search(min(anchor, span-1), func(back int) bool { return !repeats(anchor-back-1, anchor) })
		if first+span <= limit && repeats(first, first+span) {
			return first, true
		}
	}
	return 0, false
}
