package transport_test

import (
	"math/rand/v2"
	"testing"

	"github.com/weftsim/weft/netmodel/internal/config"
	"github.com/weftsim/weft/netmodel/internal/transport"
)

func TestATimeOutFreezesREPSUnderRoCE(t *testing.T) {
	p, random := newPair(t), rand.NewPCG(1, 1)
	params := transport.NewParams(new(config.Default()), p.site.Routes.Extremes(9000), true, false)
	params.Routing = config.REPS
	p.sender.Init(p.site, params, params.NewController(), 1)
	c, sprayed := p.sender.Open(0, 1), transport.NewSprayed(&p.sender)
	p.sender.Start(c, lineRate)
	c.Message.Bytes = 1_000_000
	p.sender.Begin(c, 0)
	sprayed.Start(c, false, 0)

	first, _, _ := sprayed.NextPacket(c, random)
	sprayed.NextPacket(c, random) // which is lost
	ack, _ := sprayed.Receive(sprayed.Open(), &first)
	sprayed.Ack(c, &ack, random)
	p.site.Now = sprayed.NoteLoss(c, c.NextByte)
	if _, resends := sprayed.Timeout(c); !resends {
		t.Fatal("the flow has not gone back")
	}
	for i := range 3 {
		if data, _, _ := sprayed.NextPacket(c, random); data.Head.Entropy() != first.Head.Entropy() {
			t.Errorf("packet %d has the value %d, want the good one, %d", i, data.Head.Entropy(), first.Head.Entropy())
		}
	}
}
