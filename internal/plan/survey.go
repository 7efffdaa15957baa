package plan

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/job"
	"github.com/weftsim/weft/internal/training"
)

// maxLayouts keeps a survey to minutes and a few GB: a layout takes some 10 µs, and 200 bytes if it fits.
const maxLayouts = 10_000_000

// Candidate is a layout that keeps the job's rules.
type Candidate struct {
	Layout
	MemoryBytes int64
	Least       engine.Time // that its step takes; only known if it fits in memory

	number int // in the order of listing
}

// Survey is what can be said of a space without simulating.
type Survey struct {
	Layouts int         // that keep the job's rules
	Fitting []Candidate // in the order of their least times

	smallest Candidate
}

// Survey refuses a space that is too large, or in which no layout fits.
func (s *Space) Survey(ctx context.Context) (*Survey, error) {
	parts, layouts, err := s.divide(ctx)
	if err != nil {
		return nil, err
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, told := 0, time.Now(); i < len(parts) && ctx.Err() == nil; i++ {
		if time.Since(told) >= s.logInterval {
			fmt.Fprintf(s.Log, "progress: %d%% of %d layouts listed\n", 100*parts[i].first/layouts, layouts)
			told = time.Now()
		}
		group.Go(func() error { return parts[i].survey(ctx, s) })
	}
	if err := cmp.Or(group.Wait(), context.Cause(ctx)); err != nil {
		return nil, err
	}
	whole, fitting := &Survey{Layouts: layouts}, make([][]Candidate, len(parts))
	for i, p := range parts {
		if fitting[i] = p.fitting; i == 0 || p.smallest.MemoryBytes < whole.smallest.MemoryBytes {
			whole.smallest = p.smallest
		}
	}
	if whole.Fitting = slices.Concat(fitting...); len(whole.Fitting) == 0 {
		return nil, refuse(s, whole)
	}
	// A stable sort of millions would take many times as long.
	slices.SortFunc(whole.Fitting, func(a, b Candidate) int { return cmp.Or(cmp.Compare(a.Least, b.Least), a.number-b.number) })
	return whole, nil
}

// part is the layouts of one split, of which there is at least one. One goroutine surveys it.
type part struct {
	split job.Parallel
	first int // the number of its first layout

	fitting  []Candidate
	smallest Candidate
}

// divide counts the layouts, which takes a few hundredths of the time of their survey.
func (s *Space) divide(ctx context.Context) (parts []part, layouts int, err error) {
	for split := range s.splits() {
		first := layouts
		for range s.layouts(split) {
			layouts++
		}
		switch {
		case ctx.Err() != nil:
			return nil, 0, context.Cause(ctx)
		case layouts > maxLayouts:
			return nil, 0, refuseSize(s)
		case layouts > first:
			parts = append(parts, part{split: split, first: first})
		}
	}
	return parts, layouts, nil
}

func (p *part) survey(ctx context.Context, s *Space) error {
	idle, number := training.NewIdleCluster(s.nccl, s.GPUs), p.first
	for layout := range s.layouts(p.split) {
		step, _ := s.Step(layout)
		c := Candidate{Layout: layout, MemoryBytes: step.Memory().Bytes(), number: number}
		if number == p.first || c.MemoryBytes < p.smallest.MemoryBytes {
			p.smallest = c
		}
		if step.Fits() {
			c.Least = training.LeastTime(step, idle)
			p.fitting = append(p.fitting, c)
		}
		if number++; ctx.Err() != nil {
			break
		}
	}
	return context.Cause(ctx)
}
