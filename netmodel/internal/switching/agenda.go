package switching

import (
	"math"
	"math/bits"

	"github.com/weftsim/weft/engine"
)

// agenda orders a switch's ports by due time and number through one subwindow, so
// that a step need not look at them all. It is a tournament: the leaves are the
// ports, and each node holds the least key below it.
type agenda struct {
	keys []int64 // from 1; the leaves are the second half
	end  engine.Time
}

const (
	portBits = 16
	notDue   = math.MaxInt64
)

// key counts time back from the end, which leaves room for the port.
func (a *agenda) key(due engine.Time, port int) int64 {
	if due >= a.end {
		return notDue
	}
	return int64(due-a.end)<<portBits | int64(port)
}

func (a *agenda) fill(ports []Port, end engine.Time) {
	if a.end = end; a.keys == nil {
		a.keys = make([]int64, 2<<bits.Len(uint(len(ports)-1)))
		for i := range a.keys {
			a.keys[i] = notDue
		}
	}
	leaves := a.keys[len(a.keys)/2:]
	for i := range ports {
		leaves[i] = a.key(ports[i].Due, i)
	}
	for i := len(leaves) - 1; i > 0; i-- {
		a.keys[i] = min(a.keys[2*i], a.keys[2*i+1])
	}
}

func (a *agenda) set(port int, due engine.Time) {
	keys, key := a.keys, a.key(due, port)
	i := len(keys)/2 + port
	for keys[i] = key; i > 1; keys[i] = key {
		key, i = min(key, keys[i^1]), i/2
	}
}

// takeFirst appends the ports that are due first, and returns their time or engine.Never.
func (a *agenda) takeFirst(ports []Port, ready []*Port) (engine.Time, []*Port) {
	first := a.keys[1]
	if first == notDue {
		return engine.Never, ready
	}
	for key := first; key>>portBits == first>>portBits; key = a.keys[1] {
		port := int(key & (1<<portBits - 1))
		ready = append(ready, &ports[port])
		a.set(port, engine.Never)
	}
	return a.end + engine.Time(first>>portBits), ready
}
