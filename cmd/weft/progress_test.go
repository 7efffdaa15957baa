package main

import (
	"strings"
	"testing"
	"time"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/sim"
	"github.com/weftsim/weft/netmodel"
)

func TestProgressInALogIsALineEveryTenSeconds(t *testing.T) {
	var log strings.Builder
	p := newProgress(&log)
	var hops, skipped int64
	for second := range int64(26) {
		if hops += 2e6; second > 15 {
			hops, skipped = hops+305e6, skipped+300e6
		}
		p.show(sim.Progress{
			Now: engine.Time(second) * engine.Millisecond, Share: float64(second) / 100, Wall: time.Duration(second) * time.Second,
			Counters: netmodel.Counters{PacketHops: hops}, SkippedHops: skipped,
		})
	}
	p.close()
	const want = "progress: 10.0%, 10.000 ms simulated, 2.0 M hops/s, 1m30s left\n" +
		"progress: 20.0%, 20.000 ms simulated, 7.0 M hops/s and 300.0 M skipped, 1m20s left\n"
	if log.String() != want {
		t.Errorf("got\n%swant\n%s", &log, want)
	}
}

func TestProgressAtFlowFidelityCountsFlows(t *testing.T) {
	var log strings.Builder
	newProgress(&log).show(sim.Progress{Share: 0.5, Wall: 10 * time.Second, Counters: netmodel.Counters{Flows: 25e6}, ContendedShare: new(0.0)})
	if want := "progress: 50.0%, 0.000 µs simulated, 2.50 M flows/s, 10s left\n"; log.String() != want {
		t.Errorf("got %q, want %q", &log, want)
	}
}
