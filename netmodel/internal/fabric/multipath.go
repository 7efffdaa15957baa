package fabric

import (
	"math"

	"github.com/weftsim/weft/netmodel/internal/config"
	"github.com/weftsim/weft/netmodel/internal/switching"
	"github.com/weftsim/weft/netmodel/internal/topology"
	"github.com/weftsim/weft/netmodel/internal/transport"
	"github.com/weftsim/weft/netmodel/internal/uet"
)

// setMultipath gives the hosts and switches what a routing other than ECMP, or Ultra
// Ethernet, needs.
func (w wiring) setMultipath() {
	hostRate := w.hostRate()
	if !w.params.Multipath || hostRate == 0 {
		return
	}
	queueBytes := w.blueprint.Largest.BDP
	if w.config.Transport == config.UET {
		queueBytes = w.setUET(hostRate)
	} else {
		for i := range w.sites {
			w.sites[i].hosts.Multipath = transport.NewSprayed(&w.sites[i].hosts.Sender)
		}
	}
	for node, kind := range w.topology.Nodes {
		if kind == topology.Switch && w.config.Routing == config.Adaptive {
			switching.Adapt(w.switches[node], queueBytes)
		}
	}
}

// hostRate returns the highest rate of a link from a server to a network switch, or 0.
func (w wiring) hostRate() (rate int64) {
	for _, l := range w.topology.Links {
		if (w.topology.Nodes[l.A] == topology.Switch) != (w.topology.Nodes[l.B] == topology.Switch) {
			rate = max(rate, int64(l.Rate))
		}
	}
	return rate
}

// setUET returns the size of a port's queue.
func (w wiring) setUET(hostRate int64) (queueBytes int64) {
	longest := w.blueprint.Routes.Extremes(0)
	p := uet.NewParams(w.config, hostRate, longest.RTT, max(longest.Links, 1))
	for i := range w.sites {
		w.sites[i].hosts.Multipath = uet.New(&w.sites[i].Context, p)
	}
	queueBytes = min(p.QueuePackets, math.MaxInt32) * p.FullBytes
	ecn := config.ECN{MinBytes: p.MinMarkPackets * p.FullBytes, MaxBytes: p.MaxMarkPackets * p.FullBytes, MaxProbability: 1}
	for node, kind := range w.topology.Nodes {
		if kind == topology.Switch {
			switching.Trim(w.switches[node], hostRate, queueBytes, ecn)
		}
	}
	return queueBytes
}
