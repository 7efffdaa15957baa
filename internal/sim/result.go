package sim

import (
	"io"
	"slices"
	"time"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/report"
)

// Result is what a run found.
type Result struct {
	Summary   report.Summary
	Execution report.Execution
	Engine    engine.Stats
	Settings  Settings
	Warnings  []string
}

// warn adds to the terminal's warnings and to those of run.json.
func (r *Result) warn(warnings ...string) {
	r.Warnings, r.Execution.Warnings = append(r.Warnings, warnings...), append(r.Execution.Warnings, warnings...)
}

// result sums up a run in which everything before reached has happened.
func (s *Simulation) result(reached engine.Time, runErr error) *Result {
	r := &Result{Summary: s.summary(reached, runErr == nil), Engine: s.network.Stats(), Settings: s.settings}
	r.Warnings = slices.Concat(monitorWarnings(&s.setup, r.Summary.Finish), networkWarnings(&s.setup, r.Summary.Finish, runErr == nil),
		idleAfterRun(&s.setup, r.Summary.Finish, runErr == nil), s.load.warnings())
	status := s.load.Status()
	r.Execution = report.Execution{
		Format: report.Format, Version: Version(), Fidelity: s.Fidelity(), Settings: s.settings,
		Workers: s.settings.Workers, Threads: len(r.Engine.Workers), LPs: s.network.Layout().Sites,
		Events: r.Engine.Events, Windows: r.Engine.Windows,
		WallSeconds: time.Since(s.created).Seconds(), PeakMemoryBytes: PeakMemoryBytes(),
		Replay: report.Replay{Collectives: status.Replayed, Declined: status.Declined, Flows: status.ReplayedFlows, Stretches: status.Stretches, SkippedHops: s.skippedHops()},
	}
	r.Execution.Warnings = slices.Concat(s.inputs.warnings, s.warnings, r.Warnings)
	for _, worker := range r.Engine.Workers {
		r.Execution.BusySeconds += worker.Busy.Seconds()
		r.Execution.BarrierSeconds += worker.Waiting.Seconds()
	}
	if runErr != nil {
		r.Execution.Error = runErr.Error()
	}
	return r
}

func (s *Simulation) skippedHops() int64 {
	if s.fabric == nil {
		return 0
	}
	return s.fabric.SkippedHops()
}

func (s *Simulation) summary(reached engine.Time, complete bool) report.Summary {
	c := s.network.Counters()
	summary := report.Summary{
		Format: report.Format, Complete: complete, Fidelity: s.Fidelity(), ContendedShare: contendedShare(&s.setup),
		Flows: c.Flows, Bytes: c.Bytes, PacketHops: c.PacketHops,
		ECNMarks: c.ECNMarks, PFCPauses: c.PFCPauses, Drops: c.Drops, Retransmits: c.Retransmits, Trims: c.Trims, OutOfOrder: c.OutOfOrder,
	}
	if s.nodes != nil {
		summary.Hardware = &s.nodes.Hardware
	}
	s.load.summarise(&summary, reached)
	return summary
}

func (s *Simulation) details(summary *report.Summary) report.Details {
	details := report.NewDetails(summary, s.network.Counters())
	if s.wired != nil {
		details.Fabric = report.NewFabricDetails(s.wired.Ports(), s.nodes, summary.Finish)
	}
	s.load.detail(summary, &details)
	return details
}

// resultFiles puts summary.json last, so that whoever sees it finds the rest.
func (s *Simulation) resultFiles() []resultFile {
	return append(s.load.files(), []resultFile{
		{report.DetailsName, func(w io.Writer, r *Result) error { return report.WriteDetails(w, s.details(&r.Summary)) }},
		{report.ExecutionName, func(w io.Writer, r *Result) error { return report.WriteJSON(w, r.Execution) }},
		{report.SummaryName, func(w io.Writer, r *Result) error { return report.WriteSummary(w, r.Summary) }},
	}...)
}
