package census_test

import (
	"strings"
	"testing"

	"github.com/weftsim/weft/internal/census"
	"github.com/weftsim/weft/internal/fabricfile"
)

func TestNamesFollowTheFilesNumbers(t *testing.T) {
	// The switches 4, 0, 2 and 6 are a chain up from the hosts, two of which are also joined.
	const links = "1 4,3 4,5 4,4 0,0 2,2 6,1 3,"
	topology, _, err := fabricfile.ReadTopology("t", strings.NewReader("7 4 7\n0 2 4 6\n"+strings.ReplaceAll(links, ",", " 1Gbps 1us 0\n")))
	if err != nil {
		t.Fatal(err)
	}
	nodes := census.Of(topology)
	for number, name := range []string{"spine0", "gpu0", "core0", "gpu1", "leaf0", "gpu2", "core1"} {
		if back, err := nodes.Number(strings.ToUpper(name)); nodes.Name(number) != name || back != number || err != nil {
			t.Errorf("node %d is %s, and %s is node %d (%v)", number, nodes.Name(number), name, back, err)
		}
	}
	if want := (census.Hardware{Switches: 4, Leaves: 1, Spines: 1, Cores: 2, Ports: 9, Cables: 7}); nodes.Hardware != want {
		t.Errorf("%+v, want %+v", nodes.Hardware, want)
	}
}
