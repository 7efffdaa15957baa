package chakra

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	ct "github.com/weftsim/weft/internal/chakra/chakratest"
)

func alwaysFits(_, _ int) error { return nil }

// readBytes reads files that are called t.0.et and so on.
func readBytes(files ...[]byte) (*Trace, error) {
	t, r := &Trace{graphs: make([]graph, len(files))}, newReader(alwaysFits)
	for rank, file := range files {
		t.graphs[rank].File = File{rank, "t." + string(rune('0'+rank)) + ".et"}
		if err := r.readGraph(&t.graphs[rank], bytes.NewReader(file)); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func zipped(parts ...[]byte) []byte {
	var file bytes.Buffer
	w := gzip.NewWriter(&file)
	_, _ = w.Write(slices.Concat(parts...))
	_ = w.Close()
	return file.Bytes()
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v\nwant %s", err, want)
	}
}

func controlled(n ct.Node, ids ...uint64) ct.Node {
	n.Control = ids
	return n
}

func TestNodesAreSortedAndLinkedWhetherZippedOrNot(t *testing.T) {
	file := ct.Encode(controlled(ct.Compute(30, 5), 20, 10), ct.Compute(10, 7).After(20).With(ct.OnCPU()), ct.Collective(20, ct.AllGather, 64))
	for _, content := range [][]byte{file, zipped(file), append(zipped(file[:9]), zipped(file[9:])...)} {
		trace, err := readBytes(content)
		if err != nil {
			t.Fatal(err)
		}
		want := []node{
			{id: 10, name: "compute", kind: computeNode, microseconds: 7, onCPU: true, after: []int32{1}},
			{id: 20, name: "collective", kind: collectiveNode, communication: &communication{operation: allGather, bytes: 64, from: absent, to: absent}},
			{id: 30, name: "compute", kind: computeNode, microseconds: 5, after: []int32{1, 0}},
		}
		if g := trace.graphs[0]; !reflect.DeepEqual(g.nodes, want) || !slices.Equal(g.order, []int32{1, 0, 2}) {
			t.Errorf("got %+v in the order %v", g.nodes, g.order)
		}
	}
}

func TestAnIntegerMayHaveAnyType(t *testing.T) {
	const size = 300
	fixed32 := func(number protowire.Number) []byte {
		return protowire.AppendFixed32(protowire.AppendTag(nil, number, protowire.Fixed32Type), size)
	}
	fixed64 := func(number protowire.Number) []byte {
		return protowire.AppendFixed64(protowire.AppendTag(nil, number, protowire.Fixed64Type), size)
	}
	for _, value := range [][]byte{
		ct.Varint(7, size), ct.Varint(9, size), ct.Varint(11, size), ct.Varint(13, size), ct.Varint(15, 2*size), ct.Varint(17, 2*size),
		fixed32(19), fixed64(21), fixed32(23), fixed64(25),
	} {
		// The name comes last here, and the type has no value, which is 0.
		n := ct.Node{Type: ct.CollectiveType}.With(append(value, ct.Bytes(1, []byte("comm_size"))...), ct.Attribute("comm_type", nil))
		trace, err := readBytes(ct.Encode(n))
		if err != nil || trace.graphs[0].nodes[0].bytes != size || trace.graphs[0].nodes[0].operation != allReduce {
			t.Errorf("% x: got %+v and %v", value, trace, err)
		}
	}
}

func TestFlawedFilesAreRefused(t *testing.T) {
	good := ct.Encode(ct.Compute(1, 5), ct.Compute(2, 5))
	packed := zipped(good)
	for want, file := range map[string][]byte{
		"t.0.et: expected a Chakra trace, which begins with a GlobalMetadata: the file is empty": nil,
		"GlobalMetadata: field 1 has the wire type 0":                                            good[len(ct.Encode()):],
		"GlobalMetadata: the file ends within a message":                                         []byte("version https://git-lfs"),
		`t.0.et: after node 1 ("compute"): the file ends within a message`:                       good[:len(good)-1],
		"the file ends within a message":                                                         packed[:len(packed)-1],
		"gzip: invalid checksum":                                                                 append(packed[:len(packed)-1:len(packed)-1], 9),
		"the first node: not a valid protobuf message":                                           append(ct.Encode(), 1, 0xff),
		"the first node: found a message of 1099511627776 bytes, over the limit of 16 MiB":       protowire.AppendVarint(ct.Encode(), 1<<40),
		`node 1 ("compute"): another node has the same id`:                                       ct.Encode(ct.Compute(1, 5), ct.Compute(2, 5), ct.Compute(1, 5)),
		"node 0: another node has the same id":                                                   zipped(ct.Encode(), make([]byte, 1<<20)),
		`t.0.et: node 2 ("compute"): it has a data dependency on node 9, which the file lacks`:   ct.Encode(ct.Compute(2, 5).After(9)),
		`node 2 ("compute"): it is part of a cycle of dependencies, through node 3`:              ct.Encode(ct.Compute(1, 5).After(2), ct.Compute(2, 5).After(3), controlled(ct.Compute(3, 5), 2)),
		`node 4 ("compute"): it is part of a cycle of dependencies, through node 4`:              ct.Encode(controlled(ct.Compute(4, 5).After(4), 99)),
		`node 1 ("\x1b[2J"): found the type 8`:                                                   ct.Encode(ct.Node{ID: 1, Name: "\x1b[2J", Type: 8}),
		"found a duration of 18446744073709551615 µs":                                            ct.Encode(ct.Compute(1, 1<<64-1)),
		"comm_size: found -1, expected 0 to":                                                     ct.Encode(ct.Collective(1, ct.AllReduce, -1)),
		"comm_type: found 10, expected 0 to 9":                                                   ct.Encode(ct.Collective(1, 10, 1)),
		"comm_size: found a value of another type":                                               ct.Encode(ct.Send(1, 1, 1).With(ct.Attribute("comm_size", ct.Bytes(29, []byte("8"))))),
		"found comm_src 3, expected the file's own rank, 0":                                      ct.Encode(ct.Send(1, 1, 8).With(ct.Int("comm_src", 3))),
		"found no comm_src":                       ct.Encode(ct.Node{Type: ct.ReceiveType}),
		"found comm_dst 0, expected another rank": ct.Encode(ct.Send(1, 0, 8)),
		`node 1: group "1": found rank 2 twice`:   ct.Encode(ct.Node{ID: 1, Type: ct.MetadataType, Inputs: `['[{"pg_name": "1", "ranks": [2, 2]}]']`}),
	} {
		_, err := readBytes(file)
		wantError(t, err, want)
	}
}

// endless repeats a text.
type endless struct {
	text []byte
	at   int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.at:])
	e.at = (e.at + n) % len(e.text)
	return n, nil
}

