package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weftsim/weft/internal/report"
)

// longScene sends one gradient after another across the spine.
func longScene(rows int) string {
	return scenePolicy + fmt.Sprintf("model_parallel_NPU_group: 2\n%d\n", rows) +
		strings.Repeat("layer -1 1000 NONE 0 1000 NONE 0 1000 ALLREDUCE 4000000 100\n", rows)
}

// urlCatcher is a standard error that passes on where the metrics are served.
type urlCatcher chan string

func (c urlCatcher) Write(line []byte) (int, error) {
	if url, found := strings.CutPrefix(string(line), "metrics: "); found {
		c <- strings.TrimSpace(url)
	}
	return len(line), nil
}

// serve starts a run with --metrics, which lasts until it is done or ctx is.
func (s scene) serve(ctx context.Context, output string, flags ...string) (url string, done <-chan error) {
	s.Helper()
	app, urls, ended := newApp(), make(urlCatcher, 1), make(chan error, 1)
	app.Writer, app.ErrWriter = io.Discard, urls
	go func() {
		defer close(urls)
		ended <- app.RunContext(ctx, append([]string{"weft", "run", "--metrics", "127.0.0.1:0"}, s.runArgs(output, flags...)...))
	}()
	if url = <-urls; url == "" {
		s.Fatal(<-ended)
	}
	return url, ended
}

func httpGet(url string) (string, error) {
	response, err := http.Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

// runScraped runs to the end, and returns the pages that it was served meanwhile.
func (s scene) runScraped(output string, interval time.Duration) (pages []string) {
	s.Helper()
	url, done := s.serve(s.Context(), output)
	for ticks := time.Tick(interval); ; {
		select {
		case err := <-done:
			if err != nil {
				s.Fatal(err)
			}
			return pages
		case <-ticks:
			if page, err := httpGet(url); err == nil { // or the run has just ended
				pages = append(pages, page)
			}
		}
	}
}

// seriesOf returns the value of every series in a page of metrics.
func seriesOf(t *testing.T, page string) map[string]float64 {
	t.Helper()
	series := map[string]float64{}
	for line := range strings.Lines(page) {
		if fields := strings.Fields(line); strings.HasPrefix(line, "weft_") {
			value, err := strconv.ParseFloat(fields[1], 64)
			if err != nil {
				t.Fatal(err)
			}
			series[fields[0]] = value
		}
	}
	return series
}

func TestScrapingChangesNoResult(t *testing.T) {
	s := newScene(t, longScene(2))
	s.run(0, "plain")
	var pages []string
	for try := 0; len(pages) == 0 && try < 10; try++ { // a busy machine may let the run end first
		pages = s.runScraped("scraped", time.Millisecond)
	}
	s.wantIn(strings.Join(pages, ""), "\nweft_progress_ratio ", "\ngo_goroutines ")
	scraped := s.files("scraped")
	for name, text := range s.files("plain") {
		if name != report.ExecutionName && text != scraped[name] {
			t.Errorf("%s differs", name)
		}
	}
}

func TestMetricsFileAgreesWithTheResults(t *testing.T) {
	s := newScene(t, congestedScene)
	s.run(0, "out", "--metrics-file", s.path("out/weft.prom"), "-t", "1", "-c", s.write("conf", "HAS_WIN 0\nBUFFER_SIZE 8"))
	summary := s.summary("out/summary.json")
	var execution report.Execution
	var details report.Details
	s.decode("out/run.json", &execution)
	s.decode("out/details.json", &details)
	series := seriesOf(t, s.read("out/weft.prom"))
	uplinks := details.Fabric.Classes[4]
	for name, want := range map[string]int64{
		"complete": 1, "progress_ratio": 1, "flows_active": 0, "pending_receives": 0, "drops_total": 0,
		"events_total": execution.Events, "windows_total": execution.Windows, "packet_hops_total": summary.PacketHops,
		"packet_hops_skipped_total": execution.Replay.SkippedHops, "packet_hops_simulated_total": summary.PacketHops - execution.Replay.SkippedHops,
		"ecn_marks_total": summary.ECNMarks, "pfc_pauses_total": summary.PFCPauses,
		"flows_completed_total": summary.Flows, "flow_duration_seconds_count": summary.Flows,
		`queue_peak_bytes{tier="1"}`: uplinks.PeakQueueBytes, `queue_depth_bytes{tier="1"}`: 0,
		// Eight pairs run two all-reduces of 15 µs each, and two sets an all-to-all.
		`collectives_completed_total{group="TP",operation="all_reduce"}`:                        16,
		`collective_duration_seconds_bucket{group="TP",operation="all_reduce",le="4.095e-06"}`:  0,
		`collective_duration_seconds_bucket{group="TP",operation="all_reduce",le="1.6383e-05"}`: 16,
		`collectives_completed_total{group="DP",operation="alltoall"}`:                          2,
	} {
		if got, exists := series["weft_"+name]; !exists || got != float64(want) {
			t.Errorf("weft_%s: got %v (%t), want %d", name, got, exists, want)
		}
	}
	if got := series["weft_simulated_seconds"]; got != float64(summary.Finish)/1e9 || summary.PFCPauses == 0 || series[`weft_worker_busy_seconds_total{worker="0"}`] == 0 {
		t.Errorf("got %v simulated seconds for %+v", got, summary)
	}

	s.weft(0, "topo", "-topo", "DCN+", "-g", "64", "-npa", "8", "-psn", "4", "-o", s.path("topology"))
	s.run(exitFailed, "out", "--metrics-file", s.path("out/weft.prom"), "-t", "1", "--stop-at", "90us")
	if larger := seriesOf(t, s.read("out/weft.prom")); len(larger) != len(series) || larger["weft_complete"] != 0 || larger["weft_flows_active"] == 0 {
		t.Errorf("16 GPUs have %d series, and 64 that were stopped have %d: %v", len(series), len(larger), larger)
	}
}

func TestTakenAddressFailsBeforeTheRun(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	s := newScene(t, endlessScene)
	s.wantIn(s.run(exitBadInput, ".", "--metrics", taken.Addr().String()), "--metrics", "address already in use")
	if files := s.files("."); len(files) != 2 {
		t.Errorf("%d files beside the two inputs", len(files)-2)
	}
}

// BenchmarkScraping alternates plain runs with runs that are scraped ten times a
// second, so that both meet the same machine. The client's work counts as cost.
func BenchmarkScraping(b *testing.B) {
	s := newScene(b, longScene(200))
	var plain, scraped time.Duration
	for b.Loop() {
		began := time.Now()
		s.run(0, "out")
		between := time.Now()
		s.runScraped("out", 100*time.Millisecond)
		plain, scraped = plain+between.Sub(began), scraped+time.Since(between)
	}
	b.ReportMetric(plain.Seconds()/float64(b.N), "plain-s/run")
	b.ReportMetric(scraped.Seconds()/float64(b.N), "scraped-s/run")
	b.ReportMetric(100*(scraped.Seconds()/plain.Seconds()-1), "%cost")
}
