package plan

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/training"
)

// Candidate is a layout that keeps the job's rules.
type Candidate struct {
	Layout
	MemoryBytes int64
	Least       engine.Time // that its step takes; only known if it fits in memory
}

// Survey is what can be said of a space without simulating.
type Survey struct {
	Layouts int         // that keep the job's rules
	Fitting []Candidate // in the order of their least times

	smallest Candidate
}

// Survey refuses a space in which no layout fits.
func (s *Space) Survey(ctx context.Context) (*Survey, error) {
	splits := slices.Collect(s.splits())
	parts := make([]Survey, len(splits))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, split := range splits {
		if ctx.Err() != nil {
			break
		}
		group.Go(func() error {
			idle := training.NewIdleCluster(s.nccl, s.GPUs)
			for step := range s.steps(split) {
				if parts[i].add(step, idle); ctx.Err() != nil {
					break
				}
			}
			return context.Cause(ctx)
		})
	}
	if err := cmp.Or(group.Wait(), context.Cause(ctx)); err != nil {
		return nil, err
	}
	whole := &Survey{}
	for _, part := range parts {
		whole.count(part.Layouts, part.smallest)
		whole.Fitting = append(whole.Fitting, part.Fitting...)
	}
	if len(whole.Fitting) == 0 {
		return nil, refuse(s, whole)
	}
	slices.SortStableFunc(whole.Fitting, func(a, b Candidate) int { return cmp.Compare(a.Least, b.Least) })
	return whole, nil
}

func (v *Survey) add(step *training.Step, idle *training.IdleCluster) {
	c := Candidate{Layout: layoutOf(step.Job), MemoryBytes: step.Memory().Bytes()}
	if v.count(1, c); step.Fits() {
		c.Least = training.LeastTime(step, idle)
		v.Fitting = append(v.Fitting, c)
	}
}

func (v *Survey) count(layouts int, smallest Candidate) {
	if layouts > 0 && (v.Layouts == 0 || smallest.MemoryBytes < v.smallest.MemoryBytes) {
		v.smallest = smallest
	}
	v.Layouts += layouts
}
