package main

import (
	"strings"

	"github.com/weftsim/weft/internal/census"
	"github.com/weftsim/weft/internal/cluster"
	"github.com/weftsim/weft/internal/fabricfile"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/internal/sim"
	"github.com/weftsim/weft/netmodel"
)

// writeFabric adds what weft check says of a fabric: a drawing if it is a
// cluster's, the hardware and the protocols.
func writeFabric(line func(label, format string, args ...any), inputs sim.Inputs, o sim.Outline) {
	if inputs.Cluster != nil {
		label := "Fabric"
		for _, text := range cluster.Draw(inputs.Cluster) {
			line(label, "%s", text)
			label = ""
		}
	} else {
		var spans []string
		for role := census.GPU; role <= census.Core; role++ {
			if span := o.Nodes.Span(role); span != "" {
				spans = append(spans, span)
			}
		}
		line("Nodes", "%s", strings.Join(spans, ", "))
	}
	h := o.Nodes.Hardware
	line("Hardware", "switches %d (leaves %d, spines %d, cores %d), ports %d, cables %d", h.Switches, h.Leaves, h.Spines, h.Cores, h.Ports, h.Cables)
	transport := "transport uet"
	if o.Protocols.Transport == netmodel.RoCE {
		transport = "transport roce"
		if o.Fidelity == report.PacketFidelity {
			transport += " with PFC and " + fabricfile.ControllerName(o.Protocols.Congestion.Mode)
		}
	}
	line("Protocols", "%s, routing %s, payload %d bytes", transport, fabricfile.RoutingName(o.Protocols.Routing), o.Protocols.PayloadBytes)
}
