// Package critical finds a run's critical path: the chain of compute steps and
// waits that ends at the last rank to finish.
//
// Walking back along that chain would need every rank's history. Instead each
// rank carries a mark, the sums of the path that leads to where it is, and takes
// over the mark of whatever it waited for. A stream starts from the script that
// issued it or the stream that made room for it, and ends because of the member
// that started last. So nothing outlives its call.
//
// Only the instants at which ranks issue, start and leave streams are used, which
// replay keeps. A rank reads of another only what that one wrote before it sent
// data that the reader had to wait for, so windows and workers change nothing.
package critical

import (
	"slices"

	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/collectives/internal/schedule"
	"github.com/weftsim/weft/engine"
)

// Accounts divides calls into the kinds whose times are summed.
type Accounts struct {
	Count  int
	Of     func(call int32) int
	OnWait func(call int32, waited engine.Time) // of rank 0; may be nil
}

// Path divides the time until the last rank finished.
type Path struct {
	Compute, Straggler, Bubble engine.Time
	Communication              []engine.Time // by account
	SlowestRank                int           // against its script's median; -1 if none is slower
}

// Tracker follows one run.
type Tracker struct {
	schedule *schedule.Schedule
	accounts Accounts
	issuers  []int // by call, under lockstep, where they all wait for each other; else nil
	ranks    []Rank
	rank0    firstRank
	stages   [][]int // their ranks, under jitter
}

// New returns the tracker of a run.
func New(s *schedule.Schedule, accounts Accounts, siteOf func(node int32) int, lockstep bool) *Tracker {
	t := &Tracker{schedule: s, accounts: accounts, ranks: make([]Rank, s.Job.Ranks)}
	if lockstep {
		t.issuers = program.Issuers(&s.Job)
	}
	t.rank0 = firstRank{job: &s.Job, onWait: accounts.OnWait, awaited: noCall, started: map[int32]bool{}, timings: make([]Timing, accounts.Count)}
	medians, venues := medianSpeeds(&s.Job), map[int]*venue{}
	for id := range int32(len(t.ranks)) {
		site := siteOf(s.Cluster.Placement.GPU(id))
		if venues[site] == nil {
			venues[site] = newVenue()
		}
		t.ranks[id] = Rank{tracker: t, id: id, venue: venues[site], median: medians[int(id)/program.RanksPerScript(&s.Job)]}
	}
	if s.Job.Graphs != nil {
		followGraphs(t)
	} else if s.Job.Jitter > 0 {
		ids := make([]int, s.Job.Ranks)
		for id := range ids {
			ids[id] = id
		}
		for stage := range slices.Chunk(ids, program.RanksPerScript(&s.Job)) {
			followStage(t, stage)
		}
	}
	return t
}

// medianSpeeds returns that of each script's median rank, the faster of two.
func medianSpeeds(job *program.Job) (medians []program.Speed) {
	load := 1.0
	if job.Skew != 0 {
		load = program.Load(job.Skew, job.SkewedGroup.Size, 1)
	}
	factors := slices.Repeat([]float64{1}, job.Ranks)
	for rank, factor := range job.Slowdown {
		factors[rank] = factor
	}
	for stage := range slices.Chunk(factors, program.RanksPerScript(job)) {
		slices.Sort(stage)
		medians = append(medians, program.Speed{Slowdown: stage[(len(stage)-1)/2], Load: load})
	}
	return medians
}

// Rank returns a rank's part of the tracker, and nil from a nil tracker.
func (t *Tracker) Rank(id int32) *Rank {
	if t == nil {
		return nil
	}
	return &t.ranks[id]
}

// Path returns the path to the lowest of the ranks that finished last, after a
// complete run.
func (t *Tracker) Path() Path {
	last, slowest, most, medians := &t.ranks[0], -1, engine.Time(0), medianExcesses(t)
	for id := range t.ranks {
		r := &t.ranks[id]
		if r.script.at > last.script.at {
			last = r
		}
		if excess := r.excess - medians[id]; excess > most {
			slowest, most = id, excess
		}
	}
	m := &last.script
	p := Path{m.compute, m.straggler, m.bubble, m.communication(t.accounts.Count), slowest}
	p.measureAgainst(medians[last.id])
	return p
}

// Stop tells of the wait for a collective in which a run's end found rank 0.
func (t *Tracker) Stop(end engine.Time) {
	if t == nil {
		return
	}
	if f := &t.rank0; f.awaited != noCall && program.CallOf(f.job, f.awaited).Op != program.Transfer {
		f.tell(f.awaited, end)
	}
}