func TestAStreamEndsAtTheLimitOfBytes(t *testing.T) {
	var m messages
	err := m.open(&endless{text: protowire.AppendBytes(nil, make([]byte, 1<<20))})
	m.readBytes = MaxFileBytes - 3<<20
	count := 0
	for ; err == nil; count++ {
		_, err = m.next()
	}
	if !errors.Is(err, errFileTooLarge) || count != 3 {
		t.Errorf("got %v at message %d, want the limit at the third", err, count)
	}
}

func TestReadingStopsAtTheLimitsOfNodesAndMemory(t *testing.T) {
	r := newReader(alwaysFits)
	r.census.Nodes = maxNodes - 1
	wantError(t, r.readGraph(&graph{}, bytes.NewReader(ct.Encode(ct.Compute(1, 1), ct.Compute(2, 1)))), `node 2 ("compute"): here the trace passes the limit`)

	r = newReader(func(nodes, dependencies int) error {
		if nodes != 2 || dependencies != growthPerQuestion {
			t.Errorf("asked about %d nodes and %d dependencies", nodes, dependencies)
		}
		return io.ErrShortBuffer
	})
	file := ct.Encode(ct.Compute(0, 1), ct.Compute(1, 1).After(make([]uint64, growthPerQuestion)...), ct.Compute(2, 1))
	if err := r.readGraph(&graph{}, bytes.NewReader(file)); !errors.Is(err, io.ErrShortBuffer) {
		t.Errorf("got %v, want the error of fits", err)
	}
}

