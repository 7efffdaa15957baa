package fabricfile

import (
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/weftsim/weft/netmodel"
)

const cleanTopology = `4 2 1 1 4 H100
2 3
0 2 2880Gbps 25ns 0
0 3 400Gbps 0.0005ms 0
1 2 2880Gbps 25ns 0
1 3 400Gbps 0.0005ms 0.001
`

func readTopology(text string) (*netmodel.Topology, []string, error) {
	return ReadTopology("f", strings.NewReader(text))
}

// edited returns cleanTopology with the first of each old text replaced.
func edited(oldNew ...string) string {
	text := cleanTopology
	for i := 0; i < len(oldNew); i += 2 {
		text = strings.Replace(text, oldNew[i], oldNew[i+1], 1)
	}
	return text
}

// wrapped returns text with a line break after every width fields.
func wrapped(text string, width int) string {
	var b strings.Builder
	for i, field := range strings.Fields(text) {
		b.WriteString(field + " ")
		if (i+1)%width == 0 {
			b.WriteString("\n")
		}
	}
	return b.String()
}

// wantMessages checks that got has exactly one message starting with each of want.
func wantMessages(t *testing.T, got []string, want ...string) {
	t.Helper()
	same := len(got) == len(want)
	for i := 0; same && i < len(got); i++ {
		same = strings.HasPrefix(got[i], want[i])
	}
	if !same {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func problems(err error) []string {
	if err == nil {
		return nil
	}
	return strings.Split(err.Error(), "\n")
}

func topologyForms() map[string]string {
	bare := strings.NewReplacer("2880Gbps", "2880000000000", "400Gbps", "4e11").Replace(cleanTopology)
	forms := map[string]string{
		"clean":       cleanTopology,
		"Windows":     "\ufeff" + strings.ReplaceAll(cleanTopology, "\n", "\r\n"),
		"tabs":        strings.ReplaceAll(cleanTopology, " ", "\t"),
		"comments":    "# pod\n\n" + strings.ReplaceAll(cleanTopology, "\n", " # 0 1\n\n"),
		"lower case":  strings.ToLower(cleanTopology),
		"floats":      edited("4 2 1 1 4", "4.0 2e0 1 1 4.00", "1 3 4", "1.0 3.0 4"),
		"no last end": strings.TrimSpace(cleanTopology),
	}
	for width := 1; width <= 28; width++ {
		forms[fmt.Sprint("wrapped at ", width)] = wrapped(cleanTopology, width)
		forms[fmt.Sprint("bare rates wrapped at ", width)] = wrapped(bare, width)
	}
	return forms
}

func TestTopologyForms(t *testing.T) {
	want := &netmodel.Topology{
		Nodes:         []netmodel.NodeKind{netmodel.GPU, netmodel.GPU, netmodel.NVSwitch, netmodel.Switch},
		GPUsPerServer: 2,
		GPUType:       "H100",
		Links: []netmodel.Link{
			{A: 0, B: 2, Rate: 2880e9, Delay: 25}, {A: 0, B: 3, Rate: 400e9, Delay: 500},
			{A: 1, B: 2, Rate: 2880e9, Delay: 25}, {A: 1, B: 3, Rate: 400e9, Delay: 500, Loss: 0.001},
		},
	}
	for name, text := range topologyForms() {
		if got, warnings, err := readTopology(text); !reflect.DeepEqual(got, want) || warnings != nil || err != nil {
			t.Errorf("%s: got %+v, %q, %v", name, got, warnings, err)
		}
	}
}

func TestParallelDirectLinksInAPartServer(t *testing.T) {
	got, _, err := readTopology("2 8 0 0 2 A100\n0 1 1Gbps 0 0\n1 0 1Gbps 0 0")
	if err != nil || len(got.Links) != 2 || got.GPUsPerServer != 2 {
		t.Errorf("got %+v, %v", got, err)
	}
}

var topologyFaults = []struct{ name, text, want string }{
	{"empty", "# nothing\n", "f: the file is empty"},
	{"title", "my pod\n" + cleanTopology, `f:1: found "my", expected a header`},
	{"no GPU type", edited(" H100", ""), `f:1: found "4 2 1 1 4", expected a header`},
	{"too many nodes", edited("4 2", "2000000000 2"), `f:1: node count: found "2000000000", expected a whole number from 1 to 1048576`},
	{"too many links", edited("4 H", "1e7 H"), `f:1: link count: found "1e7"`},
	{"negative count", edited("2 1 1", "2 -1 1"), `f:1: NVSwitch count: found "-1"`},
	{"no GPU", edited("2 1 1", "2 1 3"), "f:1: found 4 nodes of which 4 are switches"},
	{"part of a server", "3 2 0 0 0 H100", "f:1: found 3 GPUs"},
	{"switch among GPUs", edited("2 3", "1 3"), "f:2: switch id: found 1, expected 2 to 3"},
	{"switch out of range", edited("2 3", "2 4"), `f:2: switch id: found "4"`},
	{"switch twice", edited("2 3", "3 3"), "f:2: switch id: found 3 twice"},
	{"too few switches", edited("2 3", "2"), "f:2: found 1 switch ids, expected the header's 2"},
	{"too many switches", edited("2 3", "2 3 4"), "f:2: found 3 switch ids"},
	{"far too many switches", edited("2 3", "2 3 4 5 6 7 8"), "f:2: found 7 switch ids"},
	{"short line", edited("25ns 0", "25ns"), `f:3: found "0 2 2880Gbps 25ns", expected a link of five values`},
	{"line without a node", edited("0 3 400", "3 400"), `f:4: found "3 400Gbps 0.0005ms 0", expected a link`},
	{"long line", edited("0.0005ms 0", "0.0005ms 0 0"), `f:4: found "0 3 400Gbps 0.0005ms 0 0", expected a link`},
	{"short last line", edited(" 0.001", ""), `f:6: found "1 3 400Gbps 0.0005ms", expected a link`},
	{"long last line", edited("0.001", "0 0"), `f:6: found "1 3 400Gbps 0.0005ms 0 0", expected a link`},
	{"short last line before text", edited(" 0.001", "\nthe end"), `f:7: link loss: found "the"`},
	{"stray line", edited("1 2 2", "second GPU\n1 2 2"), `f:5: found "second GPU", expected a link`},
	{"too few links", edited("4 H", "5 H"), "f:1: found 4 links, expected the 5"},
	{"node out of range", edited("1 3 4", "1 4 4"), `f:6: node id: found "4", expected a whole number from 0 to 3`},
	{"link to itself", edited("1 3 4", "1 1 4"), "f:6: found a link from node 1 to itself"},
	{"zero rate", edited("400Gbps", "0Gbps"), `f:4: link rate: found "0Gbps"`},
	{"unknown unit", edited("25ns", "25nsec"), `f:3: link delay: found "25nsec"`},
	{"decimal comma", edited("0.0005ms", "0,0005ms"), `f:4: link delay: found "0,0005ms"`},
	{"loss above 1", edited("0.001", "1.5"), `f:6: link loss: found "1.5"`},
	{"a configuration", "\nCC_MODE 1\n", "f:2: expected a topology, but this looks like a network configuration, which goes to -c"},
}

func TestEachTopologyFaultIsOneProblem(t *testing.T) {
	for _, c := range topologyFaults {
		t.Run(c.name, func(t *testing.T) {
			_, _, err := readTopology(c.text)
			wantMessages(t, problems(err), c.want)
		})
	}
}

func TestTopologyProblemsComeTogether(t *testing.T) {
	_, _, err := readTopology(edited("25ns 0", "25ns", "0.0005ms 0", "0.0005ms 0 0", "1 3 4", "1 9 4"))
	wantMessages(t, problems(err), "f:3: found", "f:4: found", "f:6: node id")
}

func TestTopologyWarnings(t *testing.T) {
	for _, c := range []struct {
		text  string
		links int
		want  string
	}{
		{edited("H100", "h20"), 4, `f:1: GPU type "h20" is none of`},
		{edited("H100", "4090"), 4, `f:1: GPU type "4090" is none of`},
		{edited("4 H", "2 H"), 2, "f:5: found 4 links, but the header declares 2"},
		{wrapped(edited("4 H", "2 H"), 100), 2, "f:1: found 4 links, but the header declares 2"},
		{cleanTopology + "made by hand\n", 4, "f:7: the text after the last of the 4 links is ignored"},
		{edited("25ns", "25", "25ns", "25"), 4, "f:3: link delay 25 has no unit"},
	} {
		got, warnings, err := readTopology(c.text)
		if err != nil || len(got.Links) != c.links {
			t.Errorf("%s: got %+v, %v", c.want, got, err)
		}
		wantMessages(t, warnings, c.want)
	}
}

func TestPortLimit(t *testing.T) {
	_, _, err := readTopology("3 1 0 1 65536 H100\n2\n" + strings.Repeat("0 2 1Gbps 0 0\n1 2 1Gbps 0 0\n", 1<<15))
	wantMessages(t, problems(err), "f:65538: node 2 has more than the limit of 65535 links")
}

func TestNothingIsAllocatedOnTheHeadersWord(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, _, err := readTopology(fmt.Sprintln(MaxNodes, 8, 0, MaxNodes/2, MaxLinks, "H100"))
	runtime.ReadMemStats(&after)
	wantMessages(t, problems(err), "f:1: found 0 switch ids", "f:1: found 0 links")
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated >= MaxNodes/2 {
		t.Errorf("allocated %d bytes", allocated)
	}
}

func FuzzReadTopology(f *testing.F) {
	f.Add(cleanTopology)
	f.Add(wrapped(cleanTopology, 3))
	for _, c := range topologyFaults {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, warnings, err := readTopology(text)
		wantLocated(t, append(problems(err), warnings...))
		if err != nil {
			return
		}
		gpus := got.Count(netmodel.GPU)
		if gpus == 0 || gpus%got.GPUsPerServer != 0 || got.Nodes[gpus-1] != netmodel.GPU {
			t.Errorf("accepted %d GPUs, %d to a server, in %v", gpus, got.GPUsPerServer, got.Nodes)
		}
		for _, l := range got.Links {
			if l.A == l.B || min(l.A, l.B) < 0 || max(l.A, l.B) >= len(got.Nodes) || l.Rate < minRate || l.Delay < 0 || !(l.Loss >= 0 && l.Loss <= 1) {
				t.Errorf("accepted %+v", l)
			}
		}
	})
}

// wantLocated checks that every message names the file and fits on a few lines.
func wantLocated(t *testing.T, messages []string) {
	t.Helper()
	for _, message := range messages {
		if !strings.HasPrefix(message, "f:") || len(message) > 1000 {
			t.Errorf("message %q", message)
		}
	}
}

func BenchmarkReadTopology(b *testing.B) {
	for _, links := range []int{1024, 400_000} {
		const switches = 16
		gpus := links / 2
		var file strings.Builder
		fmt.Fprintln(&file, gpus+switches, 8, 0, switches, links, "H100")
		for i := range switches {
			fmt.Fprintln(&file, gpus+i)
		}
		for i := range links {
			fmt.Fprintln(&file, i/2, gpus+i%switches, "400Gbps 0.0005ms 0")
		}
		b.Run(fmt.Sprint(links, " links"), func(b *testing.B) {
			for b.Loop() {
				if _, _, err := readTopology(file.String()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestASpaceBeforeAUnitIsOneProblemOnItsLine(t *testing.T) {
	_, warnings, err := readTopology("4 1 0 1 3 H100\n3\n0 3 400 Gbps 500 ns 0\n1 3 400Gbps 500ns 0\n2 3 400Gbps 1 us 0\n")
	wantMessages(t, append(warnings, problems(err)...), `f:3: found "400 Gbps", expected no space`, `f:5: found "1 us", expected no space`)
}
