package collectives_test

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/seeded"
	"github.com/weftsim/weft/netmodel"
)

// coverage counts the cases in which each fast path was taken.
type coverage map[string]int

// compare runs a case in reference mode and on the fast paths, and wants the same facts.
func (c coverage) compare(t *rapid.T, options collectives.Options, run func(collectives.Options) trialResult) trialResult {
	options.Replay, options.Reference = true, true
	want := run(options)
	options.Reference = false
	got := run(options)
	if text := difference(got.facts, want.facts); text != "" {
		t.Fatalf("with the fast paths %v, got %s", got.fastPaths, text)
	}
	for name, times := range got.fastPaths {
		if want.fastPaths[name] > 0 {
			t.Fatalf("reference mode took the fast path %q", name)
		}
		c[name] += int(min(times, 1))
	}
	return got
}

func (c coverage) require(t *testing.T, names ...string) {
	t.Logf("cases by fast path: %v", c)
	for _, name := range names {
		if c[name] < 10 && !t.Failed() {
			t.Errorf("only %d cases took the fast path %q", c[name], name)
		}
	}
}

func TestFastPathsEqualTheReferenceOnAFabric(t *testing.T) {
	taken := coverage{}
	seeded.Check(t, 400, func(t *rapid.T) {
		var tr trial
		if oneOf(t, "classic", false, false, true) {
			tr = railTrial(t, "-g 8 -gps 4")
			tr.job, tr.options = randomClassicJob(t)
		} else {
			tr = randomFabric(t)
			tr.job = randomJob(t, tr.job.Ranks)
			tr.options = collectives.Options{
				Algorithm: oneOf(t, "algorithm", "", "tree", "nvls", "nvls-tree"), PXN: rapid.Bool().Draw(t, "PXN"),
				StopAt: oneOf[engine.Time](t, "stop", 0, 0, 0, 1, 7) * span(t, "stop time"), System: randomSystem(t),
			}
		}
		drawJitter(t, &tr.job)
		r := taken.compare(t, tr.options, func(options collectives.Options) trialResult {
			tr.options = options
			return tr.attempt(t, engine.Never)
		})
		if r.Failure != "" && tr.options.StopAt == 0 && tr.config.Failures == nil || r.Failure == "" && r.status.PendingReceives != 0 {
			t.Fatalf("%d receives are pending: %s", r.status.PendingReceives, r.Failure)
		}
		taken["replay declined"] += int(min(r.status.Declined, 1))
	})
	taken.require(t, "replay", "replay declined", "gathered receive", "stream cache", "queue search")
}

func TestFastPathsEqualTheReferenceWithSeveralJobs(t *testing.T) {
	taken := coverage{}
	seeded.Check(t, 150, func(t *rapid.T) {
		tr := randomSharedTrial(t)
		tr.reference = true
		want := tr.run(t, engine.Never)
		tr.reference, tr.workers = false, oneOf(t, "workers", 1, 2, 3)
		got := tr.run(t, oneOf(t, "pauses", engine.Never, engine.Never, 7*engine.Microsecond))
		if text := difference(got.facts, want.facts); text != "" || !reflect.DeepEqual(got.jobs, want.jobs) {
			t.Fatalf("with the fast paths %v, got %+v, want %+v: %s", got.fastPaths, got.jobs, want.jobs, text)
		}
		lasts := func(f netmodel.Failure) bool { return f.Factor == 0 && f.Until == 0 }
		if got.Failure != "" && tr.stopAt == 0 && !slices.ContainsFunc(tr.config.Failures, lasts) {
			t.Fatal(got.Failure)
		}
		for name := range tr.faultsSeen(got.Reached) {
			taken[name]++
		}
		for name, times := range got.fastPaths {
			taken[name] += int(min(times, 1))
		}
	})
	taken.require(t, "replay", "stretch", "fast-forward", "outage", "slow spell", "late routes")
}

