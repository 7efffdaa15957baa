package trafficfile

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/internal/textfile"
)

// The words of a trigger's line, in the order of triggerWords.
const (
	oneshot = iota
	barrier
	multishot
	triggerIDKey
	countKey
)

func triggerWords() []string { return []string{"oneshot", "barrier", "multishot", "id", "count"} }

// trigger is what the file says of one, wherever it names it.
type trigger struct {
	id          int64
	line        int // of its definition, or until then of its first use
	defined     bool
	kind        uint8
	count       int32 // as in collectives.Trigger
	activations int32
	flows       []int32 // that it starts
}

// needed returns the activations after which all its flows have started.
func (t *trigger) needed() int32 {
	if t.kind == multishot {
		return int32(len(t.flows))
	}
	return t.count
}

// triggerTable numbers the triggers from 1, in the order in which the file first names them.
type triggerTable struct {
	all     []trigger
	numbers map[int64]int32 // by id
}

func (table *triggerTable) at(number int32) *trigger { return &table.all[number-1] }

func (table *triggerTable) number(field string, line int) (int32, error) {
	id, err := textfile.Whole(field, 1, math.MaxInt64)
	if err != nil {
		return 0, err
	}
	if table.numbers == nil {
		table.numbers = map[int64]int32{}
	}
	number, known := table.numbers[id]
	if !known {
		table.all = append(table.all, trigger{id: id, line: line})
		number = int32(len(table.all))
		table.numbers[id] = number
	}
	return number, nil
}

// define takes the fields after the word trigger.
func (table *triggerTable) define(fields []string, line int) error {
	var values [countKey + 1]string
	var kinds []uint8
	for words := triggerWords(); len(fields) > 0; fields = fields[1:] {
		switch word, err := textfile.Keyword(fields[0], words, "a word of a trigger"); {
		case err != nil:
			return err
		case word <= multishot:
			kinds = append(kinds, uint8(word))
		case values[word] != "":
			return fmt.Errorf("%s is given twice", words[word])
		case len(fields) < 2:
			return fmt.Errorf("%s lacks its value", words[word])
		default:
			values[word], fields = fields[1], fields[1:]
		}
	}
	if values[triggerIDKey] == "" || len(kinds) != 1 {
		return errors.New(`expected an id and one kind, as in "trigger id 1 oneshot", "trigger id 1 multishot" or "trigger id 1 barrier count 4"`)
	}
	number, err := table.number(values[triggerIDKey], line)
	if err != nil {
		return about("id", err)
	}
	return table.at(number).define(kinds[0], values[countKey], line)
}

func (t *trigger) define(kind uint8, count string, line int) error {
	if t.defined {
		return fmt.Errorf("trigger %d is already defined on line %d", t.id, t.line)
	}
	switch t.defined, t.kind, t.line = true, kind, line; {
	case kind == barrier && count == "":
		return errors.New(`a barrier needs the activation at which it fires, as in "barrier count 4"`)
	case kind == barrier:
		n, err := textfile.Whole(count, 1, 2*maxFlows)
		t.count = int32(n)
		return about("count", err)
	case count != "":
		return fmt.Errorf("only a barrier has a count, and this is a %s", triggerWords()[kind])
	case kind == oneshot:
		t.count = 1
	}
	return nil
}

// check reports the triggers that could not start all their flows, and returns the
// table as a job takes it.
func (table *triggerTable) check(m *Matrix, report *textfile.Report) []collectives.Trigger {
	for i, f := range m.Traffic.Flows {
		if f.Trigger != 0 {
			table.at(f.Trigger).flows = append(table.at(f.Trigger).flows, int32(i))
		}
		for number := range activatedBy(f) {
			table.at(number).activations++
		}
	}
	triggers := make([]collectives.Trigger, len(table.all))
	for i := range table.all {
		table.all[i].checkCounts(m, report)
		triggers[i].Count = table.all[i].count
	}
	if !report.Failed() {
		table.checkCycles(m, report)
	}
	return triggers
}

func activatedBy(f collectives.Flow) iter.Seq[int32] {
	return func(yield func(number int32) bool) {
		_ = (f.OnFinish == 0 || yield(f.OnFinish)) && (f.OnArrival == 0 || yield(f.OnArrival))
	}
}

