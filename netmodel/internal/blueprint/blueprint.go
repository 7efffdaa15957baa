// Package blueprint holds what a network of packets and one of flows are both built
// from: a checked topology and config, with their routes, sites and failures.
package blueprint

import (
	"errors"
	"iter"
	"slices"

	"github.com/weftsim/weft/netmodel/internal/config"
	"github.com/weftsim/weft/netmodel/internal/network"
	"github.com/weftsim/weft/netmodel/internal/route"
	"github.com/weftsim/weft/netmodel/internal/topology"
	"github.com/weftsim/weft/partition"
)

// Blueprint belongs to one network. Only its Graph and Routes change, by Failures.
type Blueprint struct {
	Topology *topology.Topology
	Config   *config.Config // whose failures name nodes, not ids
	Graph    *route.Graph
	Routes   *route.Table
	Largest  route.Extremes
	Sites    partition.Parts
	Tiers    []int  // by node
	IsNIC    []bool // by node; see Topology.NICs
	byID     nodesByID
}

// New says why no network can be built, or returns its blueprint.
func New(t *topology.Topology, c config.Config) (*Blueprint, error) {
	if err := errors.Join(topology.Check(t), config.Check(&c)); err != nil {
		return nil, err
	}
	byID, err := topology.NodesByID(t)
	if err != nil {
		return nil, err
	}
	if c.Failures, err = nodesByID(byID).locate(c.Failures, t); err != nil {
		return nil, err
	}
	t, c.Failures = slowForGood(t, c.Failures)
	b, err := draw(t, &c)
	if err != nil {
		return nil, err
	}
	b.byID, b.Largest = byID, b.Routes.Extremes(int64(c.PayloadBytes))
	if c.Lasting { // an ACK can wait for a packet on each link, as can its data
		b.Largest.BDP = max(b.Largest.BDP, b.Routes.NVLinkBDP(int64(c.PayloadBytes))) + int64(2*b.Largest.Links*c.PayloadBytes)
	}
	return b, nil
}

func draw(t *topology.Topology, c *config.Config) (*Blueprint, error) {
	graph := topology.Graph(t)
	graph.Salt = c.HashSeed
	routes, err := route.New(graph)
	isNIC := make([]bool, len(t.Nodes))
	for _, node := range t.NICs {
		isNIC[node] = true
	}
	return &Blueprint{Topology: t, Config: c, Graph: graph, Routes: routes, Sites: topology.Cut(t, graph), Tiers: topology.Tiers(t, graph), IsNIC: isNIC}, err
}

// Stage returns the blueprint of a rehearsal on a copy of some links, with this one's
// settings and window and no failures, or nil.
func (b *Blueprint) Stage(t *topology.Topology) *Blueprint {
	c := *b.Config
	c.Failures, t.ExactRates = nil, b.Topology.ExactRates
	stage, err := draw(t, &c)
	if err != nil {
		return nil
	}
	stage.Largest = b.Largest
	return stage
}

// Layout is that of network.Network.
func (b *Blueprint) Layout() network.Layout {
	t := b.Topology
	return network.Layout{
		Ranks: int(b.Graph.GPUs), RanksPerServer: t.GPUsPerServer, Sites: b.Sites.Count,
		FullyConnected: b.Routes.JoinsAll(), NVLS: t.GPUType == "H100" || t.GPUType == "H800",
	}
}

// NVSwitches is that of network.Network.
func (b *Blueprint) NVSwitches(rank int32) []int32 {
	var nodes []int32
	for _, port := range b.Graph.Ports[rank] {
		if b.Graph.NVSwitch[port.Peer] {
			nodes = append(nodes, port.Peer)
		}
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}

// Ports yields every port, by id and port, once count has filled in its counts.
func (b *Blueprint) Ports(count func(node int32, port int, state *network.PortState)) iter.Seq[network.PortState] {
	return func(yield func(network.PortState) bool) {
		var state network.PortState
		for id := range int32(len(b.Tiers)) {
			node := b.byID.node(id)
			for i, port := range b.Graph.Ports[node] {
				state = network.PortState{
					Node: id, Peer: b.Graph.ID(port.Peer), Port: int32(i) + 1, Kind: b.Topology.Nodes[node], Tier: b.Tiers[node], Rate: topology.Rate(port.Rate),
				}
				if count(node, i, &state); !yield(state) {
					return
				}
			}
		}
	}
}
