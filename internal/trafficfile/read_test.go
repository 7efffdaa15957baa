package trafficfile

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/internal/cluster"
	"github.com/weftsim/weft/netmodel"
)

const sample = `# a comment
Nodes 16
Connections 4
Triggers 3
trigger id 30 multishot
0->9 id 1 start 5.25 size 1000000 send_done_trigger 10 recv_done_trigger 20

9->3 id 2 trigger 10 prio 7 size 2000 send_done_trigger 20 # another
3->0 size 1 id 7 trigger 20 send_done_trigger 30
4->5 id 8 trigger 30 size 9
trigger id 10 oneshot
trigger id 20 barrier count 2
`

func read(text string) (*Matrix, []string, error) { return Read("m.cm", strings.NewReader(text), nil) }

func TestRead(t *testing.T) {
	want := &Matrix{
		File: "m.cm", Nodes: 16, NodesLine: 2, Sources: []Source{{1, 6}, {2, 8}, {7, 9}, {8, 10}},
		Traffic: collectives.Traffic{
			Flows: []collectives.Flow{
				{From: 0, To: 9, Start: 5250, Bytes: 1_000_000, OnFinish: 2, OnArrival: 3}, {From: 9, To: 3, Trigger: 2, Bytes: 2000, OnFinish: 3},
				{From: 3, To: 0, Trigger: 3, Bytes: 1, OnFinish: 1}, {From: 4, To: 5, Trigger: 1, Bytes: 9},
			},
			Triggers: []collectives.Trigger{{Count: 0}, {Count: 1}, {Count: 2}},
		},
	}
	for _, text := range []string{
		sample, strings.ToUpper(sample), "\ufeff" + strings.ReplaceAll(sample, "\n", " \r\n"), strings.ReplaceAll(sample, " ", "\t"),
		strings.NewReplacer("0->9", "0 -> 9", "9->3", "9-> 3", "3->0", "3 ->0", "1000000", "1e6", "2000", "2000.0", "id 20 barrier", "barrier id 20").Replace(sample),
	} {
		if got, warnings, err := read(text); err != nil || len(warnings) > 0 || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v, %v", text, got, warnings, err)
		}
	}
}

func TestBadInputIsNamed(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"Nodes 16\n", "", "m.cm:4: the header lacks Nodes"},
		{"Nodes 16", "Nodes 16 hosts", `m.cm:2: found "Nodes 16 hosts", expected Nodes and one number`},
		{"Triggers 3", "Nodes 16", "m.cm:4: Nodes is given again; line 2 has it too"},
		{"Connections 4", "Conections 4", "m.cm:3: found \"Conections\", expected a flow such as 0->9, or a keyword; did you mean Connections?"},
		{"Connections 4", "Connections 8000001", "m.cm:3: Connections: found \"8000001\", expected a whole number from 1 to 8000000"},
		{"Connections 4", "Connections 5", "m.cm:3: the header has Connections 5, but the number of flows is 4"},
		{"Connections 4", "Connections 3", "m.cm:3: the header has Connections 3, but the number of flows is 4"},
		{"Triggers 3", "Triggers 4", "m.cm:4: the header has Triggers 4, but the number of trigger lines is 3"},
		{"Triggers 3", "", `m.cm:3: the header lacks "Triggers 3"`},
		{"Triggers 3", "Triggers 3\nFailures 1", `m.cm:5: found "Failures", but Weft takes no failures`},
		{"\n\n", "\nfailure switch_type AGG\n", `m.cm:7: found "failure", but Weft takes no failures`},
		{"\n\n", "\nNodes 16\n", "m.cm:7: Nodes belongs to the header"},
		{"4->5", "16->5", `m.cm:10: source: found "16", expected a whole number from 0 to 15`},
		{"4->5", "4->x", `m.cm:10: destination: found "x"`},
		{"4->5", "4->4", "m.cm:10: destination: found a flow from node 4 to itself"},
		{"size 9", "size 0", `m.cm:10: size: found "0", expected a whole number from 1 to`},
		{"size 9", "", "m.cm:10: the flow lacks its size"},
		{"size 9", "size", "m.cm:10: size lacks its value"},
		{"size 9", "size 9 size 9", "m.cm:10: size is given twice"},
		{"size 9", "sise 9", "did you mean size?"},
		{"size 9", "size 9 msg 1", "m.cm:10: msg: several messages on one connection are not simulated"},
		{"size 9", "size 9 start 0", "m.cm:10: the flow has both a start and a trigger"},
		{"prio 7", "prio size", `m.cm:8: prio: found "size", expected a number`},
		{"start 5.25", "", "m.cm:6: the flow would never start"},
		{"start 5.25", "start -1", `m.cm:6: start: found "-1"`},
		{"start 5.25", "start 5,25", "no commas"},
		{"id 8", "id 0", `m.cm:10: id: found "0"`},
		{"id 8", "id 2", "m.cm:10: id 2 is already that of the flow on line 8"},
		{"id 8 trigger 30", "trigger 30 id 8", "m.cm:10: a flow that a trigger starts needs an id earlier on its line"},
		{"trigger 30 size", "trigger 31 size", "m.cm:10: trigger 31 is not defined"},
		{"id 10 oneshot", "id 30 oneshot", "m.cm:11: trigger 30 is already defined on line 5"},
		{"id 10 oneshot", "id 10", "m.cm:11: expected an id and one kind"},
		{"id 10 oneshot", "id 10 oneshot count 1", "m.cm:11: only a barrier has a count"},
		{" count 2", "", "m.cm:12: a barrier needs the activation"},
		{"count 2", "count 0", `m.cm:12: count: found "0"`},
		{"send_done_trigger 10", "", "m.cm:11: trigger 10 can never fire: no flow names it as its send_done_trigger or recv_done_trigger; the flow on line 8 waits"},
		{"count 2", "count 3", "m.cm:12: trigger 20 can never fire: its count is 3, but the number of its activations is 2"},
		{"barrier count 2", "oneshot", "m.cm:12: trigger 20 is a oneshot, but has 2 activations"},
		{"id 2 trigger 10", "id 2 trigger 30", "m.cm:5: trigger 30 can never fire for the flow on line 10: a multishot starts one flow for each activation, and it has 1 for 2 flows"},
		{"start 5.25", "trigger 10", "m.cm:11: trigger 10 can never fire: it waits for a flow that it has to start itself"},
		{"start 5.25", "trigger 20", "m.cm:12: trigger 20 can never fire: it waits for a flow that it has to start itself"},
	} {
		if m, _, err := read(strings.Replace(sample, c.old, c.new, 1)); m != nil || err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q for %q: got %v, want %s", c.new, c.old, err, c.want)
		}
	}
}

