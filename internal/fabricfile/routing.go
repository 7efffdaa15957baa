package fabricfile

import (
	"fmt"

	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/netmodel"
)

func routingNames() []string {
	return []string{netmodel.ECMP: "ecmp", netmodel.Spray: "spray", netmodel.REPS: "reps", netmodel.Adaptive: "adaptive"}
}

// ParseRouting converts a routing's name, in any letter case.
func ParseRouting(field string) (netmodel.Routing, error) {
	i, err := textfile.Keyword(field, routingNames(), "a routing")
	return netmodel.Routing(max(i, 0)), err
}

// RoutingName is the inverse of ParseRouting.
func RoutingName(routing netmodel.Routing) string { return routingNames()[routing] }

// ControllerName names a CC_MODE, as in "DCQCN".
func ControllerName(mode int) string {
	if name := controllers[mode].name; name != "" {
		return name
	}
	return "no rate control"
}

// CheckRouting refuses, on its line, a CC_MODE that needs each flow to keep to one path.
func (c Config) CheckRouting() error {
	const hpcc, pint = 3, 10
	network := &c.Network
	if mode := network.Congestion.Mode; network.Routing != netmodel.ECMP && (mode == hpcc || mode == pint) {
		return &textfile.Problem{File: c.Changes.file, Line: c.Changes.Line("CC_MODE"), Cause: fmt.Sprintf(
			"CC_MODE: %s compares the reports of one path, so it needs the routing ecmp, and the routing is %s", ControllerName(mode), RoutingName(network.Routing))}
	}
	return nil
}
