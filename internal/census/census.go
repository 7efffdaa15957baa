// Package census names the nodes of a topology by their tier, and counts its hardware.
package census

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/netmodel"
)

// Role is what a node is in its fabric.
type Role uint8

// The roles. A switch's follows from its distance to the nearest server.
const (
	GPU Role = iota
	NVSwitch
	NIC // that several GPUs share
	Leaf
	Spine
	Core // and any switch further up, or out of reach
	roles
)

func prefixes() []string { return []string{"gpu", "nvswitch", "nic", "leaf", "spine", "core"} }

// Census knows the nodes by the numbers that results and flags use. The nodes of a role
// count from 0 in the order of those numbers, so gpu12 is rank 12.
type Census struct {
	// Hardware is what the topology takes to build.
	Hardware Hardware

	roles   []Role         // by number
	members [roles][]int32 // ascending
}

// Hardware counts the parts of a network outside the servers. NVLink is not among them.
type Hardware struct {
	Switches int `json:"switches"`
	Leaves   int `json:"leaves"`
	Spines   int `json:"spines"`
	Cores    int `json:"cores"`
	Ports    int `json:"ports"` // of switches, in use
	Cables   int `json:"cables"`
}

// Of takes the census of a topology.
func Of(t *netmodel.Topology) *Census {
	byPlace := rolesOf(t)
	c := &Census{roles: byPlace}
	if t.IDs != nil {
		c.roles = make([]Role, len(byPlace))
		for place, id := range t.IDs {
			c.roles[id] = byPlace[place]
		}
	}
	for id, role := range c.roles {
		c.members[role] = append(c.members[role], int32(id))
	}
	h := Hardware{Leaves: len(c.members[Leaf]), Spines: len(c.members[Spine]), Cores: len(c.members[Core])}
	h.Switches = h.Leaves + h.Spines + h.Cores
	for _, l := range t.Links {
		switch low, high := min(byPlace[l.A], byPlace[l.B]), max(byPlace[l.A], byPlace[l.B]); {
		case low >= Leaf:
			h.Ports, h.Cables = h.Ports+2, h.Cables+1
		case high >= Leaf:
			h.Ports, h.Cables = h.Ports+1, h.Cables+1
		case high == GPU && l.A/t.GPUsPerServer != l.B/t.GPUsPerServer:
			h.Cables++
		}
	}
	c.Hardware = h
	return c
}

// rolesOf goes by the order of the topology's Nodes.
func rolesOf(t *netmodel.Topology) []Role {
	byKind := [...]Role{netmodel.GPU: GPU, netmodel.NVSwitch: NVSwitch, netmodel.Switch: Core}
	found := make([]Role, len(t.Nodes))
	for node, kind := range t.Nodes {
		found[node] = byKind[kind]
	}
	for _, node := range t.NICs {
		found[node] = NIC
	}
	for tier := Leaf; tier < Core; tier++ {
		for _, l := range t.Links {
			if found[l.A] == Core && found[l.B] < tier {
				found[l.A] = tier
			} else if found[l.B] == Core && found[l.A] < tier {
				found[l.B] = tier
			}
		}
	}
	return found
}

// Len returns the number of nodes.
func (c *Census) Len() int { return len(c.roles) }

// Role returns the role of a node of the topology.
func (c *Census) Role(node int) Role { return c.roles[node] }

// Name returns a name such as leaf3, or the number itself if there is no such node.
func (c *Census) Name(node int) string {
	if node < 0 || node >= len(c.roles) {
		return strconv.Itoa(node)
	}
	index, _ := slices.BinarySearch(c.members[c.roles[node]], int32(node))
	return Name(c.roles[node], index)
}

// Name is the inverse of ParseName.
func Name(role Role, index int) string { return prefixes()[role] + strconv.Itoa(index) }

// Span names all nodes of a role.
func (c *Census) Span(role Role) string { return Span(role, len(c.members[role])) }

// Span names the first nodes of a role, as in "leaf0 to leaf7". It is empty for none.
func Span(role Role, count int) string {
	switch prefix := prefixes()[role]; count {
	case 0:
		return ""
	case 1:
		return prefix + "0"
	default:
		return fmt.Sprintf("%s0 to %[1]s%d", prefix, count-1)
	}
}

// Number returns the number of the node that has a name.
func (c *Census) Number(name string) (int, error) {
	role, index, err := ParseName(name)
	switch {
	case err != nil:
		return 0, err
	case len(c.members[role]) == 0:
		return 0, fmt.Errorf("there is no %s: the fabric has no %s", name, prefixes()[role])
	case index >= len(c.members[role]):
		return 0, fmt.Errorf("there is no %s: the fabric has %s", name, c.Span(role))
	}
	return int(c.members[role][index]), nil
}

var nameSyntax = regexp.MustCompile(`^([a-z]+)(\d{1,9})$`)

// ParseName splits a name, in any letter case, without asking whether there is such a node.
func ParseName(name string) (role Role, index int, err error) {
	parts := nameSyntax.FindStringSubmatch(strings.ToLower(name))
	if parts == nil || !slices.Contains(prefixes(), parts[1]) {
		return 0, 0, textfile.Unexpected(name, "a node's number, or a name such as gpu12, nvswitch0, leaf3, spine1 or core0")
	}
	index, err = strconv.Atoi(parts[2])
	return Role(slices.Index(prefixes(), parts[1])), index, err
}
