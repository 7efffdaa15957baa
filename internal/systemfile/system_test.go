package systemfile

import (
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/weftsim/weft/collectives"
)

const leastSystem = `scheduling-policy: FIFO
all-reduce-implementation: ring_direct2
reduce-scatter-implementation: oneHalvingDoubling
all-gather-implementation: NcclFlowModel
all-to-all-implementation: oneDirect12
collective-optimization: localBWAware
`

const fullSystem = leastSystem + `preferred-dataset-splits: 16
active-chunks-per-dimension: 3
intra-dimension-scheduling: SCF
inter-dimension-scheduling: themisFlex
endpoint-delay: 0
model-shared-bus: 1
L: 100.9
o: 20
g: 300
G: 0.25
local-reduction-delay: 4
local-mem-bw: 50
boost-mode: 1
seprate-log: 0
`

const leastJSON = `{"scheduling-policy": "FIFO",
"all-reduce-implementation": ["ring", "direct2"],
"reduce-scatter-implementation": ["oneHalvingDoubling"],
"all-gather-implementation": ["NcclFlowModel"],
"all-to-all-implementation": ["oneDirect12"],
"collective-optimization": "localBWAware"
}`

func withJSON(members string) string {
	return strings.TrimSuffix(leastJSON, "\n}") + ",\n" + members + "}"
}

func readClean(t *testing.T, text string) System {
	t.Helper()
	s, warnings, err := ReadSystem("s", strings.NewReader(text))
	if err != nil || len(warnings) > 0 {
		t.Fatalf("got %v and the warnings %q for\n%s", err, warnings, text)
	}
	s.file, s.changes = "", nil
	for op, list := range s.Classic {
		s.Classic[op] = collectives.Implementation{Algorithms: list.Algorithms}
	}
	return s
}

func TestEveryKeyIsRead(t *testing.T) {
	want := Default()
	want.Policy, want.Hierarchical = collectives.FIFO, true
	want.Classic = map[collectives.Op]collectives.Implementation{
		collectives.AllReduce:     {Algorithms: []collectives.Algorithm{{Name: "ring"}, {Name: "direct", Window: 2}}},
		collectives.ReduceScatter: {Algorithms: []collectives.Algorithm{{Name: "oneHalvingDoubling"}}},
		collectives.AllToAll:      {Algorithms: []collectives.Algorithm{{Name: "oneDirect", Window: 12}}},
	}
	check := func(text string, want System) {
		t.Helper()
		if got := readClean(t, text); !reflect.DeepEqual(got, want) {
			t.Errorf("got\n%+v, want\n%+v", got, want)
		}
	}
	check(leastSystem, want)
	second := want
	second.Version2, second.Bus = true, &collectives.Bus{ReductionDelay: 1}
	check(withJSON(`"model-shared-bus": true`), second)

	want.Splits, want.ActiveChunks, want.QueueOrder, want.DimensionOrder = 16, 3, collectives.SmallestFirst, collectives.GreedyFlex
	want.HopDelay, want.HopDelayStated, want.MemoryBandwidth, want.Boost, want.LayerReports = 0, true, 50, true, false
	want.Bus = &collectives.Bus{Latency: 100, Overhead: 20, Gap: 300, NsPerByte: 0.25, ReductionDelay: 4}
	check(fullSystem, want)
}

// resavings returns a file as editors and scripts may leave it.
func resavings(t *testing.T, text string) map[string]string {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	replaced := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }
	return map[string]string{
		"CRLF": replaced("\n", "\r\n"), "CR": replaced("\n", "\r"), "one line": replaced("\n", " "), "no final newline": strings.TrimSpace(text),
		"UTF-8 mark": "\ufeff" + text, "UTF-16": wide, "tabs": replaced(" ", "\t"), "no space": replaced(": ", ":"), "spaces": replaced(":", " :  "),
		"comments": "# über: 系统\n\n" + replaced("\n", " # a: b\n\n"), "floats": replaced("16", "1.6e1", ": 3\n", ": 3.0\n"),
		"case": replaced("FIFO", "fifo", "ring", "RING", "Ring", "ring", "direct", "Direct", "all-", "ALL-", "link-", "Link-", "L:", "l:"),
	}
}

func TestResavedSystemsReadTheSame(t *testing.T) {
	for _, text := range []string{fullSystem, withJSON(`"preferred-dataset-splits": 16`)} {
		for name, resaved := range resavings(t, text) {
			if got, want := readClean(t, resaved), readClean(t, text); !reflect.DeepEqual(got, want) {
				t.Errorf("%s: got\n%+v, want\n%+v", name, got, want)
			}
		}
	}
}

