package workload

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
)

func TestAccountChargesEveryWait(t *testing.T) {
	const light = "light -1 100 ALLTOALL_EP 50 20 NONE 0 3 ALLREDUCE_DP_EP 1000 7"
	a := accountIdeal(t, mustCompile(t, file(tp2+" ep: 2", light, busyRow), sixteenGPUs()))
	// Row 1's weight gradient is issued 25 ns before row 0's, which is issued
	// 1 ns before the loop ends.
	want := GroupTimes{TP: 5007 + 607, EP: 57, DPEP: 1006, DP: 70007 - 25 - 1007}
	if a.ExposedBy != want || a.Step != a.Compute+a.Exposed+6 || a.Rank0Finish != a.Step {
		t.Errorf("got %+v, want the waits %+v", a, want)
	}
	wg := PhaseAccount{3, 70007, want.DP, want.DP, AllReduce, DP, 8, "ideal", 70000}
	if a.Layers[1].WG != wg {
		t.Errorf("got %+v, want %+v", a.Layers[1].WG, wg)
	}
}

func TestAccountOfStoppedRun(t *testing.T) {
	p := mustCompile(t, file(tp2, busyRow, busyRow), sixteenGPUs())
	for _, recorded := range []engine.Time{1000, 5200, engine.Never} {
		timelines := runIdeal(t, p.Job)
		forget(&timelines[0], recorded)
		a := p.Account(histories(p.Job, timelines), 1000)
		fwd := a.Layers[0].Fwd
		if a.Step != 1000 || a.Compute != 100 || a.Exposed != 900 || fwd.Comm != 900 || a.Layers[1].Fwd.Comm != 0 {
			t.Errorf("recorded up to %d: got %+v", recorded, a)
		}
	}
}

// forget turns the times after an instant into engine.Never.
func forget(t *collectives.Timeline, after engine.Time) {
	known := func(at engine.Time) engine.Time {
		if at > after {
			return engine.Never
		}
		return at
	}
	t.Finish = known(t.Finish)
	for i, end := range t.StepEnds {
		t.StepEnds[i] = known(end)
	}
	for call, times := range t.Calls {
		t.Calls[call] = collectives.CallTimes{Issued: known(times.Issued), Done: known(times.Done)}
	}
}

func TestStepCoversAStageThatFinishesLast(t *testing.T) {
	p := mustCompile(t, pipelineFile(2, 2, 0, quietRow), Options{GPUs: 4})
	timelines := runIdeal(t, p.Job)
	timelines[1].Finish = 1000
	if a := p.Account(histories(p.Job, timelines), engine.Never); a.Rank0Finish != 3*126 || a.Step != 1000 || a.Bubble != 1000-2*126 {
		t.Errorf("got %+v", a)
	}
}

func TestLayerJSON(t *testing.T) {
	got, err := json.Marshal(accountIdeal(t, mustCompile(t, file(tp2, busyRow), sixteenGPUs())))
	const want = `"layers":[{"name":"busy","fwd":{"compute_ns":100,"comm_ns":5007,"exposed_ns":5007,` +
		`"collective":"ALLTOALL","group":"TP","ranks":2,"algorithm":"ideal","bytes":5000},"ig":{`
	if err != nil || !strings.Contains(string(got), want) {
		t.Errorf("got %s, %v", got, err)
	}
}
