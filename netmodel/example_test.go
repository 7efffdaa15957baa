package netmodel_test

import (
	"fmt"
	"log"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// greeter sends a megabyte to rank 1 when it is woken.
type greeter struct{ site netmodel.Site }

func (g *greeter) Wake(node int32, tag uint64) {
	g.site.Send(netmodel.Message{From: node, To: 1, Bytes: 1_000_000, Tag: tag, Lane: -1})
}

func (g *greeter) Sent(node int32, _ uint64) {
	fmt.Printf("%d ns: left rank %d\n", g.site.Now(), node)
}

func (g *greeter) Delivered(m netmodel.Message) {
	fmt.Printf("%d ns: rank %d has %d bytes\n", g.site.Now(), m.To, m.Bytes)
}

// Two GPUs on one switch.
func ExampleFabric() {
	topology := &netmodel.Topology{
		Nodes: []netmodel.NodeKind{netmodel.GPU, netmodel.GPU, netmodel.Switch},
		Links: []netmodel.Link{
			{A: 0, B: 2, Rate: 400e9, Delay: 500 * engine.Nanosecond},
			{A: 1, B: 2, Rate: 400e9, Delay: 500 * engine.Nanosecond},
		},
		GPUsPerServer: 1,
	}
	fabric, _, err := netmodel.NewFabric(topology, netmodel.DefaultConfig(), netmodel.FabricOptions{})
	if err != nil {
		log.Fatal(err)
	}
	for site := range fabric.Layout().Sites {
		g := &greeter{}
		g.site = fabric.Attach(site, g)
	}
	started := false
	err = fabric.Run(engine.Never, func(engine.Time) (until engine.Time, proceed bool) {
		if !started {
			fabric.WakeAt(0, 0, 0)
			started = true
		}
		return engine.Never, true
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// 26112 ns: left rank 0
	// 28295 ns: rank 1 has 1000000 bytes
}
