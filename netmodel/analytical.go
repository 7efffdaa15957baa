package netmodel

import "github.com/weftsim/weft/netmodel/internal/analytical"

type (
	// Analytical is ASTRA-sim's analytical Network: a message takes a time that
	// follows from its size and its ends, and messages never contend. It is one
	// site, whose simultaneous callbacks come in the order in which they were caused.
	Analytical = analytical.Network
	// AnalyticalDimension is one level of an Analytical network: its Shape, its
	// Size in ranks, and its links' latencies in ns and bandwidth in 2^30 bytes a second.
	AnalyticalDimension = analytical.Dimension
	// Shape is how the ranks of one group of a dimension are linked.
	Shape = analytical.Shape
)

// The shapes.
const (
	RingShape   = analytical.RingShape   // each to its two neighbours
	MeshShape   = analytical.MeshShape   // each to every other
	SwitchShape = analytical.SwitchShape // each to one switch
)

// NewAnalytical returns a network with the given dimensions. The first varies
// fastest in a rank's number.
func NewAnalytical(dimensions []AnalyticalDimension) (*Analytical, error) {
	return analytical.New(dimensions)
}
