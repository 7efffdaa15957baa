package transport

import (
	"math/rand/v2"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/congestion"
	"github.com/weftsim/weft/netmodel/internal/link"
	"github.com/weftsim/weft/netmodel/internal/lp"
	"github.com/weftsim/weft/netmodel/internal/network"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/route"
)

// IdealTime returns how long a flow's bytes take at a rate, as SimAI reckons it in every mode.
func IdealTime(bytes, payloadBytes, rate int64) engine.Time {
	const headerBytes = 52
	return route.SendTime(bytes+headerBytes*((bytes+payloadBytes-1)/payloadBytes), rate)
}

// Sender holds the connections that begin in one site.
type Sender struct {
	connections []*Connection // by slot
	site        *lp.Context
	params      *Params
	control     congestion.Controller
	freeSlots   []uint32
	Peers       Peers
	Lasting     *Lasting // nil unless the config asks for it
	limits      map[congestion.Limits]*congestion.Limits
	lastLimits  *congestion.Limits
}

// Init makes it the sender of a site with a number of hosts.
func (s *Sender) Init(site *lp.Context, params *Params, control congestion.Controller, hosts int) {
	*s = Sender{site: site, params: params, control: control, Peers: NewPeers(site.Nodes, hosts), limits: map[congestion.Limits]*congestion.Limits{}}
	if params.Lasting {
		s.Lasting = &Lasting{sender: s, resting: map[lastingName]uint32{}}
	}
}

// At returns the connection that a packet or a timer refers to. Another may have
// taken its slot since.
func (s *Sender) At(ref packet.Ref) *Connection { return s.connections[ref.Slot()] }

// Slots returns the connections by slot. A closed one has no ID.
func (s *Sender) Slots() []*Connection { return s.connections }

// OpenConnections counts those that are not closed, and do not rest.
func (s *Sender) OpenConnections() int {
	open := len(s.connections) - len(s.freeSlots)
	if s.Lasting != nil {
		open -= s.Lasting.rests
	}
	return open
}

// Open returns a new connection, with the pair's next source port.
func (s *Sender) Open(from, to int32) *Connection {
	if len(s.freeSlots) == 0 {
		s.freeSlots = append(s.freeSlots, uint32(len(s.connections)))
		s.connections = append(s.connections, &Connection{})
	}
	slot := s.freeSlots[len(s.freeSlots)-1]
	s.freeSlots = s.freeSlots[:len(s.freeSlots)-1]
	c := s.connections[slot]
	c.Slot, c.peer = slot, s.Peers.index(from, to)
	peer := s.Peer(c)
	c.ID = packet.Connect(from, to, peer.NextPort)
	peer.NextPort++
	return c
}

// Peer returns the entry of a connection's ends, valid until the next is opened.
func (s *Sender) Peer(c *Connection) *Peer { return &s.Peers.all[c.peer] }

// Start makes a connection that has a route ready for its first message, at line
// rate and with fresh congestion state.
func (s *Sender) Start(c *Connection, lineRate int64) {
	p, peer := s.params, s.Peer(c)
	if !peer.HadRoute() {
		s.Peers.setPath(peer, s.site.Routes.Path(c.ID.Sender(), c.ID.Receiver(), p.PayloadBytes))
	}
	c.Head, c.Ref, c.Earliest = packet.Data, packet.MakeRef(c.Slot, 0), s.site.Now
	c.NextByte, c.end, c.acked, c.lastBytes = 0, 0, 0, uint16(p.FullHead.Bytes())
	if c.trouble == nil && p.mayResend {
		c.trouble = &trouble{}
	}
	if c.trouble != nil {
		*c.trouble = trouble{timeout: timeout{since: engine.Never}}
	}
	limits := congestion.Limits{LineRate: lineRate, BDP: p.Largest.BDP, RTT: p.Largest.RTT}
	if path := s.Peers.paths[peer.path]; p.perPairWindow {
		limits.BDP, limits.RTT = max(path.BDP(), 1), max(path.RTT, 1)
	}
	c.Rate, c.Limits = lineRate, s.share(limits)
	c.applyRate(p)
	s.control.Start(&c.Flow)
}

// share returns the site's one copy of some limits.
func (s *Sender) share(limits congestion.Limits) *congestion.Limits {
	if s.lastLimits == nil || *s.lastLimits != limits {
		if s.lastLimits = s.limits[limits]; s.lastLimits == nil {
			s.lastLimits = new(limits)
			s.limits[limits] = s.lastLimits
		}
	}
	return s.lastLimits
}

// SetLineRate is for a connection that moves to another port.
func (s *Sender) SetLineRate(c *Connection, rate int64) {
	c.Rate, c.Limits = min(c.Rate, rate), s.share(congestion.Limits{LineRate: rate, BDP: c.BDP, RTT: c.RTT})
	c.applyRate(s.params)
}

// Close frees a connection whose messages are complete.
func (s *Sender) Close(c *Connection) {
	c.ID = 0
	c.Serial++
	s.freeSlots = append(s.freeSlots, c.Slot)
}

// Begin lets a connection send its Message, whose flow was due to start at a time. The one
// before it is complete.
func (s *Sender) Begin(c *Connection, due engine.Time) {
	c.Message.started = due
	c.end += c.Message.Bytes
}

