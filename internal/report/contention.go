package report

import "fmt"

// doubtfulShare is the contended share from which packets should confirm a result of flows.
const doubtfulShare = 0.05

// ConfirmAdvice is what to say of a result whose share is doubtful.
const ConfirmAdvice = "flows leave out queues, PFC and congestion control; confirm this result with --fidelity packet"

// Doubt is the advice with its reason, and without the figure of any one run.
func Doubt() string {
	return fmt.Sprintf("the contended share is %g%% or more, and %s", 100*doubtfulShare, ConfirmAdvice)
}

// IsDoubtful takes a contended share, which is nil except at flow fidelity.
func IsDoubtful(share *float64) bool { return share != nil && *share >= doubtfulShare }

// ContendedPercent writes a contended share, and 0.0% only for none at all.
func ContendedPercent(share float64) string {
	if share > 0 && share < 0.0005 {
		return "<0.1%"
	}
	return fmt.Sprintf("%.1f%%", 100*share)
}

// Contention says what a contended share means, without a full stop.
func Contention(share float64) string {
	return ContendedPercent(share) + " of the bytes between servers were slowed at a switch's port"
}
