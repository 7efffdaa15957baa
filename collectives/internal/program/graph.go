package program

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weftsim/weft/engine"
)

// Graphs gives each rank a graph of dependent nodes in place of a script.
type Graphs struct {
	Nodes [][]Node // by rank
	// NextAlike, by call, joins calls into series: it holds a later call on the same
	// group, or 0 at the end of a series. A node names the first call of a series, and
	// issues the earliest of it that its rank has not.
	NextAlike []int32
}

// Node is a piece of a rank's work. It is ready once the nodes After have ended.
type Node struct {
	Kind     NodeKind
	Call     int32       // of a CallNode
	Duration engine.Time // of any other
	After    []int32     // indices in the same graph
}

// NodeKind says what a Node does, and which of its rank's three slots it needs.
type NodeKind uint8

// The kinds of node.
const (
	GPUNode   NodeKind = iota // computes, in the GPU's slot
	CPUNode                   // computes, in the CPU's slot
	CallNode                  // issues a call and waits for it, in the third slot unless it receives
	HoldNode                  // stands for communication of a known length, in the third slot
	DelayNode                 // does the same in no slot
)

// NoCall is what accounts are asked about for a HoldNode or a DelayNode.
const NoCall = -1

// Computes reports whether a rank's slowdown and jitter act on a node.
func Computes(n *Node) bool { return n.Kind == GPUNode || n.Kind == CPUNode }

// Receives reports whether a rank is the receiver of a transfer.
func Receives(c *Call, rank int32) bool { return c.Op == Transfer && Index(c.Group, rank) == c.To }

// graphIssuers is Issuers for a job with Graphs, in which each member issues each call once.
func graphIssuers[T int | int64](j *Job) []T {
	counts := make([]T, len(j.Calls))
	for call := range counts {
		counts[call] = T(j.Calls[call].Group.Size)
	}
	return counts
}

// checkGraphs leaves a cycle to be found as a stall.
func checkGraphs(job *Job, callName func(call int32) string) error {
	g := job.Graphs
	switch {
	case len(job.Scripts) > 1 || len(job.Scripts[0]) > 0 || len(job.Loops) > 0 || Rounds(job) > 1:
		return errors.New("a job with graphs can have no steps or rounds")
	case len(g.Nodes) != job.Ranks || len(g.NextAlike) != len(job.Calls):
		return errors.New("a job with graphs needs one for each rank, and an entry of NextAlike for each call")
	}
	lengths, err := seriesLengths(job, callName)
	if err != nil {
		return err
	}
	issuers := make([]int, len(job.Calls)) // by the first call of a series
	for rank := range int32(job.Ranks) {
		if err := checkGraph(job, rank, lengths, issuers); err != nil {
			return fmt.Errorf("rank %d: %w", rank, err)
		}
	}
	for call, length := range lengths {
		if members := job.Calls[call].Group.Size; length > 0 && issuers[call] != members {
			return fmt.Errorf("%s: %d of the %d ranks in its group have a node for it", callName(int32(call)), issuers[call], members)
		}
	}
	return nil
}

// seriesLengths returns the length of each series at its first call, and 0 at the others.
func seriesLengths(job *Job, callName func(call int32) string) ([]int, error) {
	lengths := slices.Repeat([]int{1}, len(job.Calls))
	for id, next := range slices.Backward(job.Graphs.NextAlike) {
		switch call := &job.Calls[id]; {
		case !IsListed(call.Group) || call.UpdateDelay != 0 || call.Interference != 0 || call.Op == Transfer && (call.Bytes == 0 || call.Group.Size != 2):
			return nil, fmt.Errorf("%s: a graph's call needs a listed group and neither update delay nor interference, and a transfer two ranks and some bytes", callName(int32(id)))
		case next == 0:
		case int(next) <= id || int(next) >= len(lengths) || lengths[next] == 0 || !areAlike(call, &job.Calls[next]):
			return nil, fmt.Errorf("%s: call %d cannot follow it in a series", callName(int32(id)), next)
		default:
			lengths[id], lengths[next] = 1+lengths[next], 0
		}
	}
	return lengths, nil
}

func areAlike(a, b *Call) bool { return a.Group == b.Group && a.Op == b.Op && a.To == b.To }

// checkGraph adds the rank to the issuers of each series that it names.
func checkGraph(job *Job, rank int32, lengths, issuers []int) error {
	nodes, named, total := job.Graphs.Nodes[rank], map[int32]int{}, 0.0
	speed := SpeedOf(job, rank)
	slowdown := max(speed.Slowdown, 1) * speed.Jitter.MostFactor()
	for i := range nodes {
		switch n := &nodes[i]; {
		case n.Kind > DelayNode || n.Duration < 0 || slices.ContainsFunc(n.After, func(other int32) bool { return uint(other) >= uint(len(nodes)) }):
			return fmt.Errorf("node %d has an unknown kind, a negative duration or a dependency outside its graph", i)
		case n.Kind != CallNode:
			total += float64(float64(n.Duration) * slowdown)
		case uint(n.Call) >= uint(len(lengths)) || !isListedIn(job.Calls[n.Call].Group, rank) || named[n.Call] == lengths[n.Call]:
			return fmt.Errorf("node %d names call %d, which begins no series that has a call left for the rank", i, n.Call)
		default:
			if named[n.Call]++; named[n.Call] == lengths[n.Call] {
				issuers[n.Call]++
			}
		}
	}
	if total > LongestScript {
		return fmt.Errorf("the time of its nodes, with %s, passes the limit of 36 years", factorsOf(job))
	}
	return nil
}