func TestFractionsAndSlashCommentsAreDropped(t *testing.T) {
	s := readClean(t, "// mine\n"+withJSON(`"endpoint-delay": 12.75, // "o": 1`+"\n"+`"model-shared-bus": 1, "local-reduction-delay": 2.5`))
	if want := (collectives.Bus{ReductionDelay: 2}); s.HopDelay != 12 || *s.Bus != want {
		t.Errorf("got a delay of %d and %+v", s.HopDelay, *s.Bus)
	}
}

func TestSystemFaults(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{leastSystem + "endpoint-dely: 3", `s:7: found "endpoint-dely", expected a key; did you mean endpoint-delay? (valid: scheduling-policy, `},
		{leastSystem + "endpoint-delay 3", `s:7: found "endpoint-delay", expected a key and a colon`},
		{leastSystem + "endpoint-delay:", "s:7: endpoint-delay: found no value"},
		{leastSystem + "endpoint-delay: 10 ns", `s:7: endpoint-delay: found "10 ns", expected one value`},
		{leastSystem + "endpoint-delay: ten", `s:7: endpoint-delay: found "ten", expected a number`},
		{leastSystem + "endpoint-delay: -1", `found "-1", expected a number from 0`},
		{leastSystem + "G: 0,25", "no commas"},
		{leastSystem + "boost-mode: on", `found "on", expected 0 or 1`},
		{leastSystem + "preferred-dataset-splits: 0", "expected a whole number from 1 to 16384"},
		{leastSystem + "active-chunks-per-dimension: 0", "expected a whole number from 1"},
		{leastSystem + "collective-optimization: hierarchical", "expected a value (baseline, localBWAware)"},
		{leastSystem + "scheduling-policy: EXPLICIT", "expected a value (LIFO, FIFO)"},
		{leastSystem + "all-reduce-implementation: ring_direct0", `s:7: all-reduce-implementation: the window after direct: found "0"`},
		{leastSystem + "all-reduce-implementation: directX", `the window after direct: found "X"`},
		{leastSystem + "all-reduce-implementation: rign", "did you mean ring? (valid: ring, direct, halvingDoubling, "},
		{leastSystem + "all-reduce-implementation: ring_", `found "", expected an algorithm`},
		{leastSystem + "all-reduce-implementation: ncclRingTreeModel", "expected an algorithm"},
		{leastSystem + "all-reduce-implementation: ring ring", "joined by _"},
		{leastSystem + "all-reduce-implementation: ring_NcclFlowModel", "cannot share a list"},
		{"scheduling-policy: LIFO", "s: the file lacks all-reduce-implementation, reduce-scatter-implementation, "},
		{"", "s: the file is empty"},
		{"MICRO\n1\n", "s:1: expected a system file, but this looks like a workload, which goes to -w"},
		{twoDimensions, "looks like an analytical network, which goes to -n"},
		{withJSON(`"boost": 1`), `s:7: found "boost", expected a key`},
		{withJSON(`"L": [1]`), "s:7: L: found a list"},
		{withJSON(`"L": {"a": 1}`), `s:7: "L": found "{"`},
		{withJSON(`"L": null`), `s:7: "L": found "null"`},
		{withJSON(`"all-to-all-implementation": []`), "s:7: all-to-all-implementation: found an empty list"},
		{withJSON("\n\"L\": 1,"), "s:8: not valid as JSON here: the last value before this bracket has a comma after it"},
		{withJSON("\"L\": [1,\n    ]"), "has a comma after it"},
		{"Dear reader,\nthis: is a letter", "s: expected a system file, but found none of its keys; -s takes"},
		{withJSON("\"L\": 1\n\n\"o\": 2\n"), "s:9: not valid as JSON"},
		{strings.TrimSuffix(leastJSON, "}"), "s:6: found the end of the file"},
		{leastJSON + "\n{}", "s:8: found more text"},
	} {
		if _, _, err := ReadSystem("s", strings.NewReader(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v\nwant %s", err, c.want)
		}
	}
}

func TestSystemWarnings(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{leastSystem + "scheduling-policy: FIFO", "s:7: scheduling-policy is also on line 1; using the later value"},
		{leastSystem + "boost-mode: 2", "s:7: boost-mode: found 2, expected 0 or 1; keeping the default"},
		{withJSON(`"trace-enabled": 1`), "s:7: Weft does not model trace-enabled; ignoring it"},
		{strings.Replace(leastJSON, "FIFO", "EXPLICIT", 1), "s:1: EXPLICIT takes priorities from the workload, whose format has none; using FIFO"},
	} {
		s, warnings, err := ReadSystem("s", strings.NewReader(c.text))
		if err != nil || !reflect.DeepEqual(warnings, []string{c.want}) || s.Boost || s.Policy != collectives.FIFO {
			t.Errorf("got %+v, %q and %v, want the warning %q", s, warnings, err, c.want)
		}
	}
}
