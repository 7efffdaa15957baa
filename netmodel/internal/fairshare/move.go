package fairshare

import "github.com/weftsim/weft/engine"

// Absorb takes over another solver's flows, between instants.
func (s *Solver[T]) Absorb(other *Solver[T]) {
	moved := make([]slot, len(other.table.flows))
	for old, state := range other.table.flows {
		if state.peak == 0 {
			continue
		}
		links := other.table.linksOf(slot(old))
		own := s.open(links)
		moved[old], state.batch = own, 0
		s.table.flows[own], s.table.sizes[own], s.values[own] = state, other.table.sizes[old], other.values[old]
		if !state.isRunning {
			s.starts.Push(state.began, own)
			continue
		}
		for i, place := range other.table.placesOf(slot(old))[:len(links)] {
			s.table.placesOf(own)[i], s.links.all[links[i]].flows[place] = place, own
		}
	}
	for id, b := range other.calendar.batches {
		for _, e := range b.ends {
			if int(other.table.flows[e.Value].batch) == id {
				s.calendar.put(moved[e.Value], &s.table.flows[moved[e.Value]], e.Key)
			}
		}
	}
	s.calendar.close(&s.table)
	for _, due := range other.dueLater {
		s.dueLater.Push(due.Key, due.Value)
	}
	other.reset()
}

// Drain removes all flows, between instants. It shows each to a function that starts none,
// with the work that it has left now, and with now or else its later start.
func (s *Solver[T]) Drain(now engine.Time, left func(at engine.Time, f Flow, value *T)) {
	for f := range slot(len(s.table.flows)) {
		state := &s.table.flows[f]
		if state.peak == 0 {
			continue
		}
		state.advance(now)
		if left(max(now, state.began), s.table.describe(f), &s.values[f]); state.isRunning {
			s.unlink(f)
			s.release(f)
		}
	}
	s.reset()
}

func (s *Solver[T]) reset() { *s = New[T](s.links, s.Reference) }
