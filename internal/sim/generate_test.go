package sim_test

import (
	"fmt"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/netmodel"
)

func pick[T any](t *rapid.T, label string, values ...T) T {
	return rapid.SampledFrom(values).Draw(t, label)
}

func often(t *rapid.T, label string) bool { return rapid.Bool().Draw(t, label) }

// sometimes is true for about one case in four.
func sometimes(t *rapid.T, label string) bool { return pick(t, label, false, false, false, true) }

func drawJitter(t *rapid.T) float64 { return pick(t, "jitter", 0, 0, 0, 0, 0, 0.05, 0.001, 1) }

// randomRun is a scenario with the facts that its text was made from. All counts
// are powers of two, so that sizes divide without remainder.
type randomRun struct {
	scenario
	gpus, perServer int
	pipelineBytes   int64 // of all messages between stages
}

func randomCluster(t *rapid.T) randomRun {
	r := randomRun{perServer: pick(t, "GPUs per server", 4, 8, 2)}
	r.gpus = min(r.perServer*pick(t, "servers", 2, 4, 1), 16)
	r.scenario = newScenario(fmt.Sprintf("-g %d -gps %d -npa %d -nvbw %s %s", r.gpus, r.perServer, pick(t, "GPUs per ToR", r.perServer, 64),
		pick(t, "NVLink rate", "2880Gbps", "200Gbps"), pick(t, "template", "--ro", "", "--ro --dt", "--ro --dt --dp", "--dt")), "")
	r.settings.SendLatency = pick[engine.Time](t, "send latency", 3000, 0, 200)
	r.settings.NVLS, r.settings.NVLSTree, r.settings.PXN = often(t, "NVLS"), often(t, "NVLS tree"), often(t, "PXN")
	r.settings.Algorithm = pick(t, "algorithm", "", "", "", "tree", "nvls")
	r.settings.SlowRanks = rapid.MapOfN(rapid.IntRange(0, r.gpus-1), rapid.SampledFrom([]float64{1.01, 3, 0.5}), 0, 2).Draw(t, "slow ranks")
	r.config += fmt.Sprintf("CC_MODE %d\n", pick(t, "controller", 1, 3, 7, 8, 10))
	r.addWorkload(t)
	r.settings.Jitter = drawJitter(t)
	if sometimes(t, "stops") {
		r.settings.StopAt = engine.Time(rapid.IntRange(1, 200).Draw(t, "stop")) * engine.Microsecond
	}
	return r
}

func divisorOf(t *rapid.T, label string, n int) int {
	return pick(t, label, slices.DeleteFunc([]int{2, 4, 1, 8, 16, 3, 6}, func(d int) bool { return n%d != 0 })...)
}

func (r *randomRun) addWorkload(t *rapid.T) {
	pp, batches := 1, 1
	if sometimes(t, "pipeline") {
		pp, batches = divisorOf(t, "pp", r.gpus), rapid.IntRange(1, 3).Draw(t, "micro-batches")
	}
	tp := divisorOf(t, "tp", r.gpus/pp)
	ep, messageBytes := divisorOf(t, "ep", r.gpus/pp/tp), pick[int64](t, "pp_comm", 0, 50_000)
	r.pipelineBytes = int64(2*batches*(pp-1)*r.gpus/pp) * messageBytes

	phase := rapid.Custom(func(t *rapid.T) string {
		collective := "NONE"
		if !sometimes(t, "no collective") {
			collective = pick(t, "op", "ALLREDUCE", "ALLTOALL", "ALLGATHER", "REDUCESCATTER", "BROADCAST") + pick(t, "group", "", "", "_EP", "_DP_EP")
		}
		return fmt.Sprint(pick(t, "compute", 20_000, 0, 100, 3000), " ", collective, " ", pick(t, "bytes", 64<<10, 4096, 512<<10, 0), " ")
	})
	var rows []string
	for range rapid.IntRange(1, 4-batches).Draw(t, "rows") {
		rows = append(rows, phase.Draw(t, "fwd")+phase.Draw(t, "ig")+phase.Draw(t, "wg"))
	}
	r.workload = transformer(fmt.Sprintf("%d ep: %d pp: %d ga: %d pp_comm: %d", tp, ep, pp, batches, messageBytes), slices.Repeat(rows, batches)...)
}

// addTrouble brings in what keeps replay away, or only matters between servers.
func (r *randomRun) addTrouble(t *rapid.T) {
	r.topology += fmt.Sprintf(" -nsps %d -apbw %s", pick(t, "NVSwitches", 1, 1, 2, 0), pick(t, "spine rate", "25Gbps", "25Gbps", "400Gbps"))
	if !strings.Contains(r.topology, "--dp") && often(t, "one spine") {
		r.topology += " -psn 1"
	}
	r.settings.Seed = rapid.Uint64Range(1, 9).Draw(t, "seed")
	r.settings.Monitors = sometimes(t, "monitors")
	r.config += "QLEN_MON_INTERVAL 10\nBW_MON_INTERVAL 10\nQP_MON_INTERVAL 10\nMON_END 200\n"
	if often(t, "congested") {
		r.config += "BUFFER_SIZE 1\nKMIN_MAP 1 25Gbps 10\nKMAX_MAP 1 25Gbps 200\n"
	}
	if sometimes(t, "loss") {
		r.config += "ERROR_RATE_PER_LINK 0.002\n"
	}
	r.addFailure(t)
}

func (r *randomRun) addFailure(t *rapid.T) {
	if !sometimes(t, "failure") {
		return
	}
	inputs, err := r.read()
	if err != nil {
		t.Fatal(err)
	}
	links := inputs.Topology.Links
	link := links[len(links)-1-rapid.IntRange(0, len(links)-1).Draw(t, "failing link")] // which favours the network's
	r.settings.Failures = []report.LinkFault{{Failure: netmodel.Failure{A: link.A, B: link.B, At: engine.Time(rapid.IntRange(0, 100).Draw(t, "failure time")) * engine.Microsecond}}}
	if f := &r.settings.Failures[0]; rapid.Bool().Draw(t, "it passes") {
		f.Until, r.settings.RerouteDelay = f.At+30*engine.Microsecond, rapid.SampledFrom([]engine.Time{0, 5000}).Draw(t, "reroute delay")
	}
}
