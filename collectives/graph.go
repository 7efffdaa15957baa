package collectives

import (
	"github.com/weftsim/weft/collectives/internal/exec"
	"github.com/weftsim/weft/collectives/internal/program"
)

// Graphs gives each rank a graph of dependent nodes in place of a script. A rank has
// three slots: for the GPU's compute, for the CPU's, and for one other node. At the start,
// and after each node's end, the ready nodes whose slots are free start, lowest index first.
// Its fields:
//
//   - Nodes [][]Node holds the graph of each rank.
//   - NextAlike []int32 joins the job's calls into series. For each call it holds a later
//     one of the same operation and group, or 0. A node names the first call of a series,
//     and issues the earliest that its rank has not, so those are matched by order of issue.
//
// Every call has a [Listed] group and no update delay, and each member has a node for it.
// A transfer has some bytes, and a group of two. Replay is off. [Accounts] is also asked
// for the account of the call -1, which takes the time of a HoldNode or a DelayNode. A stage,
// whose median rank tells a straggler, is the ranks whose nodes have the same kinds.
//
// The steps of a [History] are the nodes that began, in that order, and may overlap. Their
// Index is the node's, and a CallNode is an Issue that lasts until its call is done.
// RankTotals.Compute is the GPU's alone.
type Graphs = program.Graphs

// Node is a piece of a rank's work. Its fields:
//
//   - Kind NodeKind says what it does.
//   - Call int32 is for a CallNode, and Duration engine.Time for any other.
//   - After []int32 holds the indices of the nodes that must have ended. A cycle stalls the run.
type Node = program.Node

// NodeKind says what a Node does, and which slot it needs.
type NodeKind = program.NodeKind

// The kinds of node. A rank's slowdown multiplies the first two.
const (
	GPUNode   NodeKind = program.GPUNode   // computes, in the GPU's slot
	CPUNode   NodeKind = program.CPUNode   // computes, in the CPU's slot
	CallNode  NodeKind = program.CallNode  // issues a call and waits for it, in the third slot unless it receives
	HoldNode  NodeKind = program.HoldNode  // stands for communication of a known length, in the third slot
	DelayNode NodeKind = program.DelayNode // does the same in no slot
)

// Listed returns a group for the calls of [Graphs], whose one set is the given ranks.
// Their indices follow their numbers. Calls should share the value, as plans are kept for each.
func Listed(ranks []int32) Group { return program.Listed(ranks) }

// OutOfTurn returns, after Run, how many nodes of the job's Graphs started although their
// slot was taken, and the name of one. They do once no event is left, as when two ranks
// have started different collectives and wait for each other.
func (r *Runtime) OutOfTurn() (nodes int, example string) { return exec.OutOfTurn(r.executor) }
