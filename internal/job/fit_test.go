package job

import (
	"strings"
	"testing"

	"github.com/weftsim/weft/internal/gpu"
)

func TestLayoutsThatFit(t *testing.T) {
	for text, want := range map[string]Layout{
		dense: {256, 256, 1},
		dense + "parallel: {tp: 8, pp: 4, vpp: 5}\nmicro_batch: 2": {8, 64, 16},
		dense + "parallel: {pp: 2, vpp: 41}":                       {128, 128, 2}, // two chunks have no layer
		moe + "parallel: {tp: 8, cp: 4, pp: 4, ep: 8}":             {2, 8, 128},   // ep exceeds dp
		moe + "parallel: {ep: 4, etp: 2}":                          {256, 32, 1},
	} {
		j := mustRead(t, text)
		if got, warnings, err := j.Fit(256, gpu.GPU{}); got != want || err != nil || len(warnings) > 0 {
			t.Errorf("%q: got %+v, %v, %v; want %+v", text, got, warnings, err, want)
		}
	}
}

func TestRefusalsNameTheRuleAndTheNearestValues(t *testing.T) {
	a100, err := gpu.Find("a100-80gb")
	if err != nil {
		t.Fatal(err)
	}
	batch := func(n string) string { return strings.Replace(dense, "256", n, 1) }
	// Each line of a refusal is given by its start, a part of its rule and its end.
	for text, want := range map[string][][3]string{
		dense + "precision: fp8":             {{"4: precision", "A100-SXM-80GB does not have", "bf16 would do"}},
		dense + "parallel: {tp: 6}":          {{"4: parallel.tp", "64 attention heads", "tp 4 or 8 would do"}},
		dense + "parallel: {cp: 3}":          {{"4: parallel.cp", "sequence length 8192", "cp 2 or 4 would do"}},
		dense + "parallel: {ep: 2}":          {{"4: parallel.ep", "dense model", "ep 1 would do"}},
		dense + "parallel: {etp: 2}":         {{"4: parallel.etp", "dense model", "etp 1 would do"}},
		moe + "parallel: {ep: 16}":           {{"4: parallel.ep", "8 experts", "ep 8 would do"}},
		moe + "parallel: {etp: 3}":           {{"4: parallel.etp", "256 GPUs", "etp 2 or 4 would do"}},
		dense + "parallel: {vpp: 2}":         {{"4: parallel.vpp", "pp above 1", "vpp 1, or pp 2 would do"}},
		dense + "parallel: {pp: 4, vpp: 21}": {{"4: parallel.vpp", "at most 82", "vpp 20, or pp 2 would do"}},
		dense + "parallel: {tp: 8, pp: 5}":   {{"4: parallel.pp", "256 GPUs", "pp 4 or 8 would do"}},
		dense + "parallel: {tp: 7, pp: 3}": {
			{"4: parallel.tp", "64 attention heads", "tp 4 or 8 would keep this rule, but another key must change too"},
			{"4: parallel.pp", "256 GPUs", "pp 4 with tp 8 would do"},
		},
		dense + "micro_batch: 3\nparallel: {tp: 8}":      {{"3: global_batch", "dp 32 × micro_batch 3", "global_batch 192 or 288, or micro_batch 2 or 4 would do"}},
		batch("48") + "parallel: {tp: 8, pp: 4, vpp: 2}": {{"3: global_batch", "multiple of pp 4", "global_batch 32 or 64, or vpp 1 would do"}},
		batch("4M") + "parallel: {tp: 8}":                {{"3: global_batch", "limit of their product is 4194304", "global_batch 1677696, or micro_batch 4 would do"}},
	} {
		j := mustRead(t, text)
		_, _, err := j.Fit(256, a100)
		if _, fits := j.Fits(256, a100); fits || err == nil {
			t.Errorf("%q fits", text)
			continue
		}
		lines := strings.Split(err.Error(), "\n")
		for i, line := range lines {
			if len(lines) != len(want) || !strings.HasPrefix(line, "j.yaml:"+want[i][0]) || !strings.Contains(line, want[i][1]) || !strings.HasSuffix(line, "; "+want[i][2]) {
				t.Errorf("%q: got %q, want %q", text, line, want)
			}
		}
	}
}

func TestAskingWhetherALayoutFitsAllocatesNothing(t *testing.T) {
	j := mustRead(t, everyKey)
	for _, gpus := range []int{256, 255} {
		if n := testing.AllocsPerRun(10, func() { j.Fits(gpus, gpu.GPU{}) }); n > 0 {
			t.Errorf("on %d GPUs: %v allocations", gpus, n)
		}
	}
}
