package bench

import (
	"bytes"
	"errors"
	"flag"
	"io"
	"math"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/fabricfile"
	"github.com/weftsim/weft/internal/sim"
	"github.com/weftsim/weft/netmodel"
)

var benchmarkGPUs = flag.Int("gpus", 256, "size of the benchmarks' scenarios")

func prepared(tb testing.TB, s scenario, gpus int) trial {
	tb.Helper()
	t, err := s.prepare(&Options{GPUs: gpus, SendLatency: sim.DefaultSettings().SendLatency}, tb.TempDir())
	if err != nil {
		tb.Fatal(err)
	}
	return t
}

func measured(tb testing.TB, t trial, workers int) sample {
	tb.Helper()
	t.Workers = workers
	s, err := t.measure(tb.Context())
	if err != nil || len(s.Warnings) > 0 {
		tb.Fatal(err, s.Warnings)
	}
	return s
}

// BenchmarkScenario has as many workers as -cpu gives it.
func BenchmarkScenario(b *testing.B) {
	scenarios, err := chooseScenarios(&Options{GPUs: *benchmarkGPUs})
	if err != nil {
		b.Fatal(err)
	}
	for _, s := range scenarios {
		b.Run(s.name, func(b *testing.B) {
			t := prepared(b, s, *benchmarkGPUs)
			b.ReportAllocs()
			var last sample
			for range b.N { // b.Loop would measure the first count of -cpu before it is set
				last = measured(b, t, runtime.GOMAXPROCS(0))
			}
			perSecond := float64(b.N) / b.Elapsed().Seconds()
			b.ReportMetric(float64(last.Events)*perSecond, "events/s")
			if last.PacketHops > 0 {
				b.ReportMetric(float64(last.PacketHops)*perSecond, "hops/s")
			}
			if last.Flows > 0 {
				b.ReportMetric(float64(last.Flows)*perSecond, "flows/s")
			}
		})
	}
}

func TestScenarios(t *testing.T) {
	for _, s := range builtIn() {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			trial := prepared(t, s, minGPUs)
			one, two := measured(t, trial, 1), measured(t, trial, 2)
			if !one.hasResultOf(two.work) {
				t.Errorf("one worker did %+v, and two %+v", one.work, two.work)
			}
			if one.Events == 0 || one.Finish == 0 || (one.PacketHops == 0) != (s.name == "phold" || s.flows) || (one.Flows > 0) != s.flows {
				t.Errorf("did no work: %+v", one.work)
			}
			if s.name == "incast" && one.ECNMarks == 0 || s.name == "flow-all-to-all" && one.ContendedShare == 0 {
				t.Error("the scenario is not congested")
			}
		})
	}
}

func TestEverySizeHasACluster(t *testing.T) {
	for gpus := minGPUs; gpus <= maxGPUs; gpus *= 2 {
		if _, err := clusterOf(gpus); err != nil {
			t.Errorf("%d GPUs: %v", gpus, err)
		}
	}
}

func TestTheOversubscribedClusterHasHalfAsManyUplinks(t *testing.T) {
	for _, gpus := range []int{minGPUs, 256, 2048} {
		var file bytes.Buffer
		if err := writeOversubscribed(gpus, &file); err != nil {
			t.Fatal(err)
		}
		topology, _, err := fabricfile.ReadTopology("topology", &file)
		if err != nil {
			t.Fatal(err)
		}
		var down, up netmodel.Rate
		for _, l := range topology.Links {
			if a, b := topology.Nodes[l.A], topology.Nodes[l.B]; a == netmodel.Switch && b == netmodel.Switch {
				up += l.Rate
			} else if a == netmodel.Switch || b == netmodel.Switch {
				down += l.Rate
			}
		}
		if up == 0 || down != 2*up {
			t.Errorf("%d GPUs: the ToRs have %d bit/s down and %d up", gpus, down, up)
		}
	}
}

