package bench

import (
	"context"
	"fmt"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// The second half of each block of GPUs sends to the block's first GPU.
const (
	incastBlock = 32
	incastBytes = 32 << 20
)

// incastSite starts a site's flows and counts those that end there.
type incastSite struct {
	netmodel.Site
	block     int32
	delivered int
	finish    engine.Time
}

func (s *incastSite) Wake(node int32, _ uint64) {
	s.Send(netmodel.Message{From: node, To: node - node%s.block, Bytes: incastBytes, Tag: uint64(node), Lane: -1})
}

func (s *incastSite) Sent(int32, uint64) {}

func (s *incastSite) Delivered(netmodel.Message) { s.delivered, s.finish = s.delivered+1, s.Now() }

// runIncast drives the fabric directly, since no collective is many-to-one.
func runIncast(ctx context.Context, t trial) (sample, error) {
	fabric, err := incastFabric(t)
	if err != nil {
		return sample{}, err
	}
	block := int32(min(t.GPUs, incastBlock))
	sites := make([]incastSite, fabric.Layout().Sites)
	for rank := range int32(t.GPUs) {
		if i := fabric.SiteOf(rank); sites[i].Site == nil {
			sites[i].Site, sites[i].block = fabric.Attach(i, &sites[i]), block
		}
	}
	started := false
	err = fabric.Run(engine.Never, func(engine.Time) (engine.Time, bool) {
		for rank := int32(0); !started && rank < int32(t.GPUs); rank++ {
			if rank%block >= block/2 {
				fabric.WakeAt(0, rank, 0)
			}
		}
		started = true
		return engine.Never, ctx.Err() == nil
	})
	if err != nil {
		return sample{}, err
	}

	s, counters, delivered := sampleOf(fabric.Stats()), fabric.Counters(), 0
	s.GPUs, s.PacketHops, s.ECNMarks = t.GPUs, counters.PacketHops, counters.ECNMarks
	s.SkippedHops = fabric.SkippedHops()
	for _, site := range sites {
		delivered, s.Finish = delivered+site.delivered, max(s.Finish, site.finish)
	}
	if delivered != t.GPUs/2 {
		return sample{}, fmt.Errorf("%d of the incast's %d flows arrived", delivered, t.GPUs/2)
	}
	return s, nil
}

func incastFabric(t trial) (*netmodel.Fabric, error) {
	cluster, err := clusterOf(t.GPUs)
	if err != nil {
		return nil, err
	}
	topology, err := cluster.Topology()
	if err != nil {
		return nil, err
	}
	config := netmodel.DefaultConfig()
	config.SendLatency = t.Settings.SendLatency
	fabric, _, err := netmodel.NewFabric(topology, config, netmodel.FabricOptions{Workers: t.Workers, Project: t.Project, FastForward: t.Settings.Replay})
	return fabric, err
}
