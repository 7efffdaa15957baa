package main

import (
	"fmt"
	"strings"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/internal/sim"
	"github.com/weftsim/weft/internal/systemfile"
	"github.com/weftsim/weft/internal/textfile"
)

// Limits on flags.
const (
	maxPasses = 1_000_000
	maxScale  = 1e6
)

// systemSettings are the system file and ASTRA-sim's run options.
func systemSettings() []setting {
	return []setting{
		fileOf("system", "s", "ASTRA-sim system `FILE`: algorithms, chunks and scheduling (default: NCCL on a cluster, and SimAI's model of it on a topology)",
			func(s *sim.Settings) *string { return &s.SystemFile }),
		{name: "dims", usage: "arrange a topology's GPUs in dimensions of these `SIZES` (8x4x4)", byDefault: "GPUs per server by servers", set: setDims},
		countOf("passes", fmt.Sprintf("run the workload `N` times, at most %d", maxPasses), maxPasses, func(s *sim.Settings) *int { return &s.Passes }),
		countOf("queues-per-dim", "give each dimension `N` queues; rings in the upper half run anticlockwise", collectives.MaxQueues,
			func(s *sim.Settings) *int { return &s.QueuesPerDim }),
		scaleOf("comm-scale", "the workload's sizes", func(s *sim.Settings) *float64 { return &s.CommScale }),
		scaleOf("compute-scale", "the workload's compute times", func(s *sim.Settings) *float64 { return &s.ComputeScale }),
		scaleOf("injection-scale", "the system file's endpoint-delay", func(s *sim.Settings) *float64 { return &s.InjectionScale }),
	}
}

func countOf(name, usage string, most int64, field func(*sim.Settings) *int) setting {
	return setting{name: name, usage: usage, byDefault: "1", set: func(s *sim.Settings, value string) error {
		count, err := textfile.Whole(value, 1, most)
		*field(s) = int(count)
		return err
	}}
}

func scaleOf(name, what string, field func(*sim.Settings) *float64) setting {
	return setting{name: name, usage: "multiply " + what + " by `FACTOR`", byDefault: "1", set: func(s *sim.Settings, value string) (err error) {
		*field(s), err = textfile.Real(value, 0, maxScale)
		return err
	}}
}

func setDims(s *sim.Settings, value string) error {
	s.Dims = nil
	for field := range strings.SplitSeq(strings.ToLower(value), "x") {
		size, err := textfile.Whole(strings.TrimSpace(field), 1, systemfile.MaxRanks)
		if err != nil {
			return textfile.Unexpected(value, "sizes from 1 to %d joined by x, such as 8x4x4", systemfile.MaxRanks)
		}
		s.Dims = append(s.Dims, int(size))
	}
	if len(s.Dims) > systemfile.MaxDimensions {
		return fmt.Errorf("found %d dimensions, expected at most %d", len(s.Dims), systemfile.MaxDimensions)
	}
	return nil
}
