// Package plan finds the fastest layouts of a job on a cluster. It lists those that fit in
// memory, and simulates them in the order of a lower bound on their step, until that bound
// rules out the rest. docs/plan.md is its reference.
package plan

import (
	"io"
	"iter"
	"time"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/internal/cluster"
	"github.com/weftsim/weft/internal/fabricfile"
	"github.com/weftsim/weft/internal/gpu"
	"github.com/weftsim/weft/internal/job"
	"github.com/weftsim/weft/internal/training"
)

// Space is a job, of which the layout keys that its file leaves out are free, and its hardware.
type Space struct {
	Job    *job.Job
	GPUs   int
	Device gpu.GPU
	// EveryVPP also tries the values of vpp that leave the longest chunk as it is.
	EveryVPP bool
	// Log is told now and then how far a long survey has got.
	Log io.Writer

	logInterval time.Duration
	nccl        *collectives.NCCL
	batches     []int // the sizes of a micro-batch to try
}

// NewSpace is for a cluster that names its GPU.
func NewSpace(j *job.Job, c *cluster.Cluster) *Space {
	config := fabricfile.DefaultConfig()
	_, _ = c.Configure(&config, nil) // of which a run reports any problem
	return &Space{
		Job: j, GPUs: c.Servers * c.GPUsPerServer, Device: c.Device, Log: io.Discard, logInterval: 10 * time.Second,
		nccl:    cluster.ForNCCL(c, &config.Network),
		batches: choices(j, job.MicroBatchKey, j.MicroBatch, divisors(j.GlobalBatch, job.Most(job.MicroBatchKey))),
	}
}

// Step returns the job's step in a layout, unless that breaks a rule.
func (s *Space) Step(l Layout) (_ *training.Step, keepsRules bool) {
	j := *s.Job
	j.SetParallel(l.Parallel)
	j.MicroBatch, j.Recompute, j.Sharding = l.MicroBatch, l.Recompute, l.Sharding
	layout, keepsRules := j.Fits(s.GPUs, s.Device)
	if !keepsRules {
		return nil, false
	}
	return training.New(&j, layout, s.GPUs, s.Device, 1), true
}

// choices returns the file's value of a key if it has one, or else all.
func choices[T any](j *job.Job, key string, stated T, all []T) []T {
	if j.States(key) {
		return []T{stated}
	}
	return all
}

// divisors returns those of n up to a limit, in rising order.
func divisors(n, limit int) (all []int) {
	for d := 1; d <= min(n, limit); d++ {
		if n%d == 0 {
			all = append(all, d)
		}
	}
	return all
}

// splits yields the ways to divide the GPUs, which leave vpp open.
func (s *Space) splits() iter.Seq[job.Parallel] {
	j, m, given := s.Job, s.Job.Model, s.Job.Parallel
	return func(yield func(job.Parallel) bool) {
		for _, pp := range choices(j, job.PPKey, given.PP, divisors(s.GPUs, m.Layers+m.MTPLayers+2)) {
			experts := s.expertSplits(s.GPUs / pp)
			for _, tp := range choices(j, job.TPKey, given.TP, divisors(m.Heads, job.Most(job.TPKey))) {
				for _, cp := range choices(j, job.CPKey, given.CP, divisors(s.GPUs/pp/tp, j.SequenceLength)) {
					for _, p := range experts {
						if p.TP, p.PP, p.CP = tp, pp, cp; !yield(p) {
							return
						}
					}
				}
			}
		}
	}
}

func (s *Space) expertSplits(stageGPUs int) (splits []job.Parallel) {
	j, m := s.Job, s.Job.Model
	for _, ep := range choices(j, job.EPKey, j.Parallel.EP, divisors(max(m.Experts, 1), stageGPUs)) {
		for _, etp := range choices(j, job.ETPKey, j.Parallel.ETP, divisors(stageGPUs/ep, min(max(m.ExpertWidth, 1), job.Most(job.ETPKey)))) {
			splits = append(splits, job.Parallel{EP: ep, ETP: etp})
		}
	}
	return splits
}

// interleavings returns the values of vpp that shorten the longest chunk, with the embedding
// and the head counted as a layer each or not at all. The others only add uneven chunks.
func (s *Space) interleavings(pp int) []int {
	layers, all := s.Job.Model.Layers+s.Job.Model.MTPLayers, []int{1}
	for vpp := 2; pp > 1 && vpp*pp <= layers+2; vpp++ {
		shortens := func(layers int) bool {
			return training.LongestChunk(layers, pp*vpp) < training.LongestChunk(layers, pp*(vpp-1))
		}
		if s.EveryVPP || shortens(layers) || shortens(layers+2) {
			all = append(all, vpp)
		}
	}
	return all
}

// layouts yields those of a split that keep the rules, the plainer ones first.
func (s *Space) layouts(split job.Parallel) iter.Seq[Layout] {
	j, interleavings := s.Job, s.interleavings(split.PP)
	recomputations := choices(j, job.RecomputeKey, j.Recompute, []string{job.RecomputeNone, job.Selective, job.Full})
	shardings := choices(j, job.ShardingKey, j.Sharding, []string{job.ShardOptimizer, job.ShardNone, job.ShardGradients, job.ShardParameters})
	if isAlone := split.TP*split.PP == s.GPUs && (j.Model.Experts == 0 || split.EP*split.ETP == split.TP); isAlone {
		shardings = shardings[:1] // as no weight has a replica, they are all the same
	}
	return func(yield func(Layout) bool) {
		trial := *j
		trial.Parallel = split
		for _, trial.Parallel.VPP = range choices(j, job.VPPKey, j.Parallel.VPP, interleavings) {
			for _, trial.MicroBatch = range s.batches {
				if _, keepsRules := trial.Fits(s.GPUs, s.Device); !keepsRules { // none of which concerns the two keys below
					continue
				}
				for _, sharding := range shardings {
					for _, recompute := range recomputations {
						if !yield(Layout{trial.Parallel, trial.MicroBatch, recompute, sharding}) {
							return
						}
					}
				}
			}
		}
	}
}
