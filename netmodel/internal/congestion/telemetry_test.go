package congestion_test

import (
	"testing"

	"github.com/weftsim/weft/netmodel/internal/congestion"
)

func TestStampsOfDroppedPacketsAreUsedAgain(t *testing.T) {
	newController := congestion.Lookup(3).Setup(params())
	sender, dropper := newController().(congestion.Telemetry), newController().(congestion.Telemetry)
	distinct := map[uint32]bool{}
	for range 100_000 {
		stamp := sender.NewStamp(0)
		distinct[stamp] = true
		dropper.Release(stamp)
	}
	if len(distinct) > 1024 {
		t.Errorf("one packet at a time took %d stamps, want at most 1024", len(distinct))
	}
}
