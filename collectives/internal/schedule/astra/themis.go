package astra

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/collectives/internal/system"
)

const (
	mebibyte = 1 << 20
	// Without flex, loads count as balanced if they differ by less than this
	// fraction of a chunk.
	balanceDivisor = 16
)

// themis orders each chunk's dimensions so that the least loaded gets the most
// data. It follows ASTRA-sim's arithmetic step by step, as rounding decides ties.
type themis struct {
	dimensions []dimension
	flex       bool
	reference  float64 // the bandwidth at which a load is one for each MiB
	loads      []load
}

type load struct {
	dimension int
	amount    float64
}

func newThemis(dimensions []dimension, flex bool) *themis {
	t := &themis{dimensions: dimensions, flex: flex, reference: 1, loads: make([]load, len(dimensions))}
	// A dimension of one rank may have no bandwidth.
	if i := slices.IndexFunc(dimensions, func(d dimension) bool { return system.IsPositive(d.bandwidth) }); i >= 0 {
		t.reference = dimensions[i].bandwidth
	}
	t.reset()
	return t
}

func (t *themis) reset() {
	for i := range t.loads {
		t.loads[i] = load{dimension: i}
	}
}

// nextChunk returns the order of dimensions and the size of a call's next chunk.
func (t *themis) nextChunk(over *topology, gathers bool, chunkBytes, leftBytes int64) (order []int, bytes int64) {
	t.sort(gathers, func(a, b load) int { return cmp.Compare(a.amount, b.amount) })
	gapBytes := t.imbalance(over, gathers)
	balanced := gapBytes < chunkBytes/balanceDivisor || t.flex && gapBytes < chunkBytes
	bytes, charged := min(chunkBytes, leftBytes), chunkBytes
	switch {
	case t.flex && balanced:
		charged = bytes
	case t.flex:
		bytes, charged = min(gapBytes, leftBytes), gapBytes
	}
	order = ascending(len(t.loads))
	if balanced {
		// A balanced all-gather ascends while the list descends, so its load goes to
		// the mirrored dimension. ASTRA-sim's figures include that.
		t.sort(gathers, func(a, b load) int { return cmp.Compare(a.dimension, b.dimension) })
	} else {
		for position, l := range t.loads {
			order[position] = l.dimension
		}
	}
	t.charge(over, gathers, order, float64(charged))
	return order, bytes
}

func (t *themis) sort(reverse bool, compare func(a, b load) int) {
	if slices.SortStableFunc(t.loads, compare); reverse {
		slices.Reverse(t.loads)
	}
}

// weigh returns a dimension's size, its relative bandwidth, and the bytes that a
// rank sends there for each byte of input.
func (t *themis) weigh(over *topology, dimension int, gathers bool) (size, speed, sent float64) {
	size, speed = float64(over.axes[dimension].group.Size), t.dimensions[dimension].bandwidth/t.reference
	if gathers {
		return size, speed, size - 1
	}
	return size, speed, (size - 1) / size
}

// imbalance returns the size of a chunk that would bring the least loaded
// dimension level with the most loaded.
func (t *themis) imbalance(over *topology, gathers bool) int64 {
	used := slices.DeleteFunc(slices.Clone(t.loads), func(l load) bool { return !over.uses(l.dimension) })
	if len(used) == 0 {
		return 0
	}
	least, most, before := used[0], t.loads[len(t.loads)-1], []load(nil)
	if gathers {
		least, most, before = used[len(used)-1], used[0], used[:len(used)-1]
	}
	_, speed, sent := t.weigh(over, least.dimension, gathers)
	bytes := int64(min(math.Abs(most.amount-least.amount)*speed/sent*mebibyte, maxGatheredBytes))
	for _, l := range before {
		bytes /= int64(over.axes[l.dimension].group.Size)
	}
	return bytes
}

func (t *themis) charge(over *topology, gathers bool, order []int, bytes float64) {
	for position, dimension := range order {
		if !over.uses(dimension) {
			continue
		}
		size, speed, sent := t.weigh(over, dimension, gathers)
		if t.loads[position].amount += bytes / mebibyte * sent / speed; gathers {
			bytes *= size
		} else {
			bytes = math.Floor(bytes / size)
		}
	}
}

func (t *themis) appendLoads(state []byte) []byte {
	for _, l := range t.loads {
		state = binary.AppendUvarint(binary.AppendUvarint(state, uint64(l.dimension)), math.Float64bits(l.amount))
	}
	return state
}

// joinsBatch tells which calls share their loads with the call before: those
// issued at the same instant, and only in lockstep. It answers by call, for the
// first round and for the later ones.
func joinsBatch(job *program.Job, lockstep bool) [2][]bool {
	joins := [2][]bool{make([]bool, len(job.Calls)), make([]bool, len(job.Calls))}
	for script := range job.Scripts {
		sameInstant := false
		for step := range program.Steps(job, script) {
			switch {
			case step.Kind == program.Issue:
				round := min(int(step.Call)/len(job.Calls), 1)
				joins[round][program.CallIndex(job, step.Call)], sameInstant = sameInstant, lockstep
			case step.Kind == program.Wait && !program.IsFree(program.CallOf(job, step.Call)), step.Duration > 0:
				sameInstant = false
			}
		}
	}
	return joins
}
