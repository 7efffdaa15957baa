package cluster

import (
	"fmt"
	"strings"

	"github.com/weftsim/weft/internal/census"
	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/netmodel"
)

// Draw returns the fabric as lines of text, from its top tier down to NVLink.
func Draw(c *Cluster) []string {
	s, n := c.Shape, &c.Network
	var lines []string
	tier := func(role census.Role, count int, note string) {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%-27s %s", "[ "+census.Span(role, count)+" ]", note)))
	}
	links := func(format string, args ...any) {
		lines = append(lines, "    |", "    |  "+fmt.Sprintf(format, args...), "    |")
	}
	rate := readableRate(c.NIC * netmodel.Rate(s.Bundle))
	if n.Tiers == 3 {
		tier(census.Core, s.Cores(), "each has a link to every pod")
		links("%d × %s up from each spine, %s", s.SpineLinksUp, rate, ratio(s.LeavesPerPod, s.SpineLinksUp))
		tier(census.Spine, s.Spines(), fmt.Sprintf("%s of %d, over %s each%s",
			textfile.Counted(s.Pods(), "pod"), s.LeafLinksUp, textfile.Counted(s.LeavesPerPod, "leaf"), short(s.Leaves, s.LeavesPerPod)))
	}
	if n.Tiers == 2 {
		note := "each has a link to every leaf"
		if n.SlowSpines > 0 {
			note += fmt.Sprintf("; %s at a quarter of the rate", census.Span(census.Spine, n.SlowSpines))
		}
		tier(census.Spine, s.Spines(), note)
	}
	if n.Tiers > 1 {
		links("%d × %s up from each leaf, %s", s.LeafLinksUp, rate, ratio(s.LeafLinksDown, s.LeafLinksUp))
	}
	note := fmt.Sprintf("each has %s%s", textfile.Counted(n.ServersPerLeaf, "server"), short(c.Servers, n.ServersPerLeaf))
	if s.Rails > 1 {
		note = fmt.Sprintf("%d rails; %s", s.Rails, note)
	}
	if c.NeedsRelays() {
		note += "; only NVLink joins the rails"
	}
	tier(census.Leaf, s.Leaves, note)
	links("%d × %s down from each leaf", s.LeafLinksDown, rate)
	if s.SharedNICs() > 0 {
		tier(census.NIC, s.SharedNICs(), fmt.Sprintf("each is shared by %d GPUs", s.GPUsPerNIC))
		lines = append(lines, "    |")
	}
	tier(census.GPU, s.GPUs, fmt.Sprintf("%s of %d %s", textfile.Counted(c.Servers, "server"), c.GPUsPerServer, c.Device.Name))
	if s.NVSwitches() > 0 {
		links("NVLink, %g GB/s each way", float64(c.Device.NVLink)/8e9)
		last := short(s.GPUs, s.Domain)
		if s.GPUs%s.Domain == 1 {
			last = "; the last GPU is alone, and has none"
		}
		tier(census.NVSwitch, s.NVSwitches(), fmt.Sprintf("each joins %d GPUs%s", s.Domain, last))
	}
	if s.Bundle > 1 {
		planes := map[bool]string{true: "switch", false: "switch above the leaves"}[n.Rails]
		lines = append(lines, fmt.Sprintf("Each link stands for %d cables of %s, and each %s for %[1]d.", s.Bundle, readableRate(c.NIC), planes))
	}
	return lines
}

func readableRate(rate netmodel.Rate) string { return fmt.Sprintf("%gGbps", float64(rate)/1e9) }

func ratio(down, up int) string { return fmt.Sprintf("%.3g:1", float64(down)/float64(up)) }

// short tells of the last of the groups into which a total is divided, if it is not full.
func short(total, each int) string {
	if total%each == 0 {
		return ""
	}
	return fmt.Sprintf(" (the last %d)", total%each)
}
