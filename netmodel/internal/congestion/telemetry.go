package congestion

import (
	"slices"
	"sync"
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
	pages uint32
	// spare holds the stacks that LPs have too many of, a page's worth to an entry.
	// Packets that are dropped or get no ACK leave theirs far from the sender.
	spare   [][]uint32
	lock    sync.Mutex // of pages and spare
	shelves [stackShelves]atomic.Pointer[stackShelf]
}

func (s *stackStore) stack(handle uint32) *[]hopReport {
	page := handle / stacksPerPage
	return &s.shelves[page/pagesPerShelf].Load()[page%pagesPerShelf][handle%stacksPerPage]
}

// giveBack takes a page's worth of unused handles.
func (s *stackStore) giveBack(handles []uint32) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.spare = append(s.spare, slices.Clone(handles))
}

// take appends a page's worth of unused handles.
func (s *stackStore) take(handles []uint32) []uint32 {
	s.lock.Lock()
	defer s.lock.Unlock()
	if last := len(s.spare) - 1; last >= 0 {
		handles, s.spare = append(handles, s.spare[last]...), s.spare[:last]
		return handles
	}
	page := s.pages
	s.pages++
	shelf := &s.shelves[page/pagesPerShelf]
	if shelf.Load() == nil {
		shelf.Store(new(stackShelf))
	}
	shelf.Load()[page%pagesPerShelf] = new(stackPage)
	for line := range uint32(stacksPerPage) {
		handles = append(handles, page*stacksPerPage+line)
	}
	return handles
}

const mostFreeStacks = 3 * stacksPerPage

// stackPool holds one LP's unused stacks.
type stackPool struct {
	store *stackStore
	free  []uint32
}

func (p *stackPool) NewStamp(engine.Time) uint32 {
	if len(p.free) == 0 {
		p.free = p.store.take(p.free)
	}
	handle := p.free[len(p.free)-1]
	p.free = p.free[:len(p.free)-1]
	return handle
}

func (p *stackPool) Release(handle uint32) {
	stack := p.store.stack(handle)
	*stack = (*stack)[:0]
	if p.free = append(p.free, handle); len(p.free) == mostFreeStacks {
		p.store.giveBack(p.free[mostFreeStacks-stacksPerPage:])
		p.free = p.free[:mostFreeStacks-stacksPerPage]
	}
}
