package main

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/report"
)

type traceEvent struct {
	Name, Cat, Ph string
	Pid, Tid      int
	Ts, Dur       float64
}

// traceTotals checks that no two slices of a thread overlap or pass the end, and
// sums each rank's by category.
func (s scene) traceTotals(name string, end engine.Time) (totals map[int]map[string]engine.Time, names []string) {
	s.Helper()
	var trace struct{ TraceEvents []traceEvent }
	s.decode(name, &trace)
	totals = map[int]map[string]engine.Time{}
	freeAt := map[[2]int]engine.Time{}
	for _, e := range slices.DeleteFunc(trace.TraceEvents, func(e traceEvent) bool { return e.Ph != "X" }) {
		start, length, thread := engine.Time(math.Round(e.Ts*1e3)), engine.Time(math.Round(e.Dur*1e3)), [2]int{e.Pid, e.Tid}
		if start < freeAt[thread] || length < 0 || start+length > end {
			s.Fatalf("%+v is not between %d and %d ns", e, freeAt[thread], end)
		}
		if freeAt[thread] = start + length; totals[e.Pid-1] == nil {
			totals[e.Pid-1] = map[string]engine.Time{}
		}
		totals[e.Pid-1][e.Cat] += length
		names = append(names, e.Name)
	}
	return totals, names
}

func TestTraceAndDetailsDependOnNoWorkersOrReplay(t *testing.T) {
	for _, workload := range []string{congestedScene, pipelineScene} {
		s := newScene(t, workload)
		s.run(0, "first", "-t", "1", "--replay=false", "--trace", "--slow-rank", "9:1.5")
		s.run(0, "second", "-t", "2", "--trace", "--slow-rank", "9:1.5")
		s.run(0, "untraced", "--slow-rank", "9:1.5")
		for name, other := range map[string]string{"first/trace.json": "second/trace.json", "first/details.json": "second/details.json", "second/details.json": "untraced/details.json"} {
			if s.read(name) != s.read(other) {
				t.Errorf("%s differs from %s", name, other)
			}
		}
		if strings.Contains(s.read("second/run.json"), `"flows": 0`) {
			t.Error("nothing was replayed")
		}
	}
}

func TestTraceAgreesWithTheSummary(t *testing.T) {
	for _, workload := range []string{congestedScene, pipelineScene} {
		s := newScene(t, workload)
		s.run(0, "out", "--trace")
		s.run(exitFailed, "out", "--trace", "--stop-at", "150us")
		for trace, name := range map[string]string{"out/trace.json": "out/summary.json", "out/trace.partial.json": "out/summary.partial.json"} {
			summary := s.summary(name)
			totals, _ := s.traceTotals(trace, summary.Finish)
			waited := summary.Exposed + summary.Bubble - (summary.Step - summary.Rank0Finish)
			if got := totals[0]; len(totals) != 16 || got["compute"] != summary.Compute || got["wait"] != waited || got["collective"] == 0 {
				t.Errorf("%s: %d ranks, the first with %v; want 16, with %d ns of compute and %d of waiting", trace, len(totals), got, summary.Compute, waited)
			}
		}
	}
}

func TestTraceRanks(t *testing.T) {
	s := newScene(t, pipelineScene)
	s.weft(0, "topo", "-topo", "DCN+", "-g", "32", "-o", s.path("topology"))
	for flag, want := range map[string]string{"--trace": "[0 16]", "--trace-ranks=31, 2-4,3": "[2 3 4 31]"} {
		s.run(0, "out", flag)
		if totals, _ := s.traceTotals("out/trace.json", engine.Never); fmt.Sprint(slices.Sorted(maps.Keys(totals))) != want {
			t.Errorf("%s: got %v, want the ranks %s", flag, totals, want)
		}
	}
	s.write("workload.txt", longScene(30_000))
	s.wantIn(s.run(exitBadInput, "out", "--trace-ranks=all"), "a trace of 32 ranks", "name fewer")
}

func TestDetailsOfAPipeline(t *testing.T) {
	s := newScene(t, pipelineScene)
	s.run(0, "out", "--slow-rank", "13:2")
	var details report.Details
	s.decode("out/details.json", &details)
	summary := s.summary("out/summary.json")

	for activity, want := range map[string]engine.Time{
		report.Forward: 200_000, report.Backward: 400_000, "TP": summary.ExposedBy.TP, "PP": summary.ExposedBy.PP,
		report.Bubble: summary.Bubble - (summary.Step - summary.Rank0Finish),
	} {
		var got float64
		columns := details.Timelines[0].Percent[activity]
		for _, percent := range columns {
			got += float64(percent) / 100 * float64(summary.Finish) / float64(len(columns))
		}
		// Each column that an activity touches is rounded by up to half a percent.
		touched := len(columns) - bytes.Count(columns, []byte{0})
		if slack := float64(touched+2) / 200 * float64(summary.Finish) / float64(max(len(columns), 1)); want == 0 || math.Abs(got-float64(want)) > slack {
			t.Errorf("%s: drawn as %.0f ns, want %d", activity, got, want)
		}
	}
	if slowest := details.Ranks.Slowest[0]; slowest.Rank != 13 || slowest.Compute != 1_200_000 || details.Ranks.MedianCompute != 600_000 {
		t.Errorf("got %+v, want rank 13 first", details.Ranks)
	}
	send, reduce := details.Collectives[0], details.Collectives[1]
	if send.Op != "sendrecv" || send.Calls != 2 || send.Exposed != summary.CriticalPath.ByGroup.PP || send.BusBandwidth() > 50 {
		t.Errorf("got %+v", send)
	}
	// All four calls block the loop, for their running time and an update delay.
	if reduce.Calls != 4 || reduce.Running != summary.ExposedBy.TP-4*100 || reduce.Exposed != summary.CriticalPath.ByGroup.TP {
		t.Errorf("got %+v", reduce)
	}
	if wantBus := 1.5 * 4 * 400_000 / float64(reduce.LastRank); math.Abs(reduce.BusBandwidth()-wantBus) > 1e-9 {
		t.Errorf("got %+v at %v GB/s, want %v", reduce, reduce.BusBandwidth(), wantBus)
	}
}

func TestDetailsStaySmall(t *testing.T) {
	const stages, rows = 32, 40
	workload := scenePolicy + fmt.Sprintf("model_parallel_NPU_group: 2 pp: %d pp_comm: 1000\n%d\n", stages, rows)
	for row := range rows {
		workload += fmt.Sprintf("%d%s -1 1000 ALLREDUCE %d 1000 NONE 0 0 NONE 0 0\n", row, strings.Repeat("long", 500), 5000+row)
	}
	s := newScene(t, workload)
	s.weft(0, "topo", "-topo", "DCN+", "-g", "64", "-npa", "8", "-o", s.path("topology"))
	s.run(0, "out")
	var details report.Details
	s.decode("out/details.json", &details)
	if size := len(s.read("out/details.json")); size > 64<<10 || len(details.Timelines) != 16 || details.Timelines[15].Stage != stages-1 {
		t.Errorf("%d bytes and %d timelines, want the last stage among 16", size, len(details.Timelines))
	}
}
