package chakra

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/internal/textfile"
)

// members is a set of ranks, of which a directory has one value for each.
type members struct {
	ranks []int32 // ascending
	group collectives.Group
}

// directory finds the ranks of each collective.
type directory struct {
	given    Groups // by the user; these win
	recorded Groups // by the lowest rank whose metadata has the name
	dims     []int
	world    *members

	byRanks      map[string]*members
	byDefinition map[*definition]*members
	bySlice      map[gridSlice]*members
}

// gridSlice is the ranks that differ from the first only in the dimensions that are not excluded.
type gridSlice struct {
	excludedDims uint64
	first        int
}

func newDirectory(t *Trace, given Groups, dims []int) *directory {
	d := &directory{
		given: given, recorded: Groups{}, dims: dims,
		byRanks: map[string]*members{}, byDefinition: map[*definition]*members{}, bySlice: map[gridSlice]*members{},
	}
	all := make([]int32, len(t.graphs))
	for rank, g := range slices.Backward(t.graphs) {
		all[rank] = int32(rank)
		for name, defined := range g.groups {
			d.recorded[name] = defined
		}
	}
	d.world = d.of(all)
	return d
}

func (d *directory) of(ranks []int32) *members {
	key, _ := binary.Append(nil, binary.LittleEndian, ranks) // which no slice of numbers fails
	if d.byRanks[string(key)] == nil {
		d.byRanks[string(key)] = &members{ranks, collectives.Listed(ranks)}
	}
	return d.byRanks[string(key)]
}

// ofCollective goes by involved_dim only without a named group, as ASTRA-sim does.
func (d *directory) ofCollective(g *graph, n *node) (*members, error) {
	if isWorld(n.group) {
		return d.ofSlice(g.Rank, n.excludedDims), nil
	}
	defined := d.given[n.group]
	for _, groups := range [...]Groups{g.groups, d.recorded} {
		if defined == nil {
			defined = groups[n.group]
		}
	}
	switch ranks := len(d.world.ranks); {
	case defined == nil:
		return nil, g.problem(n, "its group %s is unknown; give that group's ranks in a file for --groups", textfile.Quote(n.group))
	case len(defined.ranks) == 0:
		return d.world, nil
	case int(defined.ranks[len(defined.ranks)-1]) >= ranks:
		return nil, g.problem(n, "its group %s holds rank %d, and the last rank is %d", textfile.Quote(n.group), defined.ranks[len(defined.ranks)-1], ranks-1)
	case d.byDefinition[defined] == nil:
		d.byDefinition[defined] = d.of(defined.ranks)
	}
	if _, isMember := slices.BinarySearch(defined.ranks, int32(g.Rank)); !isMember {
		return nil, g.problem(n, "its group %s does not hold the file's own rank, %d", textfile.Quote(n.group), g.Rank)
	}
	return d.byDefinition[defined], nil
}

func (d *directory) ofSlice(rank int, excludedDims uint64) *members {
	if excludedDims == 0 {
		return d.world
	}
	key, stride := gridSlice{excludedDims, rank}, 1
	for i, size := range d.dims {
		if excludedDims>>i&1 == 0 {
			key.first -= rank / stride % size * stride
		}
		stride *= size
	}
	if d.bySlice[key] == nil {
		ranks, stride := []int32{int32(key.first)}, 1
		for i, size := range d.dims {
			for place, lower := 0, len(ranks); excludedDims>>i&1 == 0 && place < lower*(size-1); place++ {
				ranks = append(ranks, ranks[place]+int32(stride))
			}
			stride *= size
		}
		d.bySlice[key] = d.of(ranks)
	}
	return d.bySlice[key]
}

// worldWarning is for a file of groups that gives "0" other ranks than all.
func (d *directory) worldWarning() []string {
	if zero := d.given["0"]; zero != nil && !slices.Equal(zero.ranks, d.world.ranks) {
		return []string{fmt.Sprintf(`--groups: the group "0" always holds all %d ranks; ignoring its list`, len(d.world.ranks))}
	}
	return nil
}
