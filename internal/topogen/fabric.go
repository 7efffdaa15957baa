// Package topogen generates two-tier GPU fabrics. For the same flags it gives
// the same file, under the same name, as SimAI's gen_Topo_Template.py.
package topogen

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/weftsim/weft/internal/fabricfile"
	"github.com/weftsim/weft/netmodel"
)

// Fabric is a checked set of options. Node ids run through the GPUs, the
// NVSwitches, the first set of ToRs, the second set and the spines.
type Fabric struct {
	template
	gpus, gpusPerServer, nvSwitchesPerServer int
	gpusPerToR, spines                       int
	gpuType                                  string
	nvLink, nicLink, spineLink               linkText
}

// linkText holds the values of a kind of link as the user typed them.
type linkText struct{ rate, delay, loss string }

// New checks options. The error lists the problems, one to a line.
func New(options Options) (fabric *Fabric, warnings []string, err error) {
	given, err := options.byShortName()
	if err != nil {
		return nil, nil, err
	}
	s := &settings{given: given}
	f := &Fabric{template: s.template()}
	s.defaults = f.defaults()

	f.gpus, f.gpusPerServer, f.gpuType = s.count("g", 1), s.count("gps", 1), s.gpuType()
	f.nvSwitchesPerServer, f.gpusPerToR, f.spines = s.count("nsps", 0), s.count("npa", 1), s.count("psn", 0)
	torsPerSpine := s.count("app", 1)
	delay, loss := asTyped(s, "l", fabricfile.ParseDelay), asTyped(s, "er", fabricfile.ParseProbability)
	f.nvLink = linkText{asTyped(s, "nvbw", fabricfile.ParseRate), asTyped(s, "nl", fabricfile.ParseDelay), loss}
	f.nicLink = linkText{asTyped(s, "bw", fabricfile.ParseRate), delay, loss}
	f.spineLink = linkText{asTyped(s, "apbw", fabricfile.ParseRate), delay, loss}

	if len(s.problems) == 0 {
		f.checkShape(s, torsPerSpine)
		f.checkLimits(s)
	}
	if len(s.problems) > 0 {
		return nil, s.warnings, errors.Join(s.problems...)
	}
	return f, s.warnings, nil
}

// Topology returns the fabric for a command line such as "-topo DCN+ -g 16",
// dropping any warnings.
func Topology(args string) (*netmodel.Topology, error) {
	options, err := ParseArgs(args)
	if err != nil {
		return nil, err
	}
	fabric, _, err := New(options)
	if err != nil {
		return nil, err
	}
	return fabric.Topology()
}

// Topology returns what reading the fabric's file gives.
func (f *Fabric) Topology() (*netmodel.Topology, error) {
	var file bytes.Buffer
	if err := f.Write(&file); err != nil {
		return nil, err
	}
	topology, _, err := fabricfile.ReadTopology(f.Name(), &file)
	return topology, err
}

// rails is the number of ToRs of one set that a server's GPUs are spread over.
func (f *Fabric) rails() int {
	if f.rail {
		return f.gpusPerServer
	}
	return 1
}

func (f *Fabric) torSets() int {
	if f.dualToR {
		return 2
	}
	return 1
}

func (f *Fabric) torsPerSet() int {
	perSegment := f.gpusPerToR * f.rails()
	return (f.gpus + perSegment - 1) / perSegment * f.rails()
}

func (f *Fabric) tors() int { return f.torsPerSet() * f.torSets() }

// spinePorts is the number of ToRs that each spine reaches.
func (f *Fabric) spinePorts() int {
	if f.dualPlane {
		return f.torsPerSet()
	}
	return f.tors()
}

// spinesOf returns the range of spines, counted from 0, that a ToR reaches.
func (f *Fabric) spinesOf(tor int) (first, end int) {
	half := (f.spines + 1) / 2
	switch {
	case !f.dualPlane:
		return 0, f.spines
	case tor < f.torsPerSet():
		return 0, half
	}
	return half, f.spines
}

func (f *Fabric) nvSwitches() int { return f.gpus / f.gpusPerServer * f.nvSwitchesPerServer }

func (f *Fabric) nodes() int { return f.gpus + f.nvSwitches() + f.tors() + f.spines }

func (f *Fabric) links() int {
	return f.gpus*(f.nvSwitchesPerServer+f.torSets()) + f.spines*f.spinePorts()
}

