package textfile

import (
	"cmp"
	"slices"
	"strings"
)

// Changes holds the line of each key that a file sets away from its default.
// Only those can be without effect in a way that its author would want to hear
// of: files are copied from samples that hold every key.
type Changes map[string]int

// IdleReport tells of each changed key once, for the first reason that applies.
type IdleReport struct {
	Report
	Unexplained Changes
}

// Explain warns, if the reason applies, that keys have no effect. The keys are
// between spaces, and the reason ends the sentence.
func (r *IdleReport) Explain(applies bool, keys, reason string) {
	var found []string
	for key := range strings.FieldsSeq(keys) {
		if applies && r.Unexplained[key] > 0 && !slices.Contains(found, key) {
			found = append(found, key)
		}
	}
	if len(found) == 0 {
		return
	}
	slices.SortFunc(found, func(a, b string) int {
		return cmp.Or(cmp.Compare(r.Unexplained[a], r.Unexplained[b]), cmp.Compare(a, b))
	})
	verb := "have"
	if len(found) == 1 {
		verb = "has"
	}
	r.Warnf(r.Unexplained[found[0]], "%s %s no effect %s", strings.Join(found, ", "), verb, reason)
	for _, key := range found {
		delete(r.Unexplained, key)
	}
}
