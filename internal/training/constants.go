package training

import (
	"github.com/weftsim/weft/internal/gpu"
	"github.com/weftsim/weft/internal/job"
)

// These constants are fitted together to published training runs, for a GPU generation or
// for all, so none is a kernel's measurement. Every other number in the package counts
// bytes or passes.

// efficiency holds the shares of a GPU's peak that kernels reach.
type efficiency struct {
	matrices, fp8 float64 // fp8 is on top of the first
	flash, flash1 float64
}

func efficiencyOf(generation gpu.Generation) efficiency {
	switch generation {
	case gpu.Ampere:
		return efficiency{0.847, 1, 0.62, 0.335} // no run has flash, and there is no fp8
	case gpu.Hopper:
		return efficiency{0.687, 0.890, 0.503, 0.181}
	default:
		return efficiency{0.664, 0.859, 0.423, 0.181} // no run has flash1
	}
}

func (e efficiency) attention(kernel string) float64 {
	if kernel == job.Flash1 {
		return e.flash1
	}
	return e.flash
}

const (
	memoryShare       = 0.629   // of the memory's bandwidth
	narrowMatrixLoss  = 128     // in rows and columns
	shortSequenceLoss = 661     // in keys
	scoreBytes        = 6.99    // moved for each score of unfused attention
	routeBytes        = 11.2    // moved for each routed activation
	waitPerDoubling   = 0.00741 // for the slowest GPU, from 8 on

	layerGapNs   = 73_100    // between the kernels of a layer's pass
	expertGapNs  = 492_000   // more, in a layer with experts
	expertHostNs = 3_110_000 // for the host to issue such a layer's forward pass
)

// The part of an overlapped transfer that still costs time.
const (
	tensorInterference   = 0.32
	contextInterference  = 0.294
	expertInterference   = 0.423
	pipelineInterference = 0.256
	dataInterference     = 0.297
)
