package workload

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
)

// file returns a workload file that declares the rows it holds.
func file(header string, rows ...string) string {
	return fmt.Sprintf("%s\n%d\n%s\n", header, len(rows), strings.Join(rows, "\n"))
}

func mustRead(t *testing.T, text string) *Workload {
	t.Helper()
	w, _, err := Read("w.txt", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func mustCompile(t *testing.T, text string, o Options) *Program {
	t.Helper()
	p, _, err := mustRead(t, text).Compile(o)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// writtenOut returns the steps that a script runs, with their indices. The loops
// of a workload do not nest.
func writtenOut(job collectives.Job, script int) (steps []collectives.StepTimes) {
	loops := job.Loops[script]
	for at := 0; at < len(job.Scripts[script]); {
		loop := collectives.Loop{First: at, End: at + 1, Times: 1}
		if len(loops) > 0 && loops[0].First == at {
			loop, loops = loops[0], loops[1:]
		}
		for turn := range loop.Times {
			for at = loop.First; at < loop.End; at++ {
				step := job.Scripts[script][at]
				if step.Call += int32(turn * loop.Rounds * len(job.Calls)); step.Call >= 0 {
					steps = append(steps, collectives.StepTimes{Step: step, Index: at})
				}
			}
		}
	}
	return steps
}

// histories packs the timelines of a job's scripts.
func histories(job collectives.Job, timelines []collectives.Timeline) (all []collectives.History) {
	for script, t := range timelines {
		all = append(all, collectives.History{
			Rank: script * job.Ranks / len(timelines), Finish: t.Finish,
			Steps: func(yield func(*collectives.StepTimes) bool) {
				var now engine.Time
				for i, step := range writtenOut(job, script) {
					step.Start, step.End, step.Times, now = now, t.StepEnds[i], t.Calls[step.Call], t.StepEnds[i]
					if !yield(&step) {
						return
					}
				}
			},
		})
	}
	return all
}

// runIdeal executes a job on a network without queues, in which a call takes
// 1 ns per byte. It returns one timeline per script.
func runIdeal(t *testing.T, job collectives.Job) []collectives.Timeline {
	t.Helper()
	timelines := make([]collectives.Timeline, len(job.Scripts))
	scripts := make([][]collectives.StepTimes, len(timelines))
	for i := range timelines {
		scripts[i] = writtenOut(job, i)
		timelines[i].Calls = map[int32]collectives.CallTimes{}
	}
	for moved := true; moved; {
		moved = false
		for script, steps := range scripts {
			for len(timelines[script].StepEnds) < len(steps) && stepIdeal(t, job, steps, timelines, script) {
				moved = true
			}
		}
	}
	for script, steps := range scripts {
		if done := len(timelines[script].StepEnds); done < len(steps) {
			t.Fatalf("script %d is stuck at step %d", script, done)
		}
	}
	return timelines
}

// stepIdeal runs a script's next step, unless it needs a message not yet sent.
func stepIdeal(t *testing.T, job collectives.Job, steps []collectives.StepTimes, timelines []collectives.Timeline, script int) bool {
	line := &timelines[script]
	next := len(line.StepEnds)
	step, now := steps[next], engine.Time(0)
	if next > 0 {
		now = line.StepEnds[next-1]
	}
	times, issued := line.Calls[step.Call]
	switch step.Kind {
	case collectives.Issue:
		if issued {
			t.Fatalf("script %d issues call %d twice", script, step.Call)
		}
		call, start := job.Calls[int(step.Call)%len(job.Calls)], now
		if call.Op == collectives.Transfer && call.To == script {
			sent, ok := timelines[call.From].Calls[step.Call]
			if !ok {
				return false
			}
			start = sent.Issued
		}
		done := max(now, start+engine.Time(call.Bytes)+call.UpdateDelay)
		line.Calls[step.Call] = collectives.CallTimes{Issued: now, Started: now, Done: done, Algorithm: "ideal"}
		line.Finish = max(line.Finish, done)
	case collectives.Wait:
		if !issued {
			t.Fatalf("script %d waits for call %d before issuing it", script, step.Call)
		}
		now = max(now, times.Done)
	default:
		now += step.Duration
	}
	line.StepEnds, line.Finish = append(line.StepEnds, now), max(line.Finish, now)
	return true
}

func accountIdeal(t *testing.T, p *Program) Account {
	t.Helper()
	return p.Account(histories(p.Job, runIdeal(t, p.Job)), engine.Never)
}

// trace spells out a script. F0, I0 and W0 are the compute steps of row 0; +F0
// issues its collective and ?F0 waits for it; a dot is 1 ns. Pipeline messages
// are f0 and b0, by micro-batch.
func trace(p *Program, script int) string {
	var words []string
	for _, step := range writtenOut(p.Job, script) {
		l := p.StepLabels[script][step.Index]
		name := fmt.Sprintf("%c%d", "FIW"[l.Phase], l.Row)
		if l.Group == PP {
			name = fmt.Sprintf("%c%d", "fb"[l.Phase], l.MicroBatch)
		}
		words = append(words, [...]string{
			collectives.Compute: name, collectives.Idle: ".", collectives.Issue: "+" + name, collectives.Wait: "?" + name,
		}[step.Kind])
	}
	return strings.Join(words, " ")
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}

func wantWarning(t *testing.T, warnings []string, want string) {
	t.Helper()
	if len(warnings) != 1 || !strings.Contains(warnings[0], want) {
		t.Errorf("got the warnings %q, want one with %q", warnings, want)
	}
}
