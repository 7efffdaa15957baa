package workload

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/textfile"
)

// maxScriptTime leaves half of the engine's clock to communication.
const maxScriptTime engine.Time = 1 << 60

// Options describes the cluster and the run that a workload is compiled for.
type Options struct {
	GPUs       int
	NVSwitches int
	// Dims holds the sizes of the physical dimensions, whose product is GPUs.
	// The default is one dimension.
	Dims []int

	Passes                  int     // zero means 1
	ComputeScale, CommScale float64 // factors on compute times and sizes; zero means 1

	// PipelineFormula runs every row on every GPU with no pipeline traffic and
	// only estimates the bubble, as SimAI does.
	PipelineFormula bool
	// Classic selects ASTRA-sim's training loop instead of SimAI's.
	Classic bool
}

// column is a Work after scaling, with its group resolved.
type column struct {
	Work
	group  collectives.Group
	cycle  int32
	active bool // the policy gives the column a group
}

// Compile turns the training loop into a job, in which each pass is a round. The
// workload must not change afterwards.
func (w *Workload) Compile(o Options) (p *Program, warnings []string, err error) {
	b, err := newBuilder(w, o)
	if err != nil {
		return nil, nil, err
	}
	if err := b.build(); err != nil {
		return nil, nil, w.headerError(err.Error())
	}
	o = b.options
	if w.Policy.isTransformer() && w.AllGPUs != 0 && w.AllGPUs != o.GPUs {
		warnings = append(warnings, fmt.Sprintf("all_gpus is %d but the topology has %d GPUs; simulating %[2]d", w.AllGPUs, o.GPUs))
	}
	warnings = slices.Concat(warnings, b.leftOutWarnings(), b.program.Blocks.strayWarnings(w.Rows), w.idleWarnings(o, b.cluster))
	for i, text := range warnings {
		warnings[i] = w.headerError(text).Error()
	}
	return b.program, warnings, nil
}

// headerError places a cause on the header, whose settings it concerns.
func (w *Workload) headerError(cause string) error {
	return &textfile.Problem{File: cmp.Or(w.File, "workload"), Line: w.HeaderLine, Cause: cause}
}

// DefaultDims returns GPUs per server by servers, or one dimension if the
// servers are not all full.
func DefaultDims(gpus, gpusPerServer int) []int {
	if gpusPerServer > 0 && gpus%gpusPerServer == 0 {
		return []int{gpusPerServer, gpus / gpusPerServer}
	}
	return []int{gpus}
}

func (o Options) withDefaults() (Options, error) {
	o.Passes = cmp.Or(o.Passes, 1)
	o.ComputeScale, o.CommScale = cmp.Or(o.ComputeScale, 1), cmp.Or(o.CommScale, 1)
	if len(o.Dims) == 0 {
		o.Dims = []int{o.GPUs}
	}
	ranks := 1.0
	for _, size := range o.Dims {
		ranks *= float64(max(size, 0))
	}
	isFactor := func(f float64) bool { return f > 0 && !math.IsInf(f, 0) }
	switch {
	case o.GPUs < 1:
		return o, errors.New("the topology has no GPUs")
	case ranks != float64(o.GPUs):
		return o, fmt.Errorf("the dimensions %v hold %.0f ranks but the topology has %d GPUs", o.Dims, ranks, o.GPUs)
	case o.Passes < 0:
		return o, fmt.Errorf("found %d passes, expected at least 1", o.Passes)
	case !isFactor(o.ComputeScale):
		return o, fmt.Errorf("found a compute scale of %g, expected a positive number", o.ComputeScale)
	case !isFactor(o.CommScale):
		return o, fmt.Errorf("found a communication scale of %g, expected a positive number", o.CommScale)
	}
	return o, nil
}

// scale multiplies a size or a time, rounding down.
func scale[T ~int64](value T, factor float64, limit T) (T, bool) {
	product := float64(value) * factor
	return T(min(product, float64(limit))), value >= 0 && product <= float64(limit)
}

func resolveColumn(work Work, phase Phase, o *Options, c *cluster, r *rules) (column, error) {
	col := column{Work: work}
	var ok bool
	if col.Compute, ok = scale(work.Compute, o.ComputeScale, maxTime); !ok {
		return col, fmt.Errorf("%d ns x %g is outside the limit of 0 to %d ns", work.Compute, o.ComputeScale, maxTime)
	}
	if col.Bytes, ok = scale(work.Bytes, o.CommScale, MaxBytes); !ok {
		return col, fmt.Errorf("%d bytes x %g is outside the limit of 0 to %d bytes", work.Bytes, o.CommScale, int64(MaxBytes))
	}
	if phase == Forward && col.Bytes > 0 {
		col.Bytes = max(col.Bytes, r.minForwardBytes)
	}
	if work.Collective == None {
		col.Group = NoGroup
		return col, nil
	}
	kind, dims := TP, r.model
	if phase == WeightGradient {
		kind, dims = DP, r.data
	}
	col.Group = cmp.Or(work.Group, kind)
	col.group, col.cycle, col.active = c.group(col.Group, r), int32(c.cycle(phase, r)), dims != noDims
	return col, nil
}

// checkIndices refuses row indices in the header that the loop cannot follow.
func (w *Workload) checkIndices() error {
	last := len(w.Rows) - 1
	if w.Policy.isDLRM() && (w.LastBottom < 0 || w.LastBottom >= last) {
		return fmt.Errorf("the last bottom layer is row %d, expected one below the last row, %d", w.LastBottom, last)
	}
	if w.Policy != TransformerRecompute {
		return nil
	}
	for _, row := range slices.Concat(w.Checkpoints, w.Initiators) {
		if row < 0 || row > last {
			return fmt.Errorf("found the checkpoint index %d, expected a row from 0 to %d", row, last)
		}
	}
	if len(w.Initiators) == 0 {
		return nil
	}
	if first := slices.Min(w.Initiators); len(w.Checkpoints) == 0 || slices.Min(w.Checkpoints) > first {
		return fmt.Errorf("checkpoint_initiates names row %d, but no checkpoint lies at or before it", first)
	}
	return nil
}

// recomputeStarts maps each initiating row to its checkpoint, and counts the
// rows that one pass repeats.
func (w *Workload) recomputeStarts() (starts map[int]int, repeated int) {
	if w.Policy != TransformerRecompute {
		return nil, 0
	}
	starts = make(map[int]int, len(w.Initiators))
	checkpoints := slices.Sorted(slices.Values(w.Checkpoints))
	for _, row := range w.Initiators {
		after, _ := slices.BinarySearch(checkpoints, row+1)
		if after > 0 { // or else checkIndices refuses the header
			starts[row] = checkpoints[after-1]
		}
	}
	for row, start := range starts {
		repeated += row - start
	}
	return starts, repeated
}
