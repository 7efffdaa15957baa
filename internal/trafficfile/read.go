package trafficfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/textfile"
)

// The words that begin a line, in the order of lineWords.
const (
	nodesWord = iota
	connectionsWord
	triggersWord
	triggerWord
)

func lineWords() []string {
	return []string{"Nodes", "Connections", "Triggers", "trigger", "Failures", "failure"}
}

// The words of a flow's line, in the order of flowWords.
const (
	sizeKey = iota
	startKey
	triggerKey
	idKey
	sendDoneKey
	recvDoneKey
	prioKey
	msgKey
)

func flowWords() []string {
	return []string{"size", "start", "trigger", "id", "send_done_trigger", "recv_done_trigger", "prio", "msg"}
}

// maxSurplus is how many lines beyond the header's number are counted for the message.
const maxSurplus = 1 << 18

// count is a line of the header, and what the body has of it.
type count struct {
	stated, found int
	line          int
}

type parser struct {
	*textfile.Reader
	matrix    *Matrix
	header    [triggerWord]count
	flowWords []string
	triggers  triggerTable
}

// Read reads a matrix, and refuses one in which some flow could never start. admit,
// if not nil, may refuse the number of flows before they are read, with an error that
// Read returns as it is.
func Read(name string, r io.Reader, admit func(flows, line int) error) (m *Matrix, warnings []string, err error) {
	p := &parser{Reader: textfile.NewReader(name, r, textfile.Traffic), matrix: &Matrix{File: name}, flowWords: flowWords()}
	more := p.readHeader()
	if flows := p.header[connectionsWord]; admit != nil && !p.Failed() {
		if err := admit(flows.stated, flows.line); err != nil {
			return nil, nil, err
		}
	}
	if p.Failed() {
		return nil, nil, p.Err()
	}
	for ; more; more = p.Next() {
		if err := p.readLine(); err != nil {
			p.Errorf(p.Line(), "%v", err)
		}
		for word, c := range p.header {
			if c.found > c.stated+maxSurplus {
				p.Errorf(cmp.Or(c.line, p.Line()), "the header has %s %d, but there are more than %d", lineWords()[word], c.stated, c.stated+maxSurplus)
				return nil, p.Warnings(), p.Err()
			}
		}
	}
	p.checkCounts()
	if p.checkIDs(); !p.Failed() {
		p.matrix.Traffic.Triggers = p.triggers.check(p.matrix, &p.Report)
		p.checkStarts()
	}
	if p.Failed() {
		return nil, p.Warnings(), p.Err()
	}
	return p.matrix, p.Warnings(), nil
}

// readHeader reports whether it has stopped on a line of the body.
func (p *parser) readHeader() (more bool) {
	for more = p.Next(); more; more = p.Next() {
		fields := p.Fields()
		word, err := lineWord(fields[0])
		if isFlow(fields) || word == triggerWord {
			break
		}
		if err == nil {
			err = p.readCount(word, fields)
		}
		if err != nil {
			p.Errorf(p.Line(), "%v", err)
		}
	}
	for word, name := range lineWords()[:triggersWord] {
		if p.header[word].line == 0 && !p.Failed() {
			p.Errorf(p.Line(), "the header lacks %s; expected lines such as \"Nodes 16\" and \"Connections 2\" before the flows", name)
		}
	}
	p.matrix.Nodes, p.matrix.NodesLine = p.header[nodesWord].stated, p.header[nodesWord].line
	return more
}

func lineWord(field string) (word int, err error) {
	if word, err = textfile.Keyword(field, lineWords()[:triggerWord+1], "a flow such as 0->9, or a keyword"); err == nil {
		return word, nil
	}
	if slices.ContainsFunc(lineWords()[triggerWord+1:], func(w string) bool { return strings.EqualFold(w, field) }) {
		err = fmt.Errorf("found %s, but Weft takes no failures from a traffic matrix; remove the line, and use --fail-link", textfile.Quote(field))
	}
	return -1, err
}

func (p *parser) readCount(word int, fields []string) error {
	name, c := lineWords()[word], &p.header[word]
	if c.line != 0 {
		return fmt.Errorf("%s is given again; line %d has it too", name, c.line)
	}
	if c.line = p.Line(); len(fields) != 2 {
		return textfile.Unexpected(strings.Join(fields, " "), "%s and one number", name)
	}
	limits := [...][2]int64{nodesWord: {2, maxNodes}, connectionsWord: {1, maxFlows}, triggersWord: {0, maxFlows}}[word]
	stated, err := textfile.Whole(fields[1], limits[0], limits[1])
	c.stated = int(stated)
	return about(name, err)
}

func about(word string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", word, err)
}

func isFlow(fields []string) bool {
	return strings.Contains(fields[0], "->") || len(fields) > 1 && strings.HasPrefix(fields[1], "->")
}

// readLine only counts what lies beyond the header's numbers, which bound the memory.
func (p *parser) readLine() error {
	fields := p.Fields()
	if flows := &p.header[connectionsWord]; isFlow(fields) {
		if flows.found++; flows.found > flows.stated {
			return nil
		}
		return p.readFlow(fields)
	}
	word, err := lineWord(fields[0])
	if err != nil {
		return err
	}
	if word != triggerWord {
		return fmt.Errorf("%s belongs to the header, before the first flow or trigger", lineWords()[word])
	}
	triggers := &p.header[triggersWord]
	if triggers.found++; triggers.found > triggers.stated {
		return nil
	}
	return p.triggers.define(fields[1:], p.Line())
}

