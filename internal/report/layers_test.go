package report

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weftsim/weft/internal/seeded"
	"github.com/weftsim/weft/internal/workload"
)

func TestWriteSummaryEqualsTheEncoder(t *testing.T) {
	seeded.Check(t, 100, func(t *rapid.T) {
		s := Summary{Format: Format, CriticalPath: &CriticalPath{Compute: 7}}
		s.Layers = rapid.SliceOfN(rapid.Make[workload.LayerAccount](), 0, 3).Draw(t, "layers")
		for i := range s.Layers {
			for _, p := range []*workload.PhaseAccount{&s.Layers[i].Fwd, &s.Layers[i].IG, &s.Layers[i].WG} {
				p.Collective, p.Group = p.Collective%(workload.Broadcast+1), p.Group%(workload.PP+1)
				p.Algorithm = rapid.SampledFrom([]string{"", "ring", "ring_halvingDoubling"}).Draw(t, "algorithm")
			}
		}
		var got, want strings.Builder
		if err := WriteJSON(&want, s); err != nil {
			t.Fatal(err)
		}
		if err := WriteSummary(&got, s); err != nil || got.String() != want.String() {
			t.Fatalf("got %v and\n%s\nwant\n%s", err, &got, &want)
		}
	})
}
