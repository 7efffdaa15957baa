package workload

import (
	"fmt"

	"github.com/weftsim/weft/collectives"
)

// Layout is how a run divides its GPUs. Ranks count through tensor-parallel
// peers first, then data-parallel ones, then pipeline stages.
type Layout struct {
	TP int `json:"tp"`
	DP int `json:"dp"`
	EP int `json:"ep"`
	PP int `json:"pp"` // stages simulated: 1 under Options.PipelineFormula
	// Only a job has these, which are then at least 1.
	VPP int `json:"vpp,omitempty"`
	CP  int `json:"cp,omitempty"`
	ETP int `json:"etp,omitempty"`
}

// String returns the degrees that a person would name, as in "tp 8, dp 32, pp 4, vpp 5".
func (l Layout) String() string {
	text := fmt.Sprintf("tp %d, dp %d, pp %d", l.TP, l.DP, l.PP)
	for i, degree := range [...]int{l.VPP, l.CP, l.EP, l.ETP} {
		if degree > 1 && l.VPP > 0 {
			text += fmt.Sprintf(", %s %d", [...]string{"vpp", "cp", "ep", "etp"}[i], degree)
		}
	}
	return text
}

// cluster turns a policy's extents into groups of ranks.
type cluster struct {
	Layout
	gpus, nodes int // nodes also counts NVSwitches
	firstDim    int
	// inference spreads the experts over tensor-parallel peers too, and sends
	// no gradients between stages.
	inference bool
}

func newCluster(w *Workload, o Options) (cluster, error) {
	c := cluster{Layout{TP: 1, DP: o.GPUs, EP: 1, PP: 1}, o.GPUs, o.GPUs + o.NVSwitches, o.Dims[0], false}
	if !w.Policy.isTransformer() {
		return c, nil
	}
	c.TP, c.EP, c.inference = max(w.TP, 1), max(w.EP, 1), w.isInference()
	if !o.PipelineFormula {
		c.PP = max(w.PP, 1)
	}
	c.DP = o.GPUs / (c.TP * c.PP)
	switch {
	case o.GPUs%c.TP != 0:
		return c, fmt.Errorf("model_parallel_NPU_group %d does not divide the topology's %d GPUs", c.TP, o.GPUs)
	case o.GPUs%(c.TP*c.PP) != 0:
		return c, fmt.Errorf("model_parallel_NPU_group %d x pp %d does not divide the topology's %d GPUs", c.TP, c.PP, o.GPUs)
	case c.inference && c.stageRanks()%c.EP != 0:
		return c, fmt.Errorf("ep %d does not divide the %d GPUs of a stage (%d GPUs / pp %d)", c.EP, c.stageRanks(), o.GPUs, c.PP)
	case !c.inference && c.DP%c.EP != 0:
		return c, fmt.Errorf("ep %d does not divide the data-parallel size %d (%d GPUs / tp %d / pp %d); "+
			"only in inference (mode: 1) do experts span the tensor-parallel ranks", c.EP, c.DP, o.GPUs, c.TP, c.PP)
	case o.Classic && !fitsDims(c.TP, o.Dims):
		return c, fmt.Errorf("model_parallel_NPU_group %d does not fit the dimensions %v: expected the product of the leading ones and a divisor of the next", c.TP, o.Dims)
	}
	return c, nil
}

// fitsDims reports whether a group of consecutive ranks covers some leading
// dimensions and an even share of the next.
func fitsDims(ranks int, dims []int) bool {
	for _, size := range dims {
		if size%ranks == 0 {
			return true
		}
		if ranks%size != 0 {
			return false
		}
		ranks /= size
	}
	return false
}

func (c cluster) cover(e extent) collectives.Group {
	switch e {
	case allDims:
		return collectives.Group{Stride: 1, Size: c.gpus}
	case firstDim:
		return collectives.Group{Stride: 1, Size: c.firstDim}
	case laterDims:
		return collectives.Group{Stride: c.firstDim, Size: c.gpus / c.firstDim}
	case tensorDims:
		return collectives.Group{Stride: 1, Size: c.TP}
	case replicaDims:
		return collectives.Group{Stride: c.TP, Size: c.DP}
	default:
		return collectives.Group{Stride: 1, Size: 1}
	}
}

func (c cluster) group(kind GroupKind, r *rules) collectives.Group {
	data := c.cover(r.data)
	experts := data // the ranks that hold all copies of the experts
	if c.inference {
		experts = collectives.Group{Stride: 1, Size: c.stageRanks()}
	}
	switch kind {
	case TP:
		return c.cover(r.model)
	case EP:
		return collectives.Group{Stride: experts.Stride, Size: c.EP}
	case DPEP:
		return collectives.Group{Stride: experts.Stride * c.EP, Size: experts.Size / c.EP}
	default:
		return data
	}
}

// cycle is SimAI's period of zero-latency releases. It follows the column, not
// the group, and for weight gradients it counts the NVSwitches as ranks.
func (c cluster) cycle(phase Phase, r *rules) int {
	if phase != WeightGradient {
		return c.cover(r.model).Size
	}
	tp := c.stageRanks() / c.cover(r.data).Size
	return c.nodes / tp
}

func (c cluster) stageRanks() int { return c.gpus / c.PP }
