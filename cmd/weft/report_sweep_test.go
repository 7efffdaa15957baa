package main

import (
	"encoding/csv"
	"os"
	"strings"
	"testing"
)

// sweep runs a grid on the scene's files into the folder study, and returns each
// point's folder.
func (s scene) sweep(t *testing.T, status int, grid string) (folders []string) {
	t.Helper()
	s.write("grid.yaml", "network: topology\n"+grid)
	f := newSweepFolder(t)
	f.dir = s.dir
	f.sweep(status, "grid.yaml", "-o", "study")
	rows, err := csv.NewReader(strings.NewReader(s.read("study/results.csv"))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range rows[1:] {
		folders = append(folders, row[0])
	}
	return folders
}

// computeScene takes 1 ms times --compute-scale, and a few nanoseconds.
const computeScene = scenePolicy + "model_parallel_NPU_group: 1\n1\nonly -1 1000000 NONE 0 0 NONE 0 0 NONE 0 0\n"

func TestSweepPageShowsEveryPoint(t *testing.T) {
	s := newScene(t, computeScene)
	t.Chdir(s.dir)
	folders := s.sweep(t, exitFailed, "workload: workload.txt\nflags: {compute-scale: [2, 1, 9], stop-at: 5ms}\nseed: [1, 2]\n")
	text := s.pageText("study/report.html")
	s.wantIn(text, "study, 6 points", "“compute-scale=1” has the shortest step, 1 ms.",
		"The ranking leaves out 2 points that did not finish.",
		"1 compute-scale=1 "+folders[2]+" 16 1 ms 2 runs –", "2 compute-scale=2 "+folders[0]+" 16 2 ms 2 runs 100.0%",
		"compute-scale=9, seed=1 "+folders[4]+" 5 ms the run reached its stop time", "compute-scale=9, seed=2 "+folders[5]+" 5 ms")

	for _, path := range []string{"study", "study/", "study/results.csv"} {
		if s.weft(0, "report", path); s.pageText("report.html") != text {
			t.Errorf("weft report %s differs from the sweep's own page", path)
		}
	}
	s.write("study/results.csv", "\ufeff"+strings.ReplaceAll(s.read("study/results.csv"), "\n", "\r\n"))
	if s.weft(0, "report", "study"); s.pageText("report.html") != text {
		t.Error("a table that a spreadsheet has saved gives another page")
	}

	s.run(0, "single", "--compute-scale=0.5")
	s.weft(0, "report", "study", "single")
	s.wantIn(s.pageText("report.html"), "7 runs", "“single” has the shortest step", "2 study: compute-scale=1 study/"+folders[2])

	if err := os.RemoveAll("study/" + folders[2]); err != nil {
		t.Fatal(err)
	}
	s.weft(0, "report", "study")
	s.wantIn(s.pageText("report.html"), "1 compute-scale=1 "+folders[3]+" 16 1 ms –", folders[2]+" its folder no longer holds")
}

func TestSweepPageIsReplacedWhenEveryPointFails(t *testing.T) {
	s := newScene(t, computeScene)
	t.Chdir(s.dir)
	s.sweep(t, 0, "workload: workload.txt\nseed: [1, 2]\n")
	s.wantIn(s.pageText("study/report.html"), "All 2 complete runs have the same step time, 1 ms.")

	s.write("misfit.txt", strings.Replace(computeScene, "group: 1", "group: 3", 1))
	folders := s.sweep(t, exitFailed, "workload: [workload.txt, misfit.txt]\nflags: {stop-at: 1us}\n")
	text := s.pageText("study/report.html")
	s.wantIn(text, "None of the 2 points finished.", "workload=workload.txt "+folders[0]+" 1 µs the run reached its stop time",
		"workload=misfit.txt "+folders[1]+" misfit.txt:1: ")
	if s.weft(0, "report", "study"); strings.Contains(text, "Step time") || s.pageText("report.html") != text {
		t.Errorf("the page ranks failed points, or weft report differs:\n%s", text)
	}

	s.write("grid.yaml", "network: topology\nworkload: misfit.txt\n")
	f := newSweepFolder(t)
	f.dir = s.dir
	s.wantIn(f.sweep(exitBadInput, "grid.yaml", "-o", "study"), "no point can run", "the page in study are still those of an earlier sweep")
	if s.pageText("study/report.html") != text {
		t.Error("a refused sweep changed the page")
	}
}

func TestSweepPageGivesAWarningOnce(t *testing.T) {
	s := newScene(t, strings.Replace(pipelineScene, "pp: 2", "pp: 2 vpp: 2", 1))
	s.sweep(t, 0, "workload: workload.txt\nflags: {compute-scale: [1, 2]}\n")
	text := s.pageText("study/report.html")
	if s.wantIn(text, "Warning: workload.txt:1: vpp: 2 has no effect", "(in every point)"); strings.Count(text, "Warning:") != 1 {
		t.Errorf("want one warning in:\n%s", text)
	}
}

func TestReportTakesAStoppedSweep(t *testing.T) {
	s := newScene(t, computeScene)
	t.Chdir(s.dir)
	folders := s.sweep(t, 0, "workload: workload.txt\nseed: [1, 2]\n")
	table, unfinished := s.read("study/results.csv"), "points/0123456789abcdef,unfinished,topology,workload.txt,3"
	header, _, _ := strings.Cut(table, "\n")
	s.write("study/results.partial.csv", table+unfinished+strings.Repeat(",", strings.Count(header, ",")-strings.Count(unfinished, ","))+"\n")
	s.wantIn(s.weft(0, "report", "study"), "also holds a later sweep that was stopped; name study/results.partial.csv")
	s.wantIn(s.pageText("report.html"), "study, 2 points")

	if err := os.Remove("study/results.csv"); err != nil {
		t.Fatal(err)
	}
	s.weft(0, "report", "study")
	s.wantIn(s.pageText("report.html"), "study, 3 points", "1 the only design "+folders[0]+" 16 1 ms 2 runs", "seed=3 points/0123456789abcdef unfinished")

	s.write("study/results.partial.csv", strings.ReplaceAll(s.read("study/results.partial.csv"), ",", ";"))
	s.wantIn(s.weft(exitBadInput, "report", "study"), "results.partial.csv:1: ", "between commas")

	if err := os.Remove("study/results.partial.csv"); err != nil {
		t.Fatal(err)
	}
	s.wantIn(s.weft(exitBadInput, "report", "study"), "has written no results.csv yet")
}
