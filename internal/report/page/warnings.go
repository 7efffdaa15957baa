package page

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// maxUnfolded keeps the warnings from pushing the verdict off the first screen.
const maxUnfolded = 4

// warningList stands at the top of the page.
type warningList []string

// First returns the warnings that are not folded, which is all if only one would be.
func (l warningList) First() []string {
	if len(l) <= maxUnfolded+1 {
		return l
	}
	return l[:maxUnfolded]
}

// Rest returns the others.
func (l warningList) Rest() []string { return l[len(l.First()):] }

// runWarnings returns what the runs warned of, each text once. Of several runs
// it says which.
func runWarnings(runs []*run, noun string) (warnings []string) {
	givers := map[string][]*run{}
	for _, r := range runs {
		for _, text := range ownWarnings(r) {
			if givers[text] == nil {
				warnings = append(warnings, text)
			}
			if earlier := givers[text]; len(earlier) == 0 || earlier[len(earlier)-1] != r {
				givers[text] = append(earlier, r)
			}
		}
	}
	if len(runs) == 1 {
		return warnings
	}
	for i, text := range warnings {
		which := fmt.Sprintf("“%s”", givers[text][0].Label)
		switch n := len(givers[text]); {
		case n == len(runs):
			which = "every " + noun
		case n > 1:
			which += " and " + counted(n-1, "other")
		}
		warnings[i] = fmt.Sprintf("%s (in %s)", text, which)
	}
	return warnings
}

// ownWarnings gives the inputs of a sweep's point their bare names, as the paths
// are those of copies.
func ownWarnings(r *run) []string {
	warnings := slices.Concat(r.doubts(), r.Execution.Warnings)
	if r.Complete && r.Failure == "" && r.Execution.Error != "" { // of its repeats
		warnings = append(warnings, r.Execution.Error)
	}
	for _, key := range inputKeys() {
		var path string
		if r.Sweep == "" || json.Unmarshal(r.Execution.Settings[key], &path) != nil || path == "" {
			continue
		}
		for i := range warnings {
			warnings[i] = strings.ReplaceAll(warnings[i], path, filepath.Base(path))
		}
	}
	return warnings
}
