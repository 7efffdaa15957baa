package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
)

var (
	labelValuesQuery = regexp.MustCompile(`^label_values\((.+), (\w+)\)$`)
	legendLabel      = regexp.MustCompile(`{{\s*(\w+)\s*}}`)
	errNoResult      = errors.New("no result")
)

// dashboard is the part of Grafana's JSON model that holds queries.
type dashboard struct {
	Templating struct {
		List []struct{ Type, Name, Query string }
	}
	Panels []dashboardPanel
}

type dashboardPanel struct {
	Type, Title string
	Targets     []panelQuery
	Panels      []dashboardPanel // of a collapsed row
}

type panelQuery struct {
	Expr, LegendFormat string
	Instant            bool
}

// serveFlowRunAndSweep returns endpoints with the series that a run of packets lacks.
// Both commands finish at once and linger, which costs no processor time.
func serveFlowRunAndSweep(t *testing.T) (flowRun, sweep string) {
	t.Helper()
	s := newScene(t, longScene(1))
	f := sweepFolder{t, s.dir, newSweepFolder(t).env}
	f.write("grid.yaml", tinyTopology+"workload: [a]\nseed: [1, 2]\n")
	f.writeWorkload("a", 4096)
	serve := func(args ...string) string {
		command := f.start(append(args, "--metrics", "127.0.0.1:0", "--metrics-linger", "1h", "--metrics-label", "design=a")...)
		endpoint := command.metricsURL()
		command.await("serving the final metrics")
		return endpoint
	}
	return serve(append([]string{"run"}, s.runArgs("flows", "--fidelity", "flow")...)...), serve("sweep", "grid.yaml", "-o", "sweep")
}

// askPrometheus decodes the data of an answer from the HTTP API.
func askPrometheus(server, path string, parameters url.Values, data any) error {
	page, err := httpGet("http://" + server + "/api/v1/" + path + "?" + parameters.Encode())
	if err != nil {
		return err
	}
	answer := struct {
		Status string
		Data   any
	}{Data: data}
	if json.Unmarshal([]byte(page), &answer) != nil || answer.Status != "success" {
		return fmt.Errorf("got the answer %s", page)
	}
	return nil
}

// allValues returns what Grafana puts for a query variable with each of its values chosen.
func allValues(server, query string) (string, error) {
	parts := labelValuesQuery.FindStringSubmatch(query)
	if parts == nil {
		return "", errors.New("want label_values(metric, label)")
	}
	var values []string
	if err := askPrometheus(server, "label/"+parts[2]+"/values", url.Values{"match[]": {parts[1]}}, &values); err != nil {
		return "", err
	}
	if len(values) == 0 {
		return "", errNoResult
	}
	for i, value := range values {
		values[i] = strings.ReplaceAll(regexp.QuoteMeta(value), `\`, `\\`)
	}
	return "(" + strings.Join(values, "|") + ")", nil
}

// check sends the query as Grafana would, and wants series with the labels of its legend.
func (q panelQuery) check(server string, variables map[string]string) error {
	// An unknown variable stays, and so fails to parse or matches nothing.
	expr := os.Expand(q.Expr, func(name string) string {
		if value, known := variables[name]; known {
			return value
		}
		return "$" + name
	})
	path, parameters := "query", url.Values{"query": {expr}}
	if !q.Instant {
		end := time.Now().Unix() + 1
		path = "query_range"
		parameters.Set("start", strconv.FormatInt(end-60, 10))
		parameters.Set("end", strconv.FormatInt(end, 10))
		parameters.Set("step", "1")
	}
	var data struct {
		Result []struct{ Metric map[string]string }
	}
	if err := askPrometheus(server, path, parameters, &data); err != nil {
		return err
	}
	if len(data.Result) == 0 {
		return errNoResult
	}
	for _, series := range data.Result {
		for _, label := range legendLabel.FindAllStringSubmatch(q.LegendFormat, -1) {
			if series.Metric[label[1]] == "" {
				return fmt.Errorf("the legend's %s is not among %v", label[0], series.Metric)
			}
		}
	}
	return nil
}

// checkDashboard wants a result for every query of the example's dashboard.
func checkDashboard(t *testing.T, server string) {
	text, err := os.ReadFile(prometheusExample + "dashboard.json")
	if err != nil {
		t.Fatal(err)
	}
	var board dashboard
	if err := json.Unmarshal(text, &board); err != nil {
		t.Fatal(err)
	}
	// A target may not have been scraped yet, and a rate needs two scrapes.
	deadline := time.Now().Add(20 * time.Second)
	patiently := func(ask func() error) error {
		for ; ; time.Sleep(50 * time.Millisecond) {
			if err := ask(); !errors.Is(err, errNoResult) || time.Now().After(deadline) {
				return err
			}
		}
	}
	if err := patiently(func() error {
		return panelQuery{Expr: "min(up) == 1 and count(up) == 3", Instant: true}.check(server, nil)
	}); err != nil {
		t.Fatalf("waiting for both runs and the sweep: %v", err)
	}

	variables := map[string]string{"__rate_interval": "1m"}
	for _, variable := range board.Templating.List {
		if variable.Type != "query" {
			continue
		}
		if variables[variable.Name], err = allValues(server, variable.Query); err != nil {
			t.Fatalf("variable %s: %s: %v", variable.Name, variable.Query, err)
		}
	}
	sent := 0
	for _, outer := range board.Panels {
		for _, panel := range append(outer.Panels, outer) {
			for _, query := range panel.Targets {
				sent++
				if err := patiently(func() error { return query.check(server, variables) }); err != nil {
					t.Errorf("panel %q: %s: %v", panel.Title, query.Expr, err)
				}
			}
		}
	}
	if want := strings.Count(string(text), `"expr"`); sent == 0 || sent != want {
		t.Errorf("sent %d queries, and the file has %d", sent, want)
	}
}
