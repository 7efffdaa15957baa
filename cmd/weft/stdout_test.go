package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

// writeWarnedRun makes the working directory a new one, with a topology and a
// workload that gets a warning.
func writeWarnedRun(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"topology":  "3 2 1 0 2 H100\n2\n0 2 2880Gbps 25ns 0\n1 2 2880Gbps 25ns 0\n",
		"workload":  "HYBRID_TRANSFORMER model_parallel_NPU_group: 2 all_gpus: 4\n1\nr -1 1 ALLREDUCE 4096 1 NONE 0 1 NONE 0 0\n",
		"grid.yaml": "workload: workload\nnetwork: topology\n",
	} {
		if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

// brokenPipe returns the writing end of a pipe that nobody reads.
func brokenPipe(t *testing.T) *os.File {
	t.Helper()
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	r.Close()
	t.Cleanup(func() { w.Close() })
	return w
}

func TestLostOutputFailsEveryCommand(t *testing.T) {
	writeWarnedRun(t)
	for _, line := range []string{
		"--help", "--version", "run --help", "-w workload -n topology", "check -w workload -n topology", "example folder", "topo -g 8 -psn 1",
		"collective -n topology -e 2M", "sweep grid.yaml -o study", "completion bash", "bench --scenario flow-rail-rings --gpus 16 --runs 1 -t 1",
	} {
		var stderr strings.Builder
		command := exec.Command("weft", strings.Fields(line)...)
		command.Stdout, command.Stderr = brokenPipe(t), &stderr
		err := command.Run()
		if command.ProcessState.ExitCode() != exitFailed || strings.Count(stderr.String(), syscall.EPIPE.Error()) != 1 {
			t.Errorf("%s: got %v and %q, want status 1 and the cause once", line, err, &stderr)
		}
	}
}

func TestAFileSentToStandardOutputJoinsTheLog(t *testing.T) {
	writeWarnedRun(t)
	log, err := os.Create("log")
	if err == nil {
		defer log.Close()
		err = os.WriteFile("config", []byte("FCT_OUTPUT_FILE /dev/stdout\n"), 0o666)
	}
	for _, line := range []string{
		"topo -g 2 -gps 2 -psn 1 -o /dev/stdout", "-w workload -n topology -c config -o a", "-w workload -n topology --metrics-file /dev/stderr -o b",
		"report b -o /dev/stdout",
	} {
		command := exec.Command("weft", strings.Fields(line)...)
		command.Stdout, command.Stderr = log, log
		err = errors.Join(err, command.Run())
	}
	got, _ := os.ReadFile("log")
	if want := regexp.MustCompile(`(?s) H100\n.*0b000001 0b000101.*Files in a.*weft_complete 1.*<!DOCTYPE html>`); err != nil || !want.Match(got) {
		t.Errorf("got %v and\n%.3000s\nwant %v", err, got, want)
	}
}

func TestRunOutlivesItsReaders(t *testing.T) {
	writeWarnedRun(t)
	for folder, want := range map[string]int{"error": 0, "both": exitFailed} {
		command := exec.Command("weft", "-w", "workload", "-n", "topology", "-o", folder)
		if command.Stderr = brokenPipe(t); folder == "both" {
			command.Stdout = command.Stderr
		}
		if err := command.Run(); command.ProcessState.ExitCode() != want {
			t.Errorf("%s: got %v, want status %d", folder, err, want)
		}
		if _, err := os.Stat(filepath.Join(folder, "summary.json")); err != nil {
			t.Error(err)
		}
	}
}
