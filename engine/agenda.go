package engine

// agendaBlock is the number of LPs that share one summary time.
const agendaBlock = 32

// agenda holds the time of the next event of each of a worker's LPs. A second
// level of minima lets a window pass over idle LPs a block at a time.
type agenda struct {
	ids       []uint32
	next      []Time
	loads     []int64 // recent events
	blocks    []Time
	backwards bool // in its next window
}

func (a *agenda) reset() {
	a.ids, a.next, a.loads, a.blocks = a.ids[:0], a.next[:0], a.loads[:0], a.blocks[:0]
}

// add appends an LP and returns its index.
func (a *agenda) add(id uint32, next Time, load int64) uint32 {
	index := uint32(len(a.ids))
	if index%agendaBlock == 0 {
		a.blocks = appendApart(a.blocks, Never)
	}
	a.ids, a.next, a.loads = append(a.ids, id), appendApart(a.next, Never), appendApart(a.loads, load)
	a.note(index, next)
	return index
}

// note records that an LP has an event at the given time.
func (a *agenda) note(index uint32, at Time) {
	a.next[index] = min(a.next[index], at)
	a.blocks[index/agendaBlock] = min(a.blocks[index/agendaBlock], at)
}

func (a *agenda) earliest() Time {
	earliest := Never
	for _, at := range a.blocks {
		earliest = min(earliest, at)
	}
	return earliest
}

// appendApart appends to a slice that fills whole cache lines from the start,
// so that no two workers write to one line.
func appendApart[T ~int64](list []T, value T) []T {
	if list == nil {
		list = make([]T, 0, cacheLine/8)
	}
	return append(list, value)
}