// Announcement returns what tells the receiver of a message ahead of its first
// packet, which keeps the tag out of every packet.
func (s *Sender) Announcement(c *Connection) packet.Packet {
	head := packet.Open
	if c.IsMultipath {
		head |= packet.FlagMultipath
	} else if s.Lasting.Lasts(c) && !s.params.Multipath {
		head |= packet.FlagLasting
	}
	return packet.Packet{Head: head, Conn: c.ID, Ref: packet.MakeRef(c.Slot, c.Message.Note), Seq: int64(c.Message.Tag)}
}

// NextPacket takes the packet that a connection, which can send, starts now. It
// reports whether the message's last byte is leaving for the first time.
func (s *Sender) NextPacket(c *Connection) (data packet.Packet, sent bool) {
	p, site := s.params, s.site
	payload := min(p.PayloadBytes, c.end-c.NextByte)
	c.lastBytes = uint16(payload + p.headerBytes)
	data = packet.Packet{Head: c.Head | packet.Sized(int64(c.lastBytes)), Conn: c.ID, Ref: c.Ref, Seq: c.NextByte}
	site.Made()
	c.NextByte += payload
	c.Earliest = site.Now + c.pacedTime(p, int64(c.lastBytes))
	if c.silent = false; c.CanSend() {
		c.silent = c.NextByte < p.ackAfterBytes
	} else {
		data.Head |= packet.FlagWantAck
	}
	if c.NextByte == c.end {
		data.Head |= packet.FlagLast
		sent = true
	}
	if t := c.trouble; p.mayResend {
		if t.timeout.since = min(t.timeout.since, site.Now); data.Seq < t.highest {
			site.Tally.Retransmits++
		}
		if sent {
			sent, t.highest = t.highest < c.end, c.end
		}
	}
	if site.Telemetry != nil {
		data.Ref = packet.MakeRef(c.Slot, site.Telemetry.NewStamp(site.Now))
	}
	return data, sent
}

// IsFinal reports whether an ACK completes the connection's message.
func (c *Connection) IsFinal(ack *packet.Packet) bool {
	return ack.Head.Has(packet.FlagLast) && ack.Seq == c.end
}

// Complete counts and records a message whose final ACK has come.
func (s *Sender) Complete(c *Connection) {
	c.NextByte, c.acked = c.end, c.end
	s.Record(c, c.ID, c.Message.Bytes, s.Peers.paths[s.Peer(c).path].Slowest)
}

// Record counts a flow that began with a connection's message and ends now. The
// rate is the most that it could have had.
func (s *Sender) Record(c *Connection, id packet.ConnID, bytes, rate int64) {
	site, started, from, to := s.site, c.Message.started, id.Sender(), id.Receiver()
	took, ideal := site.Now-started, IdealTime(bytes, s.params.PayloadBytes, rate)
	if max(from, to) < site.Graph.GPUs {
		ideal += s.Peers.paths[s.Peer(c).path].RTT
	}
	network.AddFlow(&site.Tally.Counters, bytes, took, ideal)
	if site.RecordFlows {
		site.Tally.Keep(network.FlowRecord{From: from, To: to, SourcePort: id.SourcePort(), Bytes: bytes, Start: started, Duration: took, Ideal: ideal})
	}
}

// Ack takes in any other ACK or NACK, with the random stream of the port. It
// returns a time for ControlTimer or engine.Never, and whether Earliest has moved.
func (s *Sender) Ack(c *Connection, ack *packet.Packet, random *rand.PCG) (timerAt engine.Time, repaced bool) {
	p, now, marked := s.params, s.site.Now, ack.Head.Has(packet.FlagMarked)
	if c.acknowledge(p, ack); p.mayResend {
		c.trouble.timeout.noteProgress(ack.Seq, now)
	}
	if marked {
		if c.trouble == nil {
			c.trouble = &trouble{}
		}
		c.trouble.markedAcks++
	} else if p.MarksOnly {
		return engine.Never, false
	}
	old := c.Rate
	timerAt = s.control.Ack(&c.Flow, congestion.Ack{Now: now, Seq: ack.Seq, Marked: marked, Stamp: ack.Ref.Value(), Random: random})
	if timerAt != engine.Never && s.Lasting != nil {
		s.Lasting.noteTimer(c, engine.Never, timerAt)
	}
	if c.Rate == old {
		return timerAt, false
	}
	oldFullTime := c.fullPacketTime
	switch c.applyRate(p); {
	case !p.repace:
	case int64(c.lastBytes) == p.FullHead.Bytes():
		c.Earliest += c.fullPacketTime - oldFullTime
	default:
		c.Earliest += link.SendTime(int64(c.lastBytes), c.Rate) - link.SendTime(int64(c.lastBytes), old)
	}
	return timerAt, p.repace
}

// ControlTimer runs the controller's timer, and returns its next time or engine.Never.
func (s *Sender) ControlTimer(c *Connection) engine.Time {
	if s.params.MarksOnly {
		s.site.Took(lp.LazyTimers)
	}
	return s.runControlTimer(c, s.site.Now)
}

func (s *Sender) runControlTimer(c *Connection, at engine.Time) engine.Time {
	next := s.control.Timer(&c.Flow, at)
	if c.applyRate(s.params); s.Lasting != nil {
		s.Lasting.noteTimer(c, at, next)
	}
	return next
}
