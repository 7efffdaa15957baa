package fabricfile

import (
	"reflect"
	"strings"
	"testing"
)

func TestShortHeaderMeansServersOfOneGPU(t *testing.T) {
	const link = " 100Gbps 0.001ms 0\n"
	for _, c := range []struct {
		name, short, long string
		ids               []int32
	}{
		{"switch last", "3 1 2\n2\n0 2" + link + "1 2" + link, "3 1 0 1 2 H100 2\n0 2" + link + "1 2" + link, nil},
		{"switch first", "3 1 2\n0\n0 1" + link + "0 2" + link, "3 1 0 1 2 H100 2\n2 0" + link + "2 1" + link, []int32{1, 2, 0}},
		{"switches between, one to a line", "5 3 2\n4\n0\n2\n1 2" + link + "3 4" + link, "5 1 0 3 2 H100 2 3 4\n0 3" + link + "1 4" + link, []int32{1, 3, 0, 2, 4}},
		{"empty line of switches", "2 0 1\n\n0 1" + link, "2 1 0 0 1 H100\n0 1" + link, nil},
		{"no line of switches", "2 0 1\r\n0 1 1e11 0.001ms 0", "2 1 0 0 1 H100\n0 1" + link, nil},
		{"one host", "1 0 0", "1 1 0 0 0 H100", nil},
	} {
		want, _, err := readTopology(c.long)
		if err != nil {
			t.Fatal(err)
		}
		want.GPUType, want.IDs = "", c.ids
		if got, warnings, err := readTopology(c.short); !reflect.DeepEqual(got, want) || warnings != nil || err != nil {
			t.Errorf("%s: got %+v, %q, %v, want %+v", c.name, got, warnings, err, want)
		}
	}
}

func TestFaultsAfterAShortHeader(t *testing.T) {
	for text, want := range map[string]string{
		"3 2 1\n0\n0 1 1Gbps 1us 0": "f:2: found 1 switch ids, expected the header's 2",
		"3 1 1\n3\n0 1 1Gbps 1us 0": `f:2: switch id: found "3"`,
		"3 1 2\n0\n0 1 1Gbps 1us 0": "f:1: found 1 links, expected the 2",
		"3 1 1\n0\n0 0 1Gbps 1us 0": "f:3: found a link from node 0 to itself",
		"2 2 0\n0 1":                "f:1: found 2 nodes of which 2 are switches",
		"3 1 1 1\n0\n0 1 1Gbps 0 0": `f:1: found "3 1 1 1", expected a header of six values`,
	} {
		_, _, err := readTopology(text)
		wantMessages(t, problems(err), want)
	}
}

func TestAHeaderAloneMakesNoLargeFabric(t *testing.T) {
	for _, text := range []string{"1048576 1 0 0 0 H100", "1048576 0 0", "4099 1 0 0 1 H100\n0 4098 1Gbps 0 0"} {
		_, _, err := readTopology(text)
		wantMessages(t, problems(err), "f:1: found that ")
	}
	if _, _, err := readTopology("4098 1 0 0 1 H100\n0 1 1Gbps 0 0"); err != nil {
		t.Error(err)
	}
}

func TestSurplusLinksAreNotReadToTheirEnd(t *testing.T) {
	file := strings.NewReader(cleanTopology + strings.Repeat("0 1 1Gbps 0 0\n", 2*maxSurplusFields/linkFields))
	_, warnings, err := ReadTopology("f", file)
	if wantMessages(t, append(warnings, problems(err)...), "f:7: the file goes on at length"); file.Len() == 0 {
		t.Error("the whole file was read")
	}
}
