package main

import (
	"encoding/csv"
	"errors"
	"html"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/report"
)

// pageText returns what a reader sees of a report.
func (s scene) pageText(name string) string {
	s.Helper()
	text := regexp.MustCompile(`(?s)<style>.*?</style>|<[^>]*>`).ReplaceAllString(s.read(name), " ")
	return strings.Join(strings.Fields(html.UnescapeString(text)), " ")
}

func TestReportNamesTheLimit(t *testing.T) {
	s := newScene(t, congestedScene)
	t.Chdir(s.dir)
	s.run(0, "congested")
	s.weft(0, "report", "congested")
	s.wantIn(s.pageText("report.html"), "on 16 GPUs (tp 2, dp 8, pp 1)", "The largest part is data-parallel communication",
		"alltoall of 3.815 MiB on 8 DP ranks", "ECN marks; the deepest queue", "to spine0", "Flow slow-down", "Slowest ranks")

	s.write("workload.txt", pipelineScene)
	s.run(0, "even")
	s.run(0, "straggler", "--slow-rank", "13:2")
	s.run(exitFailed, "stopped", "--stop-at", "100us")
	s.weft(0, "report", "stopped", "straggler", "-o", "all.html", "even")
	s.wantIn(s.pageText("all.html"), "“even” has the shortest step", "“straggler” has the longest", "Its rank 13 is a straggler",
		"leaves out 1 run that did not finish", "ended after 100 µs", "the pipeline bubble", "stage 1, rank 8")
}

func TestReportIgnoresTheTraceOfAnEarlierRun(t *testing.T) {
	s := newScene(t, pipelineScene)
	for _, traced := range []bool{true, false} {
		s.run(0, "out", map[bool]string{true: "--trace", false: "--seed=2"}[traced])
		s.weft(0, "report", "-o", s.path("page.html"), s.path("out"))
		if strings.Contains(s.read("page.html"), report.TraceName) != traced {
			t.Errorf("traced is %t, but the page says otherwise", traced)
		}
	}
}

func TestReportRefusesBadArguments(t *testing.T) {
	s := newScene(t, pipelineScene)
	t.Chdir(s.dir)
	s.run(0, "out")
	for args, want := range map[string]string{
		"": "at least one result folder", "out typo": "typo: no such file", ".": "found no result",
		"out -o": "needs an argument", "out --open": "not defined", "out -o missing/page.html": "missing/page.html",
	} {
		s.wantIn(s.weft(exitBadInput, strings.Fields("report "+args)...), want)
	}
	if _, err := os.Stat("report.html"); err == nil {
		t.Error("a refused report was written")
	}
}

func awkwardNames() []string { return []string{"<script>", "=1+1", "a,b", "$(id)", `"><img\src=x>`} }

// runAwkwardNames runs a workload whose layers have those names from a file and
// into a folder of each name, and returns the folders.
func runAwkwardNames(t *testing.T) (s scene, folders []string) {
	workload := scenePolicy + "model_parallel_NPU_group: 2\n5\n"
	for _, name := range awkwardNames() {
		workload += name + " -1 1000 ALLREDUCE 100000 0 NONE 0 0 NONE 0 0\n"
	}
	s = newScene(t, workload)
	for _, name := range awkwardNames() {
		s.weft(0, "-w", s.write(name+".txt", workload), "-n", s.path("topology"), "-o", s.path(name), "--trace")
		folders = append(folders, s.path(name))
	}
	return s, folders
}

func TestAwkwardNamesStayText(t *testing.T) {
	s, folders := runAwkwardNames(t)
	s.weft(0, append([]string{"report", "-o", s.path("page.html")}, folders...)...)
	if page := s.read("page.html"); strings.Contains(page, "<script") || strings.Contains(page, "<img") || strings.Contains(page, "ZgotmplZ") {
		t.Errorf("a name became markup, or a value was refused:\n%s", page)
	}
	table := csv.NewReader(strings.NewReader(s.read("a,b/" + report.EndToEndName)))
	table.FieldsPerRecord = -1
	rows, err := table.ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	_, slicesOfTrace := s.traceTotals("a,b/trace.json", engine.Never)
	for i, name := range awkwardNames() {
		s.wantIn(s.pageText("page.html"), " "+name+" 1 1 µs", "Workload: "+name+".txt", s.path(name))
		if cell := rows[3+i][0]; cell != strings.Replace(name, "=1", "'=1", 1) {
			t.Errorf("the CSV has %q for %q", cell, name)
		}
		if !slices.ContainsFunc(slicesOfTrace, func(slice string) bool { return strings.HasPrefix(slice, name+" (row") }) {
			t.Errorf("the trace has no %q", name)
		}
	}
}

