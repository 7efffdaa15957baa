package engine_test

import (
	"cmp"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/seeded"
)

// token is an event of the random model. It passes itself on while it has lives.
type token struct {
	id    uint64
	lives int
}

// way is how an event is added. The values are the order within a nanosecond.
type way int

const (
	posted way = iota
	scheduled
	keyed
	shipped // the receiver makes it a keyed event
)

type move struct {
	way   way
	to    int32
	at    engine.Time
	token token
}

type visit struct {
	at engine.Time
	id uint64
}

// model is a random model. What an LP does depends on all that it has seen, so
// two events that swap places change the rest of the run.
type model struct {
	lps       int32
	lookahead engine.Time
	delays    []engine.Time
	sided     bool // mail between LPs that are both even, or both odd, takes two look-aheads
	starts    []move
	injected  []move // each in a pause at its time, ascending
}

type node struct {
	*model
	id     int32
	state  uint64
	visits []visit
}

func (m *model) nodes() []node {
	nodes := make([]node, m.lps)
	for i := range nodes {
		nodes[i] = node{model: m, id: int32(i)}
	}
	return nodes
}

func (n *node) react(now engine.Time, t token) (next move, moves bool) {
	n.visits = append(n.visits, visit{now, t.id})
	var random rand.PCG
	random.Seed(n.state, t.id)
	n.state = random.Uint64()
	next = move{way(random.Uint64() % 4), n.id, now + n.delays[random.Uint64()%uint64(len(n.delays))], token{random.Uint64(), t.lives - 1}}
	if next.way == posted || next.way == shipped {
		next.to, next.at = int32(random.Uint64()%uint64(n.lps)), next.at+n.lookahead
		if n.sided && next.to%2 == n.id%2 {
			next.at += n.lookahead
		}
	}
	return next, t.lives > 0
}

func keyOf(t token) engine.Key { return engine.Key{Major: t.id % 3, Minor: t.id} }

func (n *node) Run(c *engine.Context[token]) {
	for _, parcels := range c.Parcels() {
		for _, p := range parcels {
			*c.ScheduleKeyed(p.At, keyOf(p.Event)) = p.Event
		}
	}
	for event := c.Next(); event != nil; event = c.Next() {
		switch m, moves := n.react(c.Now(), *event); {
		case !moves:
		case m.way == posted:
			*c.Post(m.to, m.at) = m.token
		case m.way == scheduled:
			*c.Schedule(m.at) = m.token
		case m.way == keyed:
			*c.ScheduleKeyed(m.at, keyOf(m.token)) = m.token
		default:
			box := c.Box(m.to)
			*box = append(*box, engine.Parcel[token]{At: m.at, Event: m.token})
		}
	}
}

// pending is an event of the reference, whose one list is sorted by these fields.
type pending struct {
	move
	origin int32
	key    engine.Key
	serial int
}

func comparePending(a, b pending) int {
	if a.at != b.at {
		return cmp.Compare(a.at, b.at)
	}
	return cmp.Or(cmp.Compare(a.way, b.way), cmp.Compare(a.origin, b.origin),
		cmp.Compare(a.key.Major, b.key.Major), cmp.Compare(a.key.Minor, b.key.Minor), cmp.Compare(a.serial, b.serial))
}

// reference runs a model without windows, workers or mail.
func (m *model) reference() []node {
	nodes, injected := m.nodes(), m.injected
	var list []pending
	serial := 0
	add := func(next move, origin int32) {
		serial++
		p := pending{move: next, serial: serial}
		if next.way == posted {
			p.origin = origin
		} else if next.way >= keyed {
			p.way, p.key = keyed, keyOf(next.token)
		}
		place, _ := slices.BinarySearchFunc(list, p, comparePending)
		list = slices.Insert(list, place, p)
	}
	for _, start := range m.starts {
		add(start, 0)
	}
	for len(list)+len(injected) > 0 {
		if len(injected) > 0 && (len(list) == 0 || injected[0].at <= list[0].at) {
			add(injected[0], 0)
			injected = injected[1:]
			continue
		}
		first := list[0]
		list = list[1:]
		if next, moves := nodes[first.to].react(first.at, first.token); moves {
			add(next, first.to)
		}
	}
	return nodes
}

func (m *model) run(options engine.Options) ([]node, engine.Stats, error) {
	nodes, injected := m.nodes(), m.injected
	processes := make([]engine.Process[token], len(nodes))
	for i := range nodes {
		processes[i] = &nodes[i]
	}
	for lp := 0; m.sided && lp < len(nodes); lp++ {
		options.Sides, options.SideLookahead = append(options.Sides, lp%2 == 1), 2*m.lookahead
	}
	e := engine.New(processes, options)
	for _, start := range m.starts {
		e.Inject(start.to, start.at, start.token)
	}
	err := e.Run(func(next engine.Time) (engine.Time, bool) {
		for ; len(injected) > 0; injected = injected[1:] {
			if injected[0].at > next {
				return injected[0].at, true
			}
			e.Inject(injected[0].to, injected[0].at, injected[0].token)
			next = min(next, injected[0].at)
		}
		return engine.Never, true
	})
	return nodes, e.Stats(), err
}

