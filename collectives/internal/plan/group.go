package plan

import (
	"sort"

	"github.com/puzpuzpuz/xsync/v3"

	"github.com/weftsim/weft/collectives/internal/placement"
	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/netmodel"
)

// maxChannels keeps the blocks of every algorithm below MaxBlocks.
const maxChannels = 1024

// Cluster is what plans need to know about the network, and where a job's ranks
// are in it. LPs share it.
type Cluster struct {
	Placement  *placement.Placement
	NVLS       bool // the NVSwitches can reduce
	NVSwitches func(gpu int32) []int32
	sets       *xsync.MapOf[setKey, *Group]
}

// setKey has no padding, which would make its hash go field by field.
type setKey struct {
	group program.Group
	first int
}

// NewCluster returns the cluster of a job that is placed on a network.
func NewCluster(network netmodel.Network, placed *placement.Placement) *Cluster {
	return &Cluster{placed, network.Layout().NVLS, network.NVSwitches, xsync.NewMapOf[setKey, *Group]()}
}

// Set returns the set of a group that holds a rank.
func (c *Cluster) Set(g program.Group, rank int32) *Group {
	first := program.First(g, rank)
	set, _ := c.sets.LoadOrCompute(setKey{g, int(first)}, func() *Group { return newGroup(c, g, first) })
	return set
}

// FirstSet returns the set that holds the lowest of a group's ranks.
func (c *Cluster) FirstSet(g program.Group) *Group { return c.Set(g, program.RankAt(g, 0)) }

// Group is one set of ranks, as placed. It never changes, so LPs share it.
type Group struct {
	Cluster *Cluster
	Size    int
	gpus    []int32 // by member
	// starts holds the first member on each server of the group, then Size.
	starts []int
}

func newGroup(cluster *Cluster, group program.Group, first int32) *Group {
	size := group.Size
	g := &Group{Cluster: cluster, Size: size, gpus: make([]int32, size)}
	server := -1
	for member := range size {
		rank := program.Member(group, first, member)
		g.gpus[member] = cluster.Placement.GPU(rank)
		if own := cluster.Placement.Server(rank); own != server {
			server, g.starts = own, append(g.starts, member)
		}
	}
	g.starts = append(g.starts, size)
	return g
}

// GPU returns the node of a member.
func (g *Group) GPU(member int) int32 { return g.gpus[member] }

// Servers returns the number of servers that hold members.
func (g *Group) Servers() int { return len(g.starts) - 1 }

// channels is the number of members on a server, on average if they differ.
func (g *Group) channels() int { return min(g.Size/g.Servers(), maxChannels) }

// position is a place on one channel's way through one server. Channel c passes a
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

func (p position) gpu() int32   { return p.g.GPU(p.g.starts[p.server] + (p.channel+p.place)%p.count()) }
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

// others returns the GPUs of the server's other members.
func (p position) others() []int32 {
	var gpus []int32
	for place := range p.count() {
		if place != p.place {
			gpus = append(gpus, p.at(place).gpu())
		}
	}
	return gpus
}
