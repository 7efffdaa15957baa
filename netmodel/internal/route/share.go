package route

import (
	"encoding/binary"
	"slices"
)

// The switches of a regular fabric mostly have the same routes: all leaves of a pod, all
// its spines, all cores. Stored apart, those of 131,072 GPUs would take 300 MB.

// portLists keeps lists of ports in one pool, equal ones in the same place.
type portLists struct {
	pool  []uint16
	known map[string]uint32
	key   []byte
}

// maxKnownLists spares an irregular fabric, whose lists all differ, a map of them all.
const maxKnownLists = 1 << 16

// add returns where a list begins in the pool.
func (l *portLists) add(ports []uint16) uint32 {
	l.key = l.key[:0]
	for _, port := range ports {
		l.key = binary.LittleEndian.AppendUint16(l.key, port)
	}
	first, found := l.known[string(l.key)]
	if found {
		return first
	}
	first, l.pool = uint32(len(l.pool)), append(l.pool, ports...)
	if len(l.known) < maxKnownLists {
		l.known[string(l.key)] = first
	}
	return first
}

// rows holds the next hops of a component's switches, by class. All begin with one row,
// and a switch gets a copy when its hops first differ from those of the others there.
type rows struct {
	all    [][]nextHops
	of     []int32 // by switch
	filled []int   // by row: the classes so far
	// copies holds the rows that have split off at the class copiedAt.
	copies   map[split]int32
	copiedAt int
}

type split struct {
	row  int32
	hops nextHops
}

func newRows(switches, classes int) *rows {
	return &rows{all: [][]nextHops{make([]nextHops, classes)}, of: make([]int32, switches), filled: []int{0}, copiedAt: None}
}

// set takes the classes in ascending order, and each switch at most once for a class.
func (r *rows) set(sw, class int, hops nextHops) {
	switch row := r.of[sw]; {
	case r.filled[row] <= class:
		r.all[row][class], r.filled[row] = hops, class+1
	case r.all[row][class] != hops:
		r.of[sw] = r.copyOf(split{row, hops}, class)
	}
}

func (r *rows) copyOf(s split, class int) int32 {
	if r.copiedAt != class {
		r.copies, r.copiedAt = map[split]int32{}, class
	}
	row, found := r.copies[s]
	if !found {
		row, r.copies[s] = int32(len(r.all)), int32(len(r.all))
		r.all, r.filled = append(r.all, slices.Clone(r.all[s.row])), append(r.filled, class+1)
		r.all[row][class] = s.hops
	}
	return row
}
