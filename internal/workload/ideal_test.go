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

// runIdeal executes a job on a network without queues, in which a call takes
// 1 ns per byte. It returns one timeline per script.
func runIdeal(t *testing.T, job collectives.Job) []collectives.Timeline {
	t.Helper()
	timelines := make([]collectives.Timeline, len(job.Scripts))
	for i := range timelines {
		timelines[i].Calls = map[int32]collectives.CallTimes{}
	}
	for moved := true; moved; {
		moved = false
		for script, steps := range job.Scripts {
			for len(timelines[script].StepEnds) < len(steps) && stepIdeal(t, job, timelines, script) {
				moved = true
			}
		}
	}
	for script, steps := range job.Scripts {
		if done := len(timelines[script].StepEnds); done < len(steps) {
			t.Fatalf("script %d is stuck at step %d", script, done)
		}
	}
	return timelines
}

// stepIdeal runs a script's next step, unless it needs a message not yet sent.
func stepIdeal(t *testing.T, job collectives.Job, timelines []collectives.Timeline, script int) bool {
	line := &timelines[script]
	next := len(line.StepEnds)
	step, now := job.Scripts[script][next], engine.Time(0)
	if next > 0 {
		now = line.StepEnds[next-1]
	}
	times, issued := line.Calls[step.Call]
	switch step.Kind {
	case collectives.Issue:
		if issued {
			t.Fatalf("script %d issues call %d twice", script, step.Call)
		}
		call, start := job.Calls[step.Call], now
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
	return p.Account(runIdeal(t, p.Job), engine.Never)
}

// trace spells out a script. F0, I0 and W0 are the compute steps of row 0; +F0
// issues its collective and ?F0 waits for it; a dot is 1 ns. Pipeline messages
// are f0 and b0, by micro-batch.
func trace(p *Program, script int) string {
	var words []string
	for i, step := range p.Job.Scripts[script] {
		l := p.StepLabels[script][i]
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
