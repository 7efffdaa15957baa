package cluster

import (
	"fmt"
	"maps"
	"slices"

	"github.com/weftsim/weft/internal/fabricfile"
	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/netmodel"
)

// The keys of a network config that a cluster has too.
const (
	modeKey    = "CC_MODE"
	payloadKey = "PACKET_PAYLOAD_SIZE"
)

const uet = "uet"

// modes returns the CC_MODE of each word of network.congestion.
func modes() map[string]int {
	return map[string]int{"none": 0, "dcqcn": 1, "hpcc": 3, "timely": 7, "dctcp": 8, "hpcc-pint": 10, "pint": 10}
}

// Configure puts the cluster's protocols into a network config. A key that the cluster
// states wins over the config's file, and that over the cluster's defaults. A routing,
// if not nil, wins over the cluster's.
func (c *Cluster) Configure(config *fabricfile.Config, routing *netmodel.Routing) (warnings []string, err error) {
	n, network := &c.Network, &config.Network
	if network.Routing, _ = fabricfile.ParseRouting(n.Routing); routing != nil {
		network.Routing = *routing
	}
	report := textfile.Report{File: config.Changes.File()}
	choose := func(configKey string, value *int, path string, own int) {
		line := config.Changes.Line(configKey)
		if line > 0 && !c.States(path) {
			return
		} else if line > 0 && *value != own {
			report.Warnf(line, "%s has no effect, as %s:%d sets %s", configKey, c.file, c.line(path), path)
		}
		*value = own
		config.Changes = config.Changes.Without(configKey)
	}
	choose(payloadKey, &network.PayloadBytes, mtuKey, int(n.MTU))
	addECNAt800G(config)
	if n.Transport == uet {
		network.Transport, network.Congestion.Mode = netmodel.UET, modes()["none"] // which then holds for NVLink alone
		return report.Warnings(), nil
	}
	mode := modes()[n.Congestion]
	if choose(modeKey, &network.Congestion.Mode, congestionKey, mode); network.Congestion.Mode != mode && c.States(kindKey) {
		report.Warnf(config.Changes.Line(modeKey), "%s %d takes the place of congestion: %s, the default of kind: %s; set %s in %s to choose",
			modeKey, network.Congestion.Mode, n.Congestion, n.Kind, congestionKey, c.file)
	}
	if c.States(congestionKey) && network.Routing != netmodel.ECMP && slices.Contains([]int{modes()["hpcc"], modes()["pint"]}, mode) {
		err = &textfile.Problem{File: c.file, Line: c.line(congestionKey), Cause: fmt.Sprintf(
			"%s: %s compares the reports of one path, so it needs the routing ecmp, and the routing is %s", congestionKey, n.Congestion, fabricfile.RoutingName(network.Routing))}
	}
	return report.Warnings(), err
}

// addECNAt800G spares a common rate the warning that SimAI's maps lack it. The
// thresholds are those that the fabric would scale from the nearest rate.
func addECNAt800G(config *fabricfile.Config) {
	if slices.ContainsFunc([]string{"KMIN_MAP", "KMAX_MAP", "PMAX_MAP"}, func(key string) bool { return config.Changes.Line(key) > 0 }) {
		return
	}
	byRate := maps.Clone(config.Network.ECN)
	ecn := byRate[400e9]
	byRate[800e9] = netmodel.ECN{MinBytes: 2 * ecn.MinBytes, MaxBytes: 2 * ecn.MaxBytes, MaxProbability: ecn.MaxProbability}
	config.Network.ECN = byRate
}

// IdleWarningsForFlows tells of a controller that the file chooses, for a run at flow fidelity.
func (c *Cluster) IdleWarningsForFlows() []string {
	report := textfile.Report{File: c.file}
	if c.States(congestionKey) && c.Network.Transport != "uet" {
		report.Warnf(c.line(congestionKey), "%s has no effect but on the size of headers %s", congestionKey, fabricfile.NoController)
	}
	return report.Warnings()
}

// IdleWithoutJob tells of the GPU's figures, for work that states its own compute times.
func (c *Cluster) IdleWithoutJob() []string {
	report := textfile.Report{File: c.file}
	for _, path := range []string{"gpu.tflops", "gpu.memory", "gpu.memory_bandwidth"} {
		if c.States(path) {
			report.Warnf(c.line(path), "%s has no effect: only a job takes its compute times and memory from the GPU", path)
		}
	}
	return report.Warnings()
}
