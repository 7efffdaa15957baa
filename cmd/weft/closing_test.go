package main

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/weftsim/weft/internal/report"
)

// explain runs the scene, and returns the terminal's summary and the report's text.
func (s scene) explain(flags ...string) (terminal, page string, summary report.Summary) {
	s.Helper()
	var stdout, stderr strings.Builder
	if status := runApp(append([]string{"weft"}, s.runArgs("out", flags...)...), &stdout, &stderr); status != 0 {
		s.Fatalf("status %d\n%s", status, &stderr)
	}
	s.weft(0, "report", s.path("out"), "-o", s.path("page.html"))
	return strings.Join(strings.Fields(stdout.String()), " "), s.pageText("page.html"), s.summary("out/summary.json")
}

func TestTheTerminalAndTheReportBlameASlowLink(t *testing.T) {
	s := newScene(t, scenePolicy+"model_parallel_NPU_group: 8\n1\nlayer -1 200000 NONE 0 200000 NONE 0 0 ALLREDUCE 1000000 0\n")
	s.write("topology", strings.Replace(s.read("topology"), "\n5 18 400Gbps", "\n5 18 5Gbps", 1))
	terminal, page, summary := s.explain()
	share := 100 * float64(summary.Finish-400_000) / float64(summary.Finish)
	s.wantIn(terminal, fmt.Sprintf("ms (%.1f%%) Traffic", share))
	s.wantIn(page, fmt.Sprintf("The largest part is data-parallel communication, at %.1f%%", share), "its slowest set, that of rank 5")
	if blame := regexp.MustCompile(`slower ranks|a straggler`).FindString(terminal + page); blame != "" || summary.Fidelity != "packet" {
		t.Errorf("found %q, and the fidelity %q", blame, summary.Fidelity)
	}
}

func TestTheTerminalAndTheReportBlameAStraggler(t *testing.T) {
	// Rank 13 adds 1.8 ms to a step of 2 + 1 blocks of 0.3 ms.
	s := newScene(t, scenePolicy+"model_parallel_NPU_group: 1 pp: 2 ga: 2\n2\n"+strings.Repeat("block -1 100000 NONE 0 200000 NONE 0 0 NONE 0 0\n", 2))
	terminal, page, _ := s.explain("--slow-rank", "13:4")
	s.wantIn(terminal, "Step time 2.700 ms", "µs (22.2%) exposed communication 0.000 µs (0.0%) pipeline bubble 300.0", "µs (11.1%) slower ranks 1.800 ms (66.7%)")
	s.wantIn(page, "The largest part is waiting for a straggler, at 66.7%. Rank 13 is a straggler",
		"takes 1.8 ms, or 66.7% of the step. Next is compute, at 22.2%", "Pipeline bubble 300 µs 11.1%")
}

func TestAStragglerOnTheAnalyticalNetwork(t *testing.T) {
	s := analyticalScene(t, transformer+"2\n1\nlayer -1 1000000 ALLREDUCE 100000 0 NONE 0 0 NONE 0 0\n", threeDimensions)
	_, page, summary := s.explain("-s", s.system("direct_ring_direct", "preferred-dataset-splits: 3"), "--slow-rank", "9:3")
	s.wantIn(page, "The largest part is waiting for a straggler", "Rank 9 is a straggler")
	if path := summary.CriticalPath; summary.Fidelity != "analytical" || path.Straggler != 2_000_000 || path.Compute+path.ByGroup.TP+path.Straggler != summary.Finish {
		t.Errorf("got %+v and the fidelity %q", path, summary.Fidelity)
	}
}

func TestTheTerminalAndTheReportCountRetransmits(t *testing.T) {
	s := newScene(t, congestedScene)
	terminal, page, summary := s.explain("-c", s.write("lossy.conf", "ERROR_RATE_PER_LINK 0.001\n"))
	if summary.Retransmits == 0 {
		t.Fatal("nothing was sent again")
	}
	s.wantIn(terminal, fmt.Sprintf("%d drops, %d retransmits", summary.Drops, summary.Retransmits))
	s.wantIn(strings.ReplaceAll(page, ",", ""), fmt.Sprintf("%d retransmits", summary.Retransmits))
}