func TestACycleIsNamedOnceAndNotWhatWaitsBehindIt(t *testing.T) {
	const length = 7
	text := fmt.Sprintf("Nodes 2\nConnections %d\nTriggers %d\n0->1 id 99 trigger 99 size 1\ntrigger id 99 oneshot\n", length+1, length+1)
	for id := 1; id <= length; id++ {
		text += fmt.Sprintf("0->1 id %d trigger %[1]d size 1 send_done_trigger %d\ntrigger id %[1]d oneshot\n", id, id%length+1)
	}
	_, _, err := read(strings.Replace(text, "send_done_trigger 2", "send_done_trigger 2 recv_done_trigger 99", 1))
	const want = "m.cm:7: trigger 1 can never fire: it is in a cycle of 7 triggers, each of which waits for a flow that the next has to start: 1, 7, 6, 5, 4, 3, ..., 1"
	if err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestAMultishotMayFeedItself(t *testing.T) {
	_, _, err := read("Nodes 2\nConnections 3\nTriggers 1\ntrigger id 1 multishot\n0->1 start 0 size 1 send_done_trigger 1\n" +
		"0->1 id 1 trigger 1 size 1 send_done_trigger 1\n0->1 id 2 trigger 1 size 1 send_done_trigger 1\n")
	if err != nil {
		t.Error(err)
	}
}

func TestWarnings(t *testing.T) {
	for text, want := range map[string]string{
		strings.Replace(sample, "5.25", "5000000", 1):                                      "m.cm:6: start 5000000 is in microseconds, so this flow starts after 5 s; htsim's generator scripts write picoseconds",
		strings.Replace(sample, "5.25", "5000000.5", 1):                                    "",
		strings.Replace(sample, "Triggers 3", "Triggers 4", 1) + "trigger id 40 oneshot\n": "m.cm:13: trigger 40 can never fire",
	} {
		_, warnings, err := read(text)
		if got := strings.Join(warnings, "\n"); err != nil || !strings.HasPrefix(got, want) || want == "" && got != "" {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	}
}

func TestTheHeaderAloneCanBeRefused(t *testing.T) {
	tooMany := errors.New("too many")
	_, _, err := Read("m.cm", strings.NewReader(sample), func(flows, line int) error { return fmt.Errorf("%d on line %d: %w", flows, line, tooMany) })
	if !errors.Is(err, tooMany) || err.Error() != "4 on line 3: too many" {
		t.Errorf("got %v", err)
	}
}

func TestSurplusFlowsAreNotCountedToTheEnd(t *testing.T) {
	r := strings.NewReader("Nodes 2\nConnections 1\n" + strings.Repeat("0->1\n", 2*maxSurplus))
	if _, _, err := Read("m.cm", r, nil); err == nil || !strings.Contains(err.Error(), "m.cm:2: the header has Connections 1, but there are more than") || r.Len() == 0 {
		t.Errorf("got %v with %d bytes unread", err, r.Len())
	}
}

// FuzzRead wants each file refused with its name, or else every flow of it to finish.
func FuzzRead(f *testing.F) {
	f.Add(sample)
	f.Add(strings.Replace(sample, "start 5.25", "trigger 30", 1))
	f.Add("Nodes 2\nConnections 1\n0 ->\n")
	f.Fuzz(func(t *testing.T, text string) {
		m, _, err := read(text)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "m.cm:") {
				t.Fatalf("the error names no file: %v", err)
			}
			return
		}
		timed, bytes := false, 0.0
		for _, flow := range m.Traffic.Flows {
			timed, bytes = timed || flow.Trigger == 0, bytes+float64(flow.Bytes)
			if flow.From == flow.To || int(max(flow.From, flow.To)) >= m.Nodes || flow.Bytes < 1 || flow.Start < 0 ||
				int(max(flow.Trigger, flow.OnFinish, flow.OnArrival)) > len(m.Traffic.Triggers) {
				t.Fatalf("got the flow %+v", flow)
			}
		}
		if !timed {
			t.Fatal("no flow can start")
		}
		if m.Nodes <= 32 && bytes <= 4e6 {
			runToTheEnd(t, m)
		}
	})
}

func runToTheEnd(t *testing.T, m *Matrix) {
	c, _, err := cluster.Read("c", strings.NewReader(fmt.Sprintf("{servers: %d, gpus_per_server: 1}", m.Nodes)))
	if err != nil {
		t.Fatal(err)
	}
	network, _, err := netmodel.NewFabric(c.Topology(), netmodel.DefaultConfig(), netmodel.FabricOptions{})
	if err != nil {
		t.Fatal(err)
	}
	run, _, err := collectives.New(network, m.Job(), collectives.Options{})
	if err == nil {
		err = run.Run(t.Context(), nil)
	}
	if err != nil {
		t.Fatal(err)
	}
}