func TestObservingAnAnalyticalNetwork(t *testing.T) {
	s := newScene(t, "DATA\n1\nlayer -1 1000 NONE 0 1000 NONE 0 1000 ALLREDUCE 1000000 100\n")
	s.write("topology", `{"topologies-per-dim": ["Ring"], "units-count": [4], "links-count": [2], "link-latency": [500], "link-bandwidth": [25]}`)
	s.wantIn(s.run(0, "out", "--monitors", "--trace", "--metrics-file", s.path("weft.prom")), "--monitors writes nothing")
	s.wantIn(s.read("weft.prom"), `weft_collectives_completed_total{group="DP",operation="all_reduce"} 1`)
	s.weft(0, "report", s.path("out"), "-o", s.path("page.html"))
	text := s.pageText("page.html")
	if s.wantIn(text, "on 4 GPUs", "Timeline", "Bus bandwidth"); strings.Contains(text, "Links") || strings.Contains(text, "slow-down") {
		t.Errorf("the page shows what the network lacks: %s", text)
	}
}

func TestReportOpensWithTheWarnings(t *testing.T) {
	s := newScene(t, strings.Replace(pipelineScene, "pp: 2", "pp: 2 vpp: 2", 1))
	t.Chdir(s.dir)
	s.run(0, "out")
	s.weft(0, "report", "out", "workload.txt")
	top, _, _ := strings.Cut(s.pageText("report.html"), "The step takes")
	s.wantIn(top, "Warning: workload.txt holds no summary.json", "workload.txt:1: vpp: 2 has no effect")
}

func TestReportWordsTheSettings(t *testing.T) {
	s := newScene(t, pipelineScene)
	s.run(0, "out", "--slow-rank=13:2", "--slow-rank=2:1.5", "--stop-at=2s", "--max-time=90m", "--trace-ranks=0,4-7", "--nvls", "--seed=9007199254740993")
	s.weft(0, "report", s.path("out"), "-o", s.path("page.html"))
	_, settings, _ := strings.Cut(s.pageText("page.html"), "Settings Workload")
	s.wantIn(settings, "Seed 9007199254740993", "Slow ranks rank 2 at 1.5×, rank 13 at 2×", "Stop at 2 s", "Limit on wall time 1h30m",
		"Send latency 6 µs", "NVLS on", "PXN off", "Traced ranks 0, 4–7")
	if strings.ContainsAny(settings, `{}[]"`) || strings.Contains(settings, "_ns") {
		t.Errorf("the settings hold JSON: %s", settings)
	}
}

func TestReportTellsPassesFromSteps(t *testing.T) {
	s := newScene(t, computeScene)
	t.Chdir(s.dir)
	s.run(0, "three", "--passes=3", "--slow-rank=5:2")
	s.weft(0, "report", "three")
	text := s.pageText("report.html")
	s.wantIn(text, "The 3 passes take 6 ms on 16 GPUs (tp 1, dp 16, pp 1), or 2 ms a step on average.", "3 ms, or 50.0% of the 3 passes", "totals over the 3 passes")
	if strings.Contains(strings.ToLower(text), "the step") {
		t.Errorf("three passes are called the step: %s", text)
	}
	s.run(0, "one", "--compute-scale=4")
	s.weft(0, "report", "one", "three")
	s.wantIn(s.pageText("report.html"), "“three” has the shortest step, 2 ms.", "“one” has the longest, 4 ms or 100.0% more.", "2 ms 3 passes")
}

func TestReportReplacesOnlyAPage(t *testing.T) {
	s := newScene(t, pipelineScene)
	t.Chdir(s.dir)
	s.write("network.conf", "FCT_OUTPUT_FILE flows.html\nPFC_OUTPUT_FILE pauses.txt\n")
	s.run(0, "a")
	s.run(0, "b", "-c", "network.conf", "--trace")
	s.run(0, "unnamed")
	s.weft(0, "-w", s.write("workload.html", pipelineScene), "-n", "topology", "-o", "c")
	if err := errors.Join(os.Symlink("b/summary.json", "link.html"), os.Symlink("b", "alias")); err != nil {
		t.Fatal(err)
	}
	before := s.files("b")
	targets := []string{
		"link.html", "alias/run.json", "a/../b/details.json", "b/summary.partial.json", "b/results.csv", "unnamed/summary.json",
		"workload.txt", "workload.html", "topology", "network.conf",
	}
	for name := range before {
		targets = append(targets, "b/"+name)
	}
	for _, target := range targets {
		text, _ := os.ReadFile(target)
		s.wantIn(s.weft(exitBadInput, "report", "a", "b", "c", "-o", target), target, "expected the name of a new file or of an earlier page")
		if after, _ := os.ReadFile(target); string(after) != string(text) {
			t.Errorf("%s has changed", target)
		}
	}
	if _, hasFlows := before["flows.html"]; !hasFlows || !maps.Equal(s.files("b"), before) {
		t.Errorf("b held %q, and has changed or lacks the FCT file", slices.Sorted(maps.Keys(before)))
	}
	s.write("empty", "")
	for _, target := range []string{"b/report.html", "b/report.html", "page", "page", "empty"} {
		s.weft(0, "report", "a", "b", "-o", target)
		s.wantIn(s.pageText(target), "2 runs")
	}
}
