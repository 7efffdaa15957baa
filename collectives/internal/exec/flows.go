package exec

import (
	"fmt"
	"strings"

	"github.com/weftsim/weft/collectives/internal/schedule"
	"github.com/weftsim/weft/collectives/internal/tag"
	"github.com/weftsim/weft/collectives/internal/traffic"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// This file joins a job's single flows to the ranks. A rank's script ends once the
// last flow to it has finished.

// watchingShard is a shard whose triggers need two more callbacks for each flow.
type watchingShard struct{ *shard }

// Arrived implements netmodel.ArrivalClient.
func (s watchingShard) Arrived(m netmodel.Message) {
	s.enter(s.site.Now())
	s.options.Traffic.Arrived(s.site, tag.Flow(m.Tag))
}

// Finished implements netmodel.FinishClient.
func (s watchingShard) Finished(_ int32, finished uint64) {
	s.enter(s.site.Now())
	s.options.Traffic.Finished(s.site, tag.Flow(finished))
}

func (s *shard) deliverFlow(m netmodel.Message) {
	s.options.Traffic.Delivered(s.site, m)
	if r := s.byNode[m.To]; r.script.blockedOn == allCalls && !s.options.Traffic.Awaits(r.id) {
		r.script.lastDone = s.now
		r.script.resume()
	}
}

// addSentFlows makes a rank finish no sooner than the flows that it sent. It does
// not wait for those, as most sites are not told when they end.
func addSentFlows(totals []RankTotals, s *schedule.Schedule, run *traffic.Run) {
	for flow, times := range run.Times {
		sender := &totals[s.Job.Traffic.Flows[flow].From]
		sender.Finish = max(sender.Finish, times.Finish)
	}
}

// describeAwaitedFlows returns what a rank of a stalled run waits for. The flows
// that have started come first, as they hold up the others.
func describeAwaitedFlows(r *rank, awaited []int32) string {
	var parts []string
	for _, started := range [...]bool{true, false} {
		for _, flow := range awaited {
			if start := r.shard.options.Traffic.Times[flow].Start; len(parts) < receivesShown && started == (start != engine.Never) {
				parts = append(parts, describeFlow(r.shard.schedule, flow, start))
			}
		}
	}
	if len(awaited) > receivesShown {
		parts = append(parts, fmt.Sprintf("%d more flows", len(awaited)-receivesShown))
	}
	return fmt.Sprintf("  rank %d waits for %s", r.id, strings.Join(parts, "; and "))
}

// awaitedFlows returns the flows that have not finished, by their receivers.
func awaitedFlows(s *schedule.Schedule, run *traffic.Run) map[int32][]int32 {
	awaited := map[int32][]int32{}
	for flow := 0; run != nil && flow < len(run.Times); flow++ {
		if to := s.Job.Traffic.Flows[flow].To; run.Times[flow].Finish == engine.Never {
			awaited[to] = append(awaited[to], int32(flow))
		}
	}
	return awaited
}
