package fabricfile

import (
	"slices"

	"github.com/weftsim/weft/netmodel"
)

// NoController ends the warning of a controller that is chosen at flow fidelity.
const NoController = "at flow fidelity, which has no congestion control"

// IdleWarningsForFlows is IdleWarnings for a run at flow fidelity.
func (c Config) IdleWarningsForFlows(t *netmodel.Topology) []string {
	f := c.newIdleFinder()
	const atFlow = "at flow fidelity, which "
	if c.Network.Transport == netmodel.UET {
		f.explainUET(t)
	}
	f.Explain(true, "CC_MODE", "but on the size of headers "+NoController)
	tuning := "VAR_WIN RATE_BOUND"
	for _, other := range controllers { // Explain sorts them
		tuning += " " + other.keys
	}
	f.Explain(true, "BUFFER_SIZE ENABLE_QCN ACK_HIGH_PRIO "+ecnMapKeys, atFlow+"has no queues, ECN or PFC")
	f.Explain(true, tuning, NoController)
	f.Explain(true, "ERROR_RATE_PER_LINK L2_CHUNK_SIZE L2_BACK_TO_ZERO", atFlow+"loses no packets")
	f.Explain(true, "L2_ACK_INTERVAL", atFlow+"counts an ACK for every packet")
	f.Explain(c.PFCFile != "", "PFC_OUTPUT_FILE", atFlow+"has no pauses and leaves that file empty")
	f.Explain(true, monitorKeys, atFlow+"has no monitors")
	f.explainUnread()
	warnings := f.Warnings()
	if slices.ContainsFunc(t.Links, func(l netmodel.Link) bool { return l.Loss > 0 }) {
		warnings = append(warnings, "the loss on the topology's links has no effect "+atFlow+"loses no packets")
	}
	return warnings
}
