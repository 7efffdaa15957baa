package netmodel

import "unsafe"

// A fabric of this many ports no longer fits in the processor's caches, and each
// site is cold whenever its turn comes.
const coldFabricPorts = 8192

// warm reads what a site is about to need. The model follows pointers, and would
// wait for memory once for each; here the loads of each loop are independent, so
// the processor waits for many at once. Go has no other way to prefetch.
func (s *site) warm(parcels [][]arrival) {
	count := 0
	for _, batch := range parcels {
		count += len(batch)
	}
	var sum byte
	switch {
	case len(s.nics) == 0 && 2*count >= len(s.downlinks):
		for _, out := range s.downlinks {
			sum += touch(unsafe.Pointer(out), unsafe.Offsetof(out.paused))
		}
		for _, out := range s.downlinks {
			sum += out.queue.touch()
		}
	case s.remoteFlows > 0 && (count > 0 || s.stationSet.due < s.c.WindowEnd()):
		for _, n := range s.networkNICs {
			sum += touch(unsafe.Pointer(n), unsafe.Offsetof(n.node))
		}
		for _, n := range s.networkNICs {
			sum += touch(unsafe.Pointer(n.station), unsafe.Offsetof(n.station.timers))
			if len(n.turns.pairs) > 0 && n.turns.pairs[0] != nil {
				sum += touch(unsafe.Pointer(n.turns.pairs[0]), unsafe.Offsetof(n.turns.pairs[0].nic))
			}
		}
		for _, n := range s.networkNICs[:min(count, len(s.networkNICs))] {
			if sum += n.station.queue.touch(); cap(n.acks) > 0 {
				sum += byte(n.acks[:1][0].seq)
			}
		}
	}
	s.warmed = sum
}

// touch reads a byte of each cache line of a value.
func touch(value unsafe.Pointer, bytes uintptr) byte {
	sum := *(*byte)(unsafe.Add(value, bytes-1))
	for offset := uintptr(0); offset < bytes; offset += 64 {
		sum += *(*byte)(unsafe.Add(value, offset))
	}
	return sum
}

// touch reads the entries round the queue's end, where the next will go.
func (q *queue) touch() byte {
	return byte(q.at(q.tail-step).At + q.at(q.tail).At + q.at(min(q.tail+2*step, q.limit)).At)
}
