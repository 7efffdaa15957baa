package calibration

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/weftsim/weft/internal/cluster"
	"github.com/weftsim/weft/internal/gpu"
	"github.com/weftsim/weft/internal/nccllog"
)

// shapeOf places a test on a cluster, or says why it cannot have run there.
func shapeOf(test *nccllog.Test, c *cluster.Cluster) (Shape, error) {
	shape, hosts := Shape{Op: test.Op, Ranks: test.Ranks}, test.PerHost
	switch {
	case test.Ranks > c.Shape.GPUs:
		return shape, fmt.Errorf("found %d ranks, %s, expected at most the cluster's %d GPUs", test.Ranks, test.RankSource, c.Shape.GPUs)
	case len(hosts) == 0:
		return shape, nil
	case slices.Max(hosts) > c.GPUsPerServer:
		return shape, fmt.Errorf("found %d ranks on one host, expected at most the cluster's %d GPUs in a server", slices.Max(hosts), c.GPUsPerServer)
	case len(hosts) > c.Servers:
		return shape, fmt.Errorf("found %d hosts, expected at most the cluster's %d servers", len(hosts), c.Servers)
	case len(hosts) == 1 || slices.Min(hosts[:len(hosts)-1]) == c.GPUsPerServer:
		return shape, nil
	case slices.Min(hosts) != slices.Max(hosts):
		return shape, fmt.Errorf("found from %d to %d ranks on a host, expected as many on each", slices.Min(hosts), slices.Max(hosts))
	}
	shape.PerServer = hosts[0]
	return shape, nil
}

// isModel reports whether the driver's name for a GPU, such as "NVIDIA H100 80GB HBM3",
// fits a preset. Memory sizes change no collective, but a card for PCIe does. A driver
// that does not know its GPU gives a name without a number, which fits any.
func isModel(name string, preset gpu.GPU) bool {
	words := strings.FieldsFunc(strings.ToUpper(name), func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) })
	model, _, _ := strings.Cut(preset.Name, "-")
	return !strings.ContainsFunc(name, unicode.IsDigit) || slices.Contains(words, model) && !slices.Contains(words, "PCIE") && !slices.Contains(words, "NVL")
}
