package report

import (
	"iter"
	"math"
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// TopTier stands for every tier of switches from there up, so that no list
// grows with a topology.
const TopTier = 3

// maxLinks is the number of links that FabricDetails keeps by each measure.
const maxLinks = 4

// level is a kind of node: a GPU, an NVSwitch, or a switch of some tier.
type level uint8

const levels = 2 + TopTier

func levelOf(p *netmodel.PortState) level {
	switch p.Kind {
	case netmodel.GPU:
		return 0
	case netmodel.NVSwitch:
		return 1
	default:
		return level(1 + min(max(p.Tier, 1), TopTier))
	}
}

func (l level) String() string { return [levels]string{"GPU", "NVSwitch", "ToR", "spine", "core"}[l] }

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
}

// NewFabricDetails reads the ports, which come by node, of a run of this length.
func NewFabricDetails(ports iter.Seq[netmodel.PortState], length engine.Time) *FabricDetails {
	levelsByNode := nodeLevels(ports)
	classes := make([]LinkClass, 2*levels*levels)
	measures := [...]largest[Link]{
		{limit: maxLinks, key: func(l *Link) float64 { return l.Utilisation }},
		{limit: maxLinks, key: func(l *Link) float64 { return float64(l.PeakQueueBytes) }},
		{limit: maxLinks, key: func(l *Link) float64 { return float64(l.PFCPauses) }},
	}
	var link Link // outside the loop, as offer makes it escape
	for p := range ports {
		from, to := levelsByNode[p.Node], levelsByNode[p.Peer]
		utilisation := float64(p.SentBytes) * 8e9 / float64(p.Rate) / float64(max(length, 1))
		load := Load{from.String(), to.String(), rounded(utilisation), max(p.PeakQueueBytes, p.QueueBytes), p.ECNMarks, p.PFCPauses}
		classes[classOf(from, to)].add(&load)
		if link = (Link{load, p.Node, p.Port, p.Peer, p.Rate}); max(from, to) > 1 && p.SentBytes > 0 {
			for i := range measures {
				measures[i].offer(&link)
			}
		}
	}
	d := &FabricDetails{Classes: usedClasses(classes), Links: []Link{}}
	for _, link := range slices.Concat(measures[0].items, measures[1].items, measures[2].items) {
		if !slices.Contains(d.Links, link) {
			d.Links = append(d.Links, link)
		}
	}
	return d
}

func nodeLevels(ports iter.Seq[netmodel.PortState]) (byNode []level) {
	for p := range ports {
		for len(byNode) <= int(p.Node) {
			byNode = append(byNode, levelOf(&p))
		}
	}
	return byNode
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
func classOf(from, to level) int {
	if from > to {
		return classOf(to, from) + 1
	}
	return 2 * int(from*levels+to)
}
