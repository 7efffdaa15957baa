package report

import "slices"

// largest keeps the items with the greatest keys, greatest first, and the
// earlier of equal ones.
type largest[T any] struct {
	limit int
	key   func(*T) float64
	items []T
}

func (l *largest[T]) offer(item *T) {
	place, key := len(l.items), l.key(item)
	for place > 0 && l.key(&l.items[place-1]) < key {
		place--
	}
	if place < l.limit && key > 0 {
		l.items = slices.Insert(l.items[:min(len(l.items), l.limit-1)], place, *item)
	}
}

// largestOf returns up to limit items whose keys are above 0.
func largestOf[T any](items []T, limit int, key func(*T) float64) []T {
	l := largest[T]{limit, key, []T{}}
	for i := range items {
		l.offer(&items[i])
	}
	return l.items
}
