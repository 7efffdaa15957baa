package main

import (
	"encoding/csv"
	"html"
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
	text := regexp.MustCompile(`<[^>]*>`).ReplaceAllString(s.read(name), " ")
	return strings.Join(strings.Fields(html.UnescapeString(text)), " ")
}

func TestReportNamesTheLimit(t *testing.T) {
	s := newScene(t, congestedScene)
	t.Chdir(s.dir)
	s.run(0, "congested")
	s.weft(0, "report", "congested")
	s.wantIn(s.pageText("report.html"), "on 16 GPUs (tp 2, dp 8, pp 1)", "The largest part is data-parallel communication",
		"alltoall of 3.815 MiB on 8 DP ranks", "ECN marks; the deepest queue", "to spine 20", "Flow slow-down", "Slowest ranks")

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
