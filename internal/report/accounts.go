package report

import (
	"cmp"
	"slices"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/workload"
)

const (
	// maxShapes bounds the accounts, whose number every call pays for.
	maxShapes = 48
	// callOverheadBytes is roughly what a network moves in a call's latency.
	callOverheadBytes = 1 << 20
)

// Accounts gives each shape of call in a program an account. Beyond the maxShapes
// that promise to cost most, those of one group and operation share one, whose
// shape has no size.
type Accounts struct {
	program *workload.Program
	shapes  []CollectiveShape
	groups  []workload.GroupKind // by account, as are the shapes
	ofCall  []uint8

	// What rank 0's waits were for.
	waitsByAccount []engine.Time
	waitsByRow     map[int32]engine.Time
}

// NewAccounts returns the accounts of one run of a program.
func NewAccounts(p *workload.Program) *Accounts {
	a := &Accounts{program: p, ofCall: make([]uint8, len(p.Job.Calls)), waitsByRow: map[int32]engine.Time{}}
	accountOf := map[CollectiveShape]uint8{}
	for i, shape := range shapesByCost(p) {
		kept := shape
		if i >= maxShapes {
			kept.Ranks, kept.Bytes = 0, 0
		}
		if !slices.Contains(a.shapes, kept) {
			a.shapes = append(a.shapes, kept)
		}
		accountOf[shape] = uint8(slices.Index(a.shapes, kept))
	}
	a.groups = make([]workload.GroupKind, len(a.shapes))
	for call := range a.ofCall {
		account := accountOf[shapeOf(p, int32(call))]
		a.ofCall[call], a.groups[account] = account, p.CallLabels[call].Group
	}
	a.waitsByAccount = make([]engine.Time, len(a.shapes))
	return a
}

func shapeOf(p *workload.Program, call int32) CollectiveShape {
	c := p.Call(call)
	return CollectiveShape{c.Op.String(), p.GroupName(call), ranksOf(c), c.Bytes}
}

func shapesByCost(p *workload.Program) (shapes []CollectiveShape) {
	cost := map[CollectiveShape]float64{}
	for call := range p.Job.Calls {
		shape := shapeOf(p, int32(call))
		if cost[shape] == 0 {
			shapes = append(shapes, shape)
		}
		cost[shape] += float64(shape.Bytes) + callOverheadBytes
	}
	slices.SortStableFunc(shapes, func(a, b CollectiveShape) int { return cmp.Compare(cost[b], cost[a]) })
	return shapes
}

// ForRuntime returns what the run needs to fill the accounts.
func (a *Accounts) ForRuntime() *collectives.Accounts {
	return &collectives.Accounts{Count: max(len(a.shapes), 1), Of: a.of, OnWait: a.addWait}
}

func (a *Accounts) of(call int32) int {
	if call < 0 { // see NewGraphAccounts
		return len(a.shapes) - 1
	}
	return int(a.ofCall[call])
}

func (a *Accounts) addWait(call int32, waited engine.Time) {
	a.waitsByAccount[a.of(call)] += waited
	a.waitsByRow[a.program.CallLabels[call].Row] += waited
}

// CriticalPath names the parts of the path of a complete run.
func (a *Accounts) CriticalPath(path collectives.CriticalPath) *CriticalPath {
	p := &CriticalPath{Compute: path.Compute, Straggler: path.Straggler, Bubble: path.Bubble, Collectives: []CollectiveWait{}}
	if path.SlowestRank >= 0 {
		p.StragglerRank = &path.SlowestRank
	}
	for account, shape := range a.shapes {
		p.addCommunication(a.groups[account], shape.Op, path.Communication[account])
	}
	slices.SortStableFunc(p.Collectives, func(a, b CollectiveWait) int { return cmp.Compare(b.Communication, a.Communication) })
	return p
}

// collectiveTotals lists the costliest shapes of which a call has finished.
func (a *Accounts) collectiveTotals(run *collectives.Runtime, complete bool) []CollectiveTotal {
	exposed, timings := a.waitsByAccount, run.Timings()
	if complete {
		exposed = run.CriticalPath().Communication
	}
	var totals []CollectiveTotal
	for account, shape := range a.shapes {
		t := timings[account]
		total := CollectiveTotal{
			CollectiveShape: shape, Algorithm: t.Algorithm, Calls: cmp.Or(t.Rank0.Calls, t.Slowest.Calls),
			Running: t.Rank0.Time, LastRank: t.Slowest.Time, SlowestSet: t.SlowestRank, Exposed: exposed[account],
		}
		if t.Slowest.Calls > 0 && t.Slowest.Calls != total.Calls {
			// The slowest set made another number of calls than rank 0, as a middle stage does.
			total.LastRank = engine.Time(float64(total.LastRank) / float64(t.Slowest.Calls) * float64(total.Calls))
		}
		if shape.Bytes > 0 && total.Calls > 0 {
			totals = append(totals, total)
		}
	}
	totals = largestOf(totals, maxCollectives, func(c *CollectiveTotal) float64 { return float64(max(c.Running, c.LastRank, c.Exposed)) })
	slices.SortFunc(totals, func(a, b CollectiveTotal) int { return a.Compare(b.CollectiveShape) })
	return totals
}
