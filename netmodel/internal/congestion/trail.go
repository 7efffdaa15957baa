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

// A trail's handle is its shelf, page and line.
const (
	trailsPerPage = 1 << 8
	pagesPerShelf = 1 << 12
	trailShelves  = 1 << 12
)

type (
	trailPage  [trailsPerPage][]hopReport
	trailShelf [pagesPerShelf]*trailPage
)

// trailStore keeps the reports that packets collect, which would not fit in an
// event. All LPs share it, but a trail belongs to its packet: only the LP that
// has the packet touches it, and the barrier orders one LP after the last.
// Which handle a packet gets depends on scheduling, and nothing depends on that.
type trailStore struct {
	pages   atomic.Uint32
	shelves [trailShelves]atomic.Pointer[trailShelf]
}

func (s *trailStore) trail(handle uint32) *[]hopReport {
	page := handle / trailsPerPage
	return &s.shelves[page/pagesPerShelf].Load()[page%pagesPerShelf][handle%trailsPerPage]
}

// addPage returns the first of trailsPerPage new handles.
func (s *trailStore) addPage() uint32 {
	page := s.pages.Add(1) - 1
	shelf := &s.shelves[page/pagesPerShelf]
	if shelf.Load() == nil {
		shelf.CompareAndSwap(nil, new(trailShelf))
	}
	shelf.Load()[page%pagesPerShelf] = new(trailPage)
	return page * trailsPerPage
}

// trailPool holds one LP's unused trails.
type trailPool struct {
	store *trailStore
	free  []uint32
}

func (p *trailPool) NewNote(engine.Time) uint32 {
	if len(p.free) == 0 {
		first := p.store.addPage()
		for line := range uint32(trailsPerPage) {
			p.free = append(p.free, first+line)
		}
	}
	handle := p.free[len(p.free)-1]
	p.free = p.free[:len(p.free)-1]
	return handle
}

func (p *trailPool) Release(handle uint32) {
	trail := p.store.trail(handle)
	*trail = (*trail)[:0]
	p.free = append(p.free, handle)
}
