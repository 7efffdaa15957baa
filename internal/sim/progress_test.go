package sim

import (
	"math"
	"testing"

	"github.com/weftsim/weft/collectives"
)

func TestShareDoneFollowsTheWork(t *testing.T) {
	mixed := collectives.Volume{Flows: 1010, Bytes: 101e6, ServerFlows: 1000, ServerBytes: 100e6}
	oneServer := collectives.Volume{Flows: 1000, Bytes: 100e6, ServerFlows: 1000, ServerBytes: 100e6}
	for name, c := range map[string]struct {
		job    collectives.Volume
		bytes  int64
		status collectives.Status
		want   float64
	}{
		"without replay":       {mixed, 50.5e6, collectives.Status{}, 0.5},
		"all replays are done": {mixed, 100e6, collectives.Status{Replayed: 10, ReplayedFlows: 1000}, 0.5},
		"and half of the rest": {mixed, 100.5e6, collectives.Status{Replayed: 10, ReplayedFlows: 1000}, 0.75},
		"large flows first":    {oneServer, 90e6, collectives.Status{Replayed: 3, ReplayedFlows: 300}, 0.3},
		"half are declined":    {oneServer, 40e6, collectives.Status{Replayed: 2, Declined: 2, ReplayedFlows: 200}, 0.4},
		"no traffic":           {collectives.Volume{}, 0, collectives.Status{}, 0},
	} {
		if got := shareDone(c.job, c.bytes, c.status); !(math.Abs(got-c.want) < 1e-9) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
