package netmodel_test

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/seeded"
	"github.com/weftsim/weft/netmodel"
	"github.com/weftsim/weft/netmodel/internal/fabric"
)

// experiment is a scenario that may run a job in place of its messages, and
// that is looked at along the way.
type experiment struct {
	*scenario
	job      *collectives.Job
	options  collectives.Options
	stopAt   engine.Time
	replayed *int64 // may be nil
}

// findings is all that an experiment shows. Equal modes give equal findings.
type findings struct {
	*outcome
	samples   []sample
	totals    []collectives.RankTotals
	timelines []collectives.Timeline
}

const samples = 60

// sample is a running fabric, as the monitors see it.
type sample struct {
	ports    []netmodel.PortState
	flows    []netmodel.FlowState
	counters netmodel.Counters
}

func (c choices) experiment() experiment {
	if long := oneOf(c, "long flows", nil, c.disturbance, nil, c.longFlows, c.disturbance); long != nil {
		e := experiment{scenario: long(), stopAt: oneOf(c, "stop", 10*ms, 10*ms, c.midFlight("stop"))}
		e.interval = oneOf(c, "time between samples", ms, ms, 47*us+1)
		return e
	}
	e := experiment{scenario: c.scenario(c.topology()), stopAt: oneOf(c, "stop", 10*ms, 10*ms, 10*ms, 23*us+1)}
	if oneOf(c, "a job", false, true) {
		job, options := c.job(e.topology)
		e.job, e.options, e.sends = &job, options, nil
	}
	e.interval = oneOf(c, "time between samples", 2*us+1, 333*ns, ms)
	return e
}

func (e experiment) run(t *rapid.T) (findings, *netmodel.Fabric) {
	if e.job != nil {
		found, f := e.runJob(t)
		return found, f.(*netmodel.Fabric)
	}
	var found findings
	e.watchEnd, e.scenario.stopAt = samples*e.interval, e.stopAt
	e.watch = func(f *netmodel.Fabric, _ engine.Time) bool {
		found.samples = append(found.samples, sample{slices.Collect(f.Ports()), slices.Collect(f.Flows()), f.Counters()})
		return true
	}
	built, warnings := e.build(t)
	f := built.(*netmodel.Fabric)
	found.outcome = e.runOn(t, f, warnings)
	for len(found.samples) < samples { // the modes differ in when their last idle timer fires
		e.watch(f, engine.Never)
	}
	return found, f
}

func (e experiment) runJob(t *rapid.T) (findings, wired) {
	f, warnings := e.build(t)
	e.options.Replay, e.options.Reference, e.options.StopAt = true, e.reference, e.stopAt
	found := findings{outcome: &outcome{warnings: warnings}}
	runtime, _, err := collectives.New(f, *e.job, e.options)
	if err != nil {
		t.Fatal(err)
	}
	if err := runtime.Run(t.Context(), nil); err != nil {
		found.failure = err.Error()
	}
	found.collect(f)
	if found.totals = runtime.Totals(); e.replayed != nil {
		*e.replayed += runtime.Status().Replayed
	}
	for _, rank := range e.options.Record {
		found.timelines = append(found.timelines, runtime.Timeline(rank))
	}
	return found, f
}

// TestShortCutsGiveTheReferenceResult is the safety net under every short cut.
// A new one needs a name in the list of short cuts, and cases here that take it.
func TestShortCutsGiveTheReferenceResult(t *testing.T) {
	seen := map[string]bool{}
	note := func(happened map[string]bool) {
		for what, did := range happened {
			seen[what] = seen[what] || did
		}
	}
	seeded.Check(t, 1000, func(t *rapid.T) {
		e := choices{t}.experiment()
		e.reference = true
		want, f := e.run(t)
		for name, taken := range fabric.ShortCuts(f) {
			if taken {
				t.Fatalf("the reference mode took a short cut: %s", name)
			}
		}
		e.reference = false
		for _, e.workers = range []int{1, oneOf(choices{t}, "workers", 2, 8, 3, 8)} {
			got, f := e.run(t)
			if difference := firstDifference("", reflect.ValueOf(got), reflect.ValueOf(want)); difference != "" {
				t.Fatalf("on %d workers, %s", e.workers, difference)
			}
			note(fabric.ShortCuts(f))
		}
		if !e.hasFaults() {
			e.config.Loss = 1e-300
			got, _ := e.run(t)
			if difference := firstDifference("", reflect.ValueOf(got), reflect.ValueOf(want)); difference != "" {
				t.Fatalf("with a chance of loss that never comes true, %s", difference)
			}
			e.config.Loss = 0
		}
		c := want.counters
		note(map[string]bool{
			"marks": c.ECNMarks > 0, "pauses": c.PFCPauses > 0, "retransmissions": c.Retransmits > 0, "trims": c.Trims > 0,
			"RoCE out of order":    c.OutOfOrder > 0 && e.config.Transport == netmodel.RoCE,
			"a loss under UET":     c.Drops > 0 && e.config.Transport == netmodel.UET && want.failure == "",
			"a full buffer":        c.Drops > 0 && !e.hasFaults(),
			"a failure that hurts": c.Drops > 0 && len(e.config.Failures) > 0 && want.failure == "",
			"a flow that fails":    want.failure != "" && e.stopAt > ms,
			"a stop in mid-flight": e.stopAt < ms && len(want.running) > 0,
		})
	})
	for _, what := range slices.Sorted(maps.Keys(seen)) {
		if !seen[what] && !t.Failed() {
			t.Errorf("no case had this: %s", what)
		}
	}
}

// firstDifference names the first part of got that is not as in want, or gives "".
func firstDifference(path string, got, want reflect.Value) string {
	switch got.Kind() {
	case reflect.Pointer:
		return firstDifference(path, got.Elem(), want.Elem())
	case reflect.Struct:
		for i := range got.NumField() {
			if d := firstDifference("."+got.Type().Field(i).Name, got.Field(i), want.Field(i)); d != "" {
				return path + d
			}
		}
	case reflect.Slice, reflect.Array:
		for i := range min(got.Len(), want.Len()) {
			if d := firstDifference("", got.Index(i), want.Index(i)); d != "" {
				return fmt.Sprintf("%s[%d]%s", path, i, d)
			}
		}
		if got.Len() != want.Len() {
			return fmt.Sprintf("%s has %d entries, and %d in the reference", path, got.Len(), want.Len())
		}
	case reflect.Map, reflect.Float64:
		if fmt.Sprint(got) != fmt.Sprint(want) {
			return fmt.Sprintf("%s is %v, and %v in the reference", path, got, want)
		}
	default:
		if !got.Equal(want) {
			return fmt.Sprintf("%s is %v, and %v in the reference", path, got, want)
		}
	}
	return ""
}
