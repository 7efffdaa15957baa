package fluid

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/config"
	"github.com/weftsim/weft/netmodel/internal/lp"
	"github.com/weftsim/weft/netmodel/internal/network"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/replay"
	"github.com/weftsim/weft/netmodel/internal/transport"
)

// site is the LP of a server. It runs the client and the flows on its own links, and is
// the client's network.Site.
type site struct {
	network *Fluid
	engine  *engine.Context[event] // valid while the site runs, as is tally
	tally   *tally
	client  network.Client
	warmer  warmer // the client, or nil
	mailed  int    // parcels since it was last warmed
	now     engine.Time
	id      int32
	peers   transport.Peers
	local   *carrier // nil until it has a flow
	replays replay.Running
}

// warmer is a client that can fetch its state into the cache ahead of many callbacks.
type warmer interface{ Warm() }

// A client is warmed for so many parcels, if there are too many sites to stay in the cache.
const warmedParcels, warmedSites = 4, 128

// tally is where one worker counts.
type tally struct {
	networkBytes, slowedBytes int64
	strayed                   []*region   // those with strays
	waiting                   []movedFlow // for a way
	lp.Tally
}

// Run implements engine.Process. In one nanosecond flows end, then come the callbacks,
// and then flows start.
func (s *site) Run(c *engine.Context[event]) {
	s.engine, s.tally = c, &s.network.tallies[c.Worker()]
	for _, parcels := range c.Parcels() {
		s.mailed += len(parcels)
		for i := range parcels {
			e := &parcels[i].Event
			*c.ScheduleKeyed(parcels[i].At, e.Key()) = *e
		}
	}
	if s.warmer != nil && s.mailed >= warmedParcels && c.Peek() < c.WindowEnd() {
		s.warmer.Warm()
		s.mailed = 0
	}
	for due := s.due(); min(due, c.Peek()) < c.WindowEnd(); due = s.due() {
		if s.now = min(due, c.Peek()); due == s.now {
			s.local.solver.End(s.now, s.endFlow)
		}
		for c.Peek() == s.now {
			s.runEvent(c.Next())
		}
		if due == s.now || s.due() == s.now {
			s.local.solver.Solve(s.now)
		}
	}
	c.Report(0, s.due())
}

func (s *site) due() engine.Time {
	if s.local == nil || s.local.solver.IsIdle() {
		return engine.Never
	}
	return s.local.solver.Next()
}

func (s *site) callBack(at engine.Time, p packet.Packet) *event {
	e := s.engine.ScheduleKeyed(at, p.Key())
	e.Packet = p
	return e
}

func (s *site) endFlow(m *message, links []int32, _ bool) {
	if m.isTold() {
		s.callBack(s.now, m.toSender(packet.Sent))
	}
	if s.network.tellsArrivals {
		s.callBack(s.now+m.toArrive, m.delivery.AsArrived())
	}
	e := s.callBack(s.now+m.toFinish, m.delivered(0))
	if e.start, e.ideal = m.start, m.ideal; s.network.tellsFinishes {
		s.callBack(s.now+m.toFinish, m.toSender(packet.Finished))
	}
	s.countLocal(m.delivery.Conn, -1)
	s.network.links.count(m.course, links, m.wireBytes)
}

func (s *site) countLocal(conn packet.ConnID, change int32) {
	s.network.hosts[conn.Sender()].localFlows += change
	s.network.hosts[conn.Receiver()].localFlows += change
}

func (s *site) runEvent(e *event) {
	switch e.Head.Kind() {
	case packet.Sent:
		s.client.Sent(e.Conn.Sender(), uint64(e.Seq))
	case packet.Wake:
		s.client.Wake(e.Conn.Sender(), uint64(e.Seq))
	case packet.Delivered:
		if e.Ref&isFlow != 0 {
			s.record(e)
		}
		s.client.Delivered(network.MessageOf(&e.Packet))
	case packet.Arrived:
		if client, hears := s.client.(network.ArrivalClient); hears {
			client.Arrived(network.MessageOf(&e.Packet))
		}
	case packet.Finished:
		if client, hears := s.client.(network.FinishClient); hears {
			client.Finished(e.Conn.Sender(), uint64(e.Seq))
		}
	case packet.Wrapped:
		p := e.Unwrap()
		p.Ref = packet.MakeRef(0, p.Ref.Value())
		s.callBack(s.now, p)
	case packet.Settle:
		s.replays.Settle(s.now, &s.tally.Tally)
	}
}