// crowdedJob has a few calls follow each other within nanoseconds on two servers
// of four ranks, and some sets sit a call out. So a collective often starts on
// idle links while another is about to use them, or holds a member's queue.
func crowdedJob(t *rapid.T) collectives.Job {
	job := collectives.Job{Ranks: 8, Scripts: make([][]collectives.Step, 8)}
	for id := range rapid.Int32Range(2, 3).Draw(t, "calls") {
		g := oneOf(t, "group", collectives.Group{Stride: 4, Size: 2}, consecutive(4), consecutive(2), collectives.Group{Stride: 2, Size: 2})
		job.Calls = append(job.Calls, collectives.Call{Bytes: 100_000, Group: g, Queue: oneOf(t, "queue", 0, 0, 1)})
		pause, absent := oneOf[engine.Time](t, "pause", 5, 1, 0, 4000), rapid.Uint8().Draw(t, "first ranks of absent sets")
		for rank := range job.Ranks {
			if first := rank - rank/g.Stride%g.Size*g.Stride; absent>>first&1 == 0 {
				job.Scripts[rank] = append(job.Scripts[rank], compute(pause+oneOf[engine.Time](t, "late by", 0, 0, 1)), issue(id))
			}
		}
	}
	return job
}

func TestReplayEqualsTheReferenceOnACrowdedServer(t *testing.T) {
	taken := coverage{}
	seeded.Check(t, 300, func(t *rapid.T) {
		tr := railTrial(t, "-g 8 -gps 4")
		tr.job = crowdedJob(t)
		r := taken.compare(t, tr.options, func(options collectives.Options) trialResult {
			tr.options = options
			return tr.finish(t)
		})
		taken["replay declined"] += int(min(r.status.Declined, 1))
	})
	taken.require(t, "replay", "replay declined")
}

func TestFastPathsEqualTheReferenceOnTheAnalyticalNetwork(t *testing.T) {
	taken := coverage{}
	seeded.Check(t, 400, func(t *rapid.T) {
		dimensions := []netmodel.AnalyticalDimension{
			{Size: 4, Links: 2, LinkLatency: 100, LinkBandwidth: 50},
			{Shape: netmodel.SwitchShape, Size: 2, Links: 1, LinkBandwidth: 10, MemoryBandwidth: 7, MemoryScale: oneOf(t, "memory", 0.0, 1)},
		}
		job, options := randomClassicJob(t)
		options.Lockstep, options.System.Boost = oneOf(t, "lockstep", true, true, false), rapid.Bool().Draw(t, "boost")
		drawJitter(t, &job)
		stalls := oneOf(t, "a rank is missing", false, false, false, true)
		if stalls {
			job.Scripts[rapid.IntRange(0, 7).Draw(t, "missing rank")] = nil
		}
		r := taken.compare(t, options, func(options collectives.Options) trialResult {
			return trial{job: job, options: options}.runAnalytical(t, dimensions)
		})
		if c := r.Counters; !stalls && (r.Failure != "" || c.Flows != c.FlowsStarted || r.status.PendingReceives != 0) {
			t.Fatalf("%d of %d flows arrived, and %d receives are pending: %s", c.Flows, c.FlowsStarted, r.status.PendingReceives, r.Failure)
		}
	})
	taken.require(t, "inline receive", "stream cache", "queue search")
}

// askedNetwork counts the questions about its routes.
type askedNetwork struct {
	netmodel.Network
	questions int64
}

func (n *askedNetwork) Reaches(from, to int32) bool {
	n.questions++
	return n.Network.Reaches(from, to)
}

func TestTheRouteCheckEqualsTheReference(t *testing.T) {
	taken := coverage{}
	seeded.Check(t, 100, func(t *rapid.T) {
		tr := railTrial(t, "-g 8 -gps 4")
		cutOff := rapid.IntRange(0, 7).Draw(t, "GPU without a NIC")
		tr.topology.Links = slices.DeleteFunc(tr.topology.Links, func(l netmodel.Link) bool {
			return l.A == cutOff && tr.topology.Nodes[l.B] == netmodel.Switch
		})
		job := randomJob(t, 8)
		check := func(reference bool) (verdict string, questions int64) {
			fabric, _, err := netmodel.NewFabric(tr.topology, tr.config, netmodel.FabricOptions{Workers: 1})
			if err != nil {
				t.Fatal(err)
			}
			network := &askedNetwork{Network: fabric}
			_, _, err = collectives.New(network, job, collectives.Options{Reference: reference})
			return fmt.Sprint(err), network.questions
		}
		got, asked := check(false)
		want, askedInFull := check(true)
		if got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
		if asked < askedInFull {
			taken[map[bool]string{true: "accepted early", false: "refused early"}[got == "<nil>"]]++
		}
	})
	taken.require(t, "accepted early", "refused early")
}
