package fabricfile

import (
	"bufio"
	"fmt"
	"io"
	"strconv"

	"github.com/weftsim/weft/netmodel"
)

// WriteTopology writes what ReadTopology reads back as the same nodes and links. The
// topology has no IDs, and its NVSwitches come before its other switches. One without
// a GPU type has no NVSwitches, and gets the short header.
func WriteTopology(w io.Writer, t *netmodel.Topology) error {
	out := bufio.NewWriter(w) // keeps the first error for Flush
	if t.GPUType == "" {
		fmt.Fprintln(out, len(t.Nodes), t.Count(netmodel.Switch), len(t.Links))
	} else {
		fmt.Fprintln(out, len(t.Nodes), t.GPUsPerServer, t.Count(netmodel.NVSwitch), t.Count(netmodel.Switch), len(t.Links), t.GPUType)
	}
	for id := t.Count(netmodel.GPU); id < len(t.Nodes); id++ {
		fmt.Fprintf(out, "%d ", id)
	}
	fmt.Fprintln(out)
	for _, l := range t.Links {
		rate := fmt.Sprintf("%dbps", l.Rate)
		if l.Rate%1e9 == 0 {
			rate = fmt.Sprintf("%dGbps", l.Rate/1e9)
		}
		fmt.Fprintf(out, "%d %d %s %dns %s\n", l.A, l.B, rate, l.Delay, strconv.FormatFloat(l.Loss, 'f', -1, 64))
	}
	return out.Flush()
}
