package sim_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/internal/seeded"
	"github.com/weftsim/weft/internal/sim"
	"github.com/weftsim/weft/internal/training"
)

// randomJob draws a small model on up to 16 GPUs, with a layout that works.
func randomJob(t *rapid.T) randomRun {
	var r randomRun
	r.perServer = pick(t, "GPUs per server", 4, 8, 2)
	r.gpus = min(16, r.perServer*pick(t, "servers", 2, 4, 1, 3))
	cluster := fmt.Sprintf("gpu: %s\nservers: %d\ngpus_per_server: %d\nnvlink_domain: %d\nnetwork: {%s}\n", pick(t, "GPU", "H100", "B200"), r.gpus/r.perServer,
		r.perServer, r.perServer*pick(t, "servers in a domain", 1, 1, 2), pick(t, "network", "", "kind: roce, rails: false, servers_per_leaf: 1, oversubscription: 2", "tiers: 1"))
	pp := min(divisorOf(t, "pp", r.gpus), r.gpus)
	tp := divisorOf(t, "tp", r.gpus/pp)
	cp, vpp, layers := divisorOf(t, "cp", r.gpus/pp/tp), 1, pp+rapid.IntRange(0, 4).Draw(t, "more layers")
	batches := rapid.IntRange(1, 5).Draw(t, "micro-batches")
	if pp > 1 && pp <= 4 && often(t, "interleaved") {
		vpp, batches = pick(t, "vpp", 2, 3), pp*pick(t, "rounds", 1, 4, 2)
		layers += pp*vpp - pp - 2
	}
	model := fmt.Sprintf("model_type: llama, num_hidden_layers: %d, hidden_size: 192, num_attention_heads: 48, vocab_size: 500", max(layers, 2))
	var experts string
	parallel := fmt.Sprintf("tp: %d, pp: %d, vpp: %d, cp: %d", tp, pp, vpp, cp)
	if often(t, "experts") {
		ep := divisorOf(t, "ep", r.gpus/pp)
		model += fmt.Sprintf(", num_experts: 48, num_experts_per_tok: 2, first_k_dense_replace: 1, n_shared_experts: %d", pick(t, "shared", 0, 1))
		parallel += fmt.Sprintf(", ep: %d, etp: %d", ep, divisorOf(t, "etp", r.gpus/pp/ep))
		experts = fmt.Sprintf("dispatcher: %s\nexpert_imbalance: %d\n", pick(t, "dispatcher", "alltoall", "deepep"), pick(t, "imbalance", 1, 8))
	}
	r.scenario = newScenario(cluster, fmt.Sprintf("model: {%s}\nsequence_length: 384\nglobal_batch: %d\nparallel: {%s}\n%s"+
		"sequence_parallel: %t\nrecompute: %s\nsharding: %s\noverlap: [%s]\ncompute_scale: %g\n",
		model, batches*r.gpus/pp/tp/cp, parallel, experts, !sometimes(t, "no SP"), pick(t, "recompute", "none", "full", "selective"),
		pick(t, "sharding", "optimizer", "none", "gradients", "parameters"), pick(t, "overlap", "dp", "dp, tp, pp, ep", "", "tp", "pp, ep"), pick(t, "scale", 1, 0.02, 40)))
	r.settings.Passes = pick(t, "passes", 1, 1, 2)
	return r
}