func (p *parser) readFlow(fields []string) error {
	var f collectives.Flow
	pairs, err := p.readEnds(&f, fields)
	if err != nil {
		return err
	}
	source := Source{Line: p.Line()}
	var given [msgKey + 1]bool
	for pair := range slices.Chunk(pairs, 2) {
		key, err := textfile.Keyword(pair[0], p.flowWords, "a word of a flow")
		switch {
		case err != nil:
			return err
		case given[key]:
			return fmt.Errorf("%s is given twice", p.flowWords[key])
		case len(pair) < 2:
			return fmt.Errorf("%s lacks its value", p.flowWords[key])
		case key == triggerKey && !given[idKey]:
			return errors.New("a flow that a trigger starts needs an id earlier on its line, as in \"id 2 trigger 1\"")
		}
		given[key] = true
		if err := p.readValue(&f, &source, key, pair[1]); err != nil {
			return about(p.flowWords[key], err)
		}
	}
	switch {
	case !given[sizeKey]:
		return errors.New("the flow lacks its size in bytes, as in \"size 1000000\"")
	case given[startKey] && given[triggerKey]:
		return errors.New("the flow has both a start and a trigger; expected one of them")
	case !given[startKey] && !given[triggerKey]:
		return errors.New("the flow would never start; expected a start in microseconds, as in \"start 0\", or a trigger")
	}
	p.matrix.Traffic.Flows, p.matrix.Sources = append(p.matrix.Traffic.Flows, f), append(p.matrix.Sources, source)
	return nil
}

// readEnds allows spaces round the arrow, and returns the fields that follow.
func (p *parser) readEnds(f *collectives.Flow, fields []string) (rest []string, err error) {
	ends, rest := fields[0], fields[1:]
	for len(rest) > 0 && (!strings.Contains(ends, "->") || strings.Index(ends, "->") == len(ends)-len("->")) {
		ends, rest = ends+rest[0], rest[1:]
	}
	source, destination, _ := strings.Cut(ends, "->")
	from, err := textfile.Whole(source, 0, int64(p.matrix.Nodes-1))
	if err != nil {
		return nil, about("source", err)
	}
	to, err := textfile.Whole(destination, 0, int64(p.matrix.Nodes-1))
	if err == nil && to == from {
		err = fmt.Errorf("found a flow from node %d to itself, which would use no link; expected another node", from)
	}
	f.From, f.To = int32(from), int32(to)
	return rest, about("destination", err)
}

func (p *parser) readValue(f *collectives.Flow, source *Source, key int, value string) (err error) {
	switch key {
	case sizeKey:
		f.Bytes, err = textfile.Whole(value, 1, maxFlowBytes)
	case startKey:
		var microseconds float64
		microseconds, err = textfile.Real(value, 0, maxStartUs)
		f.Start = engine.Time(math.Round(microseconds * float64(engine.Microsecond)))
	case triggerKey:
		f.Trigger, err = p.triggers.number(value, source.Line)
	case idKey:
		source.ID, err = textfile.Whole(value, 1, math.MaxInt64)
	case sendDoneKey:
		f.OnFinish, err = p.triggers.number(value, source.Line)
	case recvDoneKey:
		f.OnArrival, err = p.triggers.number(value, source.Line)
	case prioKey:
		if !textfile.IsNumber(value) {
			err = textfile.Unexpected(value, "a number")
		}
	case msgKey:
		err = errors.New("several messages on one connection are not simulated; give each a flow of its own, without msg")
	}
	return err
}

func (p *parser) checkCounts() {
	if c := p.header[connectionsWord]; c.found != c.stated {
		p.Errorf(c.line, "the header has Connections %d, but the number of flows is %d", c.stated, c.found)
	}
	switch c := p.header[triggersWord]; {
	case c.found == c.stated:
	case c.line == 0:
		p.Errorf(p.header[connectionsWord].line, "the header lacks \"Triggers %d\", the number of trigger lines", c.found)
	default:
		p.Errorf(c.line, "the header has Triggers %d, but the number of trigger lines is %d", c.stated, c.found)
	}
}

// checkIDs sorts, as a map of a million ids would take more memory than the flows.
func (p *parser) checkIDs() {
	named := slices.DeleteFunc(slices.Clone(p.matrix.Sources), func(s Source) bool { return s.ID == 0 })
	slices.SortFunc(named, func(a, b Source) int { return cmp.Or(cmp.Compare(a.ID, b.ID), a.Line-b.Line) })
	for i := 1; i < len(named); i++ {
		if named[i].ID == named[i-1].ID {
			p.Errorf(named[i].Line, "id %d is already that of the flow on line %d", named[i].ID, named[i-1].Line)
		}
	}
}

// checkStarts goes by a start of a second, which would be a microsecond as htsim's
// generators mean it, and which few runs of single packets reach.
func (p *parser) checkStarts() {
	flows := p.matrix.Traffic.Flows
	late := slices.IndexFunc(flows, func(f collectives.Flow) bool { return f.Start >= engine.Second })
	if late < 0 || slices.ContainsFunc(flows, func(f collectives.Flow) bool { return f.Start%engine.Microsecond != 0 }) {
		return
	}
	p.Warnf(p.matrix.Sources[late].Line, "start %d is in microseconds, so this flow starts after %g s; "+
		"htsim's generator scripts write picoseconds, and if one wrote this file, divide its starts by 1000000",
		flows[late].Start/engine.Microsecond, float64(flows[late].Start)/float64(engine.Second))
}
