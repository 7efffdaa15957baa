// Package switching holds the switches of a fabric: routing into output queues,
// ECN, the shared buffer and PFC.
//
// Switch.step is the model as specified, a nanosecond at a time. The ports of a
// switch affect each other only through the buffer, and that only near the PFC
// threshold, so most of the time each port runs through a subwindow by itself.
package switching

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/lp"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/route"
)

// Switches is the switches of one site, NVSwitches included.
type Switches struct {
	Units lp.Units // the ports
	// BatchHops and Hops count the packets sent by sendBatch and otherwise.
	BatchHops, Hops int64
	site            *lp.Context
	Ports           []Port
	entrances       []entrance // by port
	Limited         []*Switch  // those with a limited buffer
	downlinks       []*Port    // the ports that lead to GPUs
	all             []*Switch
	undecided       packet.Queue // packets whose ports are chosen as they arrive, or that have no route
}

// entrance is the little that a packet needs of the port by which it comes in.
type entrance struct {
	owner     *Switch
	heldBytes int64 // of Switch.heldBytes, those that come in here
	// sourceRouted has all bits if the port is a GPU's first hop and packets
	// carry source routes.
	sourceRouted uint16
}

// knownPort returns the port that a packet's source route names, or route.None.
func (in *entrance) knownPort(p *packet.Packet) int { return int(p.SourceRoute()&in.sourceRouted) - 1 }

// hold counts a packet that comes in here towards an output port, which it returns.
func (in *entrance) hold(port int, head packet.Header) *Port {
	sw := in.owner
	out := &sw.ports[port]
	if sw.limited {
		in.heldBytes += head.Bytes()
		out.heldBytes += head.Bytes()
		sw.heldBytes += head.Bytes()
	}
	return out
}

// Init makes room for a site's ports, which have no wires yet.
func (s *Switches) Init(site *lp.Context, ports int) {
	*s = Switches{Units: lp.NewUnits(ports), site: site, Ports: make([]Port, ports), entrances: make([]entrance, ports), undecided: site.EmptyQueue}
}

// Add sets up the switch of a node. Its buffer has no limit, and so it has no PFC
// or ECN, until Thresholds.Limit is called.
func (s *Switches) Add(node int32, sourceRoutes bool) *Switch {
	site := s.site
	first, peers := int(site.Nodes[node].FirstSwitchPort), site.Graph.Ports[node]
	sw := &Switch{owner: s, node: node, ports: s.Ports[first:][:len(peers)], entrances: s.entrances[first:][:len(peers)]}
	for i, peer := range peers {
		sw.ports[i] = Port{
			Unit: s.Units.NewUnit(first+i, site.EmptyQueue), owner: sw, watchBytes: math.MaxInt64,
			signals: site.EmptyQueue, random: site.Stream(node, i, lp.StreamOfPort),
		}
		if sw.entrances[i].owner = sw; peer.Peer < site.Graph.GPUs {
			if s.downlinks = append(s.downlinks, &sw.ports[i]); sourceRoutes {
				sw.entrances[i].sourceRouted = math.MaxUint16
			}
		}
	}
	s.all = append(s.all, sw)
	return sw
}

// PortsOf returns a node's ports, in the order of the graph.
func (s *Switches) PortsOf(node int32) []Port {
	return s.Ports[s.site.Nodes[node].FirstSwitchPort:][:len(s.site.Graph.Ports[node])]
}

// UseRoutes takes up the directory's routes, at the start and in a pause after they change.
func (s *Switches) UseRoutes() {
	for _, sw := range s.all {
		sw.router = *s.site.Routes.Router(sw.node)
	}
}

// Route is the one place where a switch chooses a packet's output port, or leaves
// that to its adapter. It puts data packets and ACKs in the queues of those ports, and
// returns how many parcels it took: all up to the first that is for anything else.
func (s *Switches) Route(parcels []packet.Arrival) int {
	for i := range parcels {
		a := &parcels[i]
		head := a.Event.Head
		if head&(packet.FlagAtSwitch|packet.KindMask&^packet.Ack) != packet.FlagAtSwitch {
			return i
		}
		in := &s.entrances[head.Port()]
		sw := in.owner
		port := in.knownPort(&a.Event)
		if port == route.None {
			if port = sw.router.OnlyPort(a.Event.Target()); port == route.None {
				if a.Event.Target() == sw.node {
					return i
				}
				if sw.adapter != nil && head.Bytes() >= leastAdaptiveBytes {
					s.postpone(a)
					continue
				}
				if port = sw.router.Port(a.Event.Route()); port == route.None {
					s.postpone(a)
					continue
				}
			}
		}
		out := in.hold(port, head)
		if out.Queue.IsFull() {
			out.Queue.MakeRoom()
		}
		*out.Queue.Place(out.Queue.Push(), a.At, head) = *a
		out.Wake(a.At)
	}
	return len(parcels)
}

// ToEndpoint readdresses a packet that is for an NVSwitch itself, whose NIC ports
// mirror its switch ports.
func (s *Switches) ToEndpoint(a packet.Arrival) packet.Arrival {
	head := a.Event.Head
	node := &s.site.Nodes[s.entrances[head.Port()].owner.node]
	a.Event.Head = head&(packet.ContentMask|packet.ClassInstant) | packet.OnPort(node.FirstNICPort+head.Port()-node.FirstSwitchPort)
	return a
}

// Run runs the switches up to end.
func (s *Switches) Run(end engine.Time) {
	if s.undecided.IsEmpty() {
		s.runPorts(end)
		return
	}
	decide(s, end)
	s.runPorts(end)
	s.Units.Due = min(s.Units.Due, s.undecided.First().At)
}

func (s *Switches) runPorts(end engine.Time) {
	for _, sw := range s.Limited {
		if s.site.Reference || sw.mayPause() {
			sw.run(end)
		} else {
			s.site.Took(lp.IndependentPorts)
		}
	}
	set, due := &s.Units, engine.Never
	for w, word := range set.Active {
		for ; word != 0; word &= word - 1 {
			out := &s.Ports[w*64+bits.TrailingZeros64(word)]
			switch {
			case out.Due >= end:
			case out.trusted != nil:
				out.sendTrusted(s, end)
			case out.heldBytes <= out.batchBytes:
				out.sendBatch(s, end)
			case out.inspectsBatches && !out.paused:
				out.inspectBatch(s.site, end)
				out.sendBatch(s, end)
			case out.owner.trimming != nil:
				if out.trimmer == nil {
					out.trimmer = newTrimmer(out)
				}
				out.trimmer.run(out, end)
			default:
				out.send(end)
			}
			if out.Due == engine.Never {
				set.Active[w] &^= word & -word
			}
			due = min(due, out.Due)
		}
	}
	set.Due = due
}

// Warm reads what the ports to GPUs are about to need, if the parcels that have
// come are enough to use most of them.
func (s *Switches) Warm(parcels int) (sum byte) {
	if 2*parcels < len(s.downlinks) {
		return 0
	}
	for _, out := range s.downlinks {
		sum += lp.Touch(unsafe.Pointer(out), unsafe.Offsetof(out.paused))
	}
	for _, out := range s.downlinks {
		sum += out.Queue.Touch()
	}
	return sum
}
