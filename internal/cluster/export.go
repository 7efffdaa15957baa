package cluster

import (
	"fmt"
	"strings"

	"github.com/weftsim/weft/internal/fabricfile"
	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/netmodel"
)

// Export returns the cluster's topology if a topology file can hold it, and notes on
// what the file leaves out.
func (c *Cluster) Export() (t *netmodel.Topology, notes []string, err error) {
	switch s := c.Shape; {
	case s.SharedNICs() > 0:
		return nil, nil, &textfile.Problem{File: c.file, Line: c.line(nicsKey), Cause: fmt.Sprintf(
			"no topology file is equivalent: the format has no NIC that %d GPUs share", s.GPUsPerNIC)}
	case s.GPUs%s.Domain != 0:
		return nil, nil, &textfile.Problem{File: c.file, Line: c.line(domainKey, serversKey), Cause: fmt.Sprintf(
			"no topology file is equivalent: its NVLink domains are all of one size, and the last here has %s of %d; for servers, %s",
			textfile.Counted(s.GPUs%s.Domain, "GPU"), s.Domain, nearby(c.Servers, func(servers int) bool { return servers*c.GPUsPerServer%s.Domain == 0 }))}
	}
	n, byDefault := &c.Network, netmodel.DefaultConfig()
	var flags, keys []string
	if n.Routing != fabricfile.RoutingName(byDefault.Routing) {
		flags = append(flags, "--routing "+n.Routing)
	}
	if c.NeedsRelays() {
		flags = append(flags, "--pxn")
	}
	if int(n.MTU) != byDefault.PayloadBytes {
		keys = append(keys, fmt.Sprintf(`"%s %d"`, payloadKey, n.MTU))
	}
	if mode := modes()[n.Congestion]; mode != byDefault.Congestion.Mode && n.Transport != uet {
		keys = append(keys, fmt.Sprintf(`"%s %d"`, modeKey, mode))
	}
	if len(keys) > 0 {
		flags = append(flags, "a config (-c) with "+strings.Join(keys, " and "))
	}
	if len(flags) > 0 {
		notes = append(notes, "a topology file holds no protocols; for the cluster's, run it with "+strings.Join(flags, ", "))
	}
	notes = append(notes, "on a topology file, collectives follow SimAI's model and not NCCL's on real hardware")
	if n.Transport == uet {
		notes = append(notes, "a topology file runs on RoCE; only a cluster file can choose the transport uet")
	}
	notes = append(notes, "on a topology file each packet's time is rounded down to whole nanoseconds, as in SimAI; no flag gives the cluster's exact rates")
	return c.Topology(), notes, nil
}
