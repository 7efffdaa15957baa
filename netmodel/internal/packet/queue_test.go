package packet_test

import (
	"slices"
	"testing"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/packet"
)

func insert(q *packet.Queue, at engine.Time, head packet.Header, name int64) {
	q.Insert(&packet.Arrival{At: at, Event: packet.Packet{Head: head, Seq: name}})
}

func wantOrder(t *testing.T, q *packet.Queue, want ...int64) {
	t.Helper()
	var got []int64
	for ; !q.IsEmpty(); q.Drop(1) {
		got = append(got, q.First().Event.Seq)
	}
	if !slices.Equal(got, want) || q.First().At != engine.Never {
		t.Errorf("got %v and then an entry at %d, want %v and the sentinel", got, q.First().At, want)
	}
}

func TestQueueOrdersByTimeClassPortAndInsertion(t *testing.T) {
	q := packet.NewQueue()
	insert(&q, 9, 0, 6)
	insert(&q, 5, packet.ClassInstant, 5)
	insert(&q, 5, packet.ClassAck, 4)
	insert(&q, 5, packet.OnPort(2), 2)
	insert(&q, 5, packet.OnPort(2), 3)
	insert(&q, 5, packet.OnPort(1), 1)
	for name := range int64(4) { // past the first array
		insert(&q, 10, 0, 7+name)
	}
	wantOrder(t, &q, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10)
}

func TestAdmittedEntriesAreNotOvertaken(t *testing.T) {
	q := packet.NewQueue()
	insert(&q, 5, packet.OnPort(2), 1)
	q.Admit()
	insert(&q, 5, packet.OnPort(1), 2)
	wantOrder(t, &q, 1, 2)
}

// A stale timer can fire after the last callback, from which a broken deadlock goes on.
func TestEntryEarlierThanOneThatIsGone(t *testing.T) {
	q := packet.NewQueue()
	insert(&q, 900, 0, 1)
	q.Pop()
	insert(&q, 100, 0, 2)
	wantOrder(t, &q, 2)
}
