package collectives

import (
	"cmp"
	"slices"

	"github.com/weftsim/weft/engine"
)

// Each rank picks from its own queue, so two ranks can start different
// collectives and each wait for the other. Every flow therefore carries its
// collective's position in the sender's order of starts. A rank that gave that
// position to another collective runs both, and passes the position on.

// claim is the earliest position at which another rank started a phase that
// this one has not.
type claim struct {
	phase    uint32
	position uint32
}

// claim notes data that came before its receive.
func (r *rank) claim(phase, position uint32) {
	if s := r.stream(phase); s != nil && s.running {
		return
	}
	if i := slices.IndexFunc(r.claims, func(c claim) bool { return c.phase == phase }); i >= 0 {
		r.claims[i].position = min(r.claims[i].position, position)
	} else {
		r.claims = append(r.claims, claim{phase, position})
	}
	r.honourClaims()
}

func (r *rank) honourClaims() {
	for i := 0; i < len(r.claims); i++ {
		c := r.claims[i]
		if s := r.stream(c.phase); s != nil && c.position < r.queues[s.phase.queue].started {
			r.start(s, c.position)
			i = -1 // that changed the claims, and gave away another position
		}
	}
}

// breakDeadlock is for the rare deadlock in which no flow tells anyone, as when
// two roots of trees wait for each other's leaves. Once no event is left, every
// rank starts its oldest waiting stream; as all issue in the same order, the
// oldest of all then runs everywhere. It returns when the run goes on, if it does.
func (r *Runtime) breakDeadlock() engine.Time {
	at, next := r.lastCallback()+1, engine.Never
	for id := range r.ranks {
		if r.ranks[id].oldestWaiting() != nil {
			r.network.WakeAt(at, int32(id), deadlockTag)
			next = at
		}
	}
	return next
}

func (r *rank) oldestWaiting() *stream {
	var waiting []*stream
	for i := range r.queues {
		waiting = append(waiting, r.queues[i].waiting...)
	}
	if len(waiting) == 0 {
		return nil
	}
	return slices.MinFunc(waiting, func(a, b *stream) int { return cmp.Compare(a.id, b.id) })
}

func (r *rank) startOldest() {
	if s := r.oldestWaiting(); s != nil {
		r.start(s, r.queues[s.phase.queue].started)
		r.honourClaims()
	}
}
