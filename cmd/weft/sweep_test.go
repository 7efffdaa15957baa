package main

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weftsim/weft/internal/report"
)

// sweepFolder is a working directory for sweeps.
type sweepFolder struct {
	t   *testing.T
	dir string
	env []string
}

func newSweepFolder(t *testing.T) sweepFolder {
	return sweepFolder{t, t.TempDir(), os.Environ()}
}

func (f sweepFolder) write(name, content string) {
	f.t.Helper()
	if err := os.WriteFile(filepath.Join(f.dir, name), []byte(content), 0o666); err != nil {
		f.t.Fatal(err)
	}
}

func (f sweepFolder) writeWorkload(name string, bytes int64) {
	f.t.Helper()
	f.write(name, fmt.Sprintf("MICRO\n1\nlayer -1 1 NONE 0 1 NONE 0 1 ALLREDUCE %d 1\n", bytes))
}

func (f sweepFolder) read(name string) string {
	f.t.Helper()
	content, err := os.ReadFile(filepath.Join(f.dir, name))
	if err != nil {
		f.t.Fatal(err)
	}
	return string(content)
}

func (f sweepFolder) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Dir, command.Env = f.dir, f.env
	return command
}

// sweep returns the output of a sweep that must end with the given status.
func (f sweepFolder) sweep(status int, args ...string) string {
	f.t.Helper()
	command := f.command("weft", append([]string{"sweep"}, args...)...)
	output, err := command.CombinedOutput()
	if command.ProcessState.ExitCode() != status {
		f.t.Fatalf("sweep %q: %v, want status %d\n%s", args, err, status, output)
	}
	return string(output)
}

// background is a weft that runs, in a process group of its own, while a test goes on.
type background struct {
	t       *testing.T
	command *exec.Cmd
	log     *bufio.Scanner
}

func (f sweepFolder) start(args ...string) *background {
	f.t.Helper()
	command := f.command("weft", args...)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	log, err := command.StderrPipe()
	if err != nil {
		f.t.Fatal(err)
	}
	if err := command.Start(); err != nil {
		f.t.Fatal(err)
	}
	b := &background{f.t, command, bufio.NewScanner(log)}
	f.t.Cleanup(func() {
		if command.ProcessState == nil {
			b.signal(syscall.SIGKILL)
		}
	})
	return b
}

// await returns the next line of standard error that has the given start.
func (b *background) await(start string) string {
	b.t.Helper()
	for b.log.Scan() {
		if b.t.Log(b.log.Text()); strings.HasPrefix(b.log.Text(), start) {
			return b.log.Text()
		}
	}
	b.t.Fatalf("%q ended without the line %q", b.command.Args, start)
	return ""
}

// signal goes to the whole group, as a terminal's does, and returns the exit status.
func (b *background) signal(signal syscall.Signal) int {
	_ = syscall.Kill(-b.command.Process.Pid, signal) // the status tells if it failed
	return b.wait()
}

func (b *background) wait() (status int) {
	for b.log.Scan() {
		b.t.Log(b.log.Text())
	}
	_ = b.command.Wait()
	return b.command.ProcessState.ExitCode()
}

// stopSweep signals a sweep and its points once it has logged a line with the
// given start, and returns its exit status.
func (f sweepFolder) stopSweep(after string, signal syscall.Signal, args ...string) int {
	f.t.Helper()
	sweep := f.start(append([]string{"sweep"}, args...)...)
	sweep.await(after)
	return sweep.signal(signal)
}

const (
	tinyTopology = "topology: {g: 4, gps: 2, psn: 1}\n"
	// No test outlasts a collective of endlessBytes, if its grid has everyPacket.
	endlessBytes = 1 << 45
	everyPacket  = "flags: {replay: false}\n"
)

func TestSweepResumesAfterBeingStopped(t *testing.T) {
	for signal, status := range map[syscall.Signal]int{syscall.SIGKILL: -1, syscall.SIGINT: 130} {
		f := newSweepFolder(t)
		f.write("grid.yaml", tinyTopology+everyPacket+"workload: [a, b]\nseed: [1, 2]\n")
		f.writeWorkload("a", 4096)
		f.writeWorkload("b", endlessBytes)
		if got := f.stopSweep("[2/4]", signal, "grid.yaml", "-o", "out", "-j", "1"); got != status {
			t.Fatalf("%v: got status %d, want %d", signal, got, status)
		}
		if signal == syscall.SIGINT && strings.Count(f.read("out/results.partial.csv"), ",ok,") != 2 {
			t.Errorf("the partial table lacks the finished points:\n%s", f.read("out/results.partial.csv"))
		}
		finished, _ := filepath.Glob(filepath.Join(f.dir, "out/points/*/run.json"))
		if len(finished) != 2 {
			t.Fatalf("%v: got the finished points %q, want two", signal, finished)
		}
		for i, path := range finished {
			finished[i], _ = filepath.Rel(f.dir, path)
			f.write(finished[i], `{"format": 1, "version": "first try"}`)
		}

		f.writeWorkload("b", 8192)
		if output := f.sweep(0, "grid.yaml", "-o", "out"); !strings.Contains(output, "2 of 4 points to run") {
			t.Errorf("%v: got\n%s", signal, output)
		}
		for _, path := range finished {
			if !strings.Contains(f.read(path), "first try") {
				t.Errorf("%v: %s was written again", signal, path)
			}
		}
		f.sweep(0, "grid.yaml", "-o", "unbroken")
		if got, want := f.read("out/results.csv"), f.read("unbroken/results.csv"); got != want {
			t.Errorf("%v: got\n%swant\n%s", signal, got, want)
		}
	}
}

func TestSweepWaitsForAPointThatOutlivedAKill(t *testing.T) {
	f := newSweepFolder(t)
	f.write("grid.yaml", tinyTopology+"workload: a\nflags: {injection-scale: 2, replay: false}\n")
	f.writeWorkload("a", endlessBytes)
	first := f.start("sweep", "grid.yaml", "-o", "out")
	// The point has begun once it has said something, here about the unused flag.
	for log := ""; log == ""; time.Sleep(10 * time.Millisecond) {
		output, _ := f.command("sh", "-c", "cat out/points/*/log.txt").Output()
		log = string(output)
	}
	if err := first.command.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	second := f.start("sweep", "grid.yaml", "-o", "out")
	second.await("waiting for the only point, which another sweep has started")
	if status := second.signal(syscall.SIGINT); status != 130 {
		t.Errorf("got status %d, want 130", status)
	}
}

func TestPeakMemoryLeavesOutTheParents(t *testing.T) {
	const ballastBytes = 256 << 20
	ballast := bytes.Repeat([]byte{1}, ballastBytes)
	s := newScene(t, pipelineScene)
	if output, err := exec.Command("weft", s.runArgs("out")...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	runtime.KeepAlive(ballast)
	var execution report.Execution
	if s.decode("out/run.json", &execution); execution.PeakMemoryBytes < 1<<20 || execution.PeakMemoryBytes >= ballastBytes {
		t.Errorf("got a peak of %d bytes under a parent that holds %d", execution.PeakMemoryBytes, ballastBytes)
	}
}
