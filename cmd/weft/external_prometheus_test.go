package main

import (
	"context"
	"encoding/json"
	"net"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

const prometheusExample = "../../examples/prometheus/"

func promtool(t *testing.T, input string, args ...string) string {
	t.Helper()
	command := exec.Command(requireProgram(t, "promtool"), args...)
	command.Stdin = strings.NewReader(input)
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("promtool %v: %v\n%s", args, err, output)
	}
	return string(output)
}

func TestExternalPromtoolAcceptsTheExample(t *testing.T) {
	if output := promtool(t, "", "check", "config", prometheusExample+"prometheus.yml"); !strings.Contains(output, "1 rules found") {
		t.Errorf("the config does not load the alert:\n%s", output)
	}
	promtool(t, "", "test", "rules", prometheusExample+"alerts_test.yml")
}

// startPrometheus runs the example's config on loopback, scraping the endpoints ten
// times a second, and returns the server's address.
func (s scene) startPrometheus(program string, endpoints ...string) string {
	s.Helper()
	targets := strings.NewReplacer("http://", "", "/metrics", "").Replace(strings.Join(endpoints, `", "`))
	for _, name := range []string{"prometheus.yml", "alerts.yml"} {
		example, err := os.ReadFile(prometheusExample + name)
		if err != nil {
			s.Fatal(err)
		}
		s.write(name, strings.NewReplacer("127.0.0.1:9464", targets, "scrape_interval: 5s", "scrape_interval: 100ms").Replace(string(example)))
	}
	// Prometheus cannot say which port it was given, so it gets one that was just free.
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		s.Fatal(err)
	}
	free.Close()
	server := exec.CommandContext(s.Context(), program, "--config.file="+s.path("prometheus.yml"), "--storage.tsdb.path="+s.path("data"),
		"--web.listen-address="+free.Addr().String(), "--log.level=warn")
	server.Stderr = s.Output()
	if err := server.Start(); err != nil {
		s.Fatal(err)
	}
	s.Cleanup(func() { _ = server.Wait() }) // which reports the kill
	return free.Addr().String()
}

// queryHolds reports whether a server is up and has a result for a query.
func queryHolds(server, query string) bool {
	var answer struct{ Data struct{ Result []any } }
	page, err := httpGet("http://" + server + "/api/v1/query?query=" + url.QueryEscape(query))
	return err == nil && json.Unmarshal([]byte(page), &answer) == nil && len(answer.Data.Result) > 0
}

// Prometheus takes five seconds to find its targets, so the dashboard is checked
// against this server and not one of its own.
func TestExternalPrometheusSeesProgressRise(t *testing.T) {
	program := requireProgram(t, "prometheus")
	flowRun, sweep := serveFlowRunAndSweep(t)
	s := newScene(t, longScene(100_000))
	ctx, stop := context.WithCancel(t.Context())
	endpoint, done := s.serve(ctx, "out", "-t", "1", "--metrics-file", s.path("weft.prom"))
	server := s.startPrometheus(program, endpoint, flowRun, sweep)

	const rising = "changes(weft_progress_ratio[1m]) >= 3 and resets(weft_progress_ratio[1m]) == 0 and weft_progress_ratio < 1"
	for deadline := time.Now().Add(time.Minute); !queryHolds(server, rising); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Errorf("no result for %s", rising)
			break
		}
	}
	t.Run("dashboard", func(t *testing.T) { checkDashboard(t, server) })
	live, err := httpGet(endpoint)
	stop()
	if runErr := <-done; err != nil || exitStatus(runErr) != exitFailed {
		t.Fatalf("the last scrape gave %v, and the run %v", err, runErr)
	}
	for _, page := range []string{live, s.read("weft.prom")} {
		s.wantIn(page, "weft_collective_duration_seconds_bucket")
		if remarks := promtool(t, page, "check", "metrics"); remarks != "" {
			t.Error(remarks)
		}
	}
}
