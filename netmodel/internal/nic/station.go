package nic

import (
	"math/bits"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/lp"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/transport"
)

// station is the ports of a host that affect each other, as a packet may come in
// by one and its ACK leave by another. A trusted port is a station by itself.
type station struct {
	lp.Unit
	first   *Port
	timerAt engine.Time // the first of timers
	fast    bool        // runFast may be used
	others  []*Port
	timers  packet.Queue // flow starts among them
	_       [40]byte     // to whole cache lines
}

// Run runs the stations up to end, each by itself. One that is not trusted and
// has anything to do goes on up to networkEnd.
func (h *Hosts) Run(end, networkEnd engine.Time) {
	set, due := &h.Stations, engine.Never
	for w, word := range set.Active {
		for ; word != 0; word &= word - 1 {
			s := &h.stations[w*64+bits.TrailingZeros64(word)]
			if s.Due < end {
				until := networkEnd
				if s.first.trusted {
					until = end
				}
				for more := true; more; {
					switch {
					case !s.fast:
					case h.params.MarksOnly && !s.first.IsExact() && !h.params.Lasting:
						more = !runFast[marksOnly](h, s, until)
					default:
						more = !runFast[everyAck](h, s, until)
					}
					more = more && s.step(h, until)
				}
				if s.Queue.IsEmpty() {
					s.Queue.Reset()
				} else {
					s.Queue.Tidy()
				}
				if s.Due == engine.Never {
					set.Active[w] &^= word & -word
				}
			}
			due = min(due, s.Due)
		}
	}
	set.Due = due
}

// step runs a station's next event, if that is before end. In one nanosecond it
// handles its arrivals, then fires its timers, then lets its ports send.
func (s *station) step(h *Hosts, end engine.Time) bool {
	p := s.first
	for _, other := range s.others {
		if other.due() < p.due() {
			p = other
		}
	}
	arrives := s.Queue.First().At
	now := min(arrives, s.timerAt, p.due())
	if now >= end {
		s.Due = now
		return false
	}
	switch h.site.Now = now; now {
	case arrives:
		arrival := &s.Queue.Pop().Event
		if arrival.Head.Kind() != packet.Lost { // which may come long after its flow has ended
			s.Clock.Reach(now)
		}
		s.receive(h, arrival)
	case s.timerAt:
		s.fireTimer(h)
	case p.serveAt:
		s.Clock.Reach(now)
		p.serve()
	default:
		p.timerAt = engine.Never
		p.wake(now)
	}
	return true
}

func (s *station) receive(h *Hosts, p *packet.Packet) {
	switch p.Head.Kind() {
	case packet.Data:
		s.receiveData(h, p)
	case packet.Ack:
		if c := h.Sender.At(p.Ref); c.ID == p.Conn { // or else a repeat, for a flow that has finished
			h.Ports[c.Port].takeAck(c, p)
		}
		h.site.Discard(p.Ref)
	case packet.Lost:
		if c := h.Sender.At(p.Ref); c.ID == p.Conn {
			s.setTimer(c, packet.RetransmitTimer, h.Ports[c.Port].noteLoss(c, p.Seq))
		}
	case packet.Notice:
		h.deliverFlow(p)
	default:
		h.Ports[p.Head.Port()].obeyPFC(p.Head.Has(packet.FlagPause))
	}
}

// receiveData answers a data packet. On a trusted port the ACK goes back by the
// ports that the data came by.
func (s *station) receiveData(h *Hosts, data *packet.Packet) {
	var ack packet.Packet
	out, due := s.first, false
	if out.trusted {
		if ack, due = h.params.AckInOrder(data); h.site.TellsArrivals && data.Head.Has(packet.FlagLast) {
			h.noteLocalArrival(h.Sender.At(data.Ref))
		}
	} else if in := h.receiver.Find(data); in == nil || in.AckPort == transport.NoPort {
		h.site.ReportLoss(h.site.Now, *data)
	} else {
		out = &h.Ports[in.AckPort]
		ack, due = h.receive(in, data)
	}
	if due {
		out.queueAck(ack)
	} else {
		h.site.Discard(data.Ref)
	}
}

// setTimer asks for a timer of a connection to fire, unless the time is engine.Never.
func (s *station) setTimer(c *transport.Connection, kind packet.Header, at engine.Time) {
	if at != engine.Never {
		// Starts keep their order; the other timers of a nanosecond go by kind.
		s.addTimer(at, packet.Packet{Head: kind | packet.OnPort(uint32(kind)), Ref: packet.MakeRef(c.Slot, c.Serial)})
	}
}

func (s *station) addTimer(at engine.Time, timer packet.Packet) {
	if site := s.first.owner.site; at-site.Now > site.HoldBack {
		*site.Engine.Schedule(at - site.HoldBack) = timer
		return
	}
	s.timers.Insert(&packet.Arrival{At: at, Event: timer})
	s.timerAt = min(s.timerAt, at)
	s.Wake(at)
}

func (s *station) fireTimer(h *Hosts) {
	timer := s.timers.Pop().Event
	if s.timerAt = s.timers.First().At; s.timerAt == engine.Never {
		s.timers.Reset()
	}
	c := h.Sender.At(timer.Ref)
	if c.Serial != timer.Ref.Value() { // the connection is closed
		return
	}
	s.Clock.Reach(h.site.Now)
	switch p := &h.Ports[c.Port]; timer.Head.Kind() {
	case packet.Start:
		h.startFlow(c)
	case packet.ControlTimer: // does not wake the port, as SimAI's timers do not
		s.setTimer(c, packet.ControlTimer, h.Sender.ControlTimer(c))
		p.roundRobin.setReady(c.Position, p.canSend(c))
	default:
		next, resends := p.timeout(c)
		if s.setTimer(c, packet.RetransmitTimer, next); resends {
			p.roundRobin.setReady(c.Position, p.canSend(c))
			p.wake(h.site.Now)
		}
	}
}