func (t *trigger) checkCounts(m *Matrix, report *textfile.Report) {
	var cause string
	switch {
	case !t.defined:
		report.Errorf(t.line, "trigger %d is not defined; expected a line such as \"trigger id %d oneshot\"", t.id, t.id)
		return
	case t.kind == oneshot && t.activations > 1:
		report.Errorf(t.line, "trigger %d is a oneshot, but has %d activations; \"barrier count 1\" would fire at the first, and \"barrier count %d\" at the last",
			t.id, t.activations, t.activations)
		return
	case t.activations == 0:
		cause = "can never fire: no flow names it as its send_done_trigger or recv_done_trigger"
	case t.activations >= t.needed():
		return
	case t.kind == barrier:
		cause = fmt.Sprintf("can never fire: its count is %d, but the number of its activations is %d", t.count, t.activations)
	default:
		report.Errorf(t.line, "trigger %d can never fire for the flow on line %d: a multishot starts one flow for each activation, and it has %d for %d flows",
			t.id, m.Sources[t.flows[t.activations]].Line, t.activations, len(t.flows))
		return
	}
	if len(t.flows) == 0 {
		report.Warnf(t.line, "trigger %d %s; no flow waits for it", t.id, cause)
	} else {
		report.Errorf(t.line, "trigger %d %s; the flow on line %d waits for it", t.id, cause, m.Sources[t.flows[0]].Line)
	}
}

// neverStarted plays the matrix through without time. Activations only add up, so
// their order has no say in which flows start.
func (table *triggerTable) neverStarted(flows []collectives.Flow) []bool {
	stuck, counts := make([]bool, len(flows)), make([]int32, 1+len(table.all))
	var ready []int32
	for i, f := range flows {
		if stuck[i] = true; f.Trigger == 0 {
			ready = append(ready, int32(i))
		}
	}
	for len(ready) > 0 {
		flow := ready[len(ready)-1]
		ready, stuck[flow] = ready[:len(ready)-1], false
		for number := range activatedBy(flows[flow]) {
			counts[number]++
			if t, n := table.at(number), counts[number]; n == t.count {
				ready = append(ready, t.flows...)
			} else if t.kind == multishot && n <= t.needed() {
				ready = append(ready, t.flows[n-1])
			}
		}
	}
	return stuck
}

// checkCycles is for triggers that all have enough activations. One that still cannot
// fire then waits for a flow that another such trigger holds back, and following
// those leads into a cycle.
func (table *triggerTable) checkCycles(m *Matrix, report *textfile.Report) {
	if len(table.all) == 0 {
		return
	}
	flows := m.Traffic.Flows
	stuck, waitsFor := table.neverStarted(flows), make([]int32, 1+len(table.all))
	for i, f := range slices.Backward(flows) {
		for number := range activatedBy(f) {
			if stuck[i] {
				waitsFor[number] = f.Trigger
			}
		}
	}
	walkOf := make([]int, len(waitsFor)) // that first came to each trigger
	for i, f := range flows {
		if !stuck[i] {
			continue
		}
		number := f.Trigger
		for ; walkOf[number] == 0; number = waitsFor[number] {
			walkOf[number] = i + 1
		}
		if t := table.at(number); walkOf[number] == i+1 {
			report.Errorf(t.line, "trigger %d can never fire: %s", t.id, table.describeCycle(number, waitsFor))
		}
	}
}

func (table *triggerTable) describeCycle(first int32, waitsFor []int32) string {
	const mostNamed = 5
	if waitsFor[first] == first {
		return "it waits for a flow that it has to start itself"
	}
	var ids []string
	length := 1
	for number := waitsFor[first]; number != first; number = waitsFor[number] {
		if length++; len(ids) < mostNamed {
			ids = append(ids, fmt.Sprint(table.at(number).id))
		}
	}
	if length-1 > mostNamed {
		ids = append(ids, "...")
	}
	return fmt.Sprintf("it is in a cycle of %d triggers, each of which waits for a flow that the next has to start: %d, %s, %d",
		length, table.at(first).id, strings.Join(ids, ", "), table.at(first).id)
}