func (f *Fabric) checkShape(s *settings, torsPerSpine int) {
	if f.gpus%f.gpusPerServer != 0 {
		s.check("g", fmt.Errorf("found %d, expected a multiple of the %d GPUs per server (-gps)", f.gpus, f.gpusPerServer))
	}
	if needed := f.spinePorts(); needed > torsPerSpine {
		// SimAI counts one set of a rail fabric's ToRs, even in a single plane.
		// What it accepts must still be written.
		if f.rail && f.torsPerSet() <= torsPerSpine {
			s.warnf("each spine reaches %d ToRs, more than -app %d", needed, torsPerSpine)
		} else {
			s.check("app", fmt.Errorf("a spine takes %d ToRs, but %d GPUs need %d; give -app %[3]d", torsPerSpine, f.gpus, needed))
		}
	}
	if _, given := s.given["asn"]; given && s.count("asn", 0) != f.tors() {
		s.warnf("-asn %s has no effect: the other flags give %d ToRs", s.given["asn"], f.tors())
	}
}

func (f *Fabric) checkLimits(s *settings) {
	limit := func(what string, count, most int) {
		if count > most {
			s.problems = append(s.problems, fmt.Errorf("the fabric would have %d %s; the limit is %d", count, what, most))
		}
	}
	limit("nodes", f.nodes(), fabricfile.MaxNodes)
	limit("links", f.links(), fabricfile.MaxLinks)
	limit("links at a GPU", f.nvSwitchesPerServer+f.torSets(), fabricfile.MaxPorts)
	_, uplinks := f.spinesOf(0)
	limit("links at a ToR", min(f.gpusPerToR, f.gpus/f.rails())+uplinks, fabricfile.MaxPorts)
	if f.nvSwitchesPerServer > 0 {
		limit("links at an NVSwitch", f.gpusPerServer, fabricfile.MaxPorts)
	}
	if f.spines > 0 {
		limit("links at a spine", f.spinePorts(), fabricfile.MaxPorts)
	}
}

// Name returns the name that SimAI gives the file. A rate such as 400Gb/s
// appears in it as 400Gbps.
func (f *Fabric) Name() string {
	size := fmt.Sprintf("%dg_%dgps", f.gpus, f.gpusPerServer)
	tor, plane := "SingleToR", "SinglePlane"
	if f.dualToR {
		tor = "DualToR"
	}
	if f.dualPlane {
		plane = "DualPlane"
	}
	var parts []string
	switch {
	case f.preset == spectrumX:
		parts = []string{spectrumX, size}
	case f.preset == alibabaHPN:
		parts = []string{alibabaHPN, size, tor, plane}
	case f.preset == dcnPlus:
		parts = []string{dcnPlus + tor, size}
	case !f.rail:
		parts = []string{"No_Rail_Opti", size, tor}
	case f.dualToR:
		parts = []string{"Rail_Opti", size, tor, plane}
	default:
		parts = []string{"Rail_Opti", tor, size}
	}
	return strings.Join(append(parts, strings.ReplaceAll(f.nicLink.rate, "/", "p"), f.gpuType), "_")
}

// Write writes the topology file.
func (f *Fabric) Write(w io.Writer) error {
	out := bufio.NewWriter(w) // keeps the first error for Flush
	fmt.Fprintln(out, f.nodes(), f.gpusPerServer, f.nvSwitches(), f.tors()+f.spines, f.links(), f.gpuType)
	for id := f.gpus; id < f.nodes(); id++ {
		fmt.Fprintf(out, "%d ", id)
	}
	fmt.Fprintln(out)

	link := func(a, b int, text linkText) { fmt.Fprintln(out, a, b, text.rate, text.delay, text.loss) }
	firstToR, rails := f.gpus+f.nvSwitches(), f.rails()
	for gpu := range f.gpus {
		for i := range f.nvSwitchesPerServer {
			link(gpu, f.gpus+gpu/f.gpusPerServer*f.nvSwitchesPerServer+i, f.nvLink)
		}
		tor := gpu/(f.gpusPerToR*rails)*rails + gpu%rails
		for set := range f.torSets() {
			link(gpu, firstToR+set*f.torsPerSet()+tor, f.nicLink)
		}
	}
	firstSpine := firstToR + f.tors()
	for tor := range f.tors() {
		for spine, end := f.spinesOf(tor); spine < end; spine++ {
			link(firstToR+tor, firstSpine+spine, f.spineLink)
		}
	}
	return out.Flush()
}
