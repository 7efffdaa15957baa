package engine

// Parcel is an event that the receiving LP keeps in order itself.
type Parcel[E any] struct {
	At    Time
	Event E
}

// place says where an LP lives: with which worker, and where in its agendas.
type place struct{ worker, side, index uint32 }

// letter is a posted event.
type letter[E any] struct {
	at         Time
	origin, to uint32
	event      E
}

// batch is all the parcels that one worker shipped to one LP in a window.
type batch[E any] struct {
	to      int32
	parcels []Parcel[E]
}

// mailbag is what one worker sends to another in a window.
type mailbag[E any] struct {
	letters []letter[E]
	batches []batch[E]
}

// outbox is what one worker sends in a window. Each worker has two, for even
// and odd windows: it fills one while the others read the other, so one barrier
// per window is enough and nothing is locked.
type outbox[E any] struct {
	bags  []mailbag[E] // by receiving worker
	boxes []box[E]     // by receiving LP
	used  []int32      // the boxes that are open
}

// largestIdleBox is the most parcels for which a box keeps room after a single burst.
const largestIdleBox = 2048

type box[E any] struct {
	parcels  []Parcel[E]
	open     bool
	wasLarge bool // when it was last used
}

// sender is the part of a Context that sends mail.
type sender[E any] struct {
	outbox[E]
	places   []place // shared, and written only during a pause
	mailNext bySide  // the earliest in the outbox
	// addressees are the workers that it has sent to since LPs last moved.
	addressees  []uint32
	isAddressee []bool
	introduced  int // addressees that know so
}

// Box returns the parcels that are being shipped to another LP, for the caller
// to append to. A parcel must lie at least one look-ahead after
// the moment that caused it; one that would land in the current window fails
// the run.
func (s *sender[E]) Box(to int32) *[]Parcel[E] {
	box := &s.boxes[to]
	if !box.open {
		box.open, s.used = true, append(s.used, to)
	}
	return &box.parcels
}

func (s *sender[E]) bagFor(lp int32) *mailbag[E] {
	worker := s.places[lp].worker
	if !s.isAddressee[worker] {
		s.isAddressee[worker], s.addressees = true, append(s.addressees, worker)
	}
	return &s.bags[worker]
}

func (s *sender[E]) post(to int32, origin uint32, at Time) *E {
	side := s.places[to].side
	s.mailNext[side] = min(s.mailNext[side], at)
	bag := s.bagFor(to)
	bag.letters = append(bag.letters, letter[E]{at: at, origin: origin, to: uint32(to)})
	return &bag.letters[len(bag.letters)-1].event
}

// seal puts the window's parcels in the bags.
func (s *sender[E]) seal() {
	for _, to := range s.used {
		parcels := s.boxes[to].parcels
		if len(parcels) == 0 {
			continue
		}
		side := s.places[to].side
		next := s.mailNext[side]
		for i := range parcels {
			next = min(next, parcels[i].At)
		}
		s.mailNext[side] = next
		bag := s.bagFor(to)
		bag.batches = append(bag.batches, batch[E]{to, parcels})
	}
}

// reclaimedParcels is about as many as stay in the cache until their boxes are filled.
const reclaimedParcels = 8192

// empty makes a worker's outbox ready for a window.
func (s *sender[E]) empty(worker uint32) {
	parcels := 0
	for _, to := range s.used {
		parcels += len(s.boxes[to].parcels)
	}
	for _, to := range s.used {
		box := &s.boxes[to]
		// Another core has read these lines. Writes in a tight loop take them back many
		// at a time, while the model would wait for each.
		if parcels <= reclaimedParcels && s.places[to].worker != worker {
			for i := range box.parcels {
				box.parcels[i].At = 0
			}
		}
		isLarge := len(box.parcels) > largestIdleBox/2
		if box.parcels, box.open = box.parcels[:0], false; cap(box.parcels) > largestIdleBox && (!isLarge || !box.wasLarge) {
			box.parcels = nil
		}
		box.wasLarge = isLarge
	}
	s.used = s.used[:0]
	for _, to := range s.addressees {
		s.bags[to].empty()
	}
}

func (b *mailbag[E]) empty() {
	if len(b.letters)+len(b.batches) > 0 {
		clear(b.batches) // or they would keep the boxes' arrays alive
		b.letters, b.batches = b.letters[:0], b.batches[:0]
	}
}

// forwardMail readdresses the last window's mail after LPs have moved. It all
// goes into the bags of worker 0, which is never left out of a round.
func forwardMail[E any](workers []*worker[E], parity int) {
	var all mailbag[E]
	for _, w := range workers {
		c := &w.context
		for _, to := range c.addressees {
			bag := &w.bags[parity][to]
			all.letters, all.batches = append(all.letters, bag.letters...), append(all.batches, bag.batches...)
			bag.empty()
			w.bags[1-parity][to].empty() // a worker that is left out would not
			c.isAddressee[to] = false
		}
		c.addressees, c.introduced = c.addressees[:0], 0
		clear(w.senders)
	}
	first := &workers[0].context
	first.bags = workers[0].bags[parity]
	for _, l := range all.letters {
		bag := first.bagFor(int32(l.to))
		bag.letters = append(bag.letters, l)
	}
	for _, b := range all.batches {
		bag := first.bagFor(b.to)
		bag.batches = append(bag.batches, b)
	}
	workers[0].introduce(workers)
}
