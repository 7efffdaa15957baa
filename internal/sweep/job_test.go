package sweep

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weftsim/weft/internal/job"
	"github.com/weftsim/weft/internal/model"
)

// jobPoints describes the job that each point of a sweep is given, or its misfit.
func jobPoints(t *testing.T, keys string) (points []string, err error) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.MkdirAll("jobs/small", 0o777); err != nil {
		t.Fatal(err)
	}
	for path, content := range map[string]string{
		"jobs/small/config.json": `{"model_type": "llama", "n_layer": 2, "n_embd": 8, "n_head": 2, "vocab_size": 9}`,
		"jobs/job.yaml":          "model: small\nsequence_length: 8\nglobal_batch: 8\nparallel: {tp: 2}\noverlap: [pp]\n",
		"jobs/faulty.yaml":       "model: small\ntp: 2\n",
		"layers.txt":             "MICRO\n",
	} {
		if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	grid, _, err := Read("grid.yaml", strings.NewReader(keys+"\ncluster: {gpu: h100, servers: 1}"), testFlags())
	if err != nil {
		return nil, err
	}
	p := &preparer{Sweep: Sweep{grid: grid, options: Options{Dir: "out"}}, store: store{"out", map[string]input{}},
		seen: map[string]bool{}, kinds: map[string]workKind{}, models: map[string]*model.Model{}}
	if err := p.storeFiles(); err != nil {
		return nil, err
	}
	for i := range grid.points {
		r, err := p.recipeOf(grid.values(i))
		if err != nil {
			return nil, err
		}
		if misfit := amendedMisfit("out", r.inputs[workloadKey], job.Read); misfit != nil {
			points = append(points, misfit.Error())
			continue
		}
		path := filepath.Join("out", r.inputs[workloadKey].path)
		content, _ := os.ReadFile(path)
		j, _, err := job.Read(path, strings.NewReader(string(content)))
		if err != nil || j.Model.File != "" {
			t.Fatalf("%s does not stand alone: %v", content, err)
		}
		points = append(points, fmt.Sprintf("%s of %d, tp %d, overlap %t", j.Model.Name, j.Model.Layers, j.Parallel.TP, j.Overlap.PP))
	}
	return points, nil
}

func TestAJobsKeysAreSwept(t *testing.T) {
	const base, asItIs = "workload: jobs/job.yaml\n", "small of 2, tp 2, overlap true"
	for keys, want := range map[string][]string{
		base: {asItIs},
		base + "job: {parallel: {tp: [null, 1]}}":      {asItIs, "small of 2, tp 1, overlap true"},
		base + "job: {tp: 1, overlap: [[], [dp, pp]]}": {"small of 2, tp 1, overlap false", "small of 2, tp 1, overlap true"},
		base + "job: {overlap: []}":                    {"small of 2, tp 2, overlap false"},
		base + "job: {model: [gpt3, jobs/small]}":      {"gpt-3-175b of 96, tp 2, overlap true", asItIs},
		base + "job: {model: {n_layer: [null, 5]}}":    {asItIs, "small (changed) of 5, tp 2, overlap true"},
		base + "job: {model: gpt3, model.n_layer: 3}":  {"gpt-3-175b (changed) of 3, tp 2, overlap true"},
		"job: {model: mixtral-8x7b, sequence_length: 8, global_batch: 8, expert_imbalance: [2, 5]}": {
			"mixtral-8x7b of 32, tp 1, overlap false",
			"job: expert_imbalance: found 5, expected at most 4, at which one expert gets every token (8 experts, 2 for each token)",
		},
	} {
		if got, err := jobPoints(t, keys); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %q, %v; want %q", keys, got, err, want)
		}
	}
}

func TestFaultsInASweptJobNameTheirLine(t *testing.T) {
	for keys, want := range map[string]string{
		"job: jobs/job.yaml":                   "grid.yaml:1: job: found \"jobs/job.yaml\", expected the keys of a job file",
		"job:\n  micro_bach: 1":                "grid.yaml:2: found \"micro_bach\", expected a key of a job; did you mean micro_batch?",
		"job:\n  tp: [1, 0]":                   "grid.yaml:2: tp: found \"0\"",
		"job:\n  tp: []":                       "grid.yaml:2: tp: found an empty list",
		"job:\n  model: {rope_theta: 1}":       "grid.yaml:2: found \"rope_theta\"",
		"job:\n  model: [gpt3, small]":         "grid.yaml:2: model: found \"small\", expected a preset",
		"workload: jobs/faulty.yaml":           "faulty.yaml:2: found \"tp\" here",
		"workload: layers.txt\njob: {tp: [1]}": "layers.txt: found no model key, expected a job file",
	} {
		if _, err := jobPoints(t, keys); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", keys, err, want)
		}
	}
}
