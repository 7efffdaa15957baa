package systemfile

import (
	"slices"
	"strings"
	"testing"

	"github.com/weftsim/weft/netmodel"
)

const twoDimensions = `{
  "topology-name": "Hierarchical", "dimensions-count": 2,
  "topologies-per-dim": ["Ring", "Switch"],
  "units-count": [16, 4],
  "links-count": [2,
                  1],
  "link-latency": [500, 250.5], "link-bandwidth": [25, 12.5],
  "nic-latency": [1, 2], "router-latency": [0, 4], "dimension-type": ["N", "PP"],
  "hbm-latency": [5, 6], "hbm-bandwidth": [370, 7], "hbm-scale": [0, 1]
}`

func TestResavedNetworksReadTheSame(t *testing.T) {
	want := []netmodel.AnalyticalDimension{
		{Size: 16, Links: 2, LinkLatency: 500, LinkBandwidth: 25, NICLatency: 1, MemoryLatency: 5, MemoryBandwidth: 370},
		{
			Shape: netmodel.SwitchShape, Size: 4, Links: 1, LinkLatency: 250.5, LinkBandwidth: 12.5, NICLatency: 2, RouterLatency: 4,
			MemoryLatency: 6, MemoryBandwidth: 7, MemoryScale: 1,
		},
	}
	for name, text := range resavings(t, twoDimensions) {
		got, warnings, err := ReadNetwork("n", strings.NewReader(text))
		if err != nil || len(warnings) > 0 || !slices.Equal(got, want) || !IsJSON([]byte(text[:len(text)/2])) {
			t.Errorf("%s: got %+v, %q and %v", name, got, warnings, err)
		}
	}
	if IsJSON([]byte("# {\n10 8 1 1 16 H100\n")) {
		t.Error("a topology is taken for JSON")
	}
}

func TestNetworkFaults(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{"Hierarchical", "Torus2D", `n:2: topology-name: found "Torus2D", expected a value (Hierarchical)`},
		{`"Switch"`, `"Swich"`, "n:3: topologies-per-dim: found \"Swich\", expected a value; did you mean Switch? (valid: Ring, FullyConnected, Switch)"},
		{"[16, 4]", "[16, 4, 2]", "n:4: units-count: found 3 values, expected 2, one for each dimension"},
		{"12.5", "12,5", "n:7: link-bandwidth: found 3 values, expected 2"},
		{"[16, 4]", "[16, 2000000000]", "n:4: units-count: found \"2000000000\", expected a whole number from 1 to 1048576"},
		{"[16, 4]", "[65536, 65536]", "n:4: units-count: the dimensions hold 4294967296 ranks, over the limit of 1048576"},
		{": 2,", ": 2000000000,", "n:2: dimensions-count: found \"2000000000\", expected a whole number from 1 to 32"},
		{"[2,", "[1,", "n:5: links-count: dimension 0: found 1 links for each of 16 ranks, expected at least 2"},
		{"  1]", "  0]", "n:6: links-count: dimension 1: found 0 links"},
		{"Ring", "FullyConnected", "expected at least 15"},
		{"[25,", "[0,", "n:7: link-bandwidth: found \"0\""},
		{"[500,", "[-500,", "n:7: link-latency: found \"-500\""},
		{"[370, 7]", "[370, 0]", "n:9: hbm-scale: dimension 1 has a scale"},
		{"nic-latency", "nic-latncy", "n:8: found \"nic-latncy\", expected a key; did you mean nic-latency?"},
		{`"units-count": [16, 4],`, "", "n: the file lacks units-count"},
		{twoDimensions, leastJSON, "looks like a system file, which goes to -s"},
	} {
		_, _, err := ReadNetwork("n", strings.NewReader(strings.Replace(twoDimensions, c.from, c.to, 1)))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v\nwant %s", err, c.want)
		}
	}
}

func TestIdleKeysOfANetworkAreNamed(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{"[0, 4]", "[3, 4]", "n:8: router-latency has no effect in dimension 0, which is no Switch"},
		{"[2,", "[3,", "n:5: links-count: some of the 3 links in dimension 0 have no effect, as each neighbour gets the same number"},
		{"[0, 1]", "[0, 0]", "n:9: hbm-latency and hbm-bandwidth have no effect while hbm-scale is 0"},
	} {
		_, warnings, err := ReadNetwork("n", strings.NewReader(strings.Replace(twoDimensions, c.from, c.to, 1)))
		if err != nil || !slices.Equal(warnings, []string{c.want}) {
			t.Errorf("got %q, %v\nwant %s", warnings, err, c.want)
		}
	}
}
