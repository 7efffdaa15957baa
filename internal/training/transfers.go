package training

import (
	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/internal/job"
	"github.com/weftsim/weft/internal/workload"
)

// The compiler and the bound both take a step's transfers from this file.

// transfer describes what a call moves.
type transfer struct {
	op    collectives.Op
	kind  workload.GroupKind
	group collectives.Group
	bytes float64
	// The rest are as in collectives.Call.
	queue, skew, fanout int
	interference        float64
}

func (t transfer) as(op collectives.Op) transfer {
	t.op = op
	return t
}

// activations returns the all-gather of a micro-batch among tensor-parallel ranks.
func (s *Step) activations() transfer {
	return transfer{
		op: collectives.AllGather, kind: workload.TP, group: collectives.Group{Stride: 1, Size: s.Parallel.TP},
		bytes: valueBytes * s.tokens * float64(s.Model.Hidden),
	}
}

// keysAndValues returns their all-gather among context-parallel ranks.
func (s *Step) keysAndValues() transfer {
	p := s.Parallel
	return transfer{
		op: collectives.AllGather, kind: workload.CP, group: collectives.Group{Stride: p.TP, Size: p.CP}, interference: contextInterference,
		bytes: valueBytes * s.tokens * float64(p.CP) * s.kvHeads() * float64(s.Model.QueryDim+s.Model.ValueDim),
	}
}

// expertInput returns its all-gather among the ranks that split an expert.
func (s *Step) expertInput() transfer {
	return transfer{
		op: collectives.AllGather, kind: workload.ETP, group: collectives.Group{Stride: 1, Size: s.Parallel.ETP},
		bytes: valueBytes * s.expertRows * float64(s.Model.Hidden),
	}
}

// routedTokens returns the all-to-all to the experts, or for a direction of -1 from them.
func (s *Step) routedTokens(direction int) transfer {
	t := transfer{op: collectives.AllToAll, kind: workload.EP, group: s.expertGroup(), bytes: valueBytes * s.tokens / float64(s.Parallel.TP) * float64(s.Model.Hidden)}
	if s.Dispatcher == job.DeepEP {
		t.fanout = s.Model.ExpertsPerToken
	} else {
		t.bytes *= float64(s.Model.ExpertsPerToken)
	}
	if s.skew() > 0 {
		t.skew = direction
	}
	if s.Overlap.EP {
		t.queue, t.interference = expertQueue, expertInterference
	}
	return t
}

// stageMessage returns a rank's share of what one stage sends the next.
func (s *Step) stageMessage() transfer {
	p := s.Parallel
	t := transfer{op: collectives.Transfer, group: collectives.Group{Stride: s.GPUs / p.PP, Size: p.PP}, bytes: s.activations().bytes / float64(p.TP)}
	if s.Overlap.PP {
		t.interference = pipelineInterference
	}
	return t
}

// amongReplicas returns a pair of collectives on some weights, or on their gradients.
func (s *Step) amongReplicas(op collectives.Op, w weights) (dense, experts transfer) {
	p := s.Parallel
	return transfer{op: op, kind: workload.DP, group: collectives.Group{Stride: p.TP, Size: s.DP * p.CP}, bytes: valueBytes * w.dense, queue: dataQueue},
		transfer{op: op, kind: workload.DPEP, group: collectives.Group{Stride: p.ETP * p.EP, Size: s.EDP}, bytes: valueBytes * w.expert, queue: dataQueue}
}

// gathersOnce reports whether weights are gathered once in a step, and not for each pass or never.
func (s *Step) gathersOnce() bool {
	return s.Sharding == job.ShardOptimizer || s.Sharding == job.ShardGradients
}

// reducesOnce reports whether gradients are reduced once in a step, and not after each backward pass.
func (s *Step) reducesOnce() bool {
	return s.Sharding == job.ShardNone || s.Sharding == job.ShardOptimizer
}

func (s *Step) reduction() collectives.Op {
	if s.Sharding == job.ShardNone {
		return collectives.AllReduce
	}
	return collectives.ReduceScatter
}
