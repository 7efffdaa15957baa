package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/weftsim/weft/internal/textfile"
)

// variablePrefix begins the names of SimAI's environment variables.
const variablePrefix = "AS_"

// warnOfVariables returns the hook of a command that reads the variables of the
// given settings. It tells of every other one of SimAI's kind, and of those that
// a flag overrides.
func warnOfVariables(settings []setting) cli.BeforeFunc {
	return func(c *cli.Context) error {
		for _, entry := range slices.Sorted(slices.Values(os.Environ())) {
			name, value, _ := strings.Cut(entry, "=")
			if value = strings.TrimSpace(value); value == "" || !strings.HasPrefix(strings.ToUpper(name), variablePrefix) {
				continue
			}
			if reason := whyUnread(c, settings, name); reason != "" {
				warn(c, []string{fmt.Sprintf("%s has no effect: %s", name, reason)})
			}
		}
		return nil
	}
}

// whyUnread returns "" for a variable that is read, or that is another program's.
func whyUnread(c *cli.Context, settings []setting, variable string) string {
	var known []string
	for _, s := range settings {
		switch {
		case s.env == variable && c.IsSet(s.name):
			return "--" + s.name + " wins over it"
		case s.env == variable:
			return ""
		case s.env != "":
			known = append(known, s.env)
		}
	}
	meant, isNear := nearestVariable(variable, known)
	switch {
	case isNear && !slices.ContainsFunc(runSettings(), func(s setting) bool { return s.env == variable }):
		return "did you mean " + meant + "?"
	case strings.HasPrefix(variable, variablePrefix):
		return fmt.Sprintf("%s reads only %s", c.Command.HelpName, strings.Join(known, ", "))
	default:
		return ""
	}
}

// nearestVariable also knows a name that goes on too long, or stops short.
func nearestVariable(variable string, known []string) (meant string, found bool) {
	upper := strings.ToUpper(variable)
	if i := slices.IndexFunc(known, func(name string) bool { return strings.HasPrefix(upper, name) || strings.HasPrefix(name, upper+"_") }); i >= 0 {
		return known[i], true
	}
	return textfile.Nearest(variable, known)
}
