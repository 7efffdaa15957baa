package report

import (
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
)

func TestUtilisation(t *testing.T) {
	busy := []iter.Seq[collectives.Span]{
		slices.Values([]collectives.Span{{Start: 1000, End: 2000}, {Start: 7500, End: 20_001}}),
		slices.Values([]collectives.Span{{Start: 25_000, End: engine.Never}}),
	}
	const want = ` time (us) ,dim1 util,dim2 util,
10.000000,35.000000,0.000000,
20.000000,100.000000,0.000000,
30.000000,0.010000,50.000000,
,,
`
	var out strings.Builder
	if err := WriteUtilisation(&out, busy, 39_999); err != nil || out.String() != want {
		t.Errorf("got %v and\n%s", err, &out)
	}
}

func TestLongRunsWidenTheInterval(t *testing.T) {
	for end, want := range map[engine.Time]engine.Time{
		10 * engine.Second:   10 * engine.Microsecond,
		11 * engine.Second:   100 * engine.Microsecond,
		7200 * engine.Second: 10 * engine.Millisecond,
	} {
		if got := utilisationInterval(end); got != want {
			t.Errorf("%d ns: got an interval of %d, want %d", end, got, want)
		}
	}
}
