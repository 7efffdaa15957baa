package page

import (
	"path/filepath"
	"slices"
	"strings"
)

// settingCounts holds how many runs have each value of each setting that bears
// on a result.
type settingCounts struct {
	of   map[setting]int
	runs int
}

// bearingSettings keeps only the name of a file.
func bearingSettings(r *run) (bearing []setting) {
	harmless := []string{"replay", "reference", "monitors", "trace", "trace_ranks", "max_time_ns"}
	for _, s := range r.Settings() {
		if slices.Contains(inputKeys(), s.key) {
			s.Value = filepath.Base(s.Value)
		}
		if !slices.Contains(harmless, s.key) && !strings.HasPrefix(s.key, "metrics") {
			bearing = append(bearing, s)
		}
	}
	return bearing
}

func countSettings(runs []*run) settingCounts {
	counts := settingCounts{of: map[setting]int{}}
	for _, r := range runs {
		if len(r.Execution.Settings) > 0 {
			counts.runs++
		}
		for _, s := range bearingSettings(r) {
			counts.of[s]++
		}
	}
	return counts
}

// unusual lists the settings that a run does not share with most. A label is
// there to say the same.
func (c settingCounts) unusual(r *run) string {
	if r.Label != r.Path {
		return ""
	}
	rare := slices.DeleteFunc(bearingSettings(r), func(s setting) bool { return 2*c.of[s] > c.runs })
	return joined(rare, "; ", func(s setting) string { return s.Name + ": " + s.Value })
}
