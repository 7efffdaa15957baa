// Package netmodel holds the networks that carry messages from rank to rank,
// behind the one interface Network. Fabric simulates every packet of a
// cluster; Fluid takes each message as a flow on the same paths; Analytical
// gives each message a time by formula.
//
// The parts live in packages under internal, and this one exports them. They
// share a few terms:
//
//   - A site is one logical process of the engine: a server with its GPUs and
//     NVSwitches, or a network switch.
//   - A station is the NIC ports of one host that affect each other.
//   - A unit is a station or a switch port. Each has its own queue of arrivals.
//   - A subwindow is the part of the engine's window in which no unit of a site
//     can affect another, so that each runs through it alone.
//   - A trusted link joins a GPU to its only NVSwitch, and has no faults. Packets
//     on it cannot be lost or reordered, so they skip the mail and their receiver
//     keeps no state.
//   - An ordinary link has no faults and no great delay, so a frame just arrives
//     one delay after it has left. The engine holds back any other arrival or timer
//     that is far off, until shortly before its time.
//   - An endpoint is the part of an NVSwitch that sends and receives for itself.
//   - An entrance is what a switch keeps of a port's receiving side.
//   - A message's note is a number that its sender has for the receiver.
//   - The notice tells a receiver that the final ACK has reached the sender.
//   - A stamp is what a congestion controller puts in a packet.
//   - An island is a set of flows, with their units, that shares none with any other flow.
//   - A slice is a site that runs some of the ports of a divided ToR.
//   - A region is a logical process of a Fluid that has links between servers.
//   - A short cut is a faster way to the result of the reference mode, which takes
//     none; see FabricOptions. A fast path is one that is a loop for common packets.
package netmodel
