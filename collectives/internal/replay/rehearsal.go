package replay

import (
	"context"

	"github.com/weftsim/weft/collectives/internal/exec"
	"github.com/weftsim/weft/collectives/internal/placement"
	"github.com/weftsim/weft/collectives/internal/plan"
	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/collectives/internal/schedule"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// rehearse runs one phase as a job of its own on a private network, with each
// member starting at its offset. It returns when each finished, or nil if the run
// was interrupted. What lasts beyond the stop time is of no use wherever it
// starts, so the rehearsal has the same one.
func (r *Run) rehearse(ctx context.Context, network netmodel.Network, p schedule.Phase, offsets []engine.Time) []engine.Time {
	members := len(offsets)
	p.Group, p.Call = program.Group{Stride: 1, Size: members}, 0
	alone := *r.schedule
	alone.Job = program.Job{Ranks: members, Calls: []program.Call{{Op: p.Spec.Op, Bytes: p.Spec.Bytes, Group: p.Group}}}
	for _, offset := range offsets {
		alone.Job.Scripts = append(alone.Job.Scripts, []program.Step{{Kind: program.Idle, Duration: offset}, {Kind: program.Issue}})
	}
	alone.Cluster = plan.NewCluster(network, placement.Identity(members, members))
	alone.Phases, alone.Calls = []schedule.Phase{{}, p}, []schedule.Call{{Chunks: []uint32{1}}}
	executor := exec.New(network, &alone, exec.Options{StopAt: r.stopAt})
	if executor.Run(ctx, nil) != nil {
		return nil
	}
	finishes := make([]engine.Time, members)
	for member, totals := range executor.Totals() {
		finishes[member] = totals.Finish
	}
	return finishes
}
