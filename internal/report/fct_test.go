package report

import (
	"bufio"
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

func TestFlowsAreWrittenInOrderHoweverTheyAreSpread(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, span := range []int64{1, 50, 1 << 40} {
		var flows []netmodel.FlowRecord
		for port := range uint16(5 * flowsPerPiece) {
			flows = append(flows, netmodel.FlowRecord{
				From: random.Int32N(300), To: random.Int32N(3), SourcePort: port, Bytes: random.Int64N(2), Ideal: engine.Time(random.Int64N(2)),
				Start: engine.Time(random.Int64N(span) >> random.IntN(30)), Duration: engine.Time(random.Int64N(2)),
			})
		}
		var got, want strings.Builder
		w := flowWriter{w: bufio.NewWriter(&got), cores: 3}
		w.write(slices.Clone(flows), engine.Time(span/4)) // holds the later ones
		w.write(nil, engine.Never)
		slices.SortFunc(flows, func(a, b netmodel.FlowRecord) int {
			return cmp.Or(cmp.Compare(a.Start+a.Duration, b.Start+b.Duration), cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To), cmp.Compare(a.SourcePort, b.SourcePort))
		})
		for _, f := range flows {
			fmt.Fprintf(&want, "%08x %08x %d 100 %d %d %d %d\n", netmodel.Address(f.From), netmodel.Address(f.To), f.SourcePort, f.Bytes, f.Start, f.Duration, f.Ideal)
		}
		if err := w.w.Flush(); err != nil || got.String() != want.String() {
			t.Errorf("over %d ns: error %v, or the %d bytes are not the %d of a plain sort", span, err, got.Len(), want.Len())
		}
	}
}
