package sim_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/cluster"
	"github.com/weftsim/weft/internal/fabricfile"
	"github.com/weftsim/weft/internal/job"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/internal/sim"
	"github.com/weftsim/weft/internal/systemfile"
	"github.com/weftsim/weft/internal/topogen"
	"github.com/weftsim/weft/internal/workload"
)

// scenario holds a run's inputs as text.
type scenario struct {
	// topology is a file, a cluster that begins with its gpu, or flags of the generator on top of a small fabric.
	topology                 string
	workload, config, system string
	settings                 sim.Settings
	amend                    func(*sim.Inputs) // if not nil, changes them once they are read
	onView                   func(string)      // if not nil, gets the live view again and again during the run
}

// newScenario has a send latency of 3 µs, and writes the FCT and PFC files.
func newScenario(topology, workload string) scenario {
	s := scenario{topology: topology, workload: workload, config: "FCT_OUTPUT_FILE fct.txt\nPFC_OUTPUT_FILE pfc.txt\n", settings: sim.DefaultSettings()}
	s.settings.SendLatency = 3 * engine.Microsecond
	return s
}

func (s scenario) with(change func(*sim.Settings)) scenario {
	change(&s.settings)
	return s
}

func (s scenario) configured(lines string) scenario {
	s.config += lines + "\n"
	return s
}

// transformer returns a workload. The header begins with tp, and a row has only
// its three phases; update delays are 0.
func transformer(header string, rows ...string) string {
	text := fmt.Sprintf("HYBRID_TRANSFORMER model_parallel_NPU_group: %s\n%d\n", header, len(rows))
	for _, row := range rows {
		text += "layer -1 " + row + " 0\n"
	}
	return text
}

// forward returns a row that has only a forward collective.
func forward(collective string, bytes int64) string {
	return fmt.Sprintf("0 %s %d 0 NONE 0 0 NONE 0", collective, bytes)
}

func (s scenario) read() (in sim.Inputs, err error) {
	switch {
	case strings.HasPrefix(s.topology, "-"):
		in.Topology, err = topogen.Topology("-psn 2 " + s.topology)
	case strings.HasPrefix(s.topology, "gpu:"):
		if in.Cluster, _, err = cluster.Read("cluster", strings.NewReader(s.topology)); err == nil {
			in.Topology = in.Cluster.Topology()
		}
	default:
		in.Topology, _, err = fabricfile.ReadTopology("topology", strings.NewReader(s.topology))
	}
	if err != nil {
		return in, err
	}
	if strings.HasPrefix(s.workload, "model:") {
		in.Job, _, err = job.Read("job", strings.NewReader(s.workload))
	} else {
		in.Workload, _, err = workload.Read("workload", strings.NewReader(s.workload))
	}
	if err != nil {
		return in, err
	}
	if in.Config, _, err = fabricfile.ReadConfig("config", strings.NewReader(s.config)); err != nil || s.system == "" {
		return in, err
	}
	system, _, err := systemfile.ReadSystem("system", strings.NewReader(s.system))
	in.System = &system
	return in, err
}

func (s scenario) prepare(t rapid.TB) (*sim.Simulation, []string) {
	t.Helper()
	inputs, err := s.read()
	if err != nil {
		t.Fatal(err)
	}
	if s.amend != nil {
		s.amend(&inputs)
	}
	// New caps the workers at GOMAXPROCS. The run itself gets the real number
	// back, which spares the test threads that have no core.
	cores := runtime.GOMAXPROCS(0)
	runtime.GOMAXPROCS(max(cores, s.settings.Workers))
	simulation, warnings, err := sim.New(inputs, s.settings)
	runtime.GOMAXPROCS(cores)
	if err != nil {
		t.Fatal(err)
	}
	return simulation, warnings
}

type outcome struct {
	*sim.Result
	files    map[string]string // by name, without run.json
	warnings string
	err      error
}

// attempt runs a scenario that must be accepted.
func (s scenario) attempt(t rapid.TB) outcome {
	t.Helper()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	simulation, warnings := s.prepare(t)
	dir, err := os.MkdirTemp("", "weft-test")
	must(err)
	defer os.RemoveAll(dir)
	output, _, err := simulation.OpenOutput(dir)
	must(err)
	o := outcome{files: map[string]string{}, warnings: strings.Join(warnings, "\n")}
	defer hammer(simulation, s.onView)()
	o.Result, o.err = simulation.Run(context.Background(), output, nil)
	for _, path := range output.Paths() {
		if name := filepath.Base(path); name != report.ExecutionName && name != report.PartialName(report.ExecutionName) {
			content, err := os.ReadFile(path)
			must(err)
			o.files[name] = string(content)
		}
	}
	return o
}

// finish runs a scenario that must succeed.
func (s scenario) finish(t rapid.TB) outcome {
	t.Helper()
	o := s.attempt(t)
	if o.err != nil || !o.Summary.Complete {
		t.Fatalf("the run is incomplete: %v", o.err)
	}
	return o
}

// wantSame compares errors and files, and shows the first line that differs.
func (o outcome) wantSame(t rapid.TB, want outcome, change string) {
	t.Helper()
	names := slices.Sorted(maps.Keys(want.files))
	if fmt.Sprint(o.err) != fmt.Sprint(want.err) || len(o.files) != len(names) || len(names) < 3 {
		t.Fatalf("%s: got %d files and %v, want %v and %v", change, len(o.files), o.err, names, want.err)
	}
	for _, name := range names {
		if o.files[name] == want.files[name] {
			continue
		}
		got, wanted := strings.Split(o.files[name], "\n"), strings.Split(want.files[name], "\n")
		line := 0
		for line+1 < min(len(got), len(wanted)) && got[line] == wanted[line] {
			line++
		}
		t.Fatalf("%s: %s:%d is %q, want %q", change, name, line+1, got[line], wanted[line])
	}
}
