package plan

import "sort"

// maxChannels keeps the lanes of every algorithm below MaxLanes.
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

// seat is a place on one channel's way through one server. Channel c visits a
// server's members from number c on, so each channel enters by another rail.
type seat struct {
	g       *Group
	server  int
	channel int
	place   int // 0 is the head
}

func (g *Group) seatOf(member, channel int) seat {
	s := seat{g: g, server: sort.SearchInts(g.starts, member+1) - 1, channel: channel}
	s.place = (member - g.starts[s.server] + s.count() - channel%s.count()) % s.count()
	return s
}

// count returns the number of members on the seat's server.
func (s seat) count() int { return s.g.starts[s.server+1] - s.g.starts[s.server] }

func (s seat) rank() int32  { return s.g.Rank(s.g.starts[s.server] + (s.channel+s.place)%s.count()) }
func (s seat) isHead() bool { return s.place == 0 }
func (s seat) isTail() bool { return s.place == s.count()-1 }

func (s seat) at(place int) seat {
	s.place = place
	return s
}

// headOf returns the channel's head on a server, counted round the ring.
func (s seat) headOf(server int) seat {
	s.server, s.place = (server+s.g.Servers())%s.g.Servers(), 0
	return s
}

func (s seat) next() seat {
	if s.isTail() {
		return s.headOf(s.server + 1)
	}
	return s.at(s.place + 1)
}

func (s seat) previous() seat {
	if s.isHead() {
		s = s.headOf(s.server - 1)
		return s.at(s.count() - 1)
	}
	return s.at(s.place - 1)
}

// others returns the ranks of the server's other members.
func (s seat) others() []int32 {
	var ranks []int32
	for place := range s.count() {
		if place != s.place {
			ranks = append(ranks, s.at(place).rank())
		}
	}
	return ranks
}