func (s *site) record(e *event) {
	bytes, t := e.DeliveredBytes(), s.tally
	if network.AddFlow(&t.Counters, bytes, s.now-e.start, e.ideal); e.Ref&crossed != 0 {
		network.AddBytes(&t.networkBytes, bytes)
	}
	if e.Ref&slowed != 0 {
		network.AddBytes(&t.slowedBytes, bytes)
	}
	if s.network.options.RecordFlows {
		t.Keep(network.FlowRecord{
			From: e.Conn.Sender(), To: e.Conn.Receiver(), SourcePort: e.Conn.SourcePort(), Bytes: bytes, Start: e.start, Duration: s.now - e.start, Ideal: e.ideal,
		})
	}
}

// Now implements network.Site.
func (s *site) Now() engine.Time { return s.now }

// Send implements network.Site.
func (s *site) Send(m network.Message) { s.send(&m, packet.Delivered) }

// SendUntold is Send without the call to Sent, which would be a fifth of a ring's cost.
func (s *site) SendUntold(m network.Message) { s.send(&m, untold) }

func (s *site) send(m *network.Message, kind packet.Header) {
	n, peer := s.network, s.peers.Of(m.From, m.To)
	port, limit := peer.NextPort, float32(0)
	if n.lasting {
		if limit = m.Limit; m.Connection != 0 && n.links.Sites.Of[m.To] != s.id && !config.IsMultipath(n.links.Config) {
			port = transport.LastingPort(m.Connection)
		}
	}
	delivery, start := packet.Delivery(packet.Connect(m.From, m.To, port), max(m.Bytes, 1), m.Tag, m.Note), s.now+n.latency
	delivery.Head, delivery.Ref = delivery.Head&^packet.KindMask|kind, packet.MakeRef(wishesOf(m.Lane, limit), m.Note)
	peer.NextPort++
	s.tally.FlowsStarted++
	from := &n.hosts[m.From]
	if (n.links.Sites.Of[m.To] == s.id || from.region == inSite) && s.sendLocally(&message{delivery: delivery, start: start}) {
		return
	}
	ship(s.engine, n.regions.lpOf(from.region), start+n.shift-2*n.lead).set(delivery, start, engine.Time(from.memo))
}

func (s *site) carrier() *carrier {
	if s.local == nil {
		s.local = new(newCarrier(s.network.links, s.network.options.Reference))
	}
	return s.local
}

// sendLocally reports false if the message is for a region.
func (s *site) sendLocally(m *message) bool {
	n := s.network
	local, last := s.carrier(), &n.localMemos[m.delivery.Conn.Sender()]
	links := last.recall(m, n.epoch)
	if links == nil {
		if m.course = local.chart(m); m.course == nil {
			if n.waitOrFail(s.tally, movedFlow{message: *m, at: m.start, isLocal: true}, s.now) {
				s.engine.RequestPause()
			}
			return true
		}
		if links = local.found; n.links.ownerOf[links[0]/2] != inSite {
			return false
		}
		if !n.options.Reference {
			last.keep(m, &local.charter, n.epoch)
		}
	}
	s.countLocal(m.delivery.Conn, 1)
	local.start(m.start, m, links, false)
	return true
}

// Signal implements network.Site.
func (s *site) Signal(at engine.Time, m network.Message) {
	*s.engine.Post(s.network.links.Sites.Of[m.To], at) = event{Packet: packet.Delivery(packet.Connect(m.From, m.To, 0), m.Bytes, m.Tag, m.Note).Wrap()}
}

// WakeAt implements network.Site.
func (s *site) WakeAt(at engine.Time, node int32, tag uint64) {
	s.callBack(at, packet.Callback(packet.Wake, node, tag))
}
