package main

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weftsim/weft/internal/report"
)

//go:embed testdata/layout.js
var layoutScript string

// sheetPixels is the width of A4 within the page's margins.
const sheetPixels = 703

// layoutFaults loads a file and runs the checks of layout.js on it.
func (b *browser) layoutFaults(path string) (faults []string) {
	b.Helper()
	b.open(path)
	b.evaluate(layoutScript+"true", new(bool))
	check := func(media string, widthPixels int, scheme string, checks ...string) {
		b.emulate(media, widthPixels, scheme)
		for _, check := range checks {
			var found []string
			b.evaluate("layout."+check, &found)
			for _, fault := range found[:min(len(found), 5)] {
				faults = append(faults, fmt.Sprintf("%s, %d px, %s: %s", media, widthPixels, scheme, fault))
			}
		}
	}
	check("print", sheetPixels, "dark", "scheme('light')", "foldedText()", "overflows()", "overlaps()", "cutCharts()", "unfold()")
	check("screen", 400, "dark", "overflows()", "overlaps()", "scheme('dark')", "faintText()")
	check("screen", 768, "light", "overflows()", "overlaps()", "scheme('light')", "faintText()")
	check("screen", 1280, "light", "overflows()", "overlaps()")
	return faults
}

func TestExternalChromiumLaysTheReportOut(t *testing.T) {
	b := startBrowser(t)
	long := strings.Repeat("decoder_layer_attention_", 5)
	s := newScene(t, strings.ReplaceAll(congestedScene, "experts", long))
	t.Chdir(s.dir)

	faults := strings.Join(b.layoutFaults(s.write("faulty.html", `<!DOCTYPE html><p style="width: 900px; color: silver">wide
		<p>under<span style="position: absolute; left: 10px">over</span>
		<details><summary>run</summary><p>hidden</details><div class="histogram" style="height: 700px"></div>`)), "\n")
	s.wantIn(faults, "400 px, dark: the page is 908 px wide", `"under" overlaps "over"`, "dark: the page is light", `"wide" is faint`,
		`"run" is folded`, "a histogram is cut")

	s.run(0, long, "--passes=2", "--slow-rank=3:2")
	s.run(exitFailed, "stopped", "--stop-at=400us")
	s.weft(0, "report", long, "-o", "complete.html")
	s.weft(0, "report", "stopped", "-o", "stopped.html")

	// The figures of a large, badly congested job are wider, and fill the histogram.
	var details report.Details
	s.decode(long+"/details.json", &details)
	details.Slowdowns = slices.Repeat([]int64{40}, 32)
	for i := range details.Fabric.Links {
		link := &details.Fabric.Links[i]
		link.NodeName, link.PeerName, link.ECNMarks, link.PFCPauses = "gpu131071", "spine4095", 1_234_567_890, 123_456_789
	}
	for i := range details.Collectives {
		details.Collectives[i].Op, details.Collectives[i].Ranks, details.Collectives[i].Calls = "reduce_scatter", 16_384, 100_000
	}
	var text strings.Builder
	if err := report.WriteDetails(&text, details); err != nil {
		t.Fatal(err)
	}
	s.write(long+"/details.json", text.String())
	s.weft(0, "report", long, "-o", "large.html")

	s.write(long+".txt", pipelineScene)
	s.sweep(t, exitFailed, "workload: "+long+".txt\nflags: {stop-at: [null, 1ms], passes: [1, 2]}\nseed: [1, 2]\n")
	s.weft(0, "report", "study", "stopped", "-o", "mixed.html")

	// The completion times of this matrix need a logarithmic axis.
	s.write("hosts.yaml", "servers: 8\ngpus_per_server: 1\nnetwork: {servers_per_leaf: 4, transport: uet, routing: spray}\n")
	s.write(long+".cm", "Nodes 8\nConnections 4\n0->1 start 0 size 9\n4->2 start 1 size 9e6\n5->2 start 0 size 7e6\n6->2 id 123456789 start 0 size 3e5\n")
	s.weft(0, "-w", long+".cm", "-n", "hosts.yaml", "-o", long+"-flows")
	s.weft(exitFailed, "-w", long+".cm", "-n", "hosts.yaml", "-o", "some", "--stop-at=100us")
	s.weft(0, "-w", long+".cm", "-n", "hosts.yaml", "-o", "ecmp", "--routing=ecmp")
	s.weft(0, "report", long+"-flows", "ecmp", "some", "-o", "traffic.html")

	s.write("costs.yaml", "workload: "+long+".cm\nnetwork: hosts.yaml\ncluster: {oversubscription: [1, 2, 4], servers_per_leaf: [2, 4], routing: [ecmp, spray]}\n")
	costs := newSweepFolder(t) // whose sweep is a process, as its points run its own binary
	costs.dir = s.dir
	costs.sweep(0, "costs.yaml", "-o", "costs")

	s.write("jobs.yaml", "jobs:\n- {name: "+long[:60]+", workload: "+long+".cm, servers: {count: 8, placement: spread}}\n"+
		"- {workload: "+long+".cm, servers: {count: 8}, start: 20us}\n")
	s.write("more.yaml", "servers: 16\ngpus_per_server: 1\nnetwork: {servers_per_leaf: 4, oversubscription: 4}\n")
	s.weft(0, "-w", "jobs.yaml", "-n", "more.yaml", "-o", "jobs")
	s.weft(0, "report", "jobs", "ecmp", "-o", "jobs.html")

	for _, name := range []string{"jobs.html", "costs/report.html", "traffic.html", "complete.html", "stopped.html", "large.html", "study/report.html", "mixed.html"} {
		for _, fault := range b.layoutFaults(s.path(name)) {
			t.Errorf("%s: %s", name, fault)
		}
	}
}