func TestAJobGivesTheReferenceFilesWithStretchesReplayed(t *testing.T) {
	seen := coverage{}
	seeded.Check(t, 100, func(t *rapid.T) {
		r := randomJob(t)
		if often(t, "slow ranks") {
			r.settings.SlowRanks = rapid.MapOfN(rapid.IntRange(0, r.gpus-1), rapid.SampledFrom([]float64{1.01, 3, 0.5}), 1, 2).Draw(t, "factors")
		}
		r.settings.Fidelity, r.settings.Trace = pick(t, "fidelity", "", "", "", report.PacketFidelity), sometimes(t, "trace")
		if r.addFailure(t); sometimes(t, "stops") {
			r.settings.StopAt = engine.Time(rapid.IntRange(1, 3000).Draw(t, "stop")) * engine.Microsecond
		}
		r.settings.Workers, r.settings.Jitter = pick(t, "workers", 1, 2, 8), drawJitter(t)
		got := r.attempt(t)
		r.settings.Workers, r.settings.Reference = 1, true
		got.wantSame(t, r.attempt(t), "short cuts")

		s, cut := got.Summary, r.settings.Failures != nil && strings.Contains(fmt.Sprint(got.err), "has no route")
		if got.err != nil && !cut && !errors.Is(got.err, collectives.ErrStopped) {
			t.Fatal(got.err)
		}
		if p := s.CriticalPath; s.Complete && (p.Compute+p.Communication+p.Straggler+p.Bubble != s.Finish || min(p.Compute, p.Straggler, p.Bubble) < 0 || s.Compute+s.Exposed+s.Bubble != s.Step) {
			t.Fatalf("the parts %+v, and those of rank 0, do not add up to %d ns", p, s.Finish)
		}
		seen.note("stretches", got.Execution.Replay.Stretches > 0)
		seen.note("stretches with slow ranks", got.Execution.Replay.Stretches > 0 && len(r.settings.SlowRanks) > 0)
		seen.note("stretches of packets", got.Execution.Replay.Stretches > 0 && s.PacketHops > 0)
		seen.note("a replay under jitter", got.Execution.Replay.Collectives > 0 && r.settings.Jitter > 0)
	})
	seen.want(t, "stretches", "stretches with slow ranks", "stretches of packets", "a replay under jitter")
}

// Without communication to speak of, the bound is nearly the step; with it, still below.
func TestNoJobBeatsItsLeastTime(t *testing.T) {
	seeded.Check(t, 60, func(t *rapid.T) {
		r := randomJob(t)
		inputs, err := r.read()
		if err != nil {
			t.Fatal(err)
		}
		layout, _, err := inputs.Job.Fit(r.gpus, inputs.Cluster.Device)
		if err != nil {
			t.Fatal(err)
		}
		r.settings.Passes, r.settings.ComputeScale = 1, pick(t, "scale", 1.0, 1000)
		least, got := training.LeastTime(training.New(inputs.Job, layout, r.gpus, inputs.Cluster.Device, r.settings.ComputeScale), nil), r.finish(t).Summary.Finish
		isAllCompute := r.settings.ComputeScale*inputs.Job.ComputeScale >= 1000 && inputs.Job.Parallel.PP == 1 && inputs.Job.ExpertImbalance == 1
		if got < least || isAllCompute && float64(got) > 1.01*float64(least) {
			t.Fatalf("the step takes %d ns, and its least time is %d", got, least)
		}
	})
}

// The experts' weights wait in their queue for the dense ones, which end within a stretch.
func TestAQueuedCallKeepsItsPartOfTheCriticalPath(t *testing.T) {
	s := newScenario("gpu: H100\nservers: 4", "model: {model_type: deepseek_v3, num_hidden_layers: 9, hidden_size: 1024, num_attention_heads: 8, vocab_size: 8000, "+
		"n_routed_experts: 16, num_experts_per_tok: 2, moe_intermediate_size: 512}\n"+
		"sequence_length: 128\nglobal_batch: 2\nparallel: {tp: 8, pp: 2, ep: 4, etp: 2}\ncompute_scale: 0.01")
	got := s.attempt(t)
	s.settings.Reference = true
	got.wantSame(t, s.attempt(t), "short cuts")
	if got.Execution.Replay.Stretches == 0 {
		t.Error("no stretch was replayed")
	}
}

const smallDense = "model: {model_type: llama, num_hidden_layers: 8, hidden_size: 4096, num_attention_heads: 32, vocab_size: 1}\nsequence_length: 4096\n"

