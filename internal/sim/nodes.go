package sim

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weftsim/weft/internal/census"
	"github.com/weftsim/weft/netmodel"
)

// LinkFailure is a value of --fail-link. An end with a name gets its number once the
// fabric is known, and any other its name.
type LinkFailure struct {
	netmodel.Failure
	AName string `json:"a_name,omitempty"`
	BName string `json:"b_name,omitempty"`
}

// locateFailures gives each end of the failures both its number and its name.
func locateFailures(given []LinkFailure, nodes *census.Census) (located []LinkFailure, err error) {
	locate := func(number *int, name *string) {
		if *name != "" {
			var unknown error
			if *number, unknown = nodes.Number(*name); unknown != nil {
				err = errors.Join(err, fmt.Errorf("--fail-link: %w", unknown))
			}
		}
		*name = nodes.Name(*number)
	}
	located = slices.Clone(given)
	for i := range located {
		f := &located[i]
		locate(&f.A, &f.AName)
		locate(&f.B, &f.BName)
	}
	return located, err
}

// failures returns those of the config and of the flags.
func failures(in *Inputs, settings *Settings) []netmodel.Failure {
	all := slices.Clone(in.Config.Network.Failures)
	for _, f := range settings.Failures {
		all = append(all, f.Failure)
	}
	return all
}

// The fabric knows its nodes by number only, and this is how its messages speak of them.
var nodeInMessage = regexp.MustCompile(`(?:\bnode|\bswitch|\(to) (\d+)|\blink (\d+)-(\d+)`)

// nodeLegend returns the names of the nodes in a message, to go at its end.
func nodeLegend(message string, nodes *census.Census) string {
	var names []string
	for _, match := range nodeInMessage.FindAllStringSubmatch(message, -1) {
		for _, digits := range match[1:] {
			if number, err := strconv.Atoi(digits); err == nil {
				// That node 6 is gpu6 goes without saying.
				name := nodes.Name(number)
				if entry := digits + " is " + name; name != digits && name != census.Name(census.GPU, number) && !slices.Contains(names, entry) {
					names = append(names, entry)
				}
			}
		}
	}
	if len(names) == 0 {
		return ""
	}
	return " (node " + strings.Join(names, ", ") + ")"
}

// withNodeNames returns any error as it is if there is no packet fabric.
func withNodeNames(err error, nodes *census.Census) error {
	if err == nil || nodes == nil {
		return err
	}
	return fmt.Errorf("%w%s", err, nodeLegend(err.Error(), nodes))
}
