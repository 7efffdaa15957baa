package main

import (
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

// metricsURL reads on until the command says where it serves.
func (b *background) metricsURL() string {
	b.t.Helper()
	return strings.TrimPrefix(b.await("metrics: "), "metrics: ")
}

// awaitSeries scrapes until the page has all the given lines, and returns it.
func awaitSeries(t *testing.T, url string, lines ...string) string {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		page, err := httpGet(url)
		found := 0
		for _, line := range lines {
			found += strings.Count(page, "\n"+line+"\n")
		}
		if found == len(lines) {
			return page
		}
		if err != nil || time.Now().After(deadline) {
			t.Fatalf("got %v and\n%s\nwant %q", err, page, lines)
		}
	}
}

func pointSeries(labels string, waiting, running, ok, failed int) (lines []string) {
	for state, count := range map[string]int{"waiting": waiting, "running": running, "ok": ok, "failed": failed} {
		lines = append(lines, fmt.Sprintf("weft_sweep_points{%sstate=%q} %d", labels, state, count))
	}
	return lines
}

func TestARunLingersWithItsLabels(t *testing.T) {
	s := newScene(t, congestedScene)
	f := sweepFolder{t, s.dir, newSweepFolder(t).env}
	run := f.start(append([]string{"run"}, s.runArgs("out", "--metrics", "127.0.0.1:0", "--metrics-linger", "1h", "--metrics-file", "weft.prom",
		"--metrics-label", "design=a,\"b\"=\\\nc", "--metrics-label", "_run=7")...)...)
	url := run.metricsURL()
	run.await("serving the final metrics for 1h")
	const labels = `_run="7",design="a,\"b\"=\\\nc"`
	for _, page := range []string{awaitSeries(t, url, "weft_complete{"+labels+"} 1"), s.read("weft.prom")} {
		for line := range strings.Lines(page) {
			if line[0] != '#' && !strings.Contains(line, labels) {
				t.Errorf("no labels on %s", line)
			}
		}
	}
	if !s.summary("out/summary.json").Complete {
		t.Error("the result is not there while the metrics linger")
	}
	if status := run.signal(syscall.SIGTERM); status != 0 {
		t.Errorf("a signal after the end gave a complete run the status %d", status)
	}
}

func TestLingeringEndsAndKeepsTheStatus(t *testing.T) {
	s := newScene(t, congestedScene)
	s.wantIn(s.run(exitFailed, "out", "--metrics", "127.0.0.1:0", "--metrics-linger", "1ms", "--stop-at", "1us"), "serving the final metrics for 1ms")
	s.wantIn(s.run(0, "out", "--metrics-linger", "1h", "--metrics-label", "a=b"), "--metrics-linger has no effect", "--metrics-label has no effect")
}

func TestBadEndpointFlagsAreRefused(t *testing.T) {
	s := newScene(t, congestedScene)
	for _, label := range []string{"a", "a=", "=b", "1a=b", "a-b=c", "__name__=b", "a=\xff", "le=1"} {
		s.wantIn(s.run(exitBadInput, "out", "--metrics-label", label), "--metrics-label: ")
	}
	s.wantIn(s.run(exitBadInput, "out", "--metrics-label", "a=1", "--metrics-label", "a=2"), "the label a has two values")
	s.wantIn(s.run(exitBadInput, "out", "--metrics-linger", "30"), "--metrics-linger: ")

	// A label that a series has already would make every scrape fail.
	run := sweepFolder{t, s.dir, newSweepFolder(t).env}.start(append([]string{"run"}, s.runArgs("out", "--metrics", "127.0.0.1:0", "--metrics-linger", "1h")...)...)
	page, names := awaitSeries(t, run.metricsURL(), "weft_complete 1"), map[string]bool{}
	for _, match := range regexp.MustCompile(`[{,](\w+)="`).FindAllStringSubmatch(page, -1) {
		names[match[1]] = true
	}
	for name := range names {
		s.wantIn(s.run(exitBadInput, "out", "--metrics-label", name+"=x"), "of their own")
	}
	if !names["tier"] {
		t.Errorf("got the labels %v", names)
	}
}

func TestASweepServesItsProgress(t *testing.T) {
	f := newSweepFolder(t)
	f.write("grid.yaml", tinyTopology+"workload: [a, b]\nflags: {stop-at: [1us, null], replay: false}\nseed: [1, 2]\n")
	f.writeWorkload("a", 4096)
	f.writeWorkload("b", endlessBytes)
	args := []string{"sweep", "grid.yaml", "-o", "out", "-j", "1", "--metrics", "127.0.0.1:0", "--metrics-linger", "1h", "--metrics-label", "grid=a,b", "--metrics-label", "id=1"}
	const labels = `grid="a,b",id="1"`
	sweep := f.start(args...)
	awaitSeries(t, sweep.metricsURL(), append(pointSeries(labels+",", 1, 1, 2, 4), "weft_progress_ratio{"+labels+"} 0.75", "weft_complete{"+labels+"} 0")...)
	if status := sweep.signal(syscall.SIGINT); status != 130 {
		t.Errorf("got status %d, want 130 without lingering", status)
	}

	// Finished points count, and so does each of two that share a run.
	f.write("grid.yaml", tinyTopology+everyPacket+"workload: [a, b]\nseed: [1, 2, 3]\n")
	f.writeWorkload("b", 4096)
	sweep = f.start(args...)
	url := sweep.metricsURL()
	sweep.await("serving the final metrics")
	awaitSeries(t, url, append(pointSeries(labels+",", 0, 0, 6, 0), "weft_progress_ratio{"+labels+"} 1", "weft_complete{"+labels+"} 1")...)
	if status := sweep.signal(syscall.SIGINT); status != 0 {
		t.Errorf("got status %d for a complete sweep", status)
	}
}
