package chakra

import (
	"cmp"
	"slices"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/workload"
)

// Options says where and how a trace is to run.
type Options struct {
	Dims          []int // of the ranks' grid, for involved_dim
	GPUsPerServer int
	Groups        Groups // may be nil
	// ClassicGather says that an all-gather's size is one rank's contribution to the
	// system, as it is to Chakra. The NCCL models take the whole buffer.
	ClassicGather           bool
	ComputeScale, CommScale float64
	// ReplayOnly gives every node its recorded time.
	ReplayOnly bool
	// The roofline times the GPU's compute if these are above 0.
	OperationsPerNs, MemoryBytesPerNs float64
}

// barrierBytes is the one number that PyTorch all-reduces for a barrier.
const barrierBytes = 4

// compiler holds what Compile has found so far.
type compiler struct {
	Options
	trace     *Trace
	program   *Program
	directory *directory
	channels  []*channel
	channelOf map[channelKey]*channel

	unmodelled, remote, uneven, unsized tally
}

// Compile needs a trace that has passed CheckRanks.
func (t *Trace) Compile(options Options) (_ *Program, warnings []string, err error) {
	ranks := len(t.graphs)
	c := &compiler{Options: options, trace: t, directory: newDirectory(t, options.Groups, options.Dims), channelOf: map[channelKey]*channel{}}
	c.program = &Program{trace: t, Job: collectives.Job{
		Ranks: ranks, Scripts: make([][]collectives.Step, 1), Graphs: &collectives.Graphs{Nodes: make([][]collectives.Node, ranks)},
	}}
	for rank := range t.graphs {
		if err := c.addGraph(&t.graphs[rank]); err != nil {
			return nil, nil, err
		}
	}
	for _, channel := range c.channels {
		if err := channel.match(t, &c.uneven); err != nil {
			return nil, nil, err
		}
	}
	if err := c.numberCalls(); err != nil {
		return nil, nil, err
	}
	return c.program, slices.Concat(
		c.directory.worldWarning(),
		c.unmodelled.warning("Weft has no algorithm for a reduce, a gather or a scatter", "those take their recorded time, and send nothing"),
		c.remote.warning("Weft has no model of remote memory for a load or a store", "those take their recorded time"),
		c.uneven.warning("the ranks of a call state different sizes", "a collective takes the largest, and a message its sender's"),
		c.unsized.warning("the roofline finds neither num_ops nor tensor_size on a node", "those take their recorded time"),
	), nil
}

func (c *compiler) addGraph(g *graph) error {
	nodes := make([]collectives.Node, len(g.nodes))
	c.program.Job.Graphs.Nodes[g.Rank] = nodes
	for _, index := range g.order {
		n, made := &g.nodes[index], &nodes[index]
		made.After = n.after
		if op, isCall := c.operationOf(g, n); isCall {
			made.Kind = collectives.CallNode
			if err := c.addPart(g, index, op); err != nil {
				return err
			}
			continue
		}
		kind, ns := c.timing(g, n)
		if ns > float64(maxMicroseconds*engine.Microsecond) {
			return g.problem(n, "it would take %.3g s, over the limit of %.3g s", ns/1e9, maxMicroseconds/1e6)
		}
		made.Kind, made.Duration = kind, engine.Time(ns)
	}
	return nil
}

// operationOf says what a node has the network do, if anything.
func (c *compiler) operationOf(g *graph, n *node) (op collectives.Op, isCall bool) {
	switch {
	case n.communication == nil || c.ReplayOnly:
		return 0, false
	case n.kind != collectiveNode:
		return collectives.Transfer, true
	case !n.isStated():
		return 0, false
	}
	switch n.operation {
	case allReduce, barrier:
		return collectives.AllReduce, true
	case allGather:
		return collectives.AllGather, true
	case reduceScatter, reduceScatterBlock:
		return collectives.ReduceScatter, true
	case allToAll:
		return collectives.AllToAll, true
	case broadcast:
		return collectives.Broadcast, true
	default:
		c.unmodelled.add(g, n)
		return 0, false
	}
}

// timing is for a node that is no call.
func (c *compiler) timing(g *graph, n *node) (kind collectives.NodeKind, ns float64) {
	kind, ns = collectives.HoldNode, float64(n.microseconds)*float64(engine.Microsecond)
	switch {
	case n.kind <= metadataNode && (n.kind == invalidNode || !c.ReplayOnly):
		ns = 0
	case (n.kind == loadNode || n.kind == storeNode) && !c.ReplayOnly:
		c.remote.add(g, n)
	case n.kind == receiveNode:
		return collectives.DelayNode, ns
	case n.kind == computeNode && !n.onCPU:
		return collectives.GPUNode, max(c.roofline(g, n, ns), 1) * c.ComputeScale
	case n.kind == computeNode:
		ns = max(ns, 1)
	}
	if n.onCPU {
		return collectives.CPUNode, ns * c.ComputeScale
	}
	return kind, ns
}

