package plan

import (
	"math/bits"
	"math/rand/v2"
	"slices"

	"pgregory.net/rapid"

	"github.com/weftsim/weft/collectives/internal/program"
)

// This file is the harness of the data-flow tests. It runs every member's blocks
// in a random order that respects only their declared dependencies, and moves
// data with each flow. A test has to say just which pieces a flow carries.

// piece names a part of a node's buffer. A rank's pieces start as its own
// contribution; scratch pieces, and all of an NVSwitch's, start empty.
type piece struct {
	channel, index int
	scratch        bool // room for data in transit
}

// move takes one of the sender's pieces to one of the receiver's.
type move struct{ from, to piece }

// inPlace moves a piece to the same place at the receiver.
func inPlace(channel, index int) []move {
	p := piece{channel: channel, index: index}
	return []move{{p, p}}
}

// cargo says which pieces, of equal size, a node's flow carries.
type cargo func(spec Spec, g *Group, from int32, flow Flow) []move

// contributors has a bit for each member whose data a piece holds.
type contributors uint64

type flowKey struct {
	from, to      int32
	channel, step int
}

// followedFlow is a flow that has been sent, posted, or both.
type followedFlow struct {
	moves                  []move
	values                 []contributors // as they were at the hand-over
	sentBytes, postedBytes int64
	delivered              bool
	waiter                 *followedBlock
}

type followedBlock struct {
	ThreadBlock
	hops, ended, handed, outstanding int
}

type slot struct {
	node  int32
	piece piece
}

type follower struct {
	t     *rapid.T
	spec  Spec
	g     *Group
	cargo cargo

	due        []func() // may happen in any order
	flows      map[flowKey]*followedFlow
	held       map[slot]contributors
	pieceBytes map[piece]int64
}

// followData checks one run of an algorithm on a group of at most 64.
func followData(t *rapid.T, algorithm Algorithm, spec Spec, g *Group, carried cargo) {
	f := &follower{
		t: t, spec: spec, g: g, cargo: carried,
		flows: map[flowKey]*followedFlow{}, held: map[slot]contributors{}, pieceBytes: map[piece]int64{},
	}
	var blocks []*followedBlock
	for member := range g.Size {
		for _, planned := range algorithm.Blocks(spec, g, member, nil) {
			l := &followedBlock{ThreadBlock: planned}
			blocks = append(blocks, l)
			for range l.Window {
				f.beginHop(l)
			}
		}
	}
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "order"), 0))
	for len(f.due) > 0 {
		// Mostly taking the newest lets some blocks run far ahead of the others.
		i := len(f.due) - 1
		if random.IntN(4) == 0 {
			i = random.IntN(len(f.due))
		}
		happen := f.due[i]
		f.due = slices.Delete(f.due, i, i+1)
		happen()
	}
	f.checkPairs(blocks)
	f.checkResult()
}

func (f *follower) beginHop(l *followedBlock) {
	if l.hops < l.Stages {
		l.hops++
		f.due = append(f.due, func() { f.endHop(l) })
	}
}

func (f *follower) endHop(l *followedBlock) {
	for l.ended++; l.ended > 0; l.ended-- {
		var stage Stage
		if l.Stage(l.handed, &stage); stage.Gate && l.outstanding > 0 {
			return
		}
		l.handed++
		for _, flow := range stage.Sends {
			f.send(l.Node, flow)
		}
		if stage.AwaitSent {
			f.due = append(f.due, func() { f.beginHop(l) })
		}
		l.outstanding += len(stage.Receives)
		for _, flow := range stage.Receives {
			f.post(l, flow)
		}
	}
}

func (f *follower) flow(key flowKey) *followedFlow {
	if f.flows[key] == nil {
		f.flows[key] = &followedFlow{}
	}
	return f.flows[key]
}

func (f *follower) send(node int32, flow Flow) {
	key := flowKey{node, flow.Peer, flow.Channel, flow.Step}
	sent := f.flow(key)
	if sent.sentBytes > 0 || flow.Bytes < 1 || flow.Peer == node || flow.Channel >= MaxBlocks {
		f.t.Fatalf("node %d sends %+v, which is malformed or has the tag of another flow", node, flow)
	}
	sent.sentBytes, sent.moves = flow.Bytes, f.cargo(f.spec, f.g, node, flow)
	for _, m := range sent.moves {
		sent.values = append(sent.values, f.value(slot{node, m.from}))
		f.pieceBytes[m.from], f.pieceBytes[m.to] = flow.Bytes/int64(len(sent.moves)), flow.Bytes/int64(len(sent.moves))
	}
	f.due = append(f.due, func() {
		sent.delivered = true
		f.receiveIfMatched(sent)
	})
}

