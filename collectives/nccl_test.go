package collectives_test

import (
	"math"
	"strings"
	"testing"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
)

func hoppers(t *testing.T, perServer int, variables string) *collectives.NCCL {
	c := &collectives.NCCL{
		Generation: "hopper", Network: "infiniband", NVLink: 3600e9, NIC: 400e9, NVLinkFraming: 1, GPUsPerServer: perServer, GPUsPerNIC: 1, Domain: perServer,
		Path: func(int32, int32) (engine.Time, bool) { return engine.Microsecond, false },
	}
	for variable := range strings.FieldsSeq(variables) {
		name, value, _ := strings.Cut(variable, "=")
		if hasEffect, err := c.Env.Set("NCCL_"+name, value); !hasEffect || err != nil {
			t.Fatalf("%s: %t, %v", variable, hasEffect, err)
		}
	}
	return c
}

// The times are worked by hand from the constants, in µs and bytes a µs.
func TestTheClosedFormsGiveTheWorkedTimes(t *testing.T) {
	const launch, mib, gib, nic = 5.02, 1 << 20, 1 << 30, 50_000 * 0.957
	drain := func(bytes float64) float64 { return 5.38 * math.Sqrt(bytes/mib) }
	for _, c := range []struct {
		perServer, ranks int
		op               collectives.Op
		bytes            int64
		variables, name  string
		channels         int
		want             float64
	}{
		{8, 8, collectives.AllReduce, 8192, "", "ring/LL", 24, 14*(0.927+1024/199e3) + 0.571*1024/199e3},
		{8, 8, collectives.AllGather, gib, "", "ring/Simple", 24, 7.571*gib/8/404e3 + 3.6 + drain(gib*7/8)},
		{8, 8, collectives.AllReduce, gib, "", "nvls/Simple", 24, 19.9 + 8*6.78 + drain(gib) + gib*1.125/320e3},
		{8, 8, collectives.AllReduce, gib, "NVLS_ENABLE=0", "ring/Simple", 24, 14.571*gib/8/404e3 + 3.6 + drain(gib*14/8)},
		{8, 16, collectives.AllReduce, gib, "", "nvls-tree/Simple", 16, 19.9 + 8*6.78 + drain(gib) + 2*(29.1+16*79.1*1024/8/nic) + gib*1.125/0.885/320e3},
		{1, 8, collectives.AllReduce, gib, "", "ring/Simple", 4, 14*gib/8/nic + 29.1},
		{1, 8, collectives.AllReduce, gib, "MAX_NCHANNELS=1 PROTO=simple", "ring/Simple", 1, 14*gib/8/25.2e3 + 29.1},
		{1, 8, collectives.AllReduce, 1024, "", "tree/LL", 4, 6 * (7.98 + 2*1024/(4*2.09e3))},
		{1, 8, collectives.AllReduce, 1024, "ALGO=tree;allreduce:ring PROTO=^LL,Simple", "ring/LL128", 4, 14*(14.7+128/(nic*120/128)) + 0.571*128/293e3},
		{1, 64, collectives.ReduceScatter, mib, "", "pat/Simple", 4, 6*29.1 + mib*63/64/(0.75*nic)},
		{8, 8, collectives.Broadcast, gib, "", "ring/Simple", 24, 7*(3.6+24*568*1024/404e3) + (gib-24*568*1024)/404e3},
		{8, 8, collectives.AllToAll, 8 * mib, "", "direct/Simple", 4, 4.62 + 7*mib/355e3 + drain(7*mib)},
		{1, 4, collectives.Transfer, gib, "", "send/Simple", 2, 29.1 + 7.91 + gib/(0.963*nic)},
		{1, 10, collectives.Transfer, gib, "", "send/Simple", 1, 29.1 + 7.91 + gib/25.2e3},
	} {
		got, err := collectives.Tune(hoppers(t, c.perServer, c.variables), c.op, c.ranks, c.bytes)
		if err != nil || got.Algorithm+"/"+got.Protocol != c.name || got.Channels != c.channels || math.Abs(got.IdleMicroseconds/(launch+c.want)-1) > 1e-6 {
			t.Errorf("%+v: got %+v, %v", c, got, err)
		}
	}
}

func TestTheFactorOfOneNVLinkRateLeavesTheOthersAlone(t *testing.T) {
	const bytes = 1 << 30
	// Each call streams so many bytes at a rate, in bytes a µs.
	calls := []struct {
		op          collectives.Op
		variables   string
		bytes, rate float64
	}{{collectives.AllGather, "PROTO=Simple", bytes * 7.571 / 8, 404e3}, {collectives.AllReduce, "ALGO=NVLS", bytes * 1.125, 320e3}, {collectives.AllToAll, "", bytes * 7 / 8, 355e3}}
	for changed, calibration := range []collectives.Calibration{{NVLinkRate: 0.5}, {NVLSRate: 0.5}, {SendRate: 0.5}} {
		for i, call := range calls {
			c, want := hoppers(t, 8, call.variables), 0.0
			before, _ := collectives.Tune(c, call.op, 8, bytes)
			if c.Calibration = calibration; i == changed {
				want = call.bytes / call.rate
			}
			after, err := collectives.Tune(c, call.op, 8, bytes)
			if got := after.IdleMicroseconds - before.IdleMicroseconds; err != nil || math.Abs(got-want) > 0.01 {
				t.Errorf("%+v adds %.2f µs to %s, want %.2f (%v)", calibration, got, after.Algorithm, want, err)
			}
		}
	}
}

func TestAClusterThatCannotBeIsRefused(t *testing.T) {
	for name, change := range map[string]func(*collectives.NCCL){
		"generation": func(c *collectives.NCCL) { c.Generation = "volta" },
		"network":    func(c *collectives.NCCL) { c.Network = "" },
		"domain":     func(c *collectives.NCCL) { c.Domain = 0 },
		"factor":     func(c *collectives.NCCL) { c.Calibration.Drain = math.NaN() },
	} {
		c := hoppers(t, 8, "")
		change(c)
		if _, err := collectives.Tune(c, collectives.AllReduce, 8, 1024); err == nil {
			t.Errorf("a wrong %s was taken", name)
		}
	}
}
