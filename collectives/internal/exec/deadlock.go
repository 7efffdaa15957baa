package exec

import (
	"cmp"
	"slices"

	"github.com/weftsim/weft/collectives/internal/tag"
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

// claim records data that came before its receive.
func (d *dispatcher) claim(phase, position uint32) {
	if s := d.rank.streams.find(phase); s != nil && s.running {
		return
	}
	// A graph may be sent thousands of messages ahead, and they wait in no queue.
	if s := d.rank.shard.schedule; d.rank.graph != nil && s.Phases[phase].Queue == s.TransferQueue() {
		return
	}
	if i := slices.IndexFunc(d.claims, func(c claim) bool { return c.phase == phase }); i >= 0 {
		d.claims[i].position = min(d.claims[i].position, position)
	} else {
		d.claims = append(d.claims, claim{phase, position})
	}
	d.honourClaims()
}

func (d *dispatcher) honourClaims() {
	for i := 0; i < len(d.claims); i++ {
		c := d.claims[i]
		if s := d.rank.streams.find(c.phase); s != nil && c.position < d.queues[s.phase.Queue].started {
			d.start(s, c.position)
			i = -1 // that changed the claims, and gave away another position
		}
	}
}

// breakDeadlock is for the rare deadlock in which no flow tells anyone, as when
// two roots of trees wait for each other's leaves. Once no event is left, every
// rank starts its oldest waiting stream; as all issue in the same order, the
// oldest of all then runs everywhere. It returns when the run goes on, if it does.
func (e *Executor) breakDeadlock() engine.Time {
	// A stuck flow stalls the run whatever else starts, and its packets may have
	// taken the network past the last callback.
	if c := e.network.Counters(); c.FlowsStarted > c.Flows {
		return engine.Never
	}
	at, next := e.lastCallback()+1, engine.Never
	if e.schedule.Job.Graphs != nil && chooseOutOfTurn(e, at) {
		return at
	}
	for id := range e.ranks {
		if r := &e.ranks[id]; r.dispatcher.oldestWaiting() != nil {
			e.network.WakeAt(at, r.gpu, tag.Deadlock)
			next = at
		}
	}
	return next
}

func (d *dispatcher) oldestWaiting() *stream {
	var waiting []*stream
	for i := range d.queues {
		waiting = append(waiting, d.queues[i].waiting...)
	}
	if len(waiting) == 0 {
		return nil
	}
	return slices.MinFunc(waiting, func(a, b *stream) int { return cmp.Compare(a.id, b.id) })
}

func (d *dispatcher) startOldest() {
	if s := d.oldestWaiting(); s != nil {
		d.start(s, d.queues[s.phase.Queue].started)
		d.honourClaims()
	}
}