func (f *follower) post(l *followedBlock, flow Flow) {
	posted := f.flow(flowKey{flow.Peer, l.Node, flow.Channel, flow.Step})
	if posted.waiter != nil {
		f.t.Fatalf("node %d posts %+v twice", l.Node, flow)
	}
	posted.waiter, posted.postedBytes = l, flow.Bytes
	f.receiveIfMatched(posted)
}

// receiveIfMatched adds partial sums to the receiver's pieces, and lets all
// other data replace them.
func (f *follower) receiveIfMatched(flow *followedFlow) {
	l := flow.waiter
	if l == nil || !flow.delivered {
		return
	}
	for i, m := range flow.moves {
		to, value := slot{l.Node, m.to}, flow.values[i]
		if (f.spec.Op == program.AllReduce || f.spec.Op == program.ReduceScatter) && value != f.everyone() {
			if twice := f.value(to) & value; twice != 0 {
				f.t.Fatalf("%+v gets the members %b a second time", to, twice)
			}
			value |= f.value(to)
		}
		f.held[to] = value
	}
	if l.outstanding--; l.outstanding == 0 || l.Window > 1 {
		f.beginHop(l)
	}
}

func (f *follower) everyone() contributors { return 1<<f.g.Size - 1 }

func (f *follower) value(s slot) contributors {
	if value, written := f.held[s]; written || s.piece.scratch || !isMember(f.g, s.node) {
		return value
	}
	return 1 << memberOf(f.g, s.node)
}

func memberOf(g *Group, node int32) int { return slices.Index(g.gpus, node) }

func isMember(g *Group, node int32) bool { return memberOf(g, node) >= 0 }

func (f *follower) checkPairs(blocks []*followedBlock) {
	for key, flow := range f.flows {
		if flow.sentBytes != flow.postedBytes {
			f.t.Fatalf("%+v: %d bytes are sent and %d expected", key, flow.sentBytes, flow.postedBytes)
		}
	}
	for _, l := range blocks {
		if l.handed != l.Stages {
			f.t.Fatalf("a block of node %d on channel %d got through %d of %d stages", l.Node, l.Channel, l.handed, l.Stages)
		}
	}
}

// checkResult weighs what each member holds at the end.
func (f *follower) checkResult() {
	whole, part := f.spec.Bytes, f.spec.Bytes/int64(f.g.Size)
	for member := range f.g.Size {
		switch f.spec.Op {
		case program.AllReduce:
			f.wantBytes(member, f.everyone(), whole)
		case program.ReduceScatter:
			f.wantBytes(member, f.everyone(), part)
		case program.AllGather, program.AllToAll:
			for origin := range f.g.Size {
				f.wantBytes(member, 1<<origin, part)
			}
		case program.Broadcast:
			f.wantBytes(member, 1, whole)
		case program.Transfer:
			if member == f.spec.To {
				f.wantBytes(member, 1<<f.spec.From, whole)
			}
		}
	}
	for p := range f.pieceBytes {
		if !p.scratch {
			f.checkPiece(p)
		}
	}
}

// wantBytes allows for the rounding of each piece, by less than a byte.
func (f *follower) wantBytes(member int, value contributors, want int64) {
	var got, pieces int64
	for p, bytes := range f.pieceBytes {
		if !p.scratch && f.value(slot{f.g.GPU(member), p}) == value {
			got, pieces = got+bytes, pieces+1
		}
	}
	if pieces == 0 || max(got-want, want-got) > pieces {
		f.t.Fatalf("member %d ends with %d bytes of the members %b, want %d", member, got, value, want)
	}
}

// checkPiece makes sure that the members hold the same piece, or for a
// reduce-scatter that just one holds its sum.
func (f *follower) checkPiece(p piece) {
	var seen contributors
	sums := 0
	for member := range f.g.Size {
		value := f.value(slot{f.g.GPU(member), p})
		if seen |= value; value == f.everyone() {
			sums++
		}
	}
	switch op := f.spec.Op; {
	case op == program.AllReduce && sums != f.g.Size, op == program.ReduceScatter && sums != 1:
		f.t.Fatalf("%d members end with the sum of %+v", sums, p)
	case (op == program.AllGather || op == program.Broadcast) && bits.OnesCount64(uint64(seen)) != 1:
		f.t.Fatalf("%+v ends as the data of the members %b", p, seen)
	}
}
