package schedule

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/collectives/internal/tag"
)

// Limits that keep a schedule, and the streams of one call, to a few GB.
const (
	maxSplitPhases = 1 << 24 // of a job, beyond one for each call
	maxCallStreams = 1 << 24 // chunks times ranks
)

// Model is a way to run calls: it picks their algorithms, cuts them into chunks
// and phases, and deals those to its queues. All that may depend only on the
// order of the calls, so that no rank has to work it out.
type Model interface {
	// Takes reports whether the model can run a call.
	Takes(call *program.Call) bool
	// Levels returns how many levels of queues the model needs.
	Levels() int
	// Size bounds a collective that is not free, before anything is made.
	Size(call *program.Call) (chunks, phasesPerChunk int)
	// Add gives a call its chunks, if it needs any. It gets every call that the
	// model runs, free ones too, in the job's order.
	Add(call *program.Call, b *Builder) error
	// Reach tells of every call of the job, whichever model runs it, before its Add.
	Reach(call int32, round int)
	// AppendState appends all that the model remembers as a round is about to
	// begin. Rounds that begin in equal states must come out equal.
	AppendState(state []byte, round int) []byte
}

// Build gives each call to the first model that takes it. The last must take all.
func Build(in Input, models ...Model) (s *Schedule, warnings []string, err error) {
	calls := in.Job.Calls
	runBy := make([]int, len(calls))
	for id := range calls {
		runBy[id] = slices.IndexFunc(models, func(m Model) bool { return m.Takes(&calls[id]) })
	}
	if err := checkSize(&in, models, runBy); err != nil {
		return nil, nil, err
	}
	s = &Schedule{Input: in, Phases: make([]Phase, 1, 1+len(calls)), Calls: make([]Call, len(calls))}
	s.series = cutSeries(&in.Job)
	b := &Builder{schedule: s, models: models, runBy: runBy, levels: s.makeQueues(models, runBy)}
	nextID := 1
	for i := range s.series {
		if err := b.addSeries(i); err != nil {
			return nil, nil, err
		}
		s.series[i].firstID = uint32(nextID)
		if nextID += program.Rounds(&in.Job) * int(s.series[i].idsPerRound); nextID > tag.MaxPhases {
			return nil, nil, tooManyPhases(nextID, tag.MaxPhases-1)
		}
	}
	s.freeEmptyCalls()
	return s, b.warnings, nil
}

// addRound gives one round of a series to the models.
func (b *Builder) addRound(index, round int) (keptRound, error) {
	s := b.schedule
	r, kept := &s.series[index], keptRound{firstPhase: uint32(len(s.Phases))}
	if round > 0 {
		kept.callShift = int32(len(s.Calls)) - r.first
		s.Calls = append(s.Calls, make([]Call, r.end-r.first)...)
	}
	for b.call = r.first; b.call < r.end; b.call++ {
		call := &s.Job.Calls[b.call]
		b.made = &s.Calls[b.call+kept.callShift]
		if b.made.series = int32(index); call.Op != program.Transfer && call.Bytes > 0 {
			b.made.Order = cmp.Or(call.Order, s.System.Policy)
		}
		for _, model := range b.models {
			model.Reach(b.call, round)
		}
		if err := b.models[b.runBy[b.call]].Add(call, b); err != nil {
			return kept, fmt.Errorf("%s: %w", s.CallName(b.call), err)
		}
	}
	kept.endPhase = uint32(len(s.Phases))
	return kept, nil
}

// checkSize refuses too large a schedule before any of it is made.
func checkSize(in *Input, models []Model, runBy []int) error {
	job, phases := &in.Job, 0
	for id := range job.Calls {
		call := &job.Calls[id]
		if program.IsFree(call) || call.Op == program.Transfer {
			continue
		}
		chunks, perChunk := models[runBy[id]].Size(call)
		if chunks > 1 && chunks*job.Ranks > maxCallStreams {
			return fmt.Errorf("%s: %d chunks on each of %d ranks are over the limit of %d in all; use fewer splits",
				in.CallName(int32(id)), chunks, job.Ranks, maxCallStreams)
		}
		phases += max(chunks*perChunk-1, 0)
	}
	phases, calls := phases*program.Rounds(job), len(job.Calls)*program.Rounds(job)
	if phases > maxSplitPhases || phases+calls >= tag.MaxPhases {
		return tooManyPhases(phases+calls, min(maxSplitPhases+calls, tag.MaxPhases-1))
	}
	return nil
}

func tooManyPhases(phases, limit int) error {
	return fmt.Errorf("the job has up to %d phases of collectives, over the limit of %d; use fewer splits or passes", phases, limit)
}

// makeQueues returns the levels of each model. One that is not the first and
// runs no collective gets none, so timelines show no queues for it.
func (s *Schedule) makeQueues(models []Model, runBy []int) [][]Level {
	used := make([]bool, len(models))
	used[0] = true
	for id, model := range runBy {
		used[model] = used[model] || s.Job.Calls[id].Op != program.Transfer
	}
	levels, perLevel, queues := make([][]Level, len(models)), s.System.Queues, 0
	for i, model := range models {
		for used[i] && len(levels[i]) < model.Levels() {
			levels[i] = append(levels[i], Level{first: queues, queues: perLevel})
			queues += perLevel
		}
	}
	slots := (s.System.ActiveChunks-1)/perLevel + 1
	s.QueueSlots = append(slices.Repeat([]int{slots}, queues), math.MaxInt)
	return levels
}

// freeEmptyCalls takes the bytes from the calls that got no phase, in a copy of
// the caller's table.
func (s *Schedule) freeEmptyCalls() {
	job, copied := &s.Job, false
	for id := range job.Calls {
		if len(s.Calls[id].Chunks) > 0 || program.IsFree(&job.Calls[id]) {
			continue
		}
		if !copied {
			job.Calls, copied = slices.Clone(job.Calls), true
		}
		job.Calls[id].Bytes = 0
	}
}

// Builder takes what a model decides about one call.
type Builder struct {
	schedule *Schedule
	models   []Model
	levels   [][]Level // by model
	runBy    []int     // by call: its model
	warnings []string

	call int32 // index into the job's calls
	made *Call
}

// Level returns one of the model's levels of queues.
func (b *Builder) Level(index int) *Level { return &b.levels[b.runBy[b.call]][index] }

// TransferQueue returns the queue of every transfer.
func (b *Builder) TransferQueue() int { return b.schedule.TransferQueue() }

// SetAlgorithm names what runs the call, for timelines.
func (b *Builder) SetAlgorithm(name string) { b.made.Algorithm = name }

// SetOrder overrides the order that the call and the system ask for.
func (b *Builder) SetOrder(order program.Order) { b.made.Order = order }

// AddChunk gives the call a chunk that goes through the phases in order.
func (b *Builder) AddChunk(phases ...Phase) {
	s := b.schedule
	b.made.Chunks = append(b.made.Chunks, uint32(len(s.Phases)))
	for i, p := range phases {
		if p.Call, p.Later = b.call, len(phases)-1-i; p.Later > 0 {
			p.Next = uint32(len(s.Phases) + 1)
		}
		s.Phases = append(s.Phases, p)
	}
}

// Warn tells the user something, once however often it is said.
func (b *Builder) Warn(warning string) {
	if !slices.Contains(b.warnings, warning) {
		b.warnings = append(b.warnings, warning)
	}
}
