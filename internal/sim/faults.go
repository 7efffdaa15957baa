package sim

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/census"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/netmodel"
)

// addFaults gives a config the faults of the flags, and each of their nodes both its
// number and its name.
func addFaults(s *setup, config *netmodel.Config) (warnings []string, err error) {
	f, l := &s.settings.Faults, locator{nodes: s.nodes}
	f.LinkDown = nil
	for _, failure := range config.Failures {
		f.LinkDown = append(f.LinkDown, report.LinkFault{Failure: failure, AName: s.nodes.Name(failure.A), BName: s.nodes.Name(failure.B)})
	}
	f.Failures, f.SlowLinks, f.SwitchFailures = l.links("--fail-link", f.Failures), l.links("--slow-link", f.SlowLinks), l.switches(f.SwitchFailures)
	if l.err != nil {
		return nil, l.err
	}
	config.Failures, config.RerouteDelay = linksOf(s.inputs.Topology, f.SwitchFailures), f.RerouteDelay
	for _, fault := range slices.Concat(f.LinkDown, f.Failures, f.SlowLinks) {
		config.Failures = append(config.Failures, fault.Failure)
	}
	var flags idleFlags
	flags.add(f.RerouteDelay > 0 && !slices.ContainsFunc(config.Failures, isOutage), "--reroute-delay", "no link or switch is to fail")
	for _, slow := range f.SlowLinks {
		flags.add(slow.Factor == 1, fmt.Sprintf("--slow-link %s-%s:1", slow.AName, slow.BName), "the factor is 1")
	}
	return flags, nil
}

// spellWarning tells of the first slow spell that one packet can outlast by a tenth, as a
// packet keeps the rate at which it began.
func spellWarning(s *setup) []string {
	if s.fabric == nil || len(s.settings.SlowLinks) == 0 {
		return nil
	}
	for port := range s.fabric.Ports() {
		for _, f := range s.settings.SlowLinks {
			if int(port.Node) != f.A || int(port.Peer) != f.B || port.SentBytes == 0 || f.Until == 0 || f.Factor == 1 {
				continue
			}
			if packetNs := packetNanoseconds(s.wired, float64(port.Rate)*f.Factor); 10*packetNs > float64(f.Until-f.At) {
				return []string{fmt.Sprintf("--slow-link %s-%s: a packet takes %.0f ns at that rate, and keeps it past the end of the spell, so the result can be too slow by that much; use --fail-link for a link that all but stops",
					f.AName, f.BName, packetNs)}
			}
		}
	}
	return nil
}

func isOutage(f netmodel.Failure) bool { return f.Factor == 0 }

// failingNetworkLinks counts the links that go down, however often, except an NVSwitch's.
func failingNetworkLinks(config *netmodel.Config, nodes *census.Census) int {
	isNVSwitch := func(node int) bool { return node < nodes.Len() && nodes.Role(node) == census.NVSwitch }
	links := map[[2]int]bool{}
	for _, f := range config.Failures {
		if isOutage(f) && !isNVSwitch(f.A) && !isNVSwitch(f.B) {
			links[[2]int{min(f.A, f.B), max(f.A, f.B)}] = true
		}
	}
	return len(links)
}

// locator returns copies, as runs share the lists of their settings.
type locator struct {
	nodes *census.Census
	err   error
}

func (l *locator) node(flag string, number *int, name *string) (found bool) {
	var unknown error
	if *name != "" {
		if *number, unknown = l.nodes.Number(*name); unknown != nil {
			l.err = errors.Join(l.err, fmt.Errorf("%s: %w", flag, unknown))
		}
	}
	*name = l.nodes.Name(*number)
	return unknown == nil
}

func (l *locator) links(flag string, given []report.LinkFault) []report.LinkFault {
	located := slices.Clone(given)
	for i := range located {
		f := &located[i]
		l.node(flag, &f.A, &f.AName)
		l.node(flag, &f.B, &f.BName)
	}
	return located
}

func (l *locator) switches(given []report.SwitchFault) []report.SwitchFault {
	located := slices.Clone(given)
	for i := range located {
		switch f := &located[i]; {
		case !l.node("--fail-switch", &f.Node, &f.Name):
		case f.Node >= l.nodes.Len():
			l.err = errors.Join(l.err, fmt.Errorf("--fail-switch: there is no node %d: the nodes are 0 to %d", f.Node, l.nodes.Len()-1))
		case l.nodes.Role(f.Node) == census.GPU:
			l.err = errors.Join(l.err, fmt.Errorf("--fail-switch: %s is no switch; --fail-link takes down a GPU's link", f.Name))
		}
	}
	return located
}

// linksOf returns a failure for each link of the switches.
func linksOf(t *netmodel.Topology, switches []report.SwitchFault) (failures []netmodel.Failure) {
	for _, s := range switches {
		for _, link := range t.Links {
			if t.IDs != nil {
				link.A, link.B = int(t.IDs[link.A]), int(t.IDs[link.B])
			}
			if link.A == s.Node || link.B == s.Node {
				failures = append(failures, netmodel.Failure{A: link.A, B: link.B, At: s.At, Until: s.Until})
			}
		}
	}
	return failures
}

// refuseFaults is for an analytical network.
func refuseFaults(f *report.Faults) (err error) {
	for i, given := range []bool{len(f.Failures) > 0, len(f.SlowLinks) > 0, len(f.SwitchFailures) > 0, f.RerouteDelay > 0} {
		if flag := [...]string{"--fail-link", "--slow-link", "--fail-switch", "--reroute-delay"}[i]; given {
			err = errors.Join(err, fmt.Errorf("%s needs a topology: an analytical network has no links to take down", flag))
		}
	}
	return err
}

// lateFaultsNamed bounds their warnings, as a script may give a link hundreds of flaps.
const lateFaultsNamed = 5

// lateFaults tells of the faults that a complete run, or the longest of its repeats, did not live to see.
func lateFaults(s *setup, finish engine.Time) (warnings []string) {
	ending, count := "the run ended at", 0
	if s.settings.Repeats > 1 {
		ending = "every run ended by"
	}
	add := func(at engine.Time, what, noun string) {
		if at < finish {
			return
		}
		if count++; count <= lateFaultsNamed {
			warning := fmt.Sprintf("%s at %d ns, but %s %d ns, so the %s has no effect", what, at, ending, finish, noun)
			warnings = append(warnings, warning+nodeLegend(warning, s.nodes))
		}
	}
	for _, f := range slices.Concat(s.settings.LinkDown, s.settings.Failures) {
		add(f.At, fmt.Sprintf("link %d-%d was to fail", f.A, f.B), "failure")
	}
	for _, f := range s.settings.SlowLinks {
		add(f.At, fmt.Sprintf("link %d-%d was to slow down", f.A, f.B), "fault")
	}
	for _, f := range s.settings.SwitchFailures {
		add(f.At, fmt.Sprintf("switch %d was to fail", f.Node), "failure")
	}
	if count > lateFaultsNamed {
		warnings = append(warnings, fmt.Sprintf("in all, %d faults were to come after the end, and have no effect", count))
	}
	return warnings
}
