package plan

import (
	"math/bits"
	"slices"
)

// A channel's share is cut into chunks so that the tree's levels overlap. Each
// chunk pays the send latency, so small shares get fewer.
const (
	maxTreeChunks      = 64
	smallestChunkBytes = 256 << 10
)

// treeBlocks reduces up and broadcasts down two binary trees over the servers.
// Each tree has a channel for every member of a server, which chains that
// server's members from its tail to its head.
func treeBlocks(spec Spec, g *Group, member int, blocks []ThreadBlock) []ThreadBlock {
	channelBytes := share(spec.Bytes, 2*g.channels())
	chunks := int(min(max(channelBytes/smallestChunkBytes, 1), maxTreeChunks))
	for channel := range 2 * g.channels() {
		own := g.positionOf(member, channel/2)
		var parent, children []int32
		if own.isHead() {
			parent, children = treeNeighbours(own, channel%2)
		} else {
			parent = []int32{own.previous().gpu()}
		}
		if !own.isTail() {
			children = append(children, own.next().gpu())
		}
		p := pipe{node: own.gpu(), channel: channel, chunks: chunks, bytes: share(channelBytes, chunks)}
		blocks = upAndDown(p, parent, children, blocks)
	}
	return blocks
}

// upAndDown adds the blocks of one node of a tree. The root has no parent.
func upAndDown(p pipe, parent, children []int32, blocks []ThreadBlock) []ThreadBlock {
	up := p.between(children, parent)
	if len(children) > 0 {
		up.reduce = Reduction
	}
	if len(parent) == 0 {
		return up.between(children, children).appendTo(blocks)
	}
	return p.between(parent, children).appendTo(up.appendTo(blocks))
}

// treeNeighbours returns the heads above and below a head. The second tree is
// the first with the servers shifted by one, so that most servers are a leaf in
// one tree and an inner node in the other.
func treeNeighbours(head position, shift int) (parent, children []int32) {
	servers := head.g.Servers()
	node := (head.server - shift + servers) % servers
	if node != 0 {
		parent = []int32{head.headOf(TreeParent(node, servers) + shift).gpu()}
	}
	for distance := 1; distance < 1<<bits.Len(uint(servers)); distance *= 2 {
		for _, other := range [...]int{node - distance, node + distance} {
			if other > 0 && other < servers && TreeParent(other, servers) == node {
				children = append(children, head.headOf(other+shift).gpu())
			}
		}
	}
	return parent, slices.Clip(children)
}

// TreeParent numbers a tree in order, so that a node's height is the number of
// its trailing zeros and odd nodes are leaves. Node 0 is the root.
func TreeParent(node, nodes int) int {
	step := node & -node
	if node&(2*step) == 0 && node+step < nodes {
		return node + step
	}
	return node - step
}
