package sim

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/internal/chakra"
	"github.com/weftsim/weft/internal/report"
)

// What a run keeps for each node and dependency of a trace: as read, as compiled, and to run it.
const (
	nodeBytes       = 170
	dependencyBytes = 8
)

func traceBytes(nodes, dependencies int) float64 {
	return float64(nodeBytes*float64(nodes)) + float64(dependencyBytes*float64(dependencies))
}

// readChakra reads the trace that the settings name, with its groups.
func readChakra(found *findings, settings *Settings) (in Inputs) {
	if settings.GroupsFile != "" {
		in.Groups = readFile(found, settings.GroupsFile, func(name string, r io.Reader) (chakra.Groups, []string, error) {
			groups, err := chakra.ReadGroups(name, r)
			return groups, nil, err
		})
	}
	files, err := chakra.Find(settings.WorkloadFile)
	if err != nil {
		found.add(nil, err)
		return in
	}
	trace, warnings, err := chakra.Read(files, func(nodes, dependencies int) error {
		if err := checkFitsAtLeast(settings.Memory, traceBytes(nodes, dependencies)); err != nil {
			return TooLargeError{fmt.Errorf("%s: %w", settings.WorkloadFile, err)}
		}
		return nil
	})
	in.Chakra = trace
	found.add(warnings, err)
	return in
}

// prepareChakra is a trace's part of the set-up, before the network is built.
func prepareChakra(s *setup) (warnings []string, err error) {
	in, given, system := &s.inputs, &s.settings, &s.system
	warnings = idleSettings(s)
	err = errors.Join(in.Chakra.CheckRanks(in.GPUs()), s.chooseDimensions(), s.checkSlowRanks(), given.checkTraceRanks(in.GPUs()), system.CheckRoofline())
	if err != nil {
		return warnings, err
	}
	options := chakra.Options{Groups: in.Groups, Dims: s.dimensionSizes(), ComputeScale: given.ComputeScale, CommScale: given.CommScale, ReplayOnly: system.ReplayOnly}
	if _, options.ClassicGather = system.Classic[collectives.AllGather]; system.Roofline {
		options.OperationsPerNs, options.MemoryBytesPerNs = 1000*system.PeakTFLOPS, system.MemoryBandwidth
	}
	if in.Topology != nil {
		options.GPUsPerServer = in.ranksPerDomain()
	}
	var more []string
	if s.graphs, more, err = in.Chakra.Compile(options); err != nil {
		return warnings, err
	}
	s.size.Stages, s.size.Calls = 1, len(s.graphs.Job.Calls)
	return slices.Concat(warnings, more, idleForChakra(s), system.IdleWarnings(&s.graphs.Job, s.dims)), nil
}

func idleForChakra(s *setup) []string {
	var flags idleFlags
	given, job := &s.settings, &s.graphs.Job
	census := s.inputs.Chakra.Census()
	sends := len(job.Calls) > 0
	flags.add(given.Passes != 1, "--passes", "a trace runs once")
	flags.add(given.PipelineFormula, "--pipeline=formula", "a trace's messages are always simulated")
	flags.add(given.GroupsFile != "" && census.InGroups == 0, "--groups", "no collective of the trace names a group")
	flags.add(len(given.Dims) > 0 && len(s.system.Classic) == 0 && census.InDimensions == 0, "--dims",
		"no system file names a classic algorithm, and no involved_dim of the trace leaves a dimension out")
	flags.addForAmounts(given, census.Compute > 0, sends)
	return flags
}

// graphWork is the work of a Chakra trace.
type graphWork struct {
	program       *chakra.Program
	accounts      *report.Accounts
	gpus          []int32 // of one of several jobs
	shown, traced []int   // the ranks of the report's timeline, and of trace.json
}

// newGraphWork also sets the options by which the run keeps what the results need.
func newGraphWork(s *setup, options *collectives.Options) (w *graphWork, job collectives.Job, err error) {
	job = s.settings.withSpeeds(s.graphs.Job)
	w = &graphWork{program: s.graphs, accounts: report.NewGraphAccounts(s.graphs), gpus: s.inputs.leased}
	// A trace has no stages to stand for the others, so its ranks are spread evenly.
	for i, count := 0, min(job.Ranks, report.MaxTimelines); i < count; i++ {
		w.shown = append(w.shown, i*(job.Ranks-1)/max(count-1, 1))
	}
	w.traced = s.settings.tracedOr(job.Ranks, w.shown)
	nodes := 0
	for _, rank := range w.traced {
		nodes += len(job.Graphs.Nodes[rank])
	}
	options.CallName, options.NodeName, options.Accounts = s.graphs.CallName, s.graphs.NodeName, w.accounts.ForRuntime()
	options.Record = slices.Concat(w.shown, w.traced)
	return w, job, checkTraceSteps(len(w.traced), nodes)
}

func (w *graphWork) outline(*Outline) {}

func (w *graphWork) history(run *collectives.Runtime, summary *report.Summary) report.Graphs {
	return report.Graphs{Program: w.program, Run: run, Accounts: w.accounts, End: summary.Finish, GPUs: w.gpus}
}

func (w *graphWork) summarise(run *collectives.Runtime, summary *report.Summary) {
	w.history(run, summary).Summarise(summary)
}

func (w *graphWork) detail(run *collectives.Runtime, summary *report.Summary, details *report.Details) {
	h := w.history(run, summary)
	if h.Detail(details, summary, w.shown); !summary.Complete {
		details.Progress = h.Progress(w.shown)
	}
}

func (w *graphWork) files(run *collectives.Runtime) []resultFile {
	if len(w.traced) == 0 {
		return nil
	}
	return []resultFile{{report.TraceName, func(out io.Writer, r *Result) error {
		return w.history(run, &r.Summary).WriteTrace(out, w.traced, r.Summary.Complete)
	}}}
}

// orderWarning tells of ranks that had to be freed from waiting for each other.
func orderWarning(run *collectives.Runtime) []string {
	nodes, example := run.OutOfTurn()
	if nodes == 0 {
		return nil
	}
	return []string{fmt.Sprintf("ranks started their communication in different orders and waited for each other, so %d nodes, such as %s, "+
		"started beside another once nothing else could run; the time may be too long, and dependencies between those nodes would settle their order", nodes, example)}
}
