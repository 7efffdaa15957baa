package netmodel_test

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/weftsim/weft/internal/seeded"
)

// Without loss or a failure there is no timer, so a packet that a switch
// refuses can leave its flow unfinished. So can pauses that wait for each other.
func mayStall(s *scenario, o *outcome) bool {
	paused := 0
	for _, frame := range o.pauses {
		if paused--; frame.Pause {
			paused += 2
		}
	}
	return !s.hasFaults() && o.counters.Drops > 0 || paused > 2*len(s.config.Failures)
}

func TestRandomFabricsDeliverEachMessageOnce(t *testing.T) {
	complete := 0
	seeded.Check(t, 60, func(t *rapid.T) {
		c := choices{t}
		s := c.scenario(c.switchRing())
		if o := s.run(t); len(o.running) == 0 || !mayStall(s, o) {
			s.checkComplete(t, o)
			complete++
		}
	})
	if complete < 50 {
		t.Errorf("only %d cases ran to their end", complete)
	}
}
