package collectives_test

import (
	"strings"
	"testing"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// The engine pauses by the wall clock, so nothing may depend on when it does.
func TestPacketsThatOutliveTheJobAlwaysCount(t *testing.T) {
	// After a loss, the queues at the slow spine delay ACKs until senders repeat themselves.
	tr := railTrial(t, "-g 8 -gps 2 -psn 1 -apbw 100Mbps -er 0.05").only(collectives.Call{Op: collectives.AllToAll, Bytes: 72_000, Group: consecutive(8)})
	seldom, often := tr.attempt(t, engine.Never), tr.attempt(t, 1)
	if seldom.Failure != "" || seldom.Counters.Retransmits == 0 {
		t.Fatalf("got %d retransmissions and %q", seldom.Counters.Retransmits, seldom.Failure)
	}
	if text := difference(often.facts, seldom.facts); text != "" {
		t.Error(text)
	}
}

func TestARunThatTheNetworkEndsIsObservedToItsEnd(t *testing.T) {
	tr := railTrial(t, "-g 2 -gps 1 -nsps 0").only(collectives.Call{Bytes: 8, Group: consecutive(2)})
	tr.job.Scripts = [][]collectives.Step{{compute(engine.Second), issue(0)}}
	tr.config.Failures = []netmodel.Failure{{A: 0, B: 2, At: 1}}
	// The last thing that a rank does is to hand over its first flow.
	if r := tr.attempt(t, engine.Never); !strings.HasPrefix(r.Failure, "at 1000000010 ns") || r.Reached != engine.Second+10 {
		t.Errorf("the run got to %d ns: %s", r.Reached, r.Failure)
	}
}

func TestAStopTimeAlsoEndsARehearsal(t *testing.T) {
	tr := railTrial(t, "-g 2 -gps 2").only(collectives.Call{Bytes: 1 << 50, Group: consecutive(2)})
	tr.options = collectives.Options{Replay: true, StopAt: 5000}
	if r := tr.attempt(t, engine.Never); r.Failure != collectives.ErrStopped.Error() || r.Reached != 5000 {
		t.Errorf("the run got to %d ns: %s", r.Reached, r.Failure)
	}
}

func TestATransferOfNoBytesNeedsNoRoute(t *testing.T) {
	tr := railTrial(t, "-g 2 -gps 1").only(collectives.Call{Op: collectives.Transfer, Group: consecutive(2), To: 1})
	tr.topology.Links, tr.job.Scripts = nil, [][]collectives.Step{{compute(70), issue(0)}, {issue(0)}}
	if got := tr.finish(t).Timelines[1].Finish; got != 70 {
		t.Errorf("the receiver finishes at %d ns, want 70", got)
	}
}
