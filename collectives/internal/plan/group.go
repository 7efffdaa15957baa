package plan

import "sort"

// maxChannels keeps the blocks of every algorithm below MaxBlocks.
const maxChannels = 1024

// Cluster is what plans need to know about the network.
type Cluster struct {
	RanksPerServer int
	NVLS           bool // the NVSwitches can reduce
	NVSwitches     func(rank int32) []int32
}

// Group is one set of evenly spaced ranks. It never changes, so LPs share it.
type Group struct {
	Cluster             *Cluster
	First, Stride, Size int
	// starts holds the first member on each server of the group, then Size.
	starts []int
}

// NewGroup returns the group of size ranks from first on.
func NewGroup(cluster *Cluster, first, stride, size int) *Group {
	g := &Group{Cluster: cluster, First: first, Stride: stride, Size: size}
	server := -1
	for member := range size {
		if own := int(g.Rank(member)) / cluster.RanksPerServer; own != server {
			server, g.starts = own, append(g.starts, member)
		}
	}
	g.starts = append(g.starts, size)
	return g
}

// Rank returns the rank of a member.
func (g *Group) Rank(member int) int32 { return int32(g.First + member*g.Stride) }

// Servers returns the number of servers that hold members.
func (g *Group) Servers() int { return len(g.starts) - 1 }

// channels is the number of members on a server, on average if they differ.
func (g *Group) channels() int { return min(g.Size/g.Servers(), maxChannels) }

// position is a place on one channel's way through one server. Channel c visits a
// server's members from number c on, so each channel enters by another rail.
type position struct {
	g       *Group
	server  int
	channel int
	place   int // 0 is the head
}

func (g *Group) positionOf(member, channel int) position {
	p := position{g: g, server: sort.SearchInts(g.starts, member+1) - 1, channel: channel}
	p.place = (member - g.starts[p.server] + p.count() - channel%p.count()) % p.count()
	return p
}

// count returns the number of members on the position's server.
func (p position) count() int { return p.g.starts[p.server+1] - p.g.starts[p.server] }

func (p position) rank() int32  { return p.g.Rank(p.g.starts[p.server] + (p.channel+p.place)%p.count()) }
func (p position) isHead() bool { return p.place == 0 }
func (p position) isTail() bool { return p.place == p.count()-1 }

func (p position) at(place int) position {
	p.place = place
	return p
}

// headOf returns the channel's head on a server, counted round the ring.
func (p position) headOf(server int) position {
	p.server, p.place = (server+p.g.Servers())%p.g.Servers(), 0
	return p
}

func (p position) next() position {
	if p.isTail() {
		return p.headOf(p.server + 1)
	}
	return p.at(p.place + 1)
}

func (p position) previous() position {
	if p.isHead() {
		p = p.headOf(p.server - 1)
		return p.at(p.count() - 1)
	}
	return p.at(p.place - 1)
}

// others returns the ranks of the server's other members.
func (p position) others() []int32 {
	var ranks []int32
	for place := range p.count() {
		if place != p.place {
			ranks = append(ranks, p.at(place).rank())
		}
	}
	return ranks
}
