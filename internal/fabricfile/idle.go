package fabricfile

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/netmodel"
)

// Changes records where a file departs from the defaults.
type Changes struct {
	file  string
	keys  textfile.Changes
	rates map[netmodel.Rate]int // the line of each, in the ECN maps
	lines map[string]int        // of every key that the file has, even at its default
}

// File returns what messages call the file, or "" if there is none.
func (c Changes) File() string { return c.file }

// Line returns where the file last gives a key, or 0.
func (c Changes) Line(key string) int { return c.lines[key] }

// Without returns the changes less a key whose value has been replaced.
func (c Changes) Without(key string) Changes {
	c.keys = maps.Clone(c.keys)
	delete(c.keys, key)
	return c
}

type controller struct {
	name string
	keys string // that it reads, between spaces
}

const (
	ecnMapKeys  = "KMIN_MAP KMAX_MAP PMAX_MAP"
	monitorKeys = "QLEN_MON_FILE BW_MON_FILE RATE_MON_FILE CNP_MON_FILE MON_START MON_END QLEN_MON_INTERVAL BW_MON_INTERVAL QP_MON_INTERVAL"
)

// controllers holds each CC_MODE that controls the rate.
var controllers = map[int]controller{
	1: {"DCQCN", "MIN_RATE RATE_AI RATE_HAI EWMA_GAIN ALPHA_RESUME_INTERVAL RATE_DECREASE_INTERVAL RP_TIMER FAST_RECOVERY_TIMES " +
		"CLAMP_TARGET_RATE ENABLE_QCN " + ecnMapKeys},
	3:  {"HPCC", "MIN_RATE RATE_AI U_TARGET MI_THRESH FAST_REACT MULTI_RATE SAMPLE_FEEDBACK INT_MULTI"},
	7:  {"TIMELY", "MIN_RATE RATE_AI RATE_HAI"},
	8:  {"DCTCP", "MIN_RATE DCTCP_RATE_AI EWMA_GAIN ENABLE_QCN " + ecnMapKeys},
	10: {"HPCC-PINT", "MIN_RATE RATE_AI U_TARGET MI_THRESH PINT_LOG_BASE PINT_PROB"},
}

type idleFinder struct{ textfile.IdleReport }

func (c Config) newIdleFinder() *idleFinder {
	return &idleFinder{textfile.IdleReport{Report: textfile.Report{File: c.Changes.file}, Unexplained: maps.Clone(c.Changes.keys)}}
}

// IdleWarnings tells of the settings that the file changes to no effect on a
// run on this topology, with or without monitors.
func (c Config) IdleWarnings(t *netmodel.Topology, monitors bool) []string {
	f := c.newIdleFinder()
	network := &c.Network
	f.Explain(!slices.Contains(t.Nodes, netmodel.Switch), "BUFFER_SIZE ENABLE_QCN ACK_HIGH_PRIO "+ecnMapKeys, "on a topology without network switches")
	if network.Transport == netmodel.UET {
		f.explainUET(t)
	}
	f.Explain(!network.MarkECN, ecnMapKeys, "with ENABLE_QCN 0")
	f.explainController(network)
	f.Explain(!network.Window, "VAR_WIN", "with HAS_WIN 0")
	f.Explain(!network.RewindToChunk && network.AckAfterBytes <= 1, "L2_CHUNK_SIZE", "unless L2_BACK_TO_ZERO is on or L2_ACK_INTERVAL is above 1")
	f.Explain(!slices.ContainsFunc(t.Links, func(l netmodel.Link) bool { return l.Loss == 0 }), "ERROR_RATE_PER_LINK",
		"as the topology gives every link a loss of its own")
	f.explainUnread()
	f.Explain(!monitors, monitorKeys, "without --monitors")
	if slices.ContainsFunc(strings.Fields(ecnMapKeys), func(key string) bool { return f.Unexplained[key] > 0 }) {
		f.explainRates(c, t)
	}
	return f.Warnings()
}

// explainUnread covers the keys that no run heeds.
func (f *idleFinder) explainUnread() {
	f.Explain(true, "PAUSE_TIME", "as a pause lasts until its resume")
	f.Explain(true, "FLOW_FILE", "as flows come from the workload")
	f.Explain(true, "TRACE_FILE TRACE_OUTPUT_FILE", "as Weft writes no packet trace")
}

func (f *idleFinder) explainUET(t *netmodel.Topology) {
	keys := "CC_MODE BUFFER_SIZE ACK_HIGH_PRIO VAR_WIN RATE_BOUND"
	if !slices.Contains(t.Nodes, netmodel.NVSwitch) { // NVLink keeps RoCE's window and ACKs
		keys += " HAS_WIN L2_ACK_INTERVAL L2_CHUNK_SIZE L2_BACK_TO_ZERO"
	}
	for _, c := range controllers { // Explain sorts them
		keys += " " + c.keys
	}
	f.Explain(true, keys, "under the transport uet, which has its own queues, window and controller")
}

func (f *idleFinder) explainController(network *netmodel.Config) {
	mode := network.Congestion.Mode
	chosen, controls := controllers[mode]
	under := fmt.Sprintf("under CC_MODE %d (%s)", mode, ControllerName(mode))
	read := strings.Fields(chosen.keys)
	heedsMarks := slices.Contains(read, "ENABLE_QCN")
	steersByMarks := network.Routing == netmodel.REPS
	f.Explain(!heedsMarks && !steersByMarks, "ENABLE_QCN "+ecnMapKeys, "on times "+under+", which does not heed ECN marks")
	if steersByMarks {
		read = append(read, strings.Fields("ENABLE_QCN "+ecnMapKeys)...)
	}

	var unread []string
	for _, other := range controllers { // Explain sorts them
		unread = append(unread, slices.DeleteFunc(strings.Fields(other.keys), func(key string) bool { return slices.Contains(read, key) })...)
	}
	f.Explain(true, strings.Join(unread, " "), under)
	f.Explain(!controls, "VAR_WIN", under)

	tuning := strings.Replace(chosen.keys, "ENABLE_QCN", "", 1)
	f.Explain(heedsMarks && !network.MarkECN, tuning, "with ENABLE_QCN 0, as "+chosen.name+" then sees no marks")
	f.Explain(!network.Pace && (!network.Window || !network.VariableWindow), tuning,
		"on times, as with RATE_BOUND 0 and no variable window nothing holds a flow to its rate")
}

// explainRates is silent if some port's rate is not in the maps, as that port
// borrows the thresholds of another.
func (f *idleFinder) explainRates(c Config, t *netmodel.Topology) {
	unused := maps.Clone(c.Changes.rates)
	for _, link := range t.Links {
		if t.Nodes[link.A] != netmodel.Switch && t.Nodes[link.B] != netmodel.Switch {
			continue
		}
		if _, listed := c.Network.ECN[link.Rate]; !listed {
			return
		}
		delete(unused, link.Rate)
	}
	// A file may well cover more rates than one topology has.
	if len(unused) == 0 || len(unused) < len(c.Changes.rates) {
		return
	}
	lowest := slices.Min(slices.Collect(maps.Keys(unused)))
	f.Warnf(unused[lowest], "the ECN maps have no effect: they change only rates that no switch port has, such as %g Gbit/s", float64(lowest)/1e9)
}
