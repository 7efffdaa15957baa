package fairshare

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/seeded"
)

type capacities struct{ alone, shared float64 }

type problem struct {
	cables []capacities
	flows  []Flow
	starts []engine.Time
}

func draw(random *rand.Rand, cables, flows int, spread engine.Time) (p problem) {
	for range cables {
		alone := []float64{1, 1, 0.25, 4, 1.0 / 3}[random.IntN(5)]
		p.cables = append(p.cables, capacities{alone, alone * []float64{1, 0.95}[random.IntN(2)]})
	}
	for range flows {
		f := Flow{Work: float64(1+random.IntN(4)) * []float64{10_000, 23_456.7}[random.IntN(2)], Peak: []float64{9, 9, 0.2, 0.5}[random.IntN(4)]}
		for _, link := range random.Perm(2 * cables)[:1+random.IntN(min(5, 2*cables))] {
			f.Links, f.Peak = append(f.Links, int32(link)), min(f.Peak, p.cables[link/2].alone)
		}
		f.SharedPeak = f.Peak
		p.flows, p.starts = append(p.flows, f), append(p.starts, engine.Time(random.IntN(5))*spread+engine.Time(random.IntN(2)*random.IntN(int(spread))))
	}
	return p
}

func (p problem) links() *Links {
	links := NewLinks(2 * len(p.cables))
	for id := range int32(2 * len(p.cables)) {
		links.Set(id, p.cables[id/2].alone, p.cables[id/2].shared, id%3 == 0)
	}
	return &links
}

type ending struct {
	at     engine.Time
	slowed bool
	rates  uint64 // the sum of the bits of all that it had
}

// run calls a function after each instant, which may replace the solver.
func (p problem) run(order []int, reference bool, after func(*Solver[int])) (ends []ending, solved int64) {
	ends = make([]ending, len(p.flows))
	s := New[int](p.links(), reference)
	for _, i := range order {
		*s.Start(p.starts[i], &p.flows[i]) = i
	}
	for now := s.Next(); now != engine.Never; now = s.Next() {
		s.End(now, func(i *int, _ []int32, slowed bool) { ends[*i].at, ends[*i].slowed = now, slowed })
		if s.Solve(now); after != nil {
			after(&s)
		}
		for own, f := range s.table.flows {
			if f.peak > 0 {
				ends[s.values[own]].rates += math.Float64bits(f.rate)
			}
		}
	}
	return ends, s.Solved
}

// capacitiesAmong returns each link's capacity while some flows run.
func (p problem) capacitiesAmong(running []int) []float64 {
	left := make([]float64, 2*len(p.cables))
	for id := range left {
		left[id] = p.cables[id/2].alone
	}
	for _, i := range running {
		for _, id := range p.flows[i].Links {
			left[id^1] = p.cables[id/2].shared
		}
	}
	return left
}

// peakAmong returns a flow's peak while some flows run.
func (p problem) peakAmong(running []int, i int) float64 {
	f := p.flows[i]
	if f.SharedPeak < f.Peak && slices.ContainsFunc(running, func(other int) bool { return slices.Contains(p.flows[other].Links, f.Links[0]^1) }) {
		return f.SharedPeak
	}
	return f.Peak
}

// plainRates raises all rates together, and stops each flow at its peak or at a full link.
func (p problem) plainRates(running []int) map[int]float64 {
	rates, left, rising := map[int]float64{}, p.capacitiesAmong(running), slices.Clone(running)
	peaks := make([]float64, len(p.flows))
	for _, i := range running {
		peaks[i] = p.peakAmong(running, i)
	}
	for level := 0.0; len(rising) > 0; {
		counts, step := make([]float64, len(left)), math.Inf(1)
		for _, i := range rising {
			for _, id := range p.flows[i].Links {
				counts[id]++
			}
		}
		for _, i := range rising {
			step = min(step, peaks[i]-level)
			for _, id := range p.flows[i].Links {
				step = min(step, left[id]/counts[id])
			}
		}
		for id := range left {
			left[id] -= step * counts[id]
		}
		level += step
		rising = slices.DeleteFunc(rising, func(i int) bool {
			rates[i] = level
			return peaks[i]-level < 1e-12 || slices.ContainsFunc(p.flows[i].Links, func(id int32) bool { return left[id] < 1e-12 })
		})
	}
	return rates
}

// plainEnds solves everything anew at each start and each end, in continuous time.
func (p problem) plainEnds() []float64 {
	ends, done := make([]float64, len(p.flows)), make([]float64, len(p.flows))
	for now := 0.0; !math.IsInf(now, 1); {
		var running []int
		next := math.Inf(1)
		for i, start := range p.starts {
			if float64(start) > now {
				next = min(next, float64(start))
			} else if ends[i] == 0 {
				running = append(running, i)
			}
		}
		rates := p.plainRates(running)
		for _, i := range running {
			next = min(next, now+(p.flows[i].Work-done[i])/rates[i])
		}
		for _, i := range running {
			if done[i] += (next - now) * rates[i]; done[i] > p.flows[i].Work-1e-6 {
				ends[i] = next
			}
		}
		now = next
	}
	return ends
}

