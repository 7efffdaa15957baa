package main

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/weftsim/weft/internal/sim"
	"github.com/weftsim/weft/internal/textfile"
)

// observationSettings are those of sim.Observation.
func observationSettings() []setting {
	return slices.Concat([]setting{maxTimeSetting()}, endpointSettings(), []setting{
		fileOf("metrics-file", "", "write the final metrics to `FILE`, for a textfile collector", func(s *sim.Settings) *string { return &s.MetricsFile }),
		switchOf("trace", "", "write trace.json, a timeline for Perfetto", func(s *sim.Settings) *bool { return &s.Trace }),
		{name: "trace-ranks", usage: "trace the ranks in `LIST` (0,8-15 or all)", byDefault: "all of up to 16, or of a matrix; else each stage's first, or 16 of a Chakra trace", set: setTraceRanks},
		switchOf("monitors", "", "write the queue, bandwidth, rate and CNP monitor files; turns replay off",
			func(s *sim.Settings) *bool { return &s.Monitors }),
	})
}

func maxTimeSetting() setting {
	return setting{name: "max-time", usage: "stop after this wall `TIME` (90s, 1h30m) and keep what is finished", set: setMaxTime}
}

func setMaxTime(s *sim.Settings, value string) (err error) {
	if s.MaxTime, err = parseWallTime(value); err != nil || s.MaxTime <= 0 {
		return textfile.Unexpected(value, "a positive time with its unit, such as 90s, 20m or 1h30m")
	}
	return nil
}

func parseWallTime(value string) (time.Duration, error) {
	// --stop-at, like a topology file, spells minutes min.
	return time.ParseDuration(strings.Replace(value, "min", "m", 1))
}

func setTraceRanks(s *sim.Settings, value string) error {
	s.Trace = true
	if strings.EqualFold(value, "all") {
		s.TraceRanks = []sim.RankRange{{First: 0, Last: -1}}
		return nil
	}
	for part := range strings.SplitSeq(value, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, errFirst := parseRank(strings.TrimSpace(from), 0)
		last, errLast := parseRank(strings.TrimSpace(to), first)
		if errors.Join(errFirst, errLast) != nil {
			return textfile.Unexpected(value, "ranks and rising ranges between commas, such as 0,8-15, or all")
		}
		s.TraceRanks = append(s.TraceRanks, sim.RankRange{First: int(first), Last: int(last)})
	}
	return nil
}
