package training

import (
	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/internal/job"
	"github.com/weftsim/weft/internal/workload"
)

// bucket is the weights that travel together once in a step. The first chunk's are needed
// first and are ready last, so they go by themselves.
type bucket uint8

const (
	noBucket bucket = iota
	firstChunk
	laterChunks
)

// replicas writes a stage's collectives on weights and gradients.
type replicas struct {
	*stage
	buckets [laterChunks + 1]weights
	open    [laterChunks + 1][]issued
}

func newReplicas(s *stage) replicas {
	r := replicas{stage: s}
	for own := range s.Parallel.VPP {
		b := bucket(min(own+1, int(laterChunks)))
		if !s.Overlap.DP {
			b = firstChunk
		}
		r.buckets[b] = r.buckets[b].plus(s.chunk(own).weights)
	}
	return r
}

// bucketAt returns the one whose gathering a forward pass waits for, or whose reduction
// a backward pass begins. Those are passes of the first and of the last micro-batch.
func (r *replicas) bucketAt(number int, isBackward bool) bucket {
	if isBackward {
		number = r.passes - 1 - number
	}
	switch {
	case !r.Overlap.DP || isBackward && !r.reducesOnce() || !isBackward && !r.gathersOnce():
	case number == 0:
		return firstChunk
	case number == (r.Parallel.VPP-1)*r.Parallel.PP:
		return laterChunks
	}
	return noBucket
}

// send issues a pair of collectives, on the dense weights and on the experts'.
func (r *replicas) send(suffix string, phase workload.Phase, op collectives.Op, w weights, interferes bool) []issued {
	dense, experts := r.amongReplicas(op, w)
	if interferes && r.Overlap.DP {
		dense.interference, experts.interference = dataInterference, dataInterference
	}
	return []issued{r.issue("weights"+suffix, phase, dense), r.issue("experts' weights"+suffix, phase, experts)}
}

func (r *replicas) sendBucket(b bucket, phase workload.Phase, op collectives.Op, interferes bool) {
	r.open[b] = r.send(map[bucket]string{laterChunks: " of later chunks"}[b], phase, op, r.buckets[b], interferes)
}

// begin gathers the weights that the last step's optimizer has changed. The later stages do
// that while the pipeline fills, and so at no cost to their compute.
func (r *replicas) begin() {
	if r.round = 0; !r.gathersOnce() {
		return
	}
	r.sendBucket(firstChunk, workload.Forward, collectives.AllGather, r.index == 0)
	if r.sendBucket(laterChunks, workload.Forward, collectives.AllGather, r.index == 0); !r.Overlap.DP {
		r.await(firstChunk)
	}
}

func (r *replicas) await(b bucket) {
	r.wait(r.open[b]...)
	r.open[b] = nil
}

// around writes a pass with the collectives that it covers. Each stands for one for every
// layer, which would run just ahead of that layer or just behind it.
func (r *replicas) around(p pass, own chunk, writePass func()) {
	var gathers, reductions []issued
	if phase := workload.Forward; r.Sharding == job.ShardParameters {
		if p.isBackward {
			phase = workload.InputGradient
		}
		if gathers = r.send("", phase, collectives.AllGather, own.weights, true); !r.Overlap.DP {
			r.wait(gathers...)
			gathers = nil
		}
	}
	reduce := func(isDue bool) {
		if isDue && p.isBackward && !r.reducesOnce() {
			reductions = r.send("", workload.WeightGradient, collectives.ReduceScatter, own.weights, true)
		}
	}
	if reduce(r.Overlap.DP); p.isBackward && p.bucket != noBucket {
		r.sendBucket(p.bucket, workload.WeightGradient, r.reduction(), true)
	}
	writePass()
	if reduce(!r.Overlap.DP); !p.isBackward {
		r.await(p.bucket)
	}
	r.wait(append(gathers, reductions...)...)
}

// end waits for the gradients.
func (r *replicas) end() {
	if r.round = 0; r.reducesOnce() && !r.Overlap.DP {
		r.sendBucket(firstChunk, workload.WeightGradient, r.reduction(), false)
	}
	r.await(laterChunks)
	r.await(firstChunk)
}
