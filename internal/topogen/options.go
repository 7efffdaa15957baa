package topogen

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weftsim/weft/internal/textfile"
)

// Flag describes an option of the generator.
type Flag struct {
	Short, Long string // without dashes; a switch has no long name
	Default     string // without a preset
	Usage       string
}

// IsSwitch reports whether the flag stands alone on a command line. In Options
// its value is "true" or "false".
func (f Flag) IsSwitch() bool { return f.Long == "" }

// Flags returns the options, under the names that SimAI's generator gives them.
func Flags() []Flag {
	return []Flag{
		{"topo", "topology", "", "preset: Spectrum-X, AlibabaHPN or DCN+"},
		{"ro", "", "false", "rail-optimised: GPUs at the same place in their servers share a ToR"},
		{"dt", "", "false", "dual ToR: each GPU reaches two ToRs"},
		{"dp", "", "false", "dual plane: each of the two sets of ToRs has its own spines"},
		{"g", "gpu", "32", "GPUs in all"},
		{"gps", "gpu_per_server", "8", "GPUs per server"},
		{"gt", "gpu_type", "H100", "GPU type: A100, A800, H100 or H800"},
		{"nsps", "nv_switch_per_server", "1", "NVSwitches per server"},
		{"nvbw", "nvlink_bw", "2880Gbps", "rate from a GPU to each NVSwitch"},
		{"nl", "nv_latency", "0.000025ms", "delay from a GPU to an NVSwitch"},
		{"bw", "bandwidth", "400Gbps", "rate from a GPU to each ToR"},
		{"apbw", "ap_bandwidth", "400Gbps", "rate from a ToR to a spine"},
		{"l", "latency", "0.0005ms", "delay of the links at a ToR"},
		{"er", "error_rate", "0", "probability that a link loses a packet"},
		{"npa", "nics_per_aswitch", "64", "GPUs per ToR"},
		{"psn", "psw_switch_num", "64", "spines"},
		{"app", "asw_per_psw", "64", "most ToRs that a spine can take"},
		{"asn", "asw_switch_num", "", "expected number of ToRs; another number is a warning"},
	}
}

// Options holds values as a user would type them, by short or long flag name,
// with or without dashes: Options{"topo": "Spectrum-X", "g": "128"}.
type Options map[string]string

// ParseArgs converts a command line such as "-topo DCN+ --dt -g 128". The last
// value of a repeated flag wins.
func ParseArgs(line string) (Options, error) {
	options := Options{}
	for args := strings.Fields(line); len(args) > 0; args = args[1:] {
		name, value, joined := strings.Cut(args[0], "=")
		flag, err := lookUp(name)
		switch {
		case err != nil:
			return nil, err
		case joined:
		case flag.IsSwitch():
			value = "true"
		case len(args) == 1:
			return nil, fmt.Errorf("-%s: found nothing, expected a value", flag.Short)
		default:
			args = args[1:]
			value = args[0]
		}
		options[flag.Short] = value
	}
	return options, nil
}

// Set gives a flag a value, replacing any that it has under another of its names.
func (o Options) Set(name, value string) error {
	flag, err := lookUp(name)
	if err != nil {
		return err
	}
	maps.DeleteFunc(o, func(key, _ string) bool {
		other, err := lookUp(key)
		return err == nil && other == flag
	})
	o[flag.Short] = value
	return nil
}

// byShortName returns a copy with one spelling for each flag.
func (o Options) byShortName() (Options, error) {
	short := Options{}
	for _, name := range slices.Sorted(maps.Keys(o)) {
		flag, err := lookUp(name)
		if err != nil {
			return nil, err
		}
		if _, repeated := short[flag.Short]; repeated {
			return nil, fmt.Errorf("-%s is given under two names", flag.Short)
		}
		short[flag.Short] = o[name]
	}
	return short, nil
}

func lookUp(name string) (Flag, error) {
	var names []string
	var owners []Flag
	for _, flag := range Flags() {
		names, owners = append(names, flag.Short), append(owners, flag)
		if !flag.IsSwitch() {
			names, owners = append(names, flag.Long), append(owners, flag)
		}
	}
	i, err := textfile.Keyword(strings.TrimLeft(name, "-"), names, "a flag of the topology generator")
	if err != nil {
		return Flag{}, err
	}
	return owners[i], nil
}