func smallProblem(t *rapid.T) (problem, *rand.Rand) {
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	p := draw(random, rapid.IntRange(1, 40).Draw(t, "cables"), rapid.IntRange(1, 60).Draw(t, "flows"), 30_000)
	if rapid.IntRange(0, 3).Draw(t, "wide") == 3 { // so that ripples meet the filler
		for i := range wideFlows + 8 {
			peak := p.cables[0].alone
			p.flows = append(p.flows, Flow{Links: []int32{0}, Work: float64(1+i%3) * 300, Peak: peak, SharedPeak: peak})
			p.starts = append(p.starts, 30_000)
		}
	}
	for i := range p.flows {
		p.flows[i].SharedPeak *= []float64{1, 0.9}[random.IntN(2)]
	}
	return p, random
}

// No link is overfull, and each flow is at its peak or has a full link where none is faster.
func TestRatesAreMaxMinFairAtEveryInstant(t *testing.T) {
	seeded.Check(t, 300, func(t *rapid.T) {
		p, random := smallProblem(t)
		p.run(random.Perm(len(p.flows)), false, func(s *Solver[int]) {
			var running []int
			rates, fastest := map[int]float64{}, map[int32]float64{}
			for own, f := range s.table.flows {
				if f.isRunning && f.peak > 0 {
					running, rates[s.values[own]] = append(running, s.values[own]), f.rate
				}
			}
			left, plain := p.capacitiesAmong(running), p.plainRates(running)
			for _, i := range running {
				for _, id := range p.flows[i].Links {
					left[id], fastest[id] = left[id]-rates[i], max(fastest[id], rates[i])
				}
			}
			const slack = 1e-9
			for _, i := range running {
				isBottleneck := func(id int32) bool { return left[id] < slack && fastest[id] < rates[i]+slack }
				if f, peak := p.flows[i], p.peakAmong(running, i); slices.Min(left) < -slack || rates[i] > peak || rates[i] < peak && !slices.ContainsFunc(f.Links, isBottleneck) {
					t.Fatalf("flow %d, %+v, has the rate %g, and the links have left %v", i, f, rates[i], left)
				}
				if math.Abs(rates[i]-plain[i]) > slack {
					t.Fatalf("flow %d has the rate %g, want %g", i, rates[i], plain[i])
				}
			}
		})
	})
}

func TestEndsAreThoseOfAPlainSolver(t *testing.T) {
	seeded.Check(t, 300, func(t *rapid.T) {
		p, random := smallProblem(t)
		got, _ := p.run(random.Perm(len(p.flows)), false, nil)
		for i, want := range p.plainEnds() {
			if math.Abs(float64(got[i].at)-want) > 1+want/10_000 { // each end before it was rounded up
				t.Fatalf("flow %d ends at %d, want %g", i, got[i].at, want)
			}
		}
	})
}

func TestNoOrderAndNoShortCutChangesAnEnd(t *testing.T) {
	check := func(t interface{ Fatalf(string, ...any) }, p problem, random *rand.Rand) {
		want, _ := p.run(random.Perm(len(p.flows)), true, nil)
		got, _ := p.run(random.Perm(len(p.flows)), false, func(s *Solver[int]) {
			if random.IntN(20) == 0 {
				other := New[int](s.links, false)
				other.Absorb(s)
				*s = other
			}
		})
		if !slices.Equal(got, want) {
			t.Fatalf("the ends are %v, want %v", got, want)
		}
	}
	seeded.Check(t, 300, func(t *rapid.T) {
		p, random := smallProblem(t)
		for i := range p.flows {
			if p.flows[i].Convoys = random.IntN(2) == 0; random.IntN(2) == 0 {
				p.starts[i] = engine.Time(random.IntN(6))
			}
		}
		check(t, p, random)
	})
	random := rand.New(rand.NewPCG(1, 1))
	check(t, draw(random, 40, 3*crowdFlows, 2_000_000), random)
	check(t, crowdWithFringe(random), random)
}

// crowdWithFringe has a few wide links, and many that few flows share.
func crowdWithFringe(random *rand.Rand) problem {
	p := draw(random, 150, 200, 500_000)
	for range 2 * crowdFlows {
		peak := min(p.cables[0].alone, p.cables[1].alone, p.cables[2].alone)
		p.flows = append(p.flows, Flow{Links: []int32{random.Int32N(2), 2 + random.Int32N(4)}, Work: 200 + 200*random.Float64(), Peak: peak, SharedPeak: peak})
		p.starts = append(p.starts, 400_000+engine.Time(random.IntN(100_000)))
	}
	return p
}

