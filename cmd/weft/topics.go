package main

import (
	"slices"

	"github.com/urfave/cli/v2"
)

// topic is a heading of the help, and the flags below it.
type topic struct {
	heading string
	flags   []string
}

// topics are worded for the library's order, which is the alphabet's. A flag has the same
// topic in every command.
func topics() []topic {
	return []topic{
		{"Basics", []string{"workload", "groups", "network", "config", "system", "output", "fidelity", "op", "ranks", "ngpus", "format", "json", "top", "every-vpp"}},
		{"Benchmark", []string{"scenario", "gpus", "runs", "peer"}},
		{"Buffer sizes", []string{"minbytes", "maxbytes", "stepfactor", "stepbytes", "sizes"}},
		{"Collectives", []string{"algorithm", "nvls", "nvls-tree", "pxn", "dims", "queues-per-dim", "injection-scale"}},
		{"Fabric", []string{"routing", "send-latency", "per-pair-window"}},
		{"Faults and stragglers", []string{"fail-link", "fail-switch", "reroute-delay", "slow-link", "slow-rank", "jitter"}},
		{"Randomness", []string{"seed", "hash-seed", "repeats"}},
		{"Resources and limits", []string{"workers", "jobs", "slurm", "max-memory", "max-time", "stop-at", "replay", "reference"}},
		{"Training step", []string{"pipeline", "passes", "comm-scale", "compute-scale"}},
		{"Watching a run", []string{"trace", "trace-ranks", "monitors", "metrics", "metrics-linger", "metrics-label", "metrics-file", "cpuprofile", "memprofile"}},
	}
}

func topicOf(flag string) (heading string) {
	for _, t := range topics() {
		if slices.Contains(t.flags, flag) {
			return t.heading
		}
	}
	return ""
}

// commandsWithTopics are those that share flags with run.
func commandsWithTopics() []string {
	return []string{"run", "check", "collective", "calibrate", "sweep", "plan", "bench"}
}

// groupByTopic has the help group a command's flags.
func groupByTopic(command *cli.Command) {
	for _, flag := range command.Flags {
		switch f := flag.(type) {
		case *cli.StringFlag:
			f.Category = topicOf(f.Name)
		case *cli.StringSliceFlag:
			f.Category = topicOf(f.Name)
		case *cli.BoolFlag:
			f.Category = topicOf(f.Name)
		case *cli.IntFlag:
			f.Category = topicOf(f.Name)
		}
	}
	// The library would add this only after it has made the groups, and so leave it out of the help.
	command.Flags = append(command.Flags, cli.HelpFlag)
}
