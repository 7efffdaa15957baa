package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/workload"
	"github.com/weftsim/weft/netmodel"
)

// DetailsName is the name of the file that holds Details.
const DetailsName = "details.json"

// The lengths of the lists in Details.
const (
	maxLayers      = 8
	maxNameRunes   = 80
	maxCollectives = 16
	maxSlowRanks   = 4 // by finish, and as many again by compute
)

// Details holds what a report shows beyond the Summary. Like that, it holds
// simulated facts only. Its size is bounded whatever the GPUs and the rows.
type Details struct {
	Format   int  `json:"format"`
	Complete bool `json:"complete"`
	// Finish and PacketHops repeat the summary's, to tie the two files together.
	Finish     engine.Time `json:"finish_ns"`
	PacketHops int64       `json:"packet_hops"`

	Layers      []LayerTotal      `json:"layers"`
	Timelines   []Timeline        `json:"timelines"`
	Collectives []CollectiveTotal `json:"collectives"`
	// Slowdowns is netmodel.Counters.Slowdowns, without the zeros at its end.
	Slowdowns []int64        `json:"slowdowns"`
	Ranks     *RankDetails   `json:"ranks,omitempty"`  // of a complete run
	Fabric    *FabricDetails `json:"fabric,omitempty"` // of a packet fabric

	Progress *Progress       `json:"progress,omitempty"` // of an incomplete training step
	Traffic  *TrafficDetails `json:"traffic,omitempty"`  // of a traffic matrix
	Jobs     []Details       `json:"jobs,omitempty"`     // of a jobs file, each without the network's
}

// LayerTotal sums rank 0's times over the rows of one name. A wait for a call in a
// queue is exposed in the row of the call that ran there.
type LayerTotal struct {
	Name    string      `json:"name"`
	Rows    int         `json:"rows"`
	Compute engine.Time `json:"compute_ns"`
	Exposed engine.Time `json:"exposed_ns"`
}

// CollectiveTotal sums the finished calls of one shape that a rank takes part in.
type CollectiveTotal struct {
	CollectiveShape
	Algorithm string `json:"algorithm"`
	Calls     int    `json:"calls"`
	// Running is rank 0's, from leaving the queue until the update delay begins.
	Running engine.Time `json:"running_ns"`
	// LastRank is the time to the last rank of the slowest set, which the rank
	// SlowestSet stands for, as in collectives.Timing. It is 0 in a result that
	// was written without it, and until a whole set has finished a call.
	LastRank   engine.Time `json:"last_rank_ns"`
	SlowestSet int         `json:"slowest_set"`
	// Exposed is their part of the critical path, or without one of rank 0's waits.
	Exposed engine.Time `json:"exposed_ns"`
}

// CollectiveShape is what the calls of one CollectiveTotal have in common.
type CollectiveShape struct {
	Op    string `json:"operation"`
	Group string `json:"group"`
	Ranks int    `json:"ranks"`
	Bytes int64  `json:"bytes"`
}

// RankDetails holds the ranks that finished last, and any that computed longer
// than the median.
type RankDetails struct {
	MedianFinish  engine.Time `json:"median_finish_ns"`
	MedianCompute engine.Time `json:"median_compute_ns"`
	Slowest       []RankTotal `json:"slowest"`
}

// RankTotal sums up one rank.
type RankTotal struct {
	Rank    int         `json:"rank"`
	Finish  engine.Time `json:"finish_ns"`
	Compute engine.Time `json:"compute_ns"`
}

// NewDetails returns the details that any kind of work has.
func NewDetails(summary *Summary, counters netmodel.Counters) Details {
	d := Details{
		Format: Format, Complete: summary.Complete, Finish: summary.Finish, PacketHops: summary.PacketHops,
		Layers: []LayerTotal{}, Timelines: []Timeline{}, Collectives: []CollectiveTotal{}, Slowdowns: counters.Slowdowns[:],
	}
	for len(d.Slowdowns) > 0 && d.Slowdowns[len(d.Slowdowns)-1] == 0 {
		d.Slowdowns = d.Slowdowns[:len(d.Slowdowns)-1]
	}
	return d
}

