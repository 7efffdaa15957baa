package congestion

import (
	"sync/atomic"

	"github.com/weftsim/weft/engine"
)

// hopReport is what one switch port tells HPCC about itself.
type hopReport struct {
	at         engine.Time
	sentBytes  int64
	queueBytes int64
	rate       int64
}

// A stack's handle is its shelf, page and line.
const (
	stacksPerPage = 1 << 8
	pagesPerShelf = 1 << 12
	stackShelves  = 1 << 12
)

type (
	stackPage  [stacksPerPage][]hopReport
	stackShelf [pagesPerShelf]*stackPage
)

// stackStore keeps the reports that packets collect, which would not fit in an
// event. All LPs share it, but a stack belongs to its packet: only the LP that
// has the packet touches it, and the barrier orders one LP after the last.
// Which handle a packet gets depends on scheduling, and nothing depends on that.
type stackStore struct {
	pages   atomic.Uint32
	shelves [stackShelves]atomic.Pointer[stackShelf]
}

func (s *stackStore) stack(handle uint32) *[]hopReport {
	page := handle / stacksPerPage
	return &s.shelves[page/pagesPerShelf].Load()[page%pagesPerShelf][handle%stacksPerPage]
}

// addPage returns the first of stacksPerPage new handles.
func (s *stackStore) addPage() uint32 {
	page := s.pages.Add(1) - 1
	shelf := &s.shelves[page/pagesPerShelf]
	if shelf.Load() == nil {
		shelf.CompareAndSwap(nil, new(stackShelf))
	}
	shelf.Load()[page%pagesPerShelf] = new(stackPage)
	return page * stacksPerPage
}

// stackPool holds one LP's unused stacks.
type stackPool struct {
	store *stackStore
	free  []uint32
}

func (p *stackPool) NewStamp(engine.Time) uint32 {
	if len(p.free) == 0 {
		first := p.store.addPage()
		for line := range uint32(stacksPerPage) {
			p.free = append(p.free, first+line)
		}
	}
	handle := p.free[len(p.free)-1]
	p.free = p.free[:len(p.free)-1]
	return handle
}

func (p *stackPool) Release(handle uint32) {
	stack := p.store.stack(handle)
	*stack = (*stack)[:0]
	p.free = append(p.free, handle)
}