func TestLesserFlawsWarnOnceWithACount(t *testing.T) {
	t.Chdir(t.TempDir())
	untyped := ct.Node{ID: 3, Type: ct.CollectiveType}.With(ct.Int("comm_size", 8))
	if err := ct.Write("t",
		[]ct.Node{controlled(ct.Compute(1, 5), 98, 2, 99), ct.Compute(2, 5), untyped},
		[]ct.Node{controlled(ct.Compute(1, 5), 99, 2), ct.Compute(2, 5).After(1), untyped, {ID: 4, Type: ct.MetadataType, Inputs: "pg_name"}},
	); err != nil {
		t.Fatal(err)
	}
	files, _ := Find("t")
	trace, warnings, err := Read(files, alwaysFits)
	want := []string{
		`t.0.et: node 1 ("compute"): a control dependency is on a node that the file lacks (3 in the trace); dropping those`,
		`t.1.et: node 1 ("compute"): a file with such dependencies also has a cycle (1 in the trace); following only its data dependencies, as Chakra's older feeder does`,
		"t.0.et: node 3: a collective has no comm_type or no comm_size (2 in the trace); those take their recorded time, and send nothing",
		"t.1.et: node 4: metadata mentions pg_name, and is no list of groups (1 in the trace); ignoring it",
	}
	if err != nil || !slices.Equal(warnings, want) {
		t.Fatalf("got %v and\n%s", err, strings.Join(warnings, "\n"))
	}
	if kept, cyclic := trace.graphs[0].order, trace.graphs[1].order; !slices.Equal(kept, []int32{1, 0, 2}) || !slices.Equal(cyclic, []int32{0, 1, 2, 3}) {
		t.Errorf("the orders are %v and %v", kept, cyclic)
	}
}

func TestATraceIsFoundByItsPrefixAFileOrItsFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, path := range strings.Fields("one/a.b.0.et one/a.b.1.et.gz one/a.b.10.et one/._a.b.0.et one/notes.txt two/x.0.et two/y.0.et " +
		"twice/x.0.et twice/x.0.et.gz none/x.et far/x.99999999999999999999.et two/x") {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, nil, 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	want := Files{"one/a.b", []File{{0, "one/a.b.0.et"}, {1, "one/a.b.1.et.gz"}, {10, "one/a.b.10.et"}}}
	for _, path := range []string{"one", "one/", "one/a.b", "one/a.b.", "one/a.b.1.et.gz", "./one/a.b.10.et"} {
		if got, err := Find(path); !IsNamedBy(path) || err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v and %v", path, got, err)
		}
	}
	for path, want := range map[string]string{
		"two": `found 2 traces, such as "x" and "y"`, "twice": "rank 0 also has the file twice/x.0.et", "none": "without a rank's file",
		"none/x.et": "found no rank in the file's name", "far": "over the limit of 131072 ranks", "one/a.b.2.et": "no such file",
	} {
		_, err := Find(path)
		wantError(t, err, want)
	}
	if IsNamedBy("two/x") || IsNamedBy("one/a") {
		t.Error("another kind of file, or a missing one, is taken for a trace")
	}
	wantError(t, want.CheckRanks(10), "one/a.b.10.et: found a file for rank 10, and the network has 10 GPUs")
	wantError(t, want.CheckRanks(11), "one/a.b.2.et is missing")
}

func TestGroupFiles(t *testing.T) {
	groups, err := ReadGroups("g", strings.NewReader("\uFEFF{\"1\": [3, 0],\r\n \"tp\": [\"2\"]}"))
	if want := (Groups{"1": {[]int32{0, 3}}, "tp": {[]int32{2}}}); err != nil || !reflect.DeepEqual(groups, want) {
		t.Errorf("got %v and %v", groups, err)
	}
	for text, want := range map[string]string{
		"":                          "g:1: not valid as JSON",
		"{\"1\": [0],\n}":           "g:2: not valid as JSON",
		"[[0, 1]]":                  "g: expected one JSON object",
		"{\"1\": [0],\n\"1\": [1]}": `g:2: group "1": found it twice`,
		`{"1": []}`:                 "found an empty list",
		`{"1": "0-3"}`:              "expected a list of ranks",
		`{"1": [0.5]}`:              `found "0.5"`,
		`{"1": [-1]}`:               `found "-1"`,
		`{"1": [1, 1]}`:             "found rank 1 twice",
	} {
		_, err := ReadGroups("g", strings.NewReader(text))
		wantError(t, err, want)
	}
}
