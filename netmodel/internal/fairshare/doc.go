// Package fairshare shares links among fluid flows max-min fairly, and tells when each
// flow ends. It knows no topology: a flow is some work, a peak rate and a list of links.
//
// # Reach
//
// A link is overloaded if its flows' peaks may add up to more than it carries. No other
// link can hold a flow back. So a set is the flows that overloaded links join, and a
// start or an end can move only the rates of its own set. Those are solved again once for
// all changes of an instant, in one of two ways:
//
//   - Where links have few flows, a change dies out within a few links. A ripple follows it.
//   - From a wide link, it reaches most of the set. The filler solves all of that, at a
//     fraction of a ripple's cost for each flow.
//
// An end matters only if one of its links is the bottleneck of a flow that goes on. So an
// all-to-all whose flows start together is solved about once: its fastest flows end first,
// and a bottleneck has no flows that are faster than those it holds back.
//
// # Patience
//
// In a crowd, which is a large and dense set, a start or an end may wait for other changes
// before the set is solved. It waits for at most 0.1% of its own flow's duration, and of the
// shortest that the last solve expected of any flow in the set. The flow itself is not late
// by this: an end is told on time, and a newcomer has its rate from its start. The waits
// add up, to under 0.5% of any flow's time in the tests.
//
// # Convoys
//
// A sender takes its flows a packet at a time, so a flow that is less than half a packet ahead
// of a newcomer is not ahead. Flows that allow it then share their progress.
//
// # The same bytes
//
// A result depends on the flows of the set and on differences of times, and not on the
// order of flows or links, nor on which sets share a Solver. Links whose shares tie
// are filled in one round at one level, so rounding errors fall alike in any order.
// Products are converted before they are added, which forbids fused multiply-adds.
package fairshare

const (
	wideFlows  = 64  // a link with more is wide
	crowdFlows = 512 // a set with more is large
	denseFlows = 3   // a set with so many on its mean link is dense
	patience   = 1024
)
