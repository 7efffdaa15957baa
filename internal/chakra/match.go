package chakra

import (
	"fmt"
	"slices"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/internal/textfile"
)

// channelKey holds what the nodes of one call must agree on. Two groups of the same
// ranks are two communicators, so the name counts too.
type channelKey struct {
	members *members
	op      collectives.Op
	name    string // of a collective's group
	from    int64  // of a transfer
	tag     uint64
}

// channel holds the nodes that are matched with each other.
type channel struct {
	channelKey
	parts [][]part // by member, in the order of its graph
}

// part is one node's share in a call.
type part struct {
	node   int32
	bytes  int64 // as stated; after match, as agreed
	series *series
}

// series is the calls of a channel that have one size. Nothing tells them apart, so the
// run matches them by the order of their issue.
type series struct {
	*channel
	bytes int64
	// For the numbering of calls.
	first, last int32
	isNumbered  bool
}

// match gives each part its series.
//
// A run's plans are made before it starts, so a node's size cannot wait for the order in
// which the ranks will issue. Where all members state the same sizes, a node goes with those
// of its own size. Otherwise, and in an all-to-all, whose ranks may each send another
// amount, it goes with those at its place in their graphs.
func (c *channel) match(t *Trace, uneven *tally) error {
	if err := c.checkCounts(t); err != nil {
		return err
	}
	if c.op == collectives.AllToAll || !c.haveSameSizes() {
		for place := range c.parts[0] {
			if err := c.agree(t, place, uneven); err != nil {
				return err
			}
		}
	}
	bySize := map[int64]*series{}
	for _, parts := range c.parts {
		for i, p := range parts {
			if bySize[p.bytes] == nil {
				bySize[p.bytes] = &series{channel: c, bytes: p.bytes}
			}
			parts[i].series = bySize[p.bytes]
		}
	}
	return nil
}

// sender returns the member that sends a channel's transfers.
func (c *channel) sender() int { return slices.Index(c.members.ranks, int32(c.from)) }

func (c *channel) nodeOf(t *Trace, member, place int) (*graph, *node) {
	g := &t.graphs[c.members.ranks[member]]
	return g, &g.nodes[c.parts[member][place].node]
}

func (c *channel) checkCounts(t *Trace) error {
	most, fewest := 0, 0
	for member, parts := range c.parts {
		if len(parts) > len(c.parts[most]) {
			most = member
		} else if len(parts) < len(c.parts[fewest]) {
			fewest = member
		}
	}
	own, theirs := len(c.parts[most]), len(c.parts[fewest])
	if own == theirs {
		return nil
	}
	g, n := c.nodeOf(t, most, theirs)
	other := t.graphs[c.members.ranks[fewest]].Path
	switch n.kind {
	case sendNode:
		return g.problem(n, "no receive matches this send: of messages to rank %d with the tag %d, this file sends %d and %s receives %d", n.to, int64(n.tag), own, other, theirs)
	case receiveNode:
		return g.problem(n, "no send matches this receive: of messages from rank %d with the tag %d, this file receives %d and %s sends %d", n.from, int64(n.tag), own, other, theirs)
	default:
		return g.problem(n, "not all ranks join this collective: of %s on %s, this file has %d and %s has %d", c.op, c.groupName(), own, other, theirs)
	}
}

func (c *channel) groupName() string {
	if c.name == "" {
		return fmt.Sprintf("its %d ranks", len(c.members.ranks))
	}
	return "the group " + textfile.Quote(c.name)
}

func (c *channel) haveSameSizes() bool {
	sortedSizes := func(parts []part) (sizes []int64) {
		for _, p := range parts {
			sizes = append(sizes, p.bytes)
		}
		slices.Sort(sizes)
		return sizes
	}
	first := sortedSizes(c.parts[0])
	return !slices.ContainsFunc(c.parts[1:], func(parts []part) bool { return !slices.Equal(sortedSizes(parts), first) })
}

// agree gives the nodes at one place the largest of their sizes, or a message its sender's.
func (c *channel) agree(t *Trace, place int, uneven *tally) error {
	leader := 0
	for member, parts := range c.parts {
		if parts[place].bytes > c.parts[leader][place].bytes {
			leader = member
		}
	}
	if c.op == collectives.Transfer && c.parts[c.sender()][place].bytes != absent {
		leader = c.sender()
	}
	bytes, differs := c.parts[leader][place].bytes, false
	for member, parts := range c.parts {
		if own := parts[place].bytes; own != bytes && own != absent && !differs {
			g, n := c.nodeOf(t, member, place)
			if c.op == collectives.AllReduce || c.op == collectives.Broadcast {
				otherGraph, other := c.nodeOf(t, leader, place)
				return g.problem(n, "found %s of %d bytes, expected %d as in %s, which is its match on %s", c.op, own, bytes, otherGraph.locate(other), c.groupName())
			}
			uneven.add(g, n)
			differs = true
		}
		parts[place].bytes = bytes
	}
	return nil
}
