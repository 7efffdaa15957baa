package report

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/census"
	"github.com/weftsim/weft/netmodel"
)

// maxLinks is the number of links that FabricDetails keeps by each measure.
const maxLinks = 4

const roles = int(census.Core) + 1

func roleName(role census.Role) string {
	return [roles]string{"GPU", "NVSwitch", "NIC", "ToR", "spine", "core"}[role]
}

// FabricDetails says where a packet fabric's load was. A link here is one
// direction of a cable, and its figures are those of the sending port.
type FabricDetails struct {
	Classes []LinkClass `json:"classes"`
	// Links holds the busiest links outside the servers, those with the deepest
	// queues, and those that sent the most pauses.
	Links []Link `json:"links"`
}

// Load is what a link, or a class of links, went through.
type Load struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Utilisation, over the whole run, and PeakQueueBytes are a class's largest.
	Utilisation    float64 `json:"utilisation"`
	PeakQueueBytes int64   `json:"peak_queue_bytes"`
	ECNMarks       int64   `json:"ecn_marks"`
	PFCPauses      int64   `json:"pfc_pauses"` // sent to the far end
}

// LinkClass sums the links from one kind of node to another.
type LinkClass struct {
	Load
	Links           int     `json:"links"`
	MeanUtilisation float64 `json:"mean_utilisation"`
}

// Link is one link.
type Link struct {
	Load
	Node int32         `json:"node"`
	Port int32         `json:"port"`
	Peer int32         `json:"peer"`
	Rate netmodel.Rate `json:"rate_bps"`
	// The names are empty in a result that was written without them.
	NodeName string `json:"node_name"`
	PeerName string `json:"peer_name"`
}

// Ends returns what a person calls the link's two nodes.
func (l Link) Ends() [2]string {
	return [2]string{cmp.Or(l.NodeName, fmt.Sprint(l.From, "\u00a0", l.Node)), cmp.Or(l.PeerName, fmt.Sprint(l.To, "\u00a0", l.Peer))}
}

// NewFabricDetails reads the ports of a run of this length.
func NewFabricDetails(ports iter.Seq[netmodel.PortState], nodes *census.Census, length engine.Time) *FabricDetails {
	classes := make([]LinkClass, 2*roles*roles)
	measures := [...]largest[Link]{
		{limit: maxLinks, key: func(l *Link) float64 { return l.Utilisation }},
		{limit: maxLinks, key: func(l *Link) float64 { return float64(l.PeakQueueBytes) }},
		{limit: maxLinks, key: func(l *Link) float64 { return float64(l.PFCPauses) }},
	}
	var link Link // outside the loop, as offer makes it escape
	for p := range ports {
		from, to := nodes.Role(int(p.Node)), nodes.Role(int(p.Peer))
		load := Load{roleName(from), roleName(to), utilisationOf(&p, length), max(p.PeakQueueBytes, p.QueueBytes), p.ECNMarks, p.PFCPauses}
		classes[classOf(from, to)].add(&load)
		if link = (Link{Load: load, Node: p.Node, Port: p.Port, Peer: p.Peer, Rate: p.Rate}); max(from, to) > census.NVSwitch && p.SentBytes > 0 {
			for i := range measures {
				measures[i].offer(&link)
			}
		}
	}
	d := &FabricDetails{Classes: usedClasses(classes), Links: []Link{}}
	for _, link := range slices.Concat(measures[0].items, measures[1].items, measures[2].items) {
		link.NodeName, link.PeerName = nodes.Name(int(link.Node)), nodes.Name(int(link.Peer))
		if !slices.Contains(d.Links, link) {
			d.Links = append(d.Links, link)
		}
	}
	return d
}

func utilisationOf(p *netmodel.PortState, length engine.Time) float64 {
	return rounded(float64(p.SentBytes) * 8e9 / float64(p.Rate) / float64(max(length, 1)))
}

// add keeps a sum in MeanUtilisation.
func (c *LinkClass) add(l *Load) {
	c.Links++
	c.MeanUtilisation += l.Utilisation
	c.Load = Load{
		l.From, l.To, max(c.Utilisation, l.Utilisation), max(c.PeakQueueBytes, l.PeakQueueBytes),
		c.ECNMarks + l.ECNMarks, c.PFCPauses + l.PFCPauses,
	}
}

func usedClasses(classes []LinkClass) []LinkClass {
	used := slices.DeleteFunc(classes, func(c LinkClass) bool { return c.Links == 0 })
	for i := range used {
		used[i].MeanUtilisation = rounded(used[i].MeanUtilisation / float64(used[i].Links))
	}
	return used
}

func rounded(share float64) float64 { return math.Round(share*1e6) / 1e6 }

// classOf numbers the classes so that a cable's two directions are neighbours.
func classOf(from, to census.Role) int {
	if from > to {
		return classOf(to, from) + 1
	}
	return 2 * (int(from)*roles + int(to))
}
