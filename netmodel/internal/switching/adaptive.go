package switching

import (
	"math/rand/v2"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/lp"
	"github.com/weftsim/weft/netmodel/internal/packet"
)

const (
	// Smaller packets are hashed.
	leastAdaptiveBytes = 100
	// levelLife is how long a switch remembers its ports' levels.
	levelLife = 100 * engine.Nanosecond
	// pausedLevel is above that of any queue.
	pausedLevel = 4
)

// adapter is adaptive routing at one switch: a packet with a choice leaves by a port
// whose queue is at the lowest of four levels.
//
// That depends on the moment, so such a packet waits in Switches.undecided while it is
// on its link. Before the levels are read, the ports run up to its arrival.
type adapter struct {
	fullBytes int64 // against which the levels are measured
	levels    []uint8
	readAt    engine.Time
	random    rand.PCG // not a port's, which draws for a packet at any time before it leaves
	lowest    []uint16 // scratch
}

// Adapt gives a switch adaptive routing, for queues of a given size.
func Adapt(sw *Switch, fullBytes int64) {
	sw.adapter = &adapter{
		fullBytes: fullBytes, levels: make([]uint8, len(sw.ports)), readAt: -levelLife - 1,
		random: sw.owner.site.Stream(sw.node, len(sw.ports), lp.StreamOfPort),
	}
}

func (a *adapter) read(ports []Port, now engine.Time) {
	a.readAt = now
	for i := range ports {
		switch twentieths := 20 * ports[i].queueBytes; {
		case ports[i].paused:
			a.levels[i] = pausedLevel
		case twentieths < a.fullBytes:
			a.levels[i] = 0
		case twentieths < 2*a.fullBytes:
			a.levels[i] = 1
		case twentieths < 4*a.fullBytes:
			a.levels[i] = 2
		default:
			a.levels[i] = 3
		}
	}
}

// choose draws one of the candidates at the lowest level.
func (a *adapter) choose(candidates []uint16) int {
	lowest, least := a.lowest[:0], uint8(pausedLevel)
	for _, port := range candidates {
		if level := a.levels[port]; level < least {
			lowest, least = append(lowest[:0], port), level
		} else if level == least {
			lowest = append(lowest, port)
		}
	}
	a.lowest = lowest
	return int(lowest[a.random.Uint64()%uint64(len(lowest))])
}

// postpone keeps a packet until it arrives.
func (s *Switches) postpone(a *packet.Arrival) {
	s.undecided.Insert(a)
	s.Units.Due = min(s.Units.Due, a.At)
}

// decide routes the postponed packets that arrive before end. One that had no route still
// has none, as Reroute takes them all back.
func decide(s *Switches, end engine.Time) {
	var buffer [8]uint16
	for s.undecided.First().At < end {
		a := *s.undecided.Pop()
		in := &s.entrances[a.Event.Head.Port()]
		sw := in.owner
		candidates := sw.router.Ports(a.Event.Target(), buffer[:0])
		if len(candidates) == 0 {
			s.site.Drop(a.At, a.Event)
			continue
		}
		if a.At-sw.adapter.readAt > levelLife {
			s.runPorts(a.At)
			sw.adapter.read(sw.ports, a.At)
		}
		in.hold(sw.adapter.choose(candidates), a.Event.Head).Add(&a)
	}
	s.undecided.Tidy()
}
