package exec

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/weftsim/weft/collectives/internal/schedule"
	"github.com/weftsim/weft/engine"
)

// This file has the words that the stall report and the live view share. It reads only
// what never changes, so any goroutine may use it.

const longestName = 400 // in characters

// callName gives a graph's call the name of the rank's own node.
func callName(s *stream) string {
	r := s.rank
	if r.graph != nil {
		return plainName(r.shard.options.NodeName(r.id, s.node))
	}
	return plainName(r.shard.schedule.CallName(s.phase.Call))
}

// plainName keeps a user's text short, on its line, and from steering a terminal. It cuts
// out the middle, as a name ends with the operation.
func plainName(name string) string {
	runes := []rune(name)
	if len(runes) > longestName {
		runes = slices.Concat(runes[:longestName/2], []rune("..."), runes[len(runes)-longestName/2:])
	}
	var plain strings.Builder
	for _, r := range runes {
		if unicode.IsGraphic(r) {
			plain.WriteRune(r)
		} else {
			plain.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return plain.String()
}

// nodeWord is what goes before the number of a sender.
func nodeWord(r *rank) string {
	if r.graph != nil { // whose own parts are called nodes
		return "GPU"
	}
	return "node"
}

// describeFlow is for a single flow that has not finished.
func describeFlow(s *schedule.Schedule, flow int32, start engine.Time) string {
	name := plainName(s.CallName(flow))
	if start == engine.Never {
		return name + ", whose trigger has not fired"
	}
	return fmt.Sprintf("%s, started at %d ns", name, start)
}
