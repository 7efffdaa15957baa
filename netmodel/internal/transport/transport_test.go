package transport_test

import (
	"testing"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/config"
	"github.com/weftsim/weft/netmodel/internal/lp"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/route"
	"github.com/weftsim/weft/netmodel/internal/topology"
	"github.com/weftsim/weft/netmodel/internal/transport"
)

const lineRate = 400_000_000_000

// pair is both ends of one connection, with nothing between them.
type pair struct {
	site     *lp.Context
	sender   transport.Sender
	receiver transport.Receiver
	c        *transport.Connection
	in       *transport.Inbound
}

func newPair(t *testing.T) *pair {
	graph := topology.Graph(&topology.Topology{Nodes: make([]topology.NodeKind, 2), Links: []topology.Link{{B: 1, Rate: lineRate, Delay: 500}}})
	routes, err := route.New(graph)
	if err != nil {
		t.Fatal(err)
	}
	site := &lp.Context{Directory: &lp.Directory{Graph: graph, Routes: routes, MendAt: engine.Never, Nodes: make([]lp.Node, 2)}, Tally: &lp.Tally{}}
	params := transport.NewParams(new(config.Default()), routes.Extremes(9000), true, false)
	p := &pair{site: site, receiver: transport.NewReceiver(site, params)}
	p.sender.Init(site, params, params.NewController(), 1)
	p.c = p.sender.Open(0, 1)
	p.sender.Start(p.c, lineRate)
	return p
}

// carry takes a message across, with flags on its packets. It returns the first
// packet, the final ACK and the receiver's callback.
func (p *pair) carry(t *testing.T, m transport.Message, flags packet.Header) (first, final, delivery packet.Packet) {
	p.c.Message = m
	p.sender.Begin(p.c, 0)
	p.in = p.receiver.Open(new(p.sender.Announcement(p.c)))
	p.in.Expect(new(p.sender.Announcement(p.c)))
	for count := 0; p.c.CanSend(); count++ {
		data, _ := p.sender.NextPacket(p.c)
		if data.Head |= flags; count == 0 {
			first = data
		}
		ack, _ := p.receiver.Receive(p.in, &data)
		if p.c.IsFinal(&ack) {
			p.sender.Complete(p.c)
			delivery, _ = p.in.Deliver(&ack)
			return first, ack, delivery
		}
		if at, _ := p.sender.Ack(p.c, &ack, nil); at != engine.Never {
			p.site.Now = at
			p.sender.ControlTimer(p.c)
		}
	}
	t.Fatal("the message is stuck")
	return first, final, delivery
}

func TestAConnectionKeepsItsPathSequenceAndRateFromMessageToMessage(t *testing.T) {
	p := newPair(t)
	before, oldFinal, _ := p.carry(t, transport.Message{Bytes: 10_000, Tag: 1}, packet.FlagMarked)
	slowed := p.c.Rate
	first, _, delivery := p.carry(t, transport.Message{Bytes: 20_000, Tag: 2, Note: 7}, 0)
	if first.Conn != before.Conn || first.Seq != 10_000 || slowed > 0.51*lineRate || p.c.Rate != slowed {
		t.Errorf("the second message began with %+v at %d bit/s, after %+v at %d", first, p.c.Rate, before, slowed)
	}
	if want := packet.Delivery(p.c.ID, 20_000, 2, 7); delivery != want {
		t.Errorf("delivered %+v, want %+v", delivery, want)
	}
	if p.c.IsFinal(&oldFinal) {
		t.Error("a repeat of the first message's final ACK would end the second")
	}
	if _, isNew := p.in.Deliver(&oldFinal); isNew {
		t.Error("a repeat of the first message's notice would deliver the second")
	}
	if tally := p.site.Tally; tally.Flows != 2 || tally.Bytes != 30_000 || tally.Retransmits != 0 {
		t.Errorf("counted %d flows, %d bytes and %d retransmissions, want 2, 30000 and 0", tally.Flows, tally.Bytes, tally.Retransmits)
	}
}

func TestAFreshConnectionHasTheNextPortAndTheLineRate(t *testing.T) {
	p := newPair(t)
	p.carry(t, transport.Message{Bytes: 10_000}, packet.FlagMarked)
	p.sender.Close(p.c)
	c := p.sender.Open(0, 1)
	if p.sender.Start(c, lineRate); c.ID.SourcePort() != 10001 || c.Rate != lineRate || c.NextByte != 0 {
		t.Errorf("got port %d, %d bit/s and byte %d, want 10001, the line rate and 0", c.ID.SourcePort(), c.Rate, c.NextByte)
	}
}
