package page

import (
	"fmt"
	"slices"

	"github.com/weftsim/weft/internal/report"
)

// IsFlow reports whether the run was at flow fidelity, whose counts of packets mean nothing.
func (r *run) IsFlow() bool { return r.ContendedShare != nil }

// Contended returns the contended share of a run at flow fidelity.
func (r *run) Contended() string { return report.ContendedPercent(*r.ContendedShare) }

// contention is the verdict's sentence on a run at flow fidelity.
func (r *run) contention() string {
	if !r.IsFlow() {
		return ""
	}
	return fmt.Sprintf("The run was at flow fidelity, and %s.", report.Contention(*r.ContendedShare))
}

// doubts has no figure of the run's own, so that a comparison gives it once.
func (r *run) doubts() []string {
	if !report.IsDoubtful(r.ContendedShare) {
		return nil
	}
	return []string{report.Doubt()}
}

// HasFlows reports whether a ranked run was at flow fidelity.
func (c *comparison) HasFlows() bool { return slices.ContainsFunc(c.Ranked, (*entry).IsFlow) }

// OnlyFlows reports whether every ranked run was.
func (c *comparison) OnlyFlows() bool {
	return !slices.ContainsFunc(c.Ranked, func(e *entry) bool { return !e.IsFlow() })
}