func TestOverlapCostsItsShareOfATransfer(t *testing.T) {
	run := func(overlap string) report.Summary {
		return newScenario("gpu: H100\nservers: 1\ngpus_per_server: 2", smallDense+"global_batch: 1\nparallel: {tp: 2}\noverlap: ["+overlap+"]").finish(t).Summary
	}
	exposed, hidden := run(""), run("tp")
	var ends engine.Time // which never overlap
	for _, layer := range exposed.Layers {
		if layer.Name == "embedding" || layer.Name == "head" {
			ends += layer.Fwd.Exposed + layer.IG.Exposed
		}
	}
	if got := float64(hidden.Exposed-ends) / float64(exposed.Exposed-ends); math.Abs(got-0.32) > 0.001 || hidden.Compute != exposed.Compute {
		t.Errorf("overlap leaves %.4f of the transfers' time, want 0.32", got)
	}
}

func TestInterleavingDividesTheBubble(t *testing.T) {
	const stages, batches = 4, 8
	for _, vpp := range []float64{1, 2} {
		s := newScenario("gpu: H100\nservers: 1\ngpus_per_server: 4", fmt.Sprintf("%sglobal_batch: %d\nparallel: {pp: %d, vpp: %g}", smallDense, batches, stages, vpp))
		s.settings.ComputeScale = 1000
		p := s.finish(t).Summary.CriticalPath
		if got, want := float64(p.Bubble)/float64(p.Compute), (stages-1)/(batches*vpp); math.Abs(got/want-1) > 0.05 {
			t.Errorf("vpp %g: the bubble is %.3f of the compute, want %.3f", vpp, got, want)
		}
	}
}

func TestTheBusiestExpertSetsThePace(t *testing.T) {
	run := func(imbalance int) (compute, exchanges float64) {
		s := newScenario("gpu: H100\nservers: 8\ngpus_per_server: 1", fmt.Sprintf("model: {model_type: mixtral, num_hidden_layers: 2, hidden_size: 4096, num_attention_heads: 32, "+
			"vocab_size: 1, num_local_experts: 8, num_experts_per_tok: 2}\nsequence_length: 32768\nglobal_batch: 8\nparallel: {ep: 8}\nexpert_imbalance: %d", imbalance))
		for _, layer := range s.finish(t).Summary.Layers {
			switch layer.Name {
			case "experts":
				compute = float64(layer.Fwd.Compute)
			case "dispatch", "combine":
				exchanges += float64(layer.Fwd.Comm)
			}
		}
		return compute, exchanges
	}
	compute, exchanges := run(1)
	if hotCompute, hotExchanges := run(2); math.Abs(hotCompute/compute-2) > 0.001 || math.Abs(hotExchanges/exchanges-2) > 0.05 {
		t.Errorf("twice the load takes %.3f times the compute and %.3f times the exchanges", hotCompute/compute, hotExchanges/exchanges)
	}
}

func TestAJobRunsOnATopologyAndSaysWhatItCannot(t *testing.T) {
	s := newScenario("-g 16", smallDense+"global_batch: 4\nparallel: {tp: 4, pp: 2}")
	if got := s.finish(t).Summary; got.Fidelity != report.FlowFidelity || !got.Training.Fits || got.Training.MFU < 0.1 {
		t.Errorf("got %s fidelity and %+v", got.Fidelity, got.Training)
	}
	s.workload = strings.Replace(smallDense, "vocab_size", "num_experts: 4, num_experts_per_tok: 1, vocab_size", 1) + "global_batch: 16\nparallel: {ep: 4}\ndispatcher: deepep"
	inputs, _ := s.read()
	if _, _, err := sim.New(inputs, s.settings); !strings.Contains(fmt.Sprint(err), "need a cluster file") {
		t.Errorf("got %v", err)
	}
}