func drawModel(t *rapid.T) *model {
	m := &model{
		lps:       rapid.SampledFrom([]int32{9, 70, 2, 1}).Draw(t, "LPs"),
		lookahead: rapid.SampledFrom([]engine.Time{500, 1, 7, 5000, 40_000}).Draw(t, "look-ahead"),
		delays:    append(rapid.SliceOfN(rapid.SampledFrom([]engine.Time{1, 2, 500, 1024, 5000, 1e6}), 0, 3).Draw(t, "delays"), 0),
		sided:     rapid.Bool().Draw(t, "sides"),
	}
	lp := rapid.Int32Range(0, m.lps-1)
	for i := range rapid.SampledFrom([]int32{150, 20, 1}).Draw(t, "tokens") {
		m.starts = append(m.starts, move{scheduled, i % m.lps, engine.Time(i % 2), token{uint64(i), 6}})
	}
	at := engine.Time(0)
	for i := range rapid.Uint64Range(0, 6).Draw(t, "pauses") {
		at += rapid.SampledFrom([]engine.Time{m.lookahead, m.lookahead/2 + 1, 0, 3e6}).Draw(t, "time to the pause")
		m.injected = append(m.injected, move{scheduled, lp.Draw(t, "LP"), at, token{1000 + i, 6}})
	}
	return m
}

func TestRandomModelsRunAsInOneQueue(t *testing.T) {
	seeded.Check(t, 40, func(t *rapid.T) {
		m := drawModel(t)
		want, events := m.reference(), int64(7*(len(m.starts)+len(m.injected)))
		var windows []int64
		for _, options := range []engine.Options{
			{Workers: 1}, {Workers: 2}, {Workers: 3}, {Workers: 8}, {Workers: 64}, {Workers: 21, Project: 5}, {Workers: 2, Lookahead: m.lookahead/3 + 1},
		} {
			options.Lookahead = cmp.Or(options.Lookahead, m.lookahead)
			got, stats, err := m.run(options)
			if err != nil || !reflect.DeepEqual(got, want) || stats.Events != events {
				t.Fatalf("%+v: error %v, %d of %d events, same as the reference: %v", options, err, stats.Events, events, reflect.DeepEqual(got, want))
			}
			windows = append(windows, stats.Windows)
		}
		if len(slices.Compact(windows[:6])) != 1 {
			t.Fatalf("the number of windows depends on the workers")
		}
	})
}

// The load is heavy, then light, then heavy again, and every spread moves every
// LP while its mail is under way.
func TestLPsMoveBetweenWorkers(t *testing.T) {
	m := &model{lps: 40, lookahead: 500, delays: []engine.Time{0, 1, 100}}
	for i := range int32(120) {
		m.starts = append(m.starts, move{scheduled, i % m.lps, 0, token{uint64(i), 60}})
	}
	m.starts = append(m.starts, move{scheduled, 0, 0, token{999, 600}})
	for i := range int32(40) {
		m.injected = append(m.injected, move{scheduled, i, engine.Time(i) * 2500, token{uint64(1000 + i), 0}})
	}
	for i := range int32(120) {
		m.injected = append(m.injected, move{scheduled, i % m.lps, 100_000 + engine.Time(i/100*i*100), token{uint64(2000 + i), 60}})
	}
	var spreads []int
	got, _, err := m.run(engine.Options{Lookahead: m.lookahead, Workers: 4, Spread: func(loads []int64, workers int) []int {
		spreads = append(spreads, workers)
		owners := make([]int, len(loads))
		for lp := range owners {
			owners[lp] = (lp*lp + len(spreads)) % workers
		}
		return owners
	}})
	if err != nil || !reflect.DeepEqual(got, m.reference()) {
		t.Errorf("the run differs from the reference; error %v", err)
	}
	if light := slices.Index(spreads, 1); light < 2 || !slices.Contains(spreads[light:], 4) {
		t.Errorf("the LPs were spread over %v workers; want 4 several times, then 1, then 4", spreads)
	}
}

// Nothing asks for a pause here, so the engine must end its epochs by itself.
func TestLongRunPausesAndRebalances(t *testing.T) {
	m := &model{lps: 8, lookahead: 500, delays: []engine.Time{0, 1, 100}}
	for i := range int32(200) {
		m.starts = append(m.starts, move{scheduled, i % m.lps, 0, token{uint64(i), 750}})
	}
	var lastLoads []int64
	got, _, err := m.run(engine.Options{Lookahead: m.lookahead, Workers: 2, Spread: func(loads []int64, workers int) []int {
		owners := make([]int, len(loads))
		if lastLoads != nil && slices.Max(lastLoads) > 0 {
			t.Error("balanced LPs were spread again")
		}
		if lastLoads = loads; slices.Max(loads) > 0 { // at first, all are with worker 0
			for lp := range owners {
				owners[lp] = lp % workers
			}
		}
		return owners
	}})
	want, _, _ := m.run(engine.Options{Lookahead: m.lookahead})
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("the run differs from one worker's; error %v", err)
	}
	if total := slices.Min(lastLoads) * 8; total == 0 || total >= 200*700 {
		t.Errorf("the LPs were last spread with loads %v, want those of a part of the run", lastLoads)
	}
}
