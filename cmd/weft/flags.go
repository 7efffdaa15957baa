package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/fabricfile"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/internal/sim"
	"github.com/weftsim/weft/internal/textfile"
)

// Limits on flags.
const (
	maxWorkers       = 4096
	maxSendLatencyUs = 3600e6
	maxSlowdown      = 1e6
)

// setting is a flag that sets part of sim.Settings.
type setting struct {
	name, alias string
	env         string // read when the flag is absent
	usage       string
	kind        settingKind
	byDefault   string // for the help
	set         func(s *sim.Settings, value string) error
}

type settingKind uint8

const (
	valueSetting settingKind = iota
	fileSetting
	switchSetting
	repeatedSetting
)

// networkSettings are those of every command that simulates a network.
func networkSettings() []setting {
	return []setting{
		fileOf("network", "n", "cluster or topology `FILE`, or ASTRA-sim's analytical network in JSON or YAML", func(s *sim.Settings) *string { return &s.NetworkFile }),
		fileOf("config", "c", "network config `FILE` (default: the values that SimAI ships)", func(s *sim.Settings) *string { return &s.ConfigFile }),
		{name: "workers", alias: "t", usage: "use up to `N` cores; results do not depend on it", byDefault: "all", set: setWorkers},
		{name: "max-memory", usage: "refuse or stop a run that needs more memory than `SIZE` (16G)", byDefault: "what the machine, cgroup and ulimit -v allow", set: setMaxMemory},
		{name: "seed", usage: "seed `N` of ECN marking, loss, jitter and the routings that draw paths", byDefault: "1", set: setSeed},
		{name: "fidelity", usage: "simulate every packet, or each message as a flow: `NAME` is packet or flow", byDefault: "packet; flow for a job", set: setFidelity},
		{name: "hash-seed", usage: "salt the switches' hash with `N`", byDefault: "0", set: setHashSeed},
		{name: "routing", usage: "choose among equal paths by `NAME`: ecmp, spray, reps or adaptive", byDefault: "the cluster's, or ecmp", set: setRouting},
		{name: "send-latency", env: "AS_SEND_LAT", usage: "`MICROSECONDS` before each flow starts", byDefault: "6; 0 on Ultra Ethernet", set: setSendLatency},
		switchOf("nvls", "AS_NVLS_ENABLE", "use NVLS for tensor-parallel all-reduce", func(s *sim.Settings) *bool { return &s.NVLS }),
		switchOf("nvls-tree", "AS_NVLSTREE_ENABLE", "use the NVLS tree for all-reduce across servers", func(s *sim.Settings) *bool { return &s.NVLSTree }),
		switchOf("pxn", "AS_PXN_ENABLE", "change rails over NVLink, in rings and where there is no route", func(s *sim.Settings) *bool { return &s.PXN }),
		{name: "algorithm", usage: "use `NAME` wherever it can run: ring, tree, nvls, nvls-tree, or on a cluster pat", set: setAlgorithm},
		switchOf("per-pair-window", "", "size each flow's window by its own path", func(s *sim.Settings) *bool { return &s.PerPairWindow }),
		{name: "fail-link", kind: repeatedSetting, usage: "take a link down, as `A-B@START[..END]` (leaf3-spine1@250us..2ms); may be repeated", set: addFailure},
		{name: "slow-link", kind: repeatedSetting, usage: "leave a link a share of its rate, as `A-B:FACTOR[@START[..END]]` (gpu0-leaf0:0.5); may be repeated", set: addSlowLink},
		{name: "fail-switch", kind: repeatedSetting, usage: "take all links of a switch down, as `NAME@START[..END]` (spine1@250us); may be repeated", set: addSwitchFailure},
		{name: "reroute-delay", usage: "`TIME` from a link's going down or coming back until the routes follow", byDefault: "0", set: setRerouteDelay},
		switchOf("replay", "", "simulate what repeats only once: collectives inside a server, and the middle of long flows; results do not depend on it",
			func(s *sim.Settings) *bool { return &s.Replay }),
		switchOf("reference", "", "take no short cut, replay included; many times slower, with the same results",
			func(s *sim.Settings) *bool { return &s.Reference }),
	}
}

