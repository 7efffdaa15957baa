package netmodel

import "github.com/weftsim/weft/netmodel/internal/fluid"

type (
	// Fluid is a Network in which a message is a fluid on the path that its packets would
	// take, and links are shared max-min fairly. Its cost does not depend on a message's
	// size. It has no queues, PFC, loss or congestion control, and its method
	// ContendedShare tells how much that may matter. It is a Diagnoser whose sites are Replayers,
	// and it has a Fabric's methods Ports, TakeRecords, PacketBytes and Largest.
	Fluid = fluid.Fluid
	// FluidOptions holds the choices that change no result: the number of Workers,
	// RecordFlows, and Reference, which turns off every short cut.
	FluidOptions = fluid.Options
)

// NewFluid builds a network of flows from the same inputs as a Fabric.
func NewFluid(t *Topology, config Config, options FluidOptions) (*Fluid, error) {
	return fluid.New(t, config, options)
}
