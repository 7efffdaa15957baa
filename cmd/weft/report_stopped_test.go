package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/report"
)

// stoppedPage returns the progress and the page of a run that must end early.
func (s scene) stoppedPage(flags ...string) (*report.Progress, string) {
	s.Helper()
	s.run(exitFailed, "out", flags...)
	s.weft(0, "report", s.path("out"), "-o", s.path("page.html"))
	var details report.Details
	s.decode("out/details.partial.json", &details)
	text := s.pageText("page.html")
	for _, claim := range []string{"The step takes", "The largest part", "Where the time went", "of the step", "Slowest ranks"} {
		if strings.Contains(text, claim) {
			s.Errorf("the page of a stopped run says %q", claim)
		}
	}
	return details.Progress, text
}

func TestStoppedRunSaysHowFarItGot(t *testing.T) {
	// Backwards, each row computes for 100 µs and issues a call that lasts far longer.
	s := newScene(t, scenePolicy+`model_parallel_NPU_group: 1
3
first  -1 0 NONE 0 0 NONE 0 100000 ALLREDUCE 1048576    0
second -1 0 NONE 0 0 NONE 0 100000 ALLREDUCE 2097152    0
third  -1 0 NONE 0 0 NONE 0 100000 ALLREDUCE 1073741824 0
`)
	progress, text := s.stoppedPage("--stop-at=50us")
	if s.wantIn(text, "ended after 50 µs, before the step did", "No collective was under way"); progress.UnfinishedCalls != 0 {
		t.Errorf("got %+v", progress)
	}

	progress, text = s.stoppedPage("--stop-at=250us")
	s.wantIn(text, "The run reached its stop time.", "No rank had finished. Rank 0 had done 250 µs of its 300 µs of compute, and 0 of its 3 collective calls.",
		"Still running after 150 µs was third (row 2) wg all_reduce on DP, of 1 GiB on 16 ranks. Also unfinished: 1 other call.",
		"ranks 0–15", "first (row 0) wg compute", "second (row 1) wg all_reduce on DP 16 2 MiB ring queued")
	var calls []string
	for _, call := range progress.Unfinished {
		calls = append(calls, fmt.Sprintf("%d %s since %d µs", call.Bytes, call.State, call.Since/engine.Microsecond))
	}
	if want := []string{"1073741824 running since 100 µs", "2097152 queued since 200 µs"}; !slices.Equal(calls, want) {
		t.Errorf("got %q, want %q", calls, want)
	}

	_, text = s.stoppedPage("--stop-at=250us", "--passes=3")
	s.wantIn(text, "before the 3 passes did", "250 µs of its 900 µs of compute, and 0 of its 9 collective calls")
}

func TestStoppedRunNamesACallThatRank0HasFinished(t *testing.T) {
	s := newScene(t, scenePolicy+"model_parallel_NPU_group: 2\n1\nonly -1 10000 ALLREDUCE 1048576 0 NONE 0 0 NONE 0 0\n")
	s.weft(0, "topo", "-topo", "DCN+", "-g", "32", "-o", s.path("topology"))
	progress, text := s.stoppedPage("--stop-at=510us", "--slow-rank=19:100")
	s.wantIn(text, "30 of the 32 ranks had finished, but not ranks 18–19.",
		"Still open on rank 18 after 500 µs was only (row 0) fwd all_reduce on TP, of 1 MiB on 2 ranks.", "on TP 2 1 MiB ring issued 18")
	if progress.UnfinishedCalls != 1 || progress.Ranks[0].Doing != "" {
		t.Errorf("got %+v", progress)
	}

	_, text = s.stoppedPage("--stop-at=1510us", "--slow-rank=19:100", "--passes=2")
	s.wantIn(text, "but not ranks 18–19.", "Still open on rank 18 after", "fwd all_reduce on TP, of 1 MiB on 2 ranks.")

	flags := []string{"--stop-at=510us"}
	for _, rank := range []int{4, 6, 10, 20, 30} {
		flags = append(flags, fmt.Sprintf("--slow-rank=%d:100", rank))
	}
	_, text = s.stoppedPage(flags...)
	s.wantIn(text, "22 of the 32 ranks had finished, but not ranks 4–7, 10–11, 20–21 and 2 others.")
}

func TestACallThatOnlyOtherRanksHaveFinishedHasItsAlgorithm(t *testing.T) {
	s := newScene(t, scenePolicy+"model_parallel_NPU_group: 2\n1\nonly -1 10000 ALLREDUCE 1048576 0 NONE 0 0 NONE 0 0\n")
	s.run(exitFailed, "out", "--stop-at=510us", "--slow-rank=0:100")
	var details report.Details
	s.decode("out/details.partial.json", &details)
	if got := details.Collectives; len(got) != 1 || got[0].Running != 0 || got[0].Algorithm != "ring" {
		t.Errorf("got %+v, want a ring without a time of rank 0", got)
	}
}

func TestStalledRunOpensWithTheCause(t *testing.T) {
	s := newScene(t, scenePolicy+"model_parallel_NPU_group: 24\n1\nonly -1 1 ALLTOALL 100000000 0 NONE 0 0 NONE 0 0\n")
	ring := "30 1 0 6 30 H100\n24 25 26 27 28 29\n" // of six switches, round which pauses chase each other
	for gpu := range 24 {
		ring += fmt.Sprintf("%d %d 400Gbps 500ns 0\n", gpu, 24+gpu%6)
	}
	for i := range 6 {
		ring += fmt.Sprintf("%d %d 100Gbps 500ns 0\n", 24+i, 24+(i+1)%6)
	}
	s.write("topology", ring)
	_, text := s.stoppedPage("-c", s.write("network.conf", "BUFFER_SIZE 2\n"))
	verdict, rest, _ := strings.Cut(text, "How far it got")
	s.wantIn(verdict, "The run stalled at", "PFC deadlock", "only (row 0) fwd alltoall on TP")
	s.wantIn(rest, "What each rank waits for rank 0 waits in")
}
