package sim_test

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/internal/seeded"
	"github.com/weftsim/weft/internal/sim"
	"github.com/weftsim/weft/internal/workload"
)

func TestFilesAreTheSameForAnyNumberOfWorkers(t *testing.T) {
	exchange := transformer("1 ep: 16", forward("ALLTOALL_EP", 2<<20))
	for name, c := range map[string]struct {
		scenario
		congested bool
	}{
		"a step on more LPs than workers": {scenario: newScenario("--ro -g 128 -gps 2", transformer("2 ep: 4 pp: 8 ga: 2 pp_comm: 20000",
			"900 ALLREDUCE 50000 900 ALLTOALL_EP 50000 0 ALLREDUCE 100000", "900 ALLREDUCE 50000 900 ALLTOALL_EP 50000 0 ALLREDUCE 100000"))},
		"marks and pauses": {newScenario("--ro -g 16 -gps 2 -apbw 100Gbps", exchange).configured("BUFFER_SIZE 2 KMIN_MAP 1 100Gbps 20"), true},
		"the same with loss": {
			newScenario("--ro -g 16 -gps 2 -apbw 100Gbps -er 0.001", exchange).configured("BUFFER_SIZE 2 KMIN_MAP 1 100Gbps 20 CC_MODE 8"), true},
	} {
		want := c.finish(t)
		if s := want.Summary; c.congested && (s.ECNMarks == 0 || s.PFCPauses == 0 || want.files["pfc.txt"] == "") {
			t.Errorf("%s: %d marks and %d pauses are no congestion", name, s.ECNMarks, s.PFCPauses)
		}
		for _, workers := range []int{2, 3, 8, 64} {
			got := c.with(func(s *sim.Settings) { s.Workers = workers }).finish(t)
			got.wantSame(t, want, fmt.Sprintf("%s, on %d workers", name, workers))
			if e := got.Execution; e.Threads != min(workers, e.LPs) {
				t.Errorf("%s: %d threads ran %d LPs, want %d", name, e.Threads, e.LPs, workers)
			}
		}
	}
}

// coverage counts the cases of a property in which something happened.
type coverage map[string]int

func (c coverage) note(what string, happened bool) {
	if happened {
		c[what]++
	}
}

func (c coverage) want(t *testing.T, all ...string) {
	t.Log(c)
	for _, what := range all {
		if c[what] == 0 {
			t.Errorf("no case had %s", what)
		}
	}
}

func TestRandomRunsMoveEachByteOnceOnAnyNumberOfWorkers(t *testing.T) {
	seen := coverage{}
	seeded.Check(t, 80, func(t *rapid.T) {
		r := randomCluster(t)
		r.addTrouble(t)
		want := r.attempt(t)
		r.settings.Workers = pick(t, "workers", 2, 3, 8)
		r.attempt(t).wantSame(t, want, "more workers")

		s, stopped := want.Summary, errors.Is(want.err, collectives.ErrStopped)
		cut := r.settings.Failures != nil && strings.Contains(fmt.Sprint(want.err), "has no route")
		if want.err == nil {
			r.checkBytes(t, want, seen)
		} else if !stopped && !cut {
			t.Fatal(want.err)
		}
		for what, happened := range map[string]bool{
			"a stop": stopped, "a cut": cut, "a failure": r.settings.Failures != nil && s.Complete,
			"marks": s.ECNMarks > 0, "pauses": s.PFCPauses > 0, "retransmissions": s.Retransmits > 0,
			"pipeline traffic": r.pipelineBytes > 0, "a free pipeline": s.Layout.PP > 1 && r.pipelineBytes == 0,
		} {
			seen.note(what, happened)
		}
	})
	seen.want(t, "a stop", "a cut", "a failure", "marks", "pauses", "retransmissions", "pipeline traffic", "a free pipeline",
		"ring", "direct", "chain", "tree", "nvls", "nvls-tree", "PXN", "TP", "DP", "EP", "DP_EP")
}

