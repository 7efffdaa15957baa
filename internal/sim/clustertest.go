package sim

import (
	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/internal/cluster"
	"github.com/weftsim/weft/internal/fabricfile"
)

// NewClusterTest is NewCollectiveTest for a cluster that has been read, and that has a
// GPU and enough ranks. It also returns the cluster as NCCL's model sees it.
func NewClusterTest(settings Settings, c *cluster.Cluster, op collectives.Op, ranks int) (*CollectiveTest, *collectives.NCCL, error) {
	inputs := Inputs{Cluster: c, Topology: c.Topology(), Config: fabricfile.DefaultConfig()}
	if _, err := configureFabric(&inputs, &settings); err != nil { // it warns only of flags and of a config file
		return nil, nil, err
	}
	return &CollectiveTest{Op: op, Ranks: ranks, inputs: inputs, settings: settings}, inputs.nccl, nil
}
