package main

import (
	"maps"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

// wantOnlyPartialFilesAdded checks the folder out, which held the earlier files.
func (s scene) wantOnlyPartialFilesAdded(earlier map[string]string) {
	s.Helper()
	files := s.files("out")
	s.wantIn(files["summary.partial.json"], `"complete": false`)
	maps.DeleteFunc(files, func(name, _ string) bool { return strings.Contains(name, ".partial.") })
	if !maps.Equal(files, earlier) {
		s.Errorf("the earlier %d files are now %d, or have changed", len(earlier), len(files))
	}
}

func TestLimitsStopARunAndSpareEarlierResults(t *testing.T) {
	for flag, want := range map[string]string{"--max-time=30ms": "30ms of wall time", "--stop-at=200us": "stop time"} {
		s := newScene(t, pipelineScene)
		s.run(0, "out")
		earlier := s.files("out")
		s.write("workload.txt", endlessScene)
		s.wantIn(s.run(exitFailed, "out", flag, "--monitors"), want)
		s.wantOnlyPartialFilesAdded(earlier)

		s.write("workload.txt", pipelineScene)
		s.run(0, "out", "--monitors", "--max-time=1h30min")
		for name := range s.files("out") {
			if strings.Contains(name, ".partial.") {
				t.Errorf("%s: a complete run left %s", flag, name)
			}
		}
	}
}

func TestRepeatedSignalStillLeavesPartialResults(t *testing.T) {
	for signal, status := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143} {
		s := newScene(t, endlessScene)
		go func() {
			// The folder is made once the run listens for signals.
			for _, err := os.Stat(s.path("out")); err != nil; _, err = os.Stat(s.path("out")) {
				time.Sleep(time.Millisecond)
			}
			for range 2 {
				_ = syscall.Kill(os.Getpid(), signal)
				time.Sleep(time.Millisecond)
			}
		}()
		s.run(status, "out", "--replay=false")
		s.wantOnlyPartialFilesAdded(map[string]string{})
		time.Sleep(10 * time.Millisecond) // lets the second signal land before the next run listens
	}
}

func TestFullDiskStopsARunAndSparesEarlierResults(t *testing.T) {
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip(err)
	}
	s := newScene(t, pipelineScene)
	s.run(0, "out")
	earlier := s.files("out")

	s.wantIn(s.run(exitFailed, "out", "-c", s.write("conf", "FCT_OUTPUT_FILE /dev/full")), "/dev/full: no space left")
	s.wantOnlyPartialFilesAdded(earlier)

	s.write("workload.txt", endlessScene)
	s.wantIn(s.run(exitFailed, "out", "--monitors", "-c", s.write("conf", "BW_MON_FILE /dev/full\nBW_MON_INTERVAL 1")), "was stopped", "no space left")
	s.wantOnlyPartialFilesAdded(earlier)
}
