package main

import (
	"bufio"
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/weftsim/weft/internal/chakra"
	"github.com/weftsim/weft/internal/sim"
)

// missingRanks returns why a trace cannot run, if it lacks the files of some ranks.
func missingRanks(inputs sim.Inputs) error {
	if inputs.Chakra == nil {
		return nil
	}
	if missing, isMissing := errors.AsType[chakra.MissingError](inputs.Chakra.CheckRanks(inputs.GPUs())); isMissing {
		return missing
	}
	return nil
}

// describePart is all that check can do for a part of a trace.
func describePart(c *cli.Context, inputs sim.Inputs, missing error) error {
	warn(c, []string{missing.Error()})
	w := bufio.NewWriter(c.App.Writer)
	line := outlineWriter(w)
	line("Cluster", "%s", describeCluster(inputs))
	writeChakra(line, inputs.Chakra)
	return runError(w.Flush())
}

func writeChakra(line closingLine, t *chakra.Trace) {
	c, ranks := t.Census(), fmt.Sprint(len(t.ByRank), " ranks")
	if len(t.ByRank) == 1 {
		ranks = fmt.Sprint("rank ", t.ByRank[0].Rank, " alone")
	}
	line("Workload", "a Chakra trace of %s: %d nodes, with %d dependencies", ranks, c.Nodes, c.Dependencies)
	line("Nodes", "%d compute, %d collective, %d send, %d receive, %d other; %.0f µs as recorded",
		c.Compute, c.Collectives, c.Sends, c.Receives, c.Nodes-c.Compute-c.Collectives-c.Sends-c.Receives, c.Microseconds)
	if c.Collectives > 0 {
		line("Collectives", "%d state their type and size, %s in all; %d name a group", c.Stated, readableBytes(c.StatedBytes), c.InGroups)
	}
}
