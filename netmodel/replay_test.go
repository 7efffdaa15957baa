package netmodel_test

import (
	"bytes"
	"testing"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// The state below changes a collective only if a flow starts on a port that is
// sending, which random jobs seldom bring about twice with the same offsets.
func TestReplayKeyHoldsTheRoundRobinAndNeedsIdleLinks(t *testing.T) {
	// The last of GPU 0's list is the last to be served.
	s := newScenario(server(4, 1, nvlink()), send{to: 1, bytes: 9000}, send{to: 2, bytes: 9000}, send{to: 3, bytes: 9000})
	f, warnings := s.build(t)
	describe := func() ([]byte, bool) { return f.Attach(0, nil).(netmodel.Replayer).Describe([]int32{0, 1, 2, 3}, nil) }
	fresh, idle := describe()
	equal(t, "idle at the start", idle, true)
	s.runOn(t, f, warnings)
	if used, idle := describe(); !idle || bytes.Equal(used, fresh) {
		t.Errorf("after three flows the links are idle: %t, with the key %v; want idle and another key than %v", idle, used, fresh)
	}
	for _, s.stopAt = range []engine.Time{us, sendLatency + 30} { // before the flows start, and while they run
		f, warnings = s.build(t)
		s.runOn(t, f, warnings)
		_, idle = describe()
		equal(t, "idle with flows under way", idle, false)
	}
}