func (c *compiler) roofline(g *graph, n *node, recordedNs float64) (ns float64) {
	switch {
	case c.OperationsPerNs == 0 || c.ReplayOnly:
		return recordedNs
	case n.operations == 0 && n.tensorBytes == 0:
		c.unsized.add(g, n)
		return recordedNs
	default:
		return max(n.operations/c.OperationsPerNs, n.tensorBytes/c.MemoryBytesPerNs)
	}
}

// addPart gives a node to its channel.
func (c *compiler) addPart(g *graph, index int32, op collectives.Op) (err error) {
	n := &g.nodes[index]
	key, bytes := channelKey{op: op}, n.bytes
	if op == collectives.Transfer {
		if last := len(c.trace.graphs) - 1; max(n.from, n.to) > int64(last) {
			return g.problem(n, "its message has rank %d at the other end, and the last rank is %d", max(n.from, n.to), last)
		}
		key.members, key.from, key.tag = c.directory.of([]int32{int32(min(n.from, n.to)), int32(max(n.from, n.to))}), n.from, n.tag
	} else if key.members, err = c.directory.ofCollective(g, n); err != nil {
		return err
	} else if !isWorld(n.group) {
		key.name = n.group
	}
	if n.operation == barrier {
		bytes = barrierBytes
	}
	joined := c.channelOf[key]
	if joined == nil {
		joined = &channel{key, make([][]part, len(key.members.ranks))}
		c.channelOf[key], c.channels = joined, append(c.channels, joined)
	}
	member, _ := slices.BinarySearch(key.members.ranks, int32(g.Rank))
	joined.parts[member] = append(joined.parts[member], part{node: index, bytes: bytes})
	return nil
}

// numberCalls lists each call where its lowest rank's graph has it. That is as near to the
// order of issue as can be known, and a system deals out its queues in that order.
func (c *compiler) numberCalls() error {
	nodes, seriesOf := c.program.Job.Graphs.Nodes, make([]map[int32]*series, len(c.trace.graphs))
	for _, channel := range c.channels {
		for member, parts := range channel.parts {
			rank := channel.members.ranks[member]
			if seriesOf[rank] == nil {
				seriesOf[rank] = map[int32]*series{}
			}
			for _, p := range parts {
				seriesOf[rank][p.node] = p.series
			}
		}
	}
	for rank := range c.trace.graphs {
		for _, index := range c.trace.graphs[rank].order {
			if nodes[rank][index].Kind != collectives.CallNode {
				continue
			}
			s := seriesOf[rank][index]
			if int(s.members.ranks[0]) == rank {
				if err := c.addCall(s, &c.trace.graphs[rank], index); err != nil {
					return err
				}
			}
			nodes[rank][index].Call = s.first
		}
		seriesOf[rank] = nil
	}
	return nil
}

func (c *compiler) addCall(s *series, g *graph, index int32) error {
	ranks, kind := s.members.ranks, workload.Subgroup
	first, last, perServer := int(ranks[0]), int(ranks[len(ranks)-1]), cmp.Or(c.GPUsPerServer, 1)
	call := collectives.Call{Op: s.op, Group: s.members.group, Cycle: len(ranks), Tensor: first/perServer == last/perServer}
	bytes := float64(max(s.bytes, 0)) * c.CommScale
	if s.op == collectives.AllGather && !c.ClassicGather {
		bytes *= float64(len(ranks))
	}
	if bytes > maxBytes {
		return g.problem(&g.nodes[index], "its buffer would have %.3g bytes, over the limit of 2^50", bytes)
	}
	source := origin{rank: int32(g.Rank), node: index, sender: absent}
	if call.Bytes = int64(bytes); s.op == collectives.Transfer {
		// A transfer of no bytes would be a signal, which only a script can announce ahead.
		call.Bytes, call.Cycle, call.From = max(call.Bytes, 1), 0, s.sender()
		call.To, kind, source.sender = 1-call.From, workload.Pair, int32(s.from)
	} else if s.members == c.directory.world {
		kind = workload.World
	}
	p := c.program
	id, graphs := int32(len(p.Job.Calls)), p.Job.Graphs
	p.Job.Calls, graphs.NextAlike = append(p.Job.Calls, call), append(graphs.NextAlike, 0)
	p.CallLabels, p.origins = append(p.CallLabels, workload.Label{Group: kind}), append(p.origins, source)
	if s.isNumbered {
		graphs.NextAlike[s.last] = id
	} else {
		s.first, s.isNumbered = id, true
	}
	s.last = id
	return nil
}
