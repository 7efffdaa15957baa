package calibration

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/internal/gpu"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/internal/sim"
)

const twoServers = "gpu: H100\nservers: 2\n"

func write(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func settingsFor(t *testing.T, cluster string) sim.Settings {
	settings := sim.DefaultSettings()
	settings.NetworkFile, settings.Fidelity = write(t, cluster), report.FlowFidelity
	return settings
}

// measure returns what weft collective gives, from 4 KiB to 1 GiB.
func measure(t *testing.T, cluster string, op collectives.Op, ranks int) (timings []sim.Timing) {
	t.Helper()
	test, _, err := sim.NewCollectiveTest(settingsFor(t, cluster), op, ranks)
	for bytes := int64(4 << 10); bytes <= 1<<30 && err == nil; bytes *= 4 {
		var collective *sim.Collective
		if collective, _, err = test.Prepare(bytes); err == nil {
			var timing sim.Timing
			timing, err = collective.Run(t.Context())
			timings = append(timings, timing)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return timings
}

func logOf(op collectives.Op, timings []sim.Timing, perHost ...int) string {
	var log strings.Builder
	fmt.Fprintf(&log, "# Collective test starting: %s_perf\n", op)
	rank := 0
	for host, ranks := range perHost {
		for slot := range ranks {
			fmt.Fprintf(&log, "# Rank %d Pid 1 on host%d device %d [0x00] NVIDIA H100 80GB HBM3\n", rank, host, slot)
			rank++
		}
	}
	for _, row := range timings {
		place := fmt.Sprintf(" %.3f %.2f %.2f 0", float64(row.Time)/1000, row.AlgGBps, row.BusGBps)
		fmt.Fprintf(&log, "%d %[1]d int8 sum -1%s%[2]s\n", row.Bytes, place)
	}
	return log.String()
}

func load(t *testing.T, cluster, log string) (*Study, []string, error) {
	return Load(Request{Settings: settingsFor(t, cluster), Logs: []string{write(t, log)}})
}

func calibrate(t *testing.T, cluster, log string) *Result {
	t.Helper()
	study, _, err := load(t, cluster, log)
	if err != nil {
		t.Fatal(err)
	}
	result, err := Fit(t.Context(), study)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func factor(r *Result, key string) Factor {
	if i := slices.IndexFunc(r.Factors, func(f Factor) bool { return f.Key == key }); i >= 0 {
		return r.Factors[i]
	}
	return Factor{}
}

func TestSlowNICsAreFoundAndReported(t *testing.T) {
	for _, c := range []struct {
		op      collectives.Op
		network string
	}{
		{collectives.AllReduce, ""},
		{collectives.AllGather, "network: {kind: roce}\n"},
		{collectives.AllToAll, "network: {rails: false, servers_per_leaf: 1, oversubscription: 4}\n"},
	} {
		slow := measure(t, twoServers+c.network+"nic: 300Gbps", c.op, 16)
		result := calibrate(t, twoServers+c.network, logOf(c.op, slow, 8, 8))
		if rate := factor(result, "network_rate").After; math.Abs(rate-0.75) > 0.02 || len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0], "unhealthy") {
			t.Errorf("%s: got a rate of %g and the warnings %q", c.op, rate, result.Warnings)
		}
		for i, timing := range measure(t, string(result.File), c.op, 16) {
			if row := result.Rows()[i]; float64(timing.Time)/1000 != row.AfterUs || math.Abs(row.AfterUs/row.MeasuredUs-1) > 0.03 {
				t.Errorf("%s: the new file gives %v for the row %+v", c.op, timing.Time, row)
			}
		}
	}
}

func TestWhatTheSimulatorExplainsMovesNoFactor(t *testing.T) {
	const contended = twoServers + "network: {rails: false, servers_per_leaf: 1, oversubscription: 4}\n"
	for _, c := range []struct {
		name, cluster, measured string
		perHost                 []int
	}{
		{"contention", contended, contended, []int{8, 8}},
		{"half of each server", twoServers, twoServers + "gpus_per_server: 4", []int{4, 4}},
		{"a short last server", twoServers, twoServers, []int{8, 4}},
		{"a corner of a large cluster", "gpu: H100\nservers: 300", "gpu: H100\nservers: 300", []int{8, 8}},
	} {
		const op = collectives.AllGather
		result := calibrate(t, c.cluster, logOf(op, measure(t, c.measured, op, c.perHost[0]+c.perHost[1]), c.perHost...))
		if before, after := MeanErrors(result.Rows()); before != 0 || after != 0 || len(result.Warnings) > 0 {
			t.Errorf("%s: got errors of %g and %g, the factors %+v and the warnings %q", c.name, before, after, result.Factors, result.Warnings)
		}
	}
}

func TestStrayRowsDoNotLeadTheFit(t *testing.T) {
	const op = collectives.AllReduce
	timings := measure(t, twoServers+"calibration: {launch: 2}", op, 8)
	timings[1].Time *= 5
	timings[8].Time *= 2
	result := calibrate(t, twoServers, logOf(op, timings, 8))
	for i, row := range result.Rows() {
		if _, after := row.Errors(); i != 1 && i != 8 && math.Abs(after) > 0.06 {
			t.Errorf("the row %+v is off by %.2f", row, after)
		}
	}
	if len(result.Warnings) > 0 {
		t.Errorf("got the warnings %q", result.Warnings)
	}
}

func TestASecondCalibrationStartsFromTheFirst(t *testing.T) {
	const op, calibrated = collectives.AllReduce, twoServers + "calibration: {launch: 3, network_rate: 0.5}\n"
	log := logOf(op, measure(t, twoServers, op, 8), 8)
	result := calibrate(t, calibrated, log)
	if want := measure(t, calibrated, op, 8)[0].Time; result.Rows()[0].BeforeUs != float64(want)/1000 {
		t.Errorf("got %+v, want %v before", result.Rows()[0], want)
	}
	if kept := factor(result, "network_rate"); kept.After != 0.5 || kept.IsFitted || factor(result, "launch").After != 1 ||
		strings.Contains(string(result.File), "network_latency") || len(result.Warnings) > 0 {
		t.Errorf("got the warnings %q and\n%s", result.Warnings, result.File)
	}
	if again := calibrate(t, calibrated, log); !reflect.DeepEqual(again, result) {
		t.Errorf("got %+v, and then %+v", result, again)
	}
}

func TestRepeatsGiveTheirMedianAndManySizesASample(t *testing.T) {
	s := series{repeats: map[int64][]float64{}}
	for size := range int64(1000) {
		s.repeats[size+1] = []float64{90, 1, 2}
	}
	if points := s.points(); len(points) != maxSizes || points[0].bytes != 1 || points[maxSizes-1].bytes != 1000 || points[0].measuredUs != 2 {
		t.Errorf("got %v", points)
	}
}

func TestTestsThatTheClusterCannotHaveRunAreRefused(t *testing.T) {
	row := []sim.Timing{{Bytes: 1000, Time: 1000, AlgGBps: 1, BusGBps: 1}}
	for want, perHost := range map[string][]int{
		"found 24 ranks, as listed, expected at most the cluster's 16 GPUs": {8, 8, 8},
		"found 12 ranks on one host":                                        {12},
		"found 3 hosts":                                                     {1, 1, 1},
		"found from 2 to 4 ranks on a host":                                 {4, 2},
		"nothing to fit":                                                    {1},
	} {
		if _, _, err := load(t, twoServers, logOf(collectives.Broadcast, row, perHost...)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", perHost, err, want)
		}
	}
}

func TestAFitStopsWithItsContext(t *testing.T) {
	study, _, err := load(t, twoServers, logOf(collectives.AllReduce, measure(t, twoServers, collectives.AllReduce, 8), 8))
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Fit(ctx, study); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestIsModel(t *testing.T) {
	for _, c := range []struct {
		name, preset string
		want         bool
	}{
		{"NVIDIA H100 80GB HBM3", "H100-SXM", true}, {"A100-SXM4-40GB", "A100-SXM-80GB", true}, {"NVIDIA Graphics Device", "B200", true},
		{"NVIDIA H100 PCIe", "H100-SXM", false}, {"NVIDIA GB200", "B200", false}, {"NVIDIA H200", "H100-SXM", false},
	} {
		if got := isModel(c.name, gpu.GPU{Name: c.preset}); got != c.want {
			t.Errorf("%s as %s: got %t", c.name, c.preset, got)
		}
	}
}

func TestFactorsAreTheKeysOfTheClusterFile(t *testing.T) {
	keys := reflect.TypeOf(defaultFactors().keys())
	if keys.NumField() != factorCount {
		t.Fatalf("the file has %d keys", keys.NumField())
	}
	for i, kind := range factorKinds() {
		tag, value := keys.Field(i).Tag, reflect.ValueOf(defaultFactors().with(i, 2).keys()).Field(i).Float()
		if tag.Get("json") != kind.key+",omitempty" || tag.Get("range") != fmt.Sprint(minFactor, maxFactor) || value != 2 {
			t.Errorf("%s is not the key %s", kind.key, tag)
		}
	}
}