// runSettings are those of every command that takes a workload.
func runSettings() []setting {
	return slices.Concat([]setting{
		fileOf("workload", "w", "job or workload `FILE`, a list of jobs, htsim's traffic matrix, or a Chakra trace", func(s *sim.Settings) *string { return &s.WorkloadFile }),
		fileOf("groups", "", "JSON `FILE` with the ranks of a Chakra trace's communicator groups", func(s *sim.Settings) *string { return &s.GroupsFile }),
	}, networkSettings(), systemSettings(), []setting{
		{name: "pipeline", usage: "`MODE`: simulate the stages' traffic, or use SimAI's formula", byDefault: "simulate", set: setPipeline},
		{name: "slow-rank", kind: repeatedSetting, usage: "multiply a rank's compute times, as `RANK:FACTOR`; may be repeated", set: addSlowRank},
		jitterSetting(),
		{name: "repeats", usage: "make `N` runs, with --seed and --hash-seed rising by one, and give their median and range", set: setRepeats},
		{name: "stop-at", usage: "stop at this simulated `TIME` (20ms) and keep what is finished", set: setStopAt},
	}, observationSettings())
}

func fileOf(name, alias, usage string, field func(*sim.Settings) *string) setting {
	return setting{name: name, alias: alias, usage: usage, kind: fileSetting, set: func(s *sim.Settings, value string) error {
		if *field(s) = value; value == "" {
			return textfile.Unexpected(value, "a file name")
		}
		return nil
	}}
}

func switchOf(name, env, usage string, field func(*sim.Settings) *bool) setting {
	defaults := sim.DefaultSettings()
	return setting{
		name: name, env: env, usage: usage, kind: switchSetting, byDefault: fmt.Sprint(*field(&defaults)),
		set: func(s *sim.Settings, value string) error {
			index, err := textfile.Keyword(value, []string{"0", "1", "false", "true"}, "a switch")
			*field(s) = index%2 == 1
			return err
		},
	}
}

func flagsOf(settings []setting) []cli.Flag {
	var flags []cli.Flag
	for _, s := range settings {
		aliases, usage := strings.Fields(s.alias), s.usage
		if s.env != "" {
			usage += " [$" + s.env + "]"
		}
		switch s.kind {
		case switchSetting:
			flags = append(flags, &cli.BoolFlag{Name: s.name, Usage: usage, DefaultText: s.byDefault})
		case repeatedSetting:
			flags = append(flags, &cli.StringSliceFlag{Name: s.name, Usage: usage})
		default:
			flags = append(flags, &cli.StringFlag{Name: s.name, Aliases: aliases, Usage: usage, DefaultText: s.byDefault, TakesFile: s.kind == fileSetting})
		}
	}
	return flags
}

// parseSettings reads flags and environment. The error holds every problem,
// and a value that has one is left out.
func parseSettings(c *cli.Context, settings []setting) (sim.Settings, error) {
	parsed, problems := parseFlagSettings(c, settings)
	return parsed, errors.Join(refuseArguments(c), problems)
}

// parseFlagSettings is parseSettings for a command that takes arguments too.
func parseFlagSettings(c *cli.Context, settings []setting) (parsed sim.Settings, problems error) {
	parsed = sim.DefaultSettings()
	parsed.Workers = runtime.GOMAXPROCS(0)
	for _, s := range settings {
		if _, values := s.values(c); len(values) == 0 && (s.name == "workload" || s.name == "network") {
			problems = errors.Join(problems, fmt.Errorf("-%s (--%s) is required; see '%s --help'", s.alias, s.name, c.Command.HelpName))
		}
	}
	problems = errors.Join(problems, applyFlags(c, settings, &parsed))
	return parsed, problems
}

