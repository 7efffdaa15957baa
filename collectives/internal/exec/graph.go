package exec

import (
	"math"
	"slices"
	"sort"

	"github.com/weftsim/weft/collectives/internal/critical"
	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/collectives/internal/tag"
	"github.com/weftsim/weft/collectives/internal/timeline"
	"github.com/weftsim/weft/engine"
)

// graphEnd is the script.blockedOn of a rank whose graph has nodes left.
const graphEnd = math.MinInt32

// graph runs one rank's nodes. It issues their calls through the rank's script, which
// has no steps of its own. Unlike a script it cannot run ahead of simulated time, as
// the end of any call may change which node is next.
type graph struct {
	rank  *rank
	nodes []program.Node
	readiness
	left int // nodes that have not ended

	timed  []timedNode           // by end, and then in the order of their starts
	open   map[int32]runningNode // by call
	nextOf map[int32]int32       // by the first call of a series, once that is issued

	outOfTurn        int32 // to start at the next tag.Deadlock, or noNode
	startedOutOfTurn int   // that did
	firstOutOfTurn   int32
	history          []timeline.StepTimes // of a recorded rank
	path             *critical.Graph      // nil without a tracker
}

type runningNode struct {
	node int32
	step int32 // index into the history
}

type timedNode struct {
	runningNode
	end  engine.Time
	path critical.Node
}

func newGraph(r *rank) *graph {
	job := &r.shard.schedule.Job
	r.script.blockedOn = graphEnd
	return &graph{
		rank: r, nodes: job.Graphs.Nodes[r.id], readiness: newReadiness(job, r.id), left: len(job.Graphs.Nodes[r.id]),
		open: map[int32]runningNode{}, nextOf: map[int32]int32{}, outOfTurn: noNode, path: critical.GraphOf(r.path),
	}
}

// wake starts the graph, or ends the nodes whose time is up.
func (g *graph) wake() {
	now := g.rank.shard.now
	for g.advance(); len(g.timed) > 0 && g.timed[0].end == now; g.advance() {
		due := g.timed[0]
		g.timed = slices.Delete(g.timed, 0, 1)
		g.path.End(&g.nodes[due.node], due.path, now)
		g.finishNode(due.runningNode)
	}
}

// finishChunk follows that of the script.
func (g *graph) finishChunk(call int32) {
	if _, open := g.rank.script.open[call]; open {
		return
	}
	running := g.open[call]
	delete(g.open, call)
	g.path.EndCall(call)
	g.finishNode(running)
	g.advance()
}

// advance starts all that can start, and finishes the rank once nothing is left.
func (g *graph) advance() {
	for node := g.takeNext(); node != noNode; node = g.takeNext() {
		g.start(node)
	}
	if s := &g.rank.script; g.left == 0 && s.blockedOn == graphEnd {
		s.blockedOn, s.clock = notBlocked, g.rank.shard.now
		s.finish()
	}
}

// start runs a node that has taken its slot. One that takes no time ends at once.
func (g *graph) start(node int32) {
	n, r := &g.nodes[node], g.rank
	now, running := r.shard.now, runningNode{node, int32(len(g.history))}
	call, length := int32(program.NoCall), engine.Time(0)
	if n.Kind == program.CallNode {
		call = g.nextCall(n)
		g.nextOf[n.Call] = r.shard.schedule.Job.Graphs.NextAlike[call]
	} else {
		length = program.NodeLength(g.nodes, node, r.script.speed)
	}
	hasFlows, algorithm := call != program.NoCall && !program.IsFree(r.script.call(call)), ""
	if hasFlows {
		algorithm = r.shard.schedule.Calls[call].Algorithm
	}
	if r.timeline != nil {
		g.history = append(g.history, timeline.BeginNode(n, node, call, algorithm, now))
	}
	if hasFlows {
		g.issue(call, running)
		return
	}
	if n.Kind == program.GPUNode {
		r.script.totals.Compute += length
	}
	timed := timedNode{running, now + length, g.path.Begin(n, now, length)}
	if length == 0 {
		g.path.End(n, timed.path, now)
		g.finishNode(running)
		return
	}
	g.timed = slices.Insert(g.timed, sort.Search(len(g.timed), func(i int) bool { return g.timed[i].end > timed.end }), timed)
	r.shard.site.WakeAt(timed.end, r.gpu, tag.Script)
}

// nextCall returns the call that a node would issue if it started now.
func (g *graph) nextCall(n *program.Node) int32 { return max(n.Call, g.nextOf[n.Call]) }

func (g *graph) issue(id int32, running runningNode) {
	r := g.rank
	call := r.script.call(id)
	// Claims compare places in the order of a queue's starts. Ranks of different groups
	// have run different numbers of streams, so each collective counts from 0.
	if call.Op != program.Transfer && g.running[thirdSlot] == 1 {
		for i := range r.dispatcher.queues {
			r.dispatcher.queues[i].started = 0
		}
	}
	g.open[id], r.script.clock = running, r.shard.now
	g.path.Issue(call, r.shard.now)
	r.script.issue(id)
}

func (g *graph) finishNode(running runningNode) {
	if g.rank.timeline != nil {
		timeline.EndNode(&g.history[running.step], g.rank.shard.now)
	}
	g.end(running.node)
	g.left--
}