// checkBytes holds the FCT file against what the algorithms must move.
func (r *randomRun) checkBytes(t *rapid.T, o outcome, seen coverage) {
	want := r.pipelineBytes
	for _, layer := range o.Summary.Layers {
		for _, phase := range []workload.PhaseAccount{layer.Fwd, layer.IG, layer.WG} {
			if phase.Algorithm != "" {
				want += int64(r.gpus) / int64(phase.Ranks) * r.bytesOfOneSet(phase, o.Summary.Layout, seen)
				seen[phase.Algorithm]++
				seen[phase.Group.String()]++
			}
		}
	}
	var received int64
	flows := map[[3]string]bool{}
	for line := range strings.Lines(o.files["fct.txt"]) {
		fields := strings.Fields(line)
		bytes, err := strconv.ParseInt(fields[4], 10, 64)
		if err != nil || flows[[3]string(fields)] {
			t.Fatalf("the flow %q is malformed, or finished twice", line)
		}
		received, flows[[3]string(fields)] = received+bytes, true
	}
	if s := o.Summary; received != want || s.Bytes != want || s.Flows != int64(len(flows)) {
		t.Fatalf("%d flows brought %d bytes and the summary has %d and %d, want %d bytes", len(flows), received, s.Flows, s.Bytes, want)
	}
}

func (r *randomRun) bytesOfOneSet(phase workload.PhaseAccount, layout workload.Layout, seen coverage) int64 {
	stride := map[workload.GroupKind]int{workload.TP: 1, workload.DP: layout.TP, workload.EP: layout.TP, workload.DPEP: layout.TP * layout.EP}[phase.Group]
	ranks := int64(phase.Ranks)
	perServer := min(ranks, int64(max(r.perServer/stride, 1)))
	servers, buffers := ranks/perServer, ranks-1
	if phase.Collective == workload.AllReduce {
		buffers *= 2
	}
	switch {
	case phase.Algorithm == "nvls":
		buffers = 2 * ranks
	case phase.Algorithm == "nvls-tree" && perServer > 1:
		buffers += 2 * servers // between each head and its NVSwitch
	case phase.Algorithm == "ring" && r.settings.PXN && servers > 1 && perServer > 1:
		seen["PXN"]++
		return buffers * phase.Bytes / ranks * (ranks + servers)
	}
	return buffers * phase.Bytes
}

const classicSystem = `scheduling-policy: LIFO
preferred-dataset-splits: %d
all-reduce-implementation: %s_ring
reduce-scatter-implementation: ring_ring
all-gather-implementation: ring_ring
all-to-all-implementation: direct_direct
collective-optimization: baseline
`

func TestShortCutsChangeNoFile(t *testing.T) {
	seen := coverage{}
	seeded.Check(t, 80, func(t *rapid.T) {
		r := randomCluster(t)
		r.addFailure(t)
		if r.gpus > r.perServer && !strings.Contains(r.workload, "BROADCAST") && often(t, "classic") {
			r.system = fmt.Sprintf(classicSystem, pick(t, "splits", 1, 1, 2), pick(t, "all-reduce", "ring", "direct", "halvingDoubling", "doubleBinaryTree"))
		}
		got := r.attempt(t)
		r.settings.Reference = true
		want := r.attempt(t)
		got.wantSame(t, want, "short cuts")

		replay := got.Execution.Replay
		if want.Execution.Replay.Collectives > 0 {
			t.Fatal("the reference mode replays")
		}
		seen.note("a replay", replay.Collectives > 0)
		seen.note("a replay and a refusal", replay.Collectives > 0 && replay.Declined > 0)
		seen.note("a replay with slow ranks", replay.Collectives > 0 && len(r.settings.SlowRanks) > 0)
		seen.note("a replay beside simulated flows", replay.Flows > 0 && replay.Flows < got.Summary.Flows)
	})
	seen.want(t, "a replay", "a replay and a refusal", "a replay with slow ranks", "a replay beside simulated flows")
}
