package main

import (
	"strings"
	"time"

	"github.com/weftsim/weft/internal/sim"
	"github.com/weftsim/weft/internal/textfile"
)

// observationSettings are those of sim.Observation.
func observationSettings() []setting {
	return []setting{
		{name: "max-time", usage: "stop after this wall `TIME` (90s, 1h30m) and keep what is finished", set: setMaxTime},
		switchOf("monitors", "", "write the queue, bandwidth, rate and CNP monitor files; turns replay off",
			func(s *sim.Settings) *bool { return &s.Monitors }),
	}
}

func setMaxTime(s *sim.Settings, value string) (err error) {
	// --stop-at, like a topology file, spells minutes min.
	if s.MaxTime, err = time.ParseDuration(strings.Replace(value, "min", "m", 1)); err != nil || s.MaxTime <= 0 {
		return textfile.Unexpected(value, "a positive time with its unit, such as 90s, 20m or 1h30m")
	}
	return nil
}
