package textfile

import (
	"fmt"
	"regexp"
	"strings"
)

// Kind is a kind of input file.
type Kind int

// The kinds of file.
const (
	unknown Kind = iota
	Workload
	Topology
	NetworkConfig
	System
	JSON
	analyticalYAML
	Sweep
)

// kinds describes each Kind. An opening matches the first line with its fields
// joined by spaces, and must never match a valid file of another kind.
var kinds = [...]struct {
	noun, flag string
	opening    *regexp.Regexp
}{
	unknown: {noun: "another kind of file"},
	Workload: {"a workload", "-w", regexp.MustCompile(
		`^(?i:HYBRID_\w+|MICRO|DATA|MODEL|DISTRIBUTED_INFERENCE)( |$)`)},
	Topology: {"a topology", "-n", regexp.MustCompile(
		`^(\d+ ){5}\pL`)},
	NetworkConfig: {"a network configuration", "-c", regexp.MustCompile(
		`^(?i:(ACK|ALPHA|BUFFER|BW|CC|CLAMP|CNP|DCTCP|ENABLE|ERROR|EWMA|FAST|FCT|FLOW|GLOBAL|HAS|INT|KMAX|KMIN|L2|LINK|` +
			`MI|MIN|MON|MULTI|NIC|PACKET|PAUSE|PFC|PINT|PMAX|QLEN|QP|RATE|RP|SAMPLE|SIMULATOR|TOPOLOGY|TRACE|U|USE|VAR)_\w+|DATA_RATE) `)},
	System: {"a system file", "-s", regexp.MustCompile(
		`^(?i:[a-z-]+-(policy|delay|dimension|splits|mode|implementation|optimization|scheduling)|[log]) ?:`)},
	JSON: {"an analytical network in JSON", "-n", regexp.MustCompile(
		`^\{`)},
	analyticalYAML: {"an analytical network in YAML", "-n", regexp.MustCompile(
		`^(?i:(npus[_-]count|bandwidth|latency) ?:|topology ?: ?\[ ?["']?(ring|switch|fullyconnected)["']? ?[],])`)},
	Sweep: {"a sweep", "weft sweep", regexp.MustCompile(
		`^(?i:workload|network|topology|system|config|config-keys|flags) ?:`)},
}

func recognise(fields []string) Kind {
	const telling = 6 // fields
	line := strings.Join(fields[:min(len(fields), telling)], " ")
	for kind, k := range kinds {
		if k.opening != nil && k.opening.MatchString(line) {
			return Kind(kind)
		}
	}
	return unknown
}

func misplaced(found, expected Kind) error {
	return fmt.Errorf("expected %s, but this looks like %s, which goes to %s",
		kinds[expected].noun, kinds[found].noun, kinds[found].flag)
}
