package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/cluster"
	"github.com/weftsim/weft/internal/fabricfile"
	"github.com/weftsim/weft/internal/job"
	"github.com/weftsim/weft/internal/seeded"
	"github.com/weftsim/weft/internal/sim"
	"github.com/weftsim/weft/internal/training"
)

// testSpace is a space whose layouts can be simulated.
type testSpace struct {
	*Space
	cluster  *cluster.Cluster
	fidelity string
}

func newTestSpace(t rapid.TB, jobFile, clusterFile string) testSpace {
	t.Helper()
	j, _, err := job.Read("job.yaml", strings.NewReader(jobFile))
	if err != nil {
		t.Fatal(err)
	}
	c, _, err := cluster.Read("cluster.yaml", strings.NewReader(clusterFile))
	if err != nil {
		t.Fatal(err)
	}
	return testSpace{Space: NewSpace(j, c), cluster: c}
}

func (s testSpace) survey(t rapid.TB) *Survey {
	t.Helper()
	survey, err := s.Survey(context.Background())
	if err != nil {
		t.Fatal(err)
	}
	return survey
}

func (s testSpace) simulate(t rapid.TB, l Layout) engine.Time {
	t.Helper()
	step, _ := s.Step(l)
	settings := sim.DefaultSettings()
	settings.Fidelity = s.fidelity
	simulation, _, err := sim.New(sim.Inputs{Job: step.Job, Cluster: s.cluster, Topology: s.cluster.Topology(), Config: fabricfile.DefaultConfig()}, settings)
	if err != nil {
		t.Fatal(err)
	}
	result, err := simulation.Run(context.Background(), nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	return result.Summary.Finish
}

// search returns the best, and how many candidates it took to find them.
func search(t rapid.TB, candidates []Candidate, places int, stepOf func(index int) engine.Time) (best []Result, simulated int) {
	s := NewSearch(candidates, places)
	for first, wave := s.NextWave(); len(wave) > 0; first, wave = s.NextWave() {
		for i := len(wave) - 1; i >= 0; i-- { // as results may come in any order
			if warnings := s.Record(first+i, stepOf(first+i)); warnings != nil {
				t.Fatal(warnings, wave[i])
			}
		}
	}
	return s.Best(), len(candidates) - len(s.Skipped())
}

func rankAll(candidates []Candidate, stepOf func(index int) engine.Time) (all []Result) {
	for i, c := range candidates {
		all = append(all, Result{c, i, stepOf(i)})
	}
	slices.SortStableFunc(all, func(a, b Result) int { return cmp.Compare(a.Step, b.Step) })
	return all
}

func TestThePlanIsThatOfSimulatingEveryLayout(t *testing.T) {
	const dense = "model: {model_type: llama, num_hidden_layers: 3, hidden_size: 2048, num_attention_heads: 16, vocab_size: 8000"
	jobs := []string{"}\nglobal_batch: 4", ", num_experts: 2, num_experts_per_tok: 1}\nglobal_batch: 2\nrecompute: none"}
	if testing.Short() {
		jobs = []string{"}\nglobal_batch: 2\nrecompute: none"}
	}
	for _, keys := range jobs {
		s := newTestSpace(t, dense+keys+"\nsequence_length: 4096", "gpu: {preset: H100, memory: 3GiB}\nservers: 2\ngpus_per_server: 2")
		s.EveryVPP = true
		survey := s.survey(t)
		var steps []engine.Time
		for _, c := range survey.Fitting {
			steps = append(steps, s.simulate(t, c.Layout))
		}
		stepOf := func(index int) engine.Time { return steps[index] }
		for _, places := range []int{1, 10} {
			best, simulated := search(t, survey.Fitting, places, stepOf)
			if want := rankAll(survey.Fitting, stepOf)[:places]; !slices.Equal(best, want) {
				t.Errorf("the best %d are\n%v, want\n%v", places, best, want)
			}
			if simulated > len(steps)/2 || len(steps) == survey.Layouts {
				t.Errorf("of %d layouts %d fit, and %d were simulated; want fewer each time", survey.Layouts, len(steps), simulated)
			}
		}
	}
}

func TestTiesGoToTheEarlierCandidate(t *testing.T) {
	seeded.Check(t, 200, func(t *rapid.T) {
		var candidates []Candidate
		var steps []engine.Time
		for _, least := range slices.Sorted(slices.Values(rapid.SliceOfN(rapid.IntRange(1, 9), 1, 60).Draw(t, "bounds"))) {
			candidates = append(candidates, Candidate{Least: engine.Time(least)})
			steps = append(steps, engine.Time(least+rapid.IntRange(0, 4).Draw(t, "excess")))
		}
		places, stepOf := rapid.IntRange(1, 12).Draw(t, "places"), func(index int) engine.Time { return steps[index] }
		got, _ := search(t, candidates, places, stepOf)
		if want := rankAll(candidates, stepOf)[:min(places, len(steps))]; !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestAStepBelowItsBoundIsReported(t *testing.T) {
	if warnings := NewSearch([]Candidate{{Least: 5}}, 1).Record(0, 4); len(warnings) != 1 {
		t.Errorf("got %q", warnings)
	}
}

func pick[T any](t *rapid.T, label string, values ...T) T {
	return rapid.SampledFrom(values).Draw(t, label)
}

// randomSpace has transfers that latency bounds, and others that bandwidth does.
func randomSpace(t *rapid.T) testSpace {
	perServer, servers := pick(t, "GPUs per server", 4, 2, 8, 1, 6), pick(t, "servers", 2, 4, 3, 1)
	servers = min(servers, 16/perServer)
	clusterFile := fmt.Sprintf("gpu: %s\nservers: %d\ngpus_per_server: %d\nnvlink_domain: %d\nnics_per_server: %d\nnic: %s\nnetwork: {%s}\nnccl: {env: {%s}}\ncalibration: {%s}",
		pick(t, "GPU", "H100", "B200", "A100-80GB", "H800"), servers, perServer, perServer*pick(t, "servers in a domain", 1, 1, 2),
		pick(t, "NICs", perServer, perServer, 1, 2*perServer, max(perServer/2, 1)), pick(t, "NIC", "400Gbps", "100Gbps", "1600Gbps"),
		pick(t, "network", "", "kind: roce, rails: false, servers_per_leaf: 1", "tiers: 1", "kind: efa, mtu: 65000", "link_delay: 20us, servers_per_leaf: 2", "link_delay: 1ns, mtu: 512"),
		pick(t, "NCCL", "", "", "NCCL_PXN_DISABLE: 1", "NCCL_ALGO: Tree", "NCCL_PROTO: LL", "NCCL_MAX_NCHANNELS: 3", "NCCL_MIN_NCHANNELS: 32"),
		pick(t, "calibration", "", "", "launch: 0.1, network_latency: 0.1, nvlink_latency: 0.1, drain: 0.1", "network_rate: 2, channel_rate: 4, nvlink_rate: 2, send_rate: 2, nvls_rate: 2"))
	experts, keys := "", ""
	if pick(t, "experts", false, true) {
		experts = fmt.Sprintf(", num_experts: 24, num_experts_per_tok: 2, first_k_dense_replace: 1, n_shared_experts: %d", pick(t, "shared", 0, 1))
		keys = fmt.Sprintf("dispatcher: %s\nexpert_imbalance: %d", pick(t, "dispatcher", "alltoall", "deepep"), pick(t, "imbalance", 1, 1, 8))
	}
	size := pick(t, "size", 3072, 96, 768)
	return newTestSpace(t, fmt.Sprintf("model: {model_type: llama, num_hidden_layers: %d, hidden_size: %d, num_attention_heads: 48, vocab_size: 500%s}\n"+
		"sequence_length: %d\nglobal_batch: %d\nsequence_parallel: %t\noverlap: [%s]\ncompute_scale: %g\n%s",
		rapid.IntRange(2, 7).Draw(t, "layers"), size, experts, 2*size, pick(t, "batch", 4, 12), pick(t, "SP", true, true, false),
		pick(t, "overlap", "dp", "dp, tp, pp, ep", "", "tp", "pp, ep"), pick(t, "scale", 1, 0.001, 0.1), keys), clusterFile)
}

func TestNoLayoutBeatsItsBound(t *testing.T) {
	cases, nearlyMet := 0, 0
	seeded.Check(t, 200, func(t *rapid.T) {
		s := randomSpace(t)
		if s.Job.SequenceLength < 1000 {
			s.fidelity = pick(t, "fidelity", "flow", "flow", "packet")
		}
		splits := slices.Collect(s.splits())
		layouts := slices.Collect(s.layouts(splits[rapid.IntRange(0, len(splits)-1).Draw(t, "split")]))
		if len(layouts) == 0 {
			t.Skip("no layout")
		}
		step, _ := s.Step(layouts[rapid.IntRange(0, len(layouts)-1).Draw(t, "layout")])
		least, got := training.LeastTime(step, training.NewIdleCluster(s.nccl, s.GPUs)), s.simulate(t, layoutOf(step.Job))
		if got < least {
			t.Fatalf("%+v takes %d ns, and its bound is %d", layoutOf(step.Job), got, least)
		}
		if cases++; float64(least) > 0.9*float64(got) && training.LeastTime(step, nil) < least/2 {
			nearlyMet++
		}
	})
	if nearlyMet < cases/10 {
		t.Errorf("only %d of %d steps are mostly transfers and within 10%% of their bound", nearlyMet, cases)
	}
}

// In each of these a transfer is a little quicker than NCCL's closed form, or than its line rate.
func TestTheBoundLeavesRoomForShortCuts(t *testing.T) {
	const model = "model: {model_type: llama, num_hidden_layers: 2, hidden_size: %d, num_attention_heads: 1, vocab_size: 9}\nsequence_length: %[1]d\nglobal_batch: 2\n"
	for cluster, keys := range map[string]string{
		"servers: 1\ngpus_per_server: 2":                                                                     fmt.Sprintf(model, 96) + "parallel: {pp: 2}",
		"servers: 1\ngpus_per_server: 2\ncalibration: {send_rate: 2, channel_rate: 4}":                       fmt.Sprintf(model, 8192) + "parallel: {pp: 2}",
		"servers: 2\ngpus_per_server: 1\nnic: 10Gbps\nnetwork: {mtu: 65000}\ncalibration: {network_rate: 2}": fmt.Sprintf(model, 4096) + "overlap: []",
	} {
		s := newTestSpace(t, keys, "gpu: H100\n"+cluster)
		step, _ := s.Step(layoutOf(s.Job))
		least, got := training.LeastTime(step, training.NewIdleCluster(s.nccl, s.GPUs)), s.simulate(t, layoutOf(s.Job))
		if got < least || float64(got) > 1.05*float64(least) {
			t.Errorf("%s: the step takes %d ns, and its bound is %d", cluster, got, least)
		}
	}
}
