package fabric

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/network"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/replay"
)

// access is a site as its client sees it: a network.Site and a netmodel.Replayer.
type access struct {
	*replay.Server
	sendLatency engine.Time
}

func (a *access) Now() engine.Time { return a.Site.Now }

func (a *access) SendLatency() engine.Time { return a.sendLatency }

func (a *access) Send(m network.Message) { a.Hosts.Send(m) }

func (a *access) WakeAt(at engine.Time, node int32, tag uint64) {
	a.Site.CallBackAt(at, packet.Callback(packet.Wake, node, tag))
}

func (a *access) Signal(at engine.Time, m network.Message) {
	*a.Site.Engine.Post(a.Site.SiteOf[m.To], at) = packet.Delivery(packet.Connect(m.From, m.To, 0), m.Bytes, m.Tag, m.Note).Wrap()
}