// applyFlags stores the values that the settings are given. One that is refused changes nothing.
func applyFlags(c *cli.Context, settings []setting, to *sim.Settings) (problems error) {
	for _, s := range settings {
		source, values := s.values(c)
		for _, value := range values {
			before := *to
			if err := s.set(to, value); err != nil {
				*to, problems = before, errors.Join(problems, flagError(source, err))
			}
		}
	}
	return problems
}

// values returns what the user gave for a setting, and where.
func (s setting) values(c *cli.Context) (source string, values []string) {
	switch fromEnv := strings.TrimSpace(os.Getenv(s.env)); {
	case c.IsSet(s.name) && s.kind == repeatedSetting:
		return "--" + s.name, c.StringSlice(s.name)
	case c.IsSet(s.name):
		return "--" + s.name, []string{c.String(s.name)}
	case fromEnv != "":
		return s.env, []string{fromEnv}
	default:
		return "", nil
	}
}

func setWorkers(s *sim.Settings, value string) error {
	workers, err := textfile.Whole(value, 1, maxWorkers)
	s.Workers = int(workers)
	return err
}

func setSeed(s *sim.Settings, value string) error {
	seed, err := textfile.Whole(value, 0, math.MaxInt64)
	s.Seed = uint64(seed)
	return err
}

func setFidelity(s *sim.Settings, value string) error {
	names := []string{report.PacketFidelity, report.FlowFidelity}
	index, err := textfile.Keyword(value, names, "a fidelity")
	if err == nil {
		s.Fidelity = names[index]
	}
	return err
}

func setHashSeed(s *sim.Settings, value string) error {
	seed, err := textfile.Whole(value, 0, math.MaxUint32)
	s.HashSeed = uint32(seed)
	return err
}

func setRepeats(s *sim.Settings, value string) error {
	repeats, err := textfile.Whole(value, 1, sim.MaxRepeats)
	s.Repeats = int(repeats)
	return err
}

func setRouting(s *sim.Settings, value string) error {
	routing, err := fabricfile.ParseRouting(value)
	s.Routing = fabricfile.RoutingName(routing)
	return err
}

func setSendLatency(s *sim.Settings, value string) error {
	microseconds, err := textfile.Real(value, 0, maxSendLatencyUs)
	s.SendLatency, s.SendLatencyGiven = engine.Time(math.Round(microseconds*float64(engine.Microsecond))), true
	return err
}

func setAlgorithm(s *sim.Settings, value string) error {
	s.Algorithm = strings.ReplaceAll(strings.ToLower(value), "_", "-")
	return nil
}

func setPipeline(s *sim.Settings, value string) error {
	index, err := textfile.Keyword(value, []string{"simulate", "formula"}, "a pipeline mode")
	s.PipelineFormula = index == 1
	return err
}

func setStopAt(s *sim.Settings, value string) (err error) {
	if s.StopAt, err = parseTime(value); err == nil && s.StopAt == 0 {
		return textfile.Unexpected(value, "a time of at least 1ns")
	}
	return err
}

// parseTime insists on a unit, which a topology file does not.
func parseTime(value string) (engine.Time, error) {
	if textfile.IsNumber(value) && value != "0" {
		return 0, textfile.Unexpected(value, "a time with its unit, such as 250us")
	}
	return fabricfile.ParseDelay(value)
}

func addSlowRank(s *sim.Settings, value string) error {
	first, second, found := strings.Cut(value, ":")
	if !found {
		return textfile.Unexpected(value, "RANK:FACTOR, such as 3:1.5")
	}
	rank, errRank := parseRank(first, 0)
	factor, errFactor := textfile.Real(second, 1/maxSlowdown, maxSlowdown)
	if err := errors.Join(errRank, errFactor); err != nil {
		return err
	}
	if _, given := s.SlowRanks[int(rank)]; given {
		return fmt.Errorf("rank %d has two factors", rank)
	}
	if s.SlowRanks == nil {
		s.SlowRanks = map[int]float64{}
	}
	s.SlowRanks[int(rank)] = factor
	return nil
}
