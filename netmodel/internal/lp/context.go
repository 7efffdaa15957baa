// Package lp holds what the NICs, links and switches of one site share: its
// clock, its mail and its counters.
package lp

import (
	"math/rand/v2"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/congestion"
	"github.com/weftsim/weft/netmodel/internal/invariant"
	"github.com/weftsim/weft/netmodel/internal/network"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/route"
	"github.com/weftsim/weft/netmodel/internal/topology"
)

// LongestHoldBack is Directory.HoldBack outside the reference mode.
const LongestHoldBack = 16 * engine.Microsecond

// Directory is what every site may know of the whole fabric. It changes only
// during pauses.
type Directory struct {
	Graph  *route.Graph
	Routes *route.Table
	Kinds  []topology.NodeKind // by node, as are the next two
	SiteOf []int32
	Nodes  []Node

	Lookahead engine.Time
	// HoldBack is how long before its time a far-off arrival or timer enters its
	// unit's queue. Until then the engine keeps it, so that the queue stays
	// short. No subwindow is longer.
	HoldBack engine.Time
	// Horizon is the time from which a failed link may end the run.
	Horizon engine.Time
	// MendAt is when a link, a route or a rate next comes back, or engine.Never.
	MendAt engine.Time
	Seed   uint64
	// Fast-forward hears of each flow of more than LongFlowBytes as it starts, and of
	// all newcomers while it sets NotesNewcomers, which it does between windows.
	LongFlowBytes  int64
	NotesNewcomers bool

	RoutesChange              bool // some link is to fail, or to change its rate
	Reference                 bool // no short cut may be taken
	RecordFlows, RecordPauses bool
	EmptyQueue                packet.Queue
}

// Node says where a node's parts are in its site. An NVSwitch is both a host and
// a switch.
type Node struct {
	Host            uint32 // among the hosts
	FirstNICPort    uint32
	FirstSwitchPort uint32
	NoticePort      uint32 // a NIC port that is not trusted
}

// Each port has two random streams, so that loss leaves its other draws alone.
const (
	StreamOfPort = iota
	StreamOfLoss
)

// Stream returns one of a port's random streams.
func (d *Directory) Stream(node int32, port, use int) rand.PCG {
	// Seeding from a first stream's output keeps neighbouring ports unrelated.
	first := rand.NewPCG(d.Seed, uint64(node)<<32|uint64(port)<<1|uint64(use))
	return *rand.NewPCG(first.Uint64(), first.Uint64())
}

// Context belongs to one site, and so to the worker that runs it.
type Context struct {
	*Directory
	Engine    *engine.Context[packet.Packet] // valid while the site runs
	Tally     *Tally                         // of the worker
	Telemetry congestion.Telemetry           // nil if packets carry no stamp
	// Attachments, if not nil, takes back the handle that a Ref holds.
	Attachments   interface{ Release(handle uint32) }
	TellsArrivals bool        // to its client
	TellsFinishes bool        // likewise
	Now           engine.Time // of the unit that is running
	ID            int32
	Local         []packet.Arrival // sent to this same site, and not yet sorted in
}

// Box returns the parcels that are on their way to a site.
func (c *Context) Box(site int32) *[]packet.Arrival {
	if site == c.ID {
		return &c.Local
	}
	return c.Engine.Box(site)
}

// Ship sends a parcel to a site.
func (c *Context) Ship(site int32, at engine.Time, p packet.Packet) {
	a := packet.Extend(c.Box(site))
	a.At, a.Event = at, p
}

// CallBackAt schedules a call to the site's client.
func (c *Context) CallBackAt(at engine.Time, p packet.Packet) {
	*c.Engine.ScheduleKeyed(at, p.Key()) = p
}

// Drop counts a frame as lost at a time.
func (c *Context) Drop(at engine.Time, p packet.Packet) {
	if p.Head.Kind() != packet.PFC {
		c.Tally.Drops++
		c.ReportLoss(at, p)
		c.Discard(p.Ref)
	}
}

// lossReportDelay lets a report be held back, and still start beyond any window.
const lossReportDelay = 2 * LongestHoldBack

// ReportLoss tells a connection's sender that a data packet or an ACK will have
// no effect. No real sender hears of that; see transport.Connection.NoteLoss.
func (c *Context) ReportLoss(at engine.Time, p packet.Packet) {
	if p.Head.Kind() == packet.Data {
		p.Seq++
	}
	sender := p.Conn.Sender()
	p.Head = packet.Lost | packet.ClassOther | packet.OnPort(c.Nodes[sender].NoticePort)
	*c.Engine.Post(c.SiteOf[sender], at+lossReportDelay-c.HoldBack) = p
	c.Tally.LastLossReport = max(c.Tally.LastLossReport, at+lossReportDelay)
}

// NoteNewcomer tells fast-forward when the flow in a slot will start, or have a timer fire.
func (c *Context) NoteNewcomer(slot uint32, at engine.Time) {
	if c.NotesNewcomers {
		c.Tally.Newcomers = append(c.Tally.Newcomers, Newcomer{at, c.ID, slot})
		c.Engine.AskInterlude()
	}
}

// Made and Ended keep the balance of packets, in builds with invariants.
func (c *Context) Made() {
	if invariant.Enabled {
		c.Tally.Packets++
	}
}

// Ended is for a data packet, or the ACK that it has become.
func (c *Context) Ended() {
	if invariant.Enabled {
		c.Tally.Packets--
	}
}

// Discard ends the life of a data packet, or of the ACK that it has become.
func (c *Context) Discard(ref packet.Ref) {
	c.Ended()
	if c.Telemetry != nil {
		c.Telemetry.Release(ref.Value())
	} else if c.Attachments != nil && ref.Value() != 0 {
		c.Attachments.Release(ref.Value())
	}
}

// RecordPause notes a PFC frame that a node's port, counted from 0, receives now.
func (c *Context) RecordPause(node int32, port uint32, pause bool) {
	if c.RecordPauses {
		c.Tally.pauses = append(c.Tally.pauses, network.PauseRecord{At: c.Now, Node: node, Port: int32(port) + 1, Kind: c.Kinds[node], Pause: pause})
	}
}

// WaitsForMend reports whether a connection whose packets have timed out is to try again
// at MendAt: it has no route, or would give up.
func (c *Context) WaitsForMend(conn packet.ConnID, givesUp bool) bool {
	return c.MendAt != engine.Never && (givesUp || !c.Routes.Reaches(conn.Sender(), conn.Receiver()))
}

// Fail ends the run, as a connection can never finish.
func (c *Context) Fail(conn packet.ConnID, err error) {
	c.Tally.Fatal.KeepFirst(Fatal{err, c.Now, conn})
	c.Engine.RequestPause()
}

// Took notes that a short cut was taken.
func (c *Context) Took(s ShortCut) { c.Tally.Took[s] = true }
