package sim

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weftsim/weft/internal/census"
)

// The fabric knows its nodes by number only, and this is how its messages speak of them.
var nodeInMessage = regexp.MustCompile(`(?:\bnode|\bswitch|\(to) (\d+)|\blink (\d+)-(\d+)`)

var failedFlow = regexp.MustCompile(`^at \d+ ns (?:the flow from )?node (\d+)`)

// failedSender returns the sender, if an error is that of a flow which has no route or gave up.
func failedSender(err error) (node int32, found bool) {
	match := failedFlow.FindStringSubmatch(fmt.Sprint(err))
	if match == nil {
		return 0, false
	}
	number, err := strconv.ParseInt(match[1], 10, 32)
	return int32(number), err == nil
}

// rankLine says what a rank waits for. It has users' names, and its nodes are those of a trace.
var rankLine = regexp.MustCompile(`(?m)^ +rank \d+ waits .*`)

// nodeLegend returns the names of the nodes in a message, to go at its end.
func nodeLegend(message string, nodes *census.Census) string {
	var names []string
	for _, match := range nodeInMessage.FindAllStringSubmatch(rankLine.ReplaceAllString(message, ""), -1) {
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

// withNodeNames returns any error as it is if there is no fabric.
func withNodeNames(err error, nodes *census.Census) error {
	if err == nil || nodes == nil {
		return err
	}
	return fmt.Errorf("%w%s", err, nodeLegend(err.Error(), nodes))
}
