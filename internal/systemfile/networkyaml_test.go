package systemfile

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/weftsim/weft/netmodel"
)

const threeShapes = `topology: [ Ring, FullyConnected, Switch ]
npus_count: [ 2, 4, 3 ]
bandwidth: [ 100.0, 50, 12.5 ]  # GB/s
latency: [ 10, 20.5, 30 ]
`

func TestFormsOfANetworkInYAML(t *testing.T) {
	want := []netmodel.AnalyticalDimension{
		{Shape: netmodel.RingShape, Size: 2, Links: 2, LinkBandwidth: 50, LinkLatency: 10},
		{Shape: netmodel.MeshShape, Size: 4, Links: 3, LinkBandwidth: 50, LinkLatency: 20.5},
		{Shape: netmodel.SwitchShape, Size: 3, Links: 1, LinkBandwidth: 12.5, LinkLatency: 30},
	}
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(threeShapes) }
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(threeShapes)
	lines := strings.SplitAfter(threeShapes, "\n")
	slices.Reverse(lines)
	for name, text := range map[string]string{
		"clean": threeShapes, "CRLF": with("\n", "\r\n"), "CR": with("\n", "\r"), "UTF-8 mark": "\ufeff" + threeShapes, "UTF-16": wide,
		"document": "# 8 GPUs\n---\n" + threeShapes + "...\n", "reversed": strings.Join(lines, ""),
		"block lists": with(" [ ", "\n  - ", ", ", "\n  - ", " ]", ""), "spelling": with("npus_count", "NPUs-Count", "Ring", "'ring'", "100.0", "1e2"),
		"JSON": `{"topology":["Ring","FullyConnected","Switch"],"npus_count":[2,4,3],"bandwidth":[100,50,12.5],"latency":[10,20.5,30]}`,
	} {
		if got, err := ReadNetworkYAML("n", strings.NewReader(text)); err != nil || !slices.Equal(got, want) || !IsNetworkYAML([]byte(text)) {
			t.Errorf("%s: got %+v and %v", name, got, err)
		}
	}
	for _, other := range []string{twoDimensions, "# npus_count: [8]\n10 8 1 1 16 H100\n", "topology:\n  g: 8\n", "topology: [ring.txt]", ""} {
		if IsNetworkYAML([]byte(other)) {
			t.Errorf("%q is taken for a network in YAML", other)
		}
	}
}

func TestFaultsOfANetworkInYAML(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{"npus_count", "npu_count", `n:2: found "npu_count", expected a key of ASTRA-sim 2's network; did you mean npus_count?`},
		{"topology", "topolgy", "did you mean topology?"},
		{"Ring", "Torus", `n:1: topology: found "Torus"`},
		{"12.5", "12,5", "n:3: bandwidth: found 4 values, expected 3"},
		{"12.5", "0", `n:3: bandwidth: found "0"`},
		{"12.5", "[1]", "n:3: bandwidth: found a list"},
		{"[ 10, 20.5, 30 ]", "", "n:4: latency: found nothing"},
		{"latency: [ 10, 20.5, 30 ]", "", "n: the file lacks latency"},
		{"latency", "bandwidth", "n:4: found bandwidth again after line 3"},
		{"2, 4, 3", "", "n:2: npus_count: found 0 values"},
		{"2, 4, 3", "1024, 1024, 2", "n:2: npus_count: the dimensions hold 2097152 ranks"},
		{"3 ]", "3", "n:2: not valid as YAML"},
	} {
		text := strings.Replace(threeShapes, c.from, c.to, 1)
		if _, err := ReadNetworkYAML("n", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), c.want) || !IsNetworkYAML([]byte(text)) {
			t.Errorf("got %v\nwant %s", err, c.want)
		}
	}
}
