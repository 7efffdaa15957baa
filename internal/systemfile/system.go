package systemfile

import (
	"bytes"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/internal/textfile"
)

// Limits on values.
const (
	maxDelay        = 1e12 // ns
	maxActiveChunks = 1 << 30
	minBandwidth    = 1e-6
	maxBandwidth    = 1e12
	maxTFLOPS       = 1e12
)

const defaultReductionDelay = 1 // ns

// System is the content of a system file.
type System struct {
	collectives.System
	// HopDelayStated tells an endpoint-delay from the default, which the
	// injection scale leaves alone.
	HopDelayStated bool
	LayerReports   bool // write the CSV files
	// These time the nodes of a Chakra trace.
	Roofline, ReplayOnly bool
	PeakTFLOPS           float64

	file    string
	changes textfile.Changes
}

// Default returns the system of a run without a system file.
func Default() System {
	return System{System: collectives.DefaultSystem(), LayerReports: true}
}

// CheckRoofline is for a run that has nodes to time.
func (s *System) CheckRoofline() error {
	if s.Roofline && !s.ReplayOnly && s.PeakTFLOPS == 0 {
		return &textfile.Problem{File: s.file, Line: s.changes["roofline-enabled"], Cause: "roofline-enabled needs a peak-perf above 0, in TFLOP/s"}
	}
	return nil
}

// systemReader gathers a System, key by key.
type systemReader struct {
	*textfile.Report
	system    System
	bus       collectives.Bus
	sharedBus bool
}

// ReadSystem reads a system file, called name in messages. One in JSON gets the
// behaviour of ASTRA-sim 2.
func ReadSystem(name string, r io.Reader) (System, []string, error) {
	text, err := textfile.ReadAll(name, r)
	if err != nil {
		return System{}, nil, err
	}
	isJSON, read := jsonOpening.Match(text), readPairs
	if isJSON {
		read = readJSON
	}
	lines := textfile.NewReader(name, bytes.NewReader(text), textfile.System)
	entries := read(lines)
	s := &systemReader{Report: &lines.Report, system: Default(), bus: collectives.Bus{ReductionDelay: defaultReductionDelay}}
	s.system.Version2 = isJSON
	switch {
	case len(entries) == 0 && !s.Failed() && !isJSON:
		s.Errorf(0, "the file is empty, expected a system file")
	case !isJSON && !slices.ContainsFunc(s.keys(), func(k key) bool { return hasKey(entries, k.name) }):
		lines.RefuseStranger()
	default:
		s.apply(entries)
	}
	if s.sharedBus {
		s.system.Bus = &s.bus
	}
	return s.system, s.Warnings(), s.Err()
}

func (s *systemReader) apply(entries []entry) {
	keys := s.keys()
	indexed := index(s.Report, entries, keys)
	for _, k := range keys {
		if e, found := indexed[k.name]; found {
			e.apply(s.Report, k.set)
		}
	}
	s.system.file, s.system.changes = s.File, s.changes(indexed)
}

