package report

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"strconv"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/workload"
)

// EndToEndName is SimAI's name for the file that WriteEndToEnd writes.
const EndToEndName = "ncclFlowModel_EndToEnd.csv"

// runName is what SimAI calls every run.
const runName = "test1"

// WriteEndToEnd writes rank 0's account with the layout and formulas of SimAI,
// odd ones included, so that scripts written for its file keep working.
func WriteEndToEnd(w io.Writer, a workload.Account) error {
	out := bufio.NewWriter(w)
	writeShares(out, a)
	fmt.Fprint(out, "layer_name,"+runName+",fwd compute,wg compute,ig compute,fwd exposed comm,wg exposed comm,ig exposed comm,"+
		"fwd total comm,algbw,busbw,wg total comm,algbw,busbw,ig total comm,algbw,busbw,workload finished at\n")

	var sums [3]workload.PhaseAccount
	var line []byte // fmt would take seconds over a million rows
	for row := range a.Layers {
		phases := shownPhases(&a, row)
		line = appendTimes(line[:0], a.Layers[row].Name, &phases)
		for i, p := range phases {
			algbw, busbw := bandwidths(p, a.Passes)
			line = appendTimeCell(line, p.Comm)
			line = appendCFloat(append(line, ','), algbw, 6)
			line = appendCFloat(append(line, ','), busbw, 6)
			sums[i].Compute += p.Compute
			sums[i].Exposed += p.Exposed
			sums[i].Comm += p.Comm
		}
		line = append(appendTimeCell(line, a.Step), '\n')
		_, _ = out.Write(line)
	}
	_, _ = out.Write(appendTimes(nil, "SUM", &sums))
	for _, p := range sums {
		fmt.Fprintf(out, ",%s,NONE,NONE", microseconds(p.Comm))
	}
	fmt.Fprintf(out, "\ntotal exposed comm,%s,total comp,%s,total time,%s\n",
		microseconds(a.Step-a.Compute), microseconds(a.Compute), microseconds(a.Step))
	return out.Flush()
}

// shownPhases returns a row's fwd, wg and ig figures as SimAI counts them.
func shownPhases(a *workload.Account, row int) [3]workload.PhaseAccount {
	fwd, wg, ig := a.Layers[row].Fwd, a.Layers[row].WG, a.Layers[row].IG
	if a.Layout.VPP > 0 { // a job, which SimAI does not count
		return [...]workload.PhaseAccount{fwd, wg, ig}
	}
	if row > 0 {
		wg.Exposed -= wg.Drained
	}
	for _, p := range []*workload.PhaseAccount{&fwd, &ig} {
		if p.Group == workload.DPEP {
			p.Ranks = int32(a.Layout.TP)
		}
	}
	if wg.Group == workload.EP {
		wg.Ranks = int32(a.Layout.DP)
	}
	wg.Ranks /= int32(max(a.FormulaStages, 1))
	return [...]workload.PhaseAccount{fwd, wg, ig}
}

// writeShares writes the first two lines, which divide up the step.
func writeShares(out *bufio.Writer, a workload.Account) {
	var exposed workload.GroupTimes
	for row := range a.Layers {
		phases := shownPhases(&a, row)
		fwd, wg, ig := phases[0], phases[1], phases[2]
		if wg.Group == workload.DPEP {
			exposed.DPEP += wg.Exposed
		} else {
			exposed.DP += wg.Exposed
		}
		if fwd.Group == workload.EP {
			exposed.EP += fwd.Exposed + ig.Exposed
		} else {
			exposed.TP += fwd.Exposed + ig.Exposed
		}
	}
	if by := a.ExposedBy; a.Layout.VPP > 0 { // a job's phases do not tell their groups
		exposed = workload.GroupTimes{TP: by.TP + by.CP, DP: by.DP, EP: by.EP + by.ETP, DPEP: by.DPEP}
	}
	fmt.Fprint(out, "File name, Expose DP comm, Expose DP_EP comm, Expose TP comm, Expose_EP_comm, Expose_PP_comm, "+
		"bubble time, total comp, total exposed comm, Total time\n"+runName)
	bubble := a.Bubble + engine.Time(a.FormulaBubble)
	total := float64(a.Step) / 1e3
	for _, ns := range []engine.Time{exposed.DP, exposed.DPEP, exposed.TP, exposed.EP, a.ExposedBy.PP, bubble, a.Compute, a.Step - a.Compute} {
		us := float64(ns) / 1e3
		fmt.Fprintf(out, ", %s (%s%%)", cFloat(us, 0), cFloat(us/total*100, 2))
	}
	fmt.Fprintf(out, ", %s\n", cFloat(total, 0))
}

// appendTimes starts a line with its name and its compute and exposed times.
func appendTimes(line []byte, name string, phases *[3]workload.PhaseAccount) []byte {
	line = append(append(line, TextCell(name)...), ","+runName...)
	for i := range phases {
		line = appendTimeCell(line, phases[i].Compute)
	}
	for i := range phases {
		line = appendTimeCell(line, phases[i].Exposed)
	}
	return line
}

func appendTimeCell(line []byte, t engine.Time) []byte {
	return append(appendMicroseconds(append(line, ','), t), "000"...)
}

// bandwidths returns GiB/s, rounded to single precision where SimAI rounds.
func bandwidths(p workload.PhaseAccount, passes int) (algbw, busbw float64) {
	alg := float32(float64(p.Bytes) * float64(passes) / (float64(p.Comm) / 1e3) * 1e6 / (1 << 30))
	ranks := max(p.Ranks, 1)
	switch p.Collective {
	case workload.None:
	case workload.Broadcast:
		busbw = float64(alg)
	case workload.AllReduce:
		busbw = float64(alg*2*float32(ranks-1)) / float64(ranks)
	default:
		busbw = float64(alg*float32(ranks-1)) / float64(ranks)
	}
	return float64(alg), float64(float32(busbw))
}

// microseconds prints a time exactly, with six decimals.
func microseconds(t engine.Time) string {
	return string(appendMicroseconds(nil, t)) + "000"
}

func cFloat(x float64, decimals int) string { return string(appendCFloat(nil, x, decimals)) }

// appendCFloat prints as C's printf does on x86, where 0/0 has its sign bit set.
func appendCFloat(text []byte, x float64, decimals int) []byte {
	switch {
	case math.IsNaN(x):
		return append(text, "-nan"...)
	case math.IsInf(x, 1):
		return append(text, "inf"...)
	}
	return strconv.AppendFloat(text, x, 'f', decimals, 64)
}
