package main

import (
	"io"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"
)

// askFor sends SIGUSR1 until the line of an answer holds some text, and returns that line.
// It is for a command that has said something, as one that is just starting would be killed.
func (b *background) askFor(text string) string {
	b.t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if err := b.command.Process.Signal(syscall.SIGUSR1); err != nil {
			b.t.Fatal(err)
		}
		if line := b.await("waits: "); strings.Contains(line, text) {
			return line
		}
	}
	b.t.Fatalf("no answer of %q had %q", b.command.Args, text)
	return ""
}

// stoppedWaits stops a run that rank 5 holds up, and returns it with the page that it still serves.
func stoppedWaits(t *testing.T, s scene) (run *background, page string) {
	t.Helper()
	run = sweepFolder{t, s.dir, newSweepFolder(t).env}.start(append([]string{"run"},
		s.runArgs("out", "--metrics", "127.0.0.1:0", "--metrics-linger", "1h", "--slow-rank", "5:1000", "--stop-at", "500us")...)...)
	url := strings.TrimSuffix(run.metricsURL(), "metrics") + "waits"
	run.await("serving the final metrics")
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if kind := response.Header.Get("Content-Type"); err != nil || kind != "text/plain; charset=utf-8" {
		t.Errorf("got %q, %v", kind, err)
	}
	return run, string(content)
}

func TestTheWaitsAreServedAndPrintedAlike(t *testing.T) {
	s := newScene(t, scenePolicy+"model_parallel_NPU_group: 16\n1\n<html>%d -1 1000 ALLREDUCE 16000 0 NONE 0 0 NONE 0 0\n")
	run, page := stoppedWaits(t, s)
	s.wantIn(page, `<html>%d (row 0) fwd all_reduce on TP (ring)`, "slowest of 16: rank 5, which has not issued it")
	printed := run.askFor("the run ended unfinished at 500000 ns") + "\n"
	for len(printed) < len(page) {
		printed += run.await("") + "\n"
	}
	if status := run.signal(syscall.SIGTERM); printed != page || status != exitFailed {
		t.Errorf("got status %d and\n%s\nwant\n%s", status, printed, page)
	}
}

func TestCommandsAnswerSIGUSR1AndGoOn(t *testing.T) {
	s := newScene(t, endlessScene)
	f := sweepFolder{t, s.dir, newSweepFolder(t).env}
	f.write("grid.yaml", tinyTopology+everyPacket+"workload: [endless]\nseed: [1, 2]\n")
	f.writeWorkload("endless", endlessBytes)
	// Each says something once it is under way: here, that a flag has no effect.
	const run = "run -w workload.txt -n topology -o out --replay=false --metrics-linger 1s"
	for _, c := range []struct{ command, answer, later string }{
		{run, "the run has reached", "running collectives: "},
		{run + " --repeats 3 --seed 7", "run 1 of 3 (--seed 7 --hash-seed 0) has reached", "running collectives: "},
		{"collective -n topology -b 1024G -e 1024G --replay=false --iters 1", "the run of size 1099511627776 has reached", "running collectives: "},
		{"sweep grid.yaml -o study -j 1", "1 are waiting, 1 running, 0 ok and 0 failed", ""},
	} {
		command := f.start(strings.Fields(c.command)...)
		command.await("")
		if command.askFor(c.answer); c.later != "" {
			command.await(c.later)
		}
		if status := command.signal(syscall.SIGINT); status != 130 {
			t.Errorf("%s: got status %d, want 130", c.command, status)
		}
	}
}
