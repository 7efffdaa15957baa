package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/internal/sim"
	"github.com/weftsim/weft/internal/textfile"
)

func addFailure(s *sim.Settings, value string) error {
	link, when, hasTime := strings.Cut(value, "@")
	if !hasTime || !strings.Contains(link, "-") {
		return textfile.Unexpected(value, "A-B@TIME or A-B@START..END, such as 3-17@250us")
	}
	f, err := parseLinkFault(link, when)
	s.Failures = append(s.Failures, f)
	return err
}

func addSlowLink(s *sim.Settings, value string) error {
	what, when, hasTime := strings.Cut(value, "@")
	link, share, hasFactor := strings.Cut(what, ":")
	if !hasFactor || !strings.Contains(link, "-") {
		return textfile.Unexpected(value, "A-B:FACTOR[@START[..END]], such as leaf3-spine1:0.5@250us..2ms")
	}
	if !hasTime {
		when = "0"
	}
	f, err := parseLinkFault(link, when)
	var errFactor error
	f.Factor, errFactor = parseFraction(share, 1/maxSlowdown)
	s.SlowLinks = append(s.SlowLinks, f)
	return errors.Join(err, errFactor)
}

func addSwitchFailure(s *sim.Settings, value string) error {
	node, when, hasTime := strings.Cut(value, "@")
	if !hasTime {
		return textfile.Unexpected(value, "NAME@START[..END], such as spine1@250us")
	}
	var f report.SwitchFault
	var errNode, errSpan error
	f.Node, f.Name, errNode = parseNode(node)
	f.At, f.Until, errSpan = parseSpan(when)
	s.SwitchFailures = append(s.SwitchFailures, f)
	return errors.Join(errNode, errSpan)
}

func setRerouteDelay(s *sim.Settings, value string) (err error) {
	s.RerouteDelay, err = parseTime(value)
	return err
}

func parseLinkFault(link, when string) (f report.LinkFault, err error) {
	first, second, _ := strings.Cut(link, "-")
	var errA, errB error
	f.A, f.AName, errA = parseNode(first)
	f.B, f.BName, errB = parseNode(second)
	f.At, f.Until, err = parseSpan(when)
	return f, errors.Join(errA, errB, err)
}

// parseSpan returns an end of 0 if there is none.
func parseSpan(text string) (start, end engine.Time, err error) {
	first, second, hasEnd := strings.Cut(text, "..")
	if start, err = parseTime(first); err != nil || !hasEnd {
		return start, 0, err
	}
	if end, err = parseTime(second); err == nil && end <= start {
		err = fmt.Errorf("the end, %s, is not after the start, %s", second, first)
	}
	return start, end, err
}