func (s *systemReader) keys() []key {
	system, bus := &s.system, &s.bus
	return slices.Concat([]key{
		{"scheduling-policy", true, s.setPolicy},
		{"all-reduce-implementation", true, s.implementation(collectives.AllReduce)},
		{"reduce-scatter-implementation", true, s.implementation(collectives.ReduceScatter)},
		{"all-gather-implementation", true, s.implementation(collectives.AllGather)},
		{"all-to-all-implementation", true, s.implementation(collectives.AllToAll)},
		{"collective-optimization", true, named(&system.Hierarchical, []word[bool]{{"baseline", false}, {"localBWAware", true}})},
		{"preferred-dataset-splits", false, whole(&system.Splits, 1, collectives.MaxSplits)},
		{"active-chunks-per-dimension", false, whole(&system.ActiveChunks, 1, maxActiveChunks)},
		{"intra-dimension-scheduling", false, named(&system.QueueOrder, []word[collectives.QueueOrder]{
			{"FIFO", collectives.ByPriority}, {"RG", collectives.KeepPairs},
			{"smallestFirst", collectives.SmallestFirst}, {"SCF", collectives.SmallestFirst},
			{"lessRemainingPhaseFirst", collectives.FewestPhasesFirst},
		})},
		{"inter-dimension-scheduling", false, named(&system.DimensionOrder, []word[collectives.DimensionOrder]{
			{"ascending", collectives.Ascending}, {"baseline", collectives.Ascending}, {"roundRobin", collectives.RoundRobin},
			{"offlineGreedy", collectives.Greedy}, {"themis", collectives.Greedy},
			{"offlineGreedyFlex", collectives.GreedyFlex}, {"themisFlex", collectives.GreedyFlex},
		})},
		{"endpoint-delay", false, func(e entry) error {
			system.HopDelayStated = true
			return number(&system.HopDelay, 0, maxDelay)(e)
		}},
		{"local-mem-bw", false, number(&system.MemoryBandwidth, minBandwidth, maxBandwidth)},
		{"model-shared-bus", false, s.onOff(&s.sharedBus, false)},
		{"L", false, number(&bus.Latency, 0, maxDelay)},
		{"o", false, number(&bus.Overhead, 0, maxDelay)},
		{"g", false, number(&bus.Gap, 0, maxDelay)},
		{"G", false, number(&bus.NsPerByte, 0, 1/minBandwidth)},
		{"local-reduction-delay", false, number(&bus.ReductionDelay, 0, maxDelay)},
		{"boost-mode", false, s.onOff(&system.Boost, false)},
		{"seprate-log", false, s.onOff(&system.LayerReports, true)},
		{"peak-perf", false, number(&system.PeakTFLOPS, 0, maxTFLOPS)},
		{"roofline-enabled", false, s.onOff(&system.Roofline, false)},
		{"replay-only", false, s.onOff(&system.ReplayOnly, false)},
	}, s.unmodelled(
		"trace-enabled", "track-local-mem", "local-mem-trace-filename",
		"all-reduce-implementation-custom", "reduce-scatter-implementation-custom", "all-gather-implementation-custom",
		"all-to-all-implementation-custom", "per-node-custom-implementation",
	))
}

// unmodelled returns keys of ASTRA-sim 2 that only get a warning.
func (s *systemReader) unmodelled(names ...string) (keys []key) {
	for _, name := range names {
		keys = append(keys, key{name: name, set: func(e entry) error {
			s.Warnf(e.line, "Weft does not model %s; ignoring it", name)
			return nil
		}})
	}
	return keys
}

func (s *systemReader) setPolicy(e entry) error {
	policies := []word[collectives.Order]{{"LIFO", collectives.LIFO}, {"FIFO", collectives.FIFO}}
	if s.system.Version2 {
		policies = append(policies, word[collectives.Order]{"EXPLICIT", collectives.DefaultOrder})
	}
	err := named(&s.system.Policy, policies)(e)
	if s.system.Policy == collectives.DefaultOrder {
		s.system.Policy = collectives.FIFO
		s.Warnf(e.line, "EXPLICIT takes priorities from the workload, whose format has none; using FIFO")
	}
	return err
}

// onOff reads a switch. ASTRA-sim gives numbers besides 0 and 1 the default.
func (s *systemReader) onOff(field *bool, byDefault bool) func(entry) error {
	return scalar(func(e entry, text string) error {
		if on := strings.EqualFold(text, "true"); on || strings.EqualFold(text, "false") {
			*field = on
			return nil
		}
		n, err := textfile.Whole(text, 0, math.MaxInt32)
		if err != nil {
			return textfile.Unexpected(text, "0 or 1")
		}
		if *field = n == 1; n > 1 {
			*field = byDefault
			s.Warnf(e.line, "%s: found %d, expected 0 or 1; keeping the default", e.key, n)
		}
		return nil
	})
}