func TestFiguresAreMedians(t *testing.T) {
	runs := func(walls ...float64) (samples []sample) {
		for _, wall := range walls {
			samples = append(samples, sample{work: work{Events: 80, PacketHops: 100, SkippedHops: 60, Flows: 24, ReplayedFlows: 8}, cost: cost{wall, 100 * wall}, Threads: 1, BarrierShare: wall / 16})
		}
		return samples
	}
	got := scalingOf("s", []int{1, 4}, [][]sample{runs(9, 4, 8), runs(1, 7, 3, 1)}).Measured
	want := []speed{{1, 1, 8, 10, 5, 800, 1, 0.5, 2}, {4, 1, 2, 40, 20, 200, 4, 0.125, 8}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAProjectionSumsTheMediansOfItsParts(t *testing.T) {
	run := func(wall float64, windows ...time.Duration) sample {
		for i := range windows {
			windows[i] *= time.Second
		}
		return sample{cost: cost{WallSeconds: wall}, Projection: engine.Projection{Took: 50 * time.Second, Windows: windows, Barriers: time.Second, Serial: 2 * time.Second}}
	}
	// Each run has one window that was interrupted.
	p := projections{workers: []int{64}, samples: [][]sample{{run(54, 9, 2, 3), run(53, 1, 9, 3), run(60, 1, 2, 9)}}}
	got := p.against(130)
	want := []projection{{Workers: 64, WallSeconds: 13, SpeedUp: 10, ParallelSeconds: 6, BarrierSeconds: 1, SerialSeconds: 2, SetUpSeconds: 4, SpeedUpOfRun: 14}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestRatiosAreAgainstThePeersFastestGoodTiming(t *testing.T) {
	c := comparison{
		Weft: []timing{{WallSeconds: 2, Result: &outcome{110, 5, 8}}, {WallSeconds: 1}, {WallSeconds: 0.5}},
		Peer: []timing{{WallSeconds: 90, Result: &outcome{}}, {WallSeconds: 60, Result: &outcome{100, 0, 8}}, {Failure: "crashed"}},
	}
	c.relate()
	if c.Weft[0].TimesFaster != 30 || c.Weft[2].TimesFaster != 120 {
		t.Errorf("got %+v, want 30, 60 and 120 times", c.Weft)
	}
	if d := *c.Difference; math.Abs(d.Total-0.1) > 1e-12 || d.Exposed != 1 || d.Flows != 0 {
		t.Errorf("got the difference %+v, want 10%%, 100%% and none", d)
	}
}

func TestPeerConfigHoldsTheDefaults(t *testing.T) {
	text, _ := peerConfig("")
	config, warnings, err := fabricfile.ReadConfig("config", strings.NewReader(text))
	if err != nil || len(warnings) > 0 || !reflect.DeepEqual(config.Network, fabricfile.DefaultConfig().Network) {
		t.Errorf("got %+v, %v, %v", config.Network, warnings, err)
	}
}

func TestRefusals(t *testing.T) {
	for want, change := range map[string]func(*Options){
		"a power of two":      func(o *Options) { o.GPUs = 100 },
		"incast":              func(o *Options) { o.Scenarios = []string{"incats"} },
		"peer cannot run it":  func(o *Options) { o.Scenarios, o.Peer, o.Weft = []string{"phold"}, "peer", "weft" },
		"whole microseconds":  func(o *Options) { o.SendLatency, o.Peer, o.Weft = engine.Microsecond/2, "peer", "weft" },
		"has no packets":      func(o *Options) { o.Scenarios, o.Peer, o.Weft = []string{"flow-rail-rings"}, "peer", "weft" },
		"express permutation": func(o *Options) { o.Scenarios, o.Peer, o.Weft = []string{"permutation-uet"}, "peer", "weft" },
		"that fidelity only":  func(o *Options) { o.Fidelity, o.Peer, o.Weft = "flow", "peer", "weft" },
		"of flow fidelity":    func(o *Options) { o.Scenarios, o.Fidelity = []string{"incast"}, "flow" },
		"one worker":          func(o *Options) { o.Workers = nil },
		"missing.txt":         func(o *Options) { o.Workload, o.Network = "missing.txt", "missing.txt" },
	} {
		options := Options{GPUs: minGPUs, Workers: []int{1}, Runs: 1}
		change(&options)
		var out bytes.Buffer
		if err := Run(t.Context(), options, &out, io.Discard); !errors.Is(err, ErrInput) || !strings.Contains(err.Error(), want) || out.Len() > 0 {
			t.Errorf("got %v and %q, want a refusal with %q", err, &out, want)
		}
	}
}
