package collectives_test

import (
	"context"
	"fmt"
	"log"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// Four GPUs on one NVSwitch compute for 100 µs and then sum a buffer of 1 MiB.
func Example() {
	server := &netmodel.Topology{
		Nodes:         []netmodel.NodeKind{netmodel.GPU, netmodel.GPU, netmodel.GPU, netmodel.GPU, netmodel.NVSwitch},
		GPUsPerServer: 4,
	}
	for gpu := range 4 {
		server.Links = append(server.Links, netmodel.Link{A: gpu, B: 4, Rate: 2880e9, Delay: 25 * engine.Nanosecond})
	}
	fabric, _, err := netmodel.NewFabric(server, netmodel.DefaultConfig(), netmodel.FabricOptions{})
	if err != nil {
		log.Fatal(err)
	}

	job := collectives.Job{
		Ranks: 4,
		Calls: []collectives.Call{{Op: collectives.AllReduce, Bytes: 1 << 20, Group: collectives.Group{Stride: 1, Size: 4}}},
		Scripts: [][]collectives.Step{{
			{Kind: collectives.Compute, Duration: 100 * engine.Microsecond},
			{Kind: collectives.Issue, Call: 0},
		}},
	}
	run, _, err := collectives.New(fabric, job, collectives.Options{Record: []int{0}})
	if err != nil {
		log.Fatal(err)
	}
	if err := run.Run(context.Background(), nil); err != nil {
		log.Fatal(err)
	}
	call := run.Timeline(0).Calls[0]
	fmt.Printf("%s: %d flows in %d µs\n", call.Algorithm, fabric.Counters().Flows, (call.Done-call.Issued)/engine.Microsecond)
	// Output: ring: 96 flows in 41 µs
}
