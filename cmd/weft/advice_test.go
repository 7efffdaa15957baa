package main

import (
	"strings"
	"testing"
	"time"

	"github.com/weftsim/weft/internal/sim"
)

func TestARunThatTurnsOutLongIsToldOfFlowsOnce(t *testing.T) {
	for _, c := range []struct {
		sharePerSecond, flowSeconds float64
		want                        string
	}{
		{1.0 / 50, 1, ""},
		{1.0 / 300, 1, "note: at this pace the packets of this run will take 5 min; --fidelity flow would be quicker\n"},
		{1.0 / 300, 200, ""},
		{0, 1, "note: the packets of this run have taken 61 s so far; --fidelity flow would be quicker\n"},
	} {
		var log strings.Builder
		advice := flowAdvice{w: &log, flowSeconds: c.flowSeconds}
		for second := 0.0; second < 100 && second*c.sharePerSecond < 1; second++ {
			advice.follow(sim.Progress{Wall: time.Duration(second) * time.Second, Share: second * c.sharePerSecond})
		}
		if log.String() != c.want {
			t.Errorf("%+v: got %q", c, &log)
		}
	}
}