// AddTraining sums up a training step. The history holds either the first rank of
// every stage or all ranks.
func (d *Details) AddTraining(summary *Summary, h History, accounts *Accounts, run *collectives.Runtime) {
	d.Layers, d.Timelines = layerTotals(summary.Layers, accounts.waitsByRow), h.drawTimelines()
	if d.Collectives = accounts.collectiveTotals(run, summary.Complete); summary.Complete {
		d.Ranks = rankDetails(run.Totals())
	}
}

// WriteDetails does not indent, which would take longer than all the rest.
func WriteDetails(w io.Writer, d Details) error { return json.NewEncoder(w).Encode(d) }

func layerTotals(rows []workload.LayerAccount, waitsByRow map[int32]engine.Time) []LayerTotal {
	var totals []LayerTotal
	index := map[string]int{}
	for i := range rows {
		row := &rows[i]
		at, known := index[row.Name]
		if !known {
			at, index[row.Name] = len(totals), len(totals)
			totals = append(totals, LayerTotal{Name: row.Name})
		}
		totals[at].Rows++
		totals[at].Compute += row.Fwd.Compute + row.IG.Compute + row.WG.Compute
		totals[at].Exposed += waitsByRow[int32(i)]
	}
	return longestLayers(totals)
}

// longestLayers returns those that Details has room for.
func longestLayers(totals []LayerTotal) []LayerTotal {
	totals = largestOf(totals, maxLayers, func(l *LayerTotal) float64 { return float64(l.Compute + l.Exposed) })
	for i := range totals {
		totals[i].Name = cutOff(totals[i].Name, maxNameRunes)
	}
	return totals
}

func cutOff(text string, runes int) string { return fmt.Sprintf("%.*s", runes, text) }

func ranksOf(call *collectives.Call) int {
	if call.Op == collectives.Transfer {
		return 2
	}
	return call.Group.Size
}

// Compare orders shapes by group, operation and size.
func (s CollectiveShape) Compare(other CollectiveShape) int {
	return cmp.Or(cmp.Compare(s.Group, other.Group), cmp.Compare(s.Op, other.Op), cmp.Compare(s.Bytes, other.Bytes), s.Ranks-other.Ranks)
}

// Time returns how long the calls took: to their last rank, where that is known.
func (c CollectiveTotal) Time() engine.Time { return cmp.Or(c.LastRank, c.Running) }

// BusBandwidth returns GB/s as nccl-tests defines it.
func (c CollectiveTotal) BusBandwidth() float64 {
	return float64(c.Bytes) * float64(c.Calls) / float64(max(c.Time(), 1)) * BusFactor(c.Op, c.Ranks)
}

// BusFactor is the share of an operation's buffer that must cross each rank's link.
func BusFactor(op string, ranks int) float64 {
	switch others := float64(ranks-1) / float64(max(ranks, 1)); op {
	case collectives.Broadcast.String(), collectives.Transfer.String():
		return 1
	case collectives.AllReduce.String():
		return 2 * others
	default:
		return others
	}
}

func rankDetails(totals []collectives.RankTotals) *RankDetails {
	ranks := make([]RankTotal, len(totals))
	finishes, computes := make([]engine.Time, len(totals)), make([]engine.Time, len(totals))
	for rank, t := range totals {
		ranks[rank], finishes[rank], computes[rank] = RankTotal{rank, t.Finish, t.Compute}, t.Finish, t.Compute
	}
	d := &RankDetails{MedianFinish: median(finishes), MedianCompute: median(computes)}
	d.Slowest = largestOf(ranks, maxSlowRanks, func(r *RankTotal) float64 { return float64(r.Compute - d.MedianCompute) })
	for _, late := range largestOf(ranks, maxSlowRanks, func(r *RankTotal) float64 { return float64(r.Finish) }) {
		if !slices.Contains(d.Slowest, late) {
			d.Slowest = append(d.Slowest, late)
		}
	}
	return d
}

func median(times []engine.Time) engine.Time {
	slices.Sort(times)
	return times[(len(times)-1)/2]
}
