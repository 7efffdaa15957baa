package blueprint

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/config"
	"github.com/weftsim/weft/netmodel/internal/topology"
)

// Pair stands for all links between two nodes, of which A is the lower.
type Pair struct{ A, B int32 }

// PairOf takes the nodes in any order.
func PairOf[N int | int32](a, b N) Pair { return Pair{int32(min(a, b)), int32(max(a, b))} }

// Condition is the state of a pair's links.
type Condition struct {
	Factor   float64 // of their rates
	IsDown   bool
	Unrouted bool // the routes avoid them, which lags behind IsDown
}

// Healthy is the condition of links without faults.
func Healthy() Condition { return Condition{Factor: 1} }

// Rate returns what the condition leaves of a link's rate.
func (c Condition) Rate(whole int64) int64 {
	if c.Factor == 1 { // a float64 cannot hold every rate
		return whole
	}
	return max(1, int64(math.Round(float64(whole)*c.Factor)))
}

// Change gives a pair another condition.
type Change struct {
	Pair
	Condition
	At engine.Time
	// FailAt is when the links are next down, from At on, or engine.Never.
	FailAt engine.Time
	// Mends says that flows which got nothing through may do so from now on.
	Mends bool
}

func endOf(f config.Failure) engine.Time { return cmp.Or(f.Until, engine.Never) }

// slowForGood returns the topology with the rates of the links that are slow all the
// time, and the other failures. All that follows from a rate then follows from theirs.
func slowForGood(t *topology.Topology, failures []config.Failure) (*topology.Topology, []config.Failure) {
	factors := map[Pair]float64{}
	failures = slices.DeleteFunc(failures, func(f config.Failure) bool {
		lasts := f.Factor > 0 && f.At == 0 && f.Until == 0
		if pair := PairOf(f.A, f.B); lasts {
			factors[pair] = cmp.Or(factors[pair], 1) * f.Factor
		}
		return lasts
	})
	if len(factors) == 0 {
		return t, failures
	}
	slowed := *t
	slowed.Links = slices.Clone(t.Links)
	for i, l := range t.Links {
		if factor, isSlow := factors[PairOf(l.A, l.B)]; isSlow {
			slowed.Links[i].Rate = topology.Rate(Condition{Factor: factor}.Rate(int64(l.Rate)))
		}
	}
	return &slowed, failures
}

// changesOf returns the changes of one pair after another, each by time.
func changesOf(c *config.Config) (changes []Change) {
	byPair := map[Pair][]config.Failure{}
	for _, f := range c.Failures {
		byPair[PairOf(f.A, f.B)] = append(byPair[PairOf(f.A, f.B)], f)
	}
	for _, pair := range slices.SortedFunc(maps.Keys(byPair), func(a, b Pair) int { return cmp.Or(cmp.Compare(a.A, b.A), cmp.Compare(a.B, b.B)) }) {
		changes = append(changes, historyOf(byPair[pair], c.RerouteDelay).changes(pair)...)
	}
	return changes
}

// history is what befalls one pair.
type history struct {
	slow, down, unrouted []config.Failure
}

// historyOf joins the outages that overlap. The routes never hear of one that is over
// before they would follow it.
func historyOf(failures []config.Failure, rerouteDelay engine.Time) (h history) {
	slices.SortStableFunc(failures, func(a, b config.Failure) int { return cmp.Compare(a.At, b.At) })
	for _, f := range failures {
		f.Until = endOf(f)
		if last := len(h.down) - 1; f.Factor > 0 {
			h.slow = append(h.slow, f)
		} else if last >= 0 && f.At <= h.down[last].Until {
			h.down[last].Until = max(h.down[last].Until, f.Until)
		} else {
			h.down = append(h.down, f)
		}
	}
	later := func(at engine.Time) engine.Time { return min(at, engine.Never-rerouteDelay) + rerouteDelay }
	for _, f := range h.down {
		if later(f.At) < f.Until {
			h.unrouted = append(h.unrouted, config.Failure{At: later(f.At), Until: later(f.Until)})
		}
	}
	return h
}

func (h history) at(now engine.Time) Condition {
	holds := func(f config.Failure) bool { return f.At <= now && now < f.Until }
	c := Condition{Factor: 1, IsDown: slices.ContainsFunc(h.down, holds), Unrouted: slices.ContainsFunc(h.unrouted, holds)}
	for _, f := range h.slow {
		if holds(f) {
			c.Factor *= f.Factor
		}
	}
	return c
}

// mends holds for a link, a route or a rate that comes back, and for routes that leave a dead link.
func mends(was, is Condition) bool {
	return was.IsDown && (!is.IsDown || is.Unrouted && !was.Unrouted) || was.Unrouted && !is.Unrouted || is.Factor > was.Factor
}

func (h history) changes(pair Pair) (changes []Change) {
	var times []engine.Time
	for _, f := range slices.Concat(h.slow, h.down, h.unrouted) {
		times = append(times, f.At, f.Until)
	}
	slices.Sort(times)
	was, outages := Healthy(), h.down
	for _, now := range times {
		is := h.at(now)
		if is == was || now == engine.Never {
			continue
		}
		change := Change{Pair: pair, Condition: is, At: now, FailAt: engine.Never, Mends: mends(was, is)}
		if len(outages) > 0 && outages[0].Until <= now {
			outages = outages[1:]
		}
		if len(outages) > 0 {
			change.FailAt = outages[0].At
		}
		changes, was = append(changes, change), is
	}
	return changes
}
