// Package attachment keeps what a packet carries beyond its four words, such as
// telemetry or a selective ACK. The packet holds only a handle.
package attachment

import (
	"slices"
	"sync"
	"sync/atomic"
)

// A handle is a shelf, a page and a line.
const (
	linesPerPage  = 1 << 8
	pagesPerShelf = 1 << 12
	shelves       = 1 << 12
)

// Store is shared by all LPs, but an attachment belongs to its packet: only the LP
// that has the packet touches it, and the barrier orders one LP after the last.
// Which handle a packet gets depends on scheduling, and nothing depends on that.
type Store[T any] struct {
	pages uint32
	// spare holds the handles that LPs have too many of, a page's worth to an entry.
	// Packets that are dropped or get no ACK leave theirs far from where they were taken.
	spare   [][]uint32
	lock    sync.Mutex // of pages and spare
	shelves [shelves]atomic.Pointer[[pagesPerShelf]*[linesPerPage]T]
}

// At returns an attachment. A new one holds what its last packet left there.
func (s *Store[T]) At(handle uint32) *T {
	page := handle / linesPerPage
	return &s.shelves[page/pagesPerShelf].Load()[page%pagesPerShelf][handle%linesPerPage]
}

// giveBack takes a page's worth of unused handles.
func (s *Store[T]) giveBack(handles []uint32) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.spare = append(s.spare, slices.Clone(handles))
}

// take appends a page's worth of unused handles.
func (s *Store[T]) take(handles []uint32) []uint32 {
	s.lock.Lock()
	defer s.lock.Unlock()
	if last := len(s.spare) - 1; last >= 0 {
		handles, s.spare = append(handles, s.spare[last]...), s.spare[:last]
		return handles
	}
	s.pages++ // the first stays unused, so that no handle is 0
	shelf := &s.shelves[s.pages/pagesPerShelf]
	if shelf.Load() == nil {
		shelf.Store(new([pagesPerShelf]*[linesPerPage]T))
	}
	shelf.Load()[s.pages%pagesPerShelf] = new([linesPerPage]T)
	for line := range uint32(linesPerPage) {
		handles = append(handles, s.pages*linesPerPage+line)
	}
	return handles
}

const mostFree = 3 * linesPerPage

// Pool holds one LP's unused handles.
type Pool[T any] struct {
	*Store[T]
	free []uint32
}

// Take returns an unused handle, which is not 0.
func (p *Pool[T]) Take() uint32 {
	if len(p.free) == 0 {
		p.free = p.take(p.free)
	}
	handle := p.free[len(p.free)-1]
	p.free = p.free[:len(p.free)-1]
	return handle
}

// Release takes back a handle from any pool of the store.
func (p *Pool[T]) Release(handle uint32) {
	if p.free = append(p.free, handle); len(p.free) == mostFree {
		p.giveBack(p.free[mostFree-linesPerPage:])
		p.free = p.free[:mostFree-linesPerPage]
	}
}