func TestPatienceCostsUnderHalfAPercent(t *testing.T) {
	for seed := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 2))
		p := draw(random, 6, 3*crowdFlows, 500_000)
		if seed%2 == 1 {
			p = crowdWithFringe(random)
		}
		got, _ := p.run(random.Perm(len(p.flows)), false, nil)
		worst := 0.0
		for i, want := range p.plainEnds() {
			worst = max(worst, math.Abs(float64(got[i].at)-want)/(want-float64(p.starts[i])))
		}
		if worst > 0.005 {
			t.Errorf("a flow's time is off by %.2f%%", 100*worst)
		}
	}
}

func TestAChangeReachesOnlyItsOwnSet(t *testing.T) {
	// A wide link joins 100 pairs of flows, each pair on a narrow link of its own.
	p := problem{cables: []capacities{{1000, 1000}}}
	for i := range 200 {
		p.cables = append(p.cables, capacities{1, 1})
		p.flows = append(p.flows, Flow{Links: []int32{int32(2 + i/2*2), 0}, Work: 1000, Peak: 1, SharedPeak: 1})
		p.starts = append(p.starts, engine.Time(i))
	}
	if _, solved := p.run(rand.New(rand.NewPCG(1, 1)).Perm(200), false, nil); solved != 100*(1+2+1) {
		t.Errorf("%d solves of a flow, want four for each pair", solved)
	}
}

func TestEqualFlowsThatStartTogetherAreSolvedOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	p := draw(random, 30, 400, 1)
	for i := range p.flows {
		p.flows[i].Work, p.starts[i] = 1e6, 0
		for j := range p.flows[i].Links {
			p.flows[i].Links[j] &^= 1 // as a link that empties gives its reverse more
		}
		p.flows[i].Links = slices.Compact(slices.Sorted(slices.Values(p.flows[i].Links)))
	}
	ends, solved := p.run(random.Perm(len(p.flows)), false, nil)
	times := map[engine.Time]bool{}
	for _, e := range ends {
		times[e.at] = true
	}
	if solved != 400 || len(times) < 10 {
		t.Errorf("%d solves of a flow for ends at %d times, want one for each flow", solved, len(times))
	}
}

func TestACrowdIsSolvedOnceForChangesCloseTogether(t *testing.T) {
	p := problem{cables: []capacities{{1, 1}}}
	for i := range 2 * crowdFlows {
		p.flows = append(p.flows, Flow{Links: []int32{0}, Work: 1e6, Peak: 1, SharedPeak: 1})
		p.starts = append(p.starts, engine.Time(max(0, i-crowdFlows)))
	}
	if _, solved := p.run(rand.New(rand.NewPCG(1, 1)).Perm(len(p.flows)), false, nil); solved > 4*int64(len(p.flows)) {
		t.Errorf("%d solves of a flow, want at most four for each", solved)
	}
}

func TestARippleStopsWhereRatesStay(t *testing.T) {
	// In a chain of 1,000 flows, each shares a link with the next. One more joins the first link.
	const flows = 1000
	p := problem{cables: slices.Repeat([]capacities{{1, 1}}, flows+1), starts: append(make([]engine.Time, flows), 10)}
	for i := range int32(flows) {
		p.flows = append(p.flows, Flow{Links: []int32{2 * i, 2*i + 2}, Work: 1e6, Peak: 1, SharedPeak: 1})
	}
	p.flows = append(p.flows, Flow{Links: []int32{2}, Work: 1000, Peak: 1, SharedPeak: 1})
	looked := 0
	p.run(rand.New(rand.NewPCG(1, 1)).Perm(flows+1), false, func(s *Solver[int]) {
		if s.Next() == 10 {
			s.ripple.watched = nil
		} else if s.Next() < 1e6 {
			looked = cap(s.ripple.watched)
		}
	})
	if looked == 0 || looked > 8 {
		t.Errorf("room for %d flows was needed, want that for a few", looked)
	}
}

func TestPartOfAPacketIsNoLeadInAConvoy(t *testing.T) {
	for _, c := range []struct {
		convoys      bool
		lead, wanted engine.Time
	}{{true, 40, 2000}, {true, 150, 1850}, {false, 40, 1960}} {
		f := Flow{Links: []int32{0}, Work: 10, Peak: 0.01, SharedPeak: 0.01, Convoys: c.convoys}
		p := problem{[]capacities{{0.01, 0.01}}, []Flow{f, f}, []engine.Time{0, c.lead}}
		if got, _ := p.run([]int{0, 1}, false, nil); got[0].at != c.wanted || got[1].at != 2000 {
			t.Errorf("%+v: the ends are %v", c, got)
		}
	}
}
