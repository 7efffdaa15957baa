package workload

import (
	"strings"
	"testing"
)

func TestSettingsWithoutEffectGetOneWarningEach(t *testing.T) {
	const (
		forwardOnly = "dense -1 9 ALLREDUCE 64 0 NONE 0 0 NONE 0 0"
		weightsOnly = "sync -1 9 NONE 0 0 NONE 0 0 ALLREDUCE 64 0"
		expertsOnly = "route -1 9 ALLTOALL_EP 64 0 NONE 0 0 NONE 0 0"
		tp1         = "HYBRID_TRANSFORMER model_parallel_NPU_group: 1"
	)
	tests := []struct {
		text    string
		formula bool
		want    string // or no warning
	}{
		{file(tp2+" vpp: 1 ep: 1 ga: 1 pp_comm: 0 mode: 1", busyRow), false, ""},
		{file(tp2+" vpp: 4", busyRow), false, "vpp: 4 has no effect: there is one pipeline stage"},
		{file(tp2+" vpp: 4", busyRow), true, "vpp: 4 has no effect"},
		{file(tp2+" pp: 2 vpp: 4", busyRow), false, "vpp: 4 has no effect: stages run 1F1B without interleaving"},
		{file(tp2+" pp: 2 vpp: 4", busyRow), true, ""},
		{file(tp2+" pp_comm: 8", busyRow), false, "pp_comm: 8 has no effect"},
		{file(tp2+" pp: 2 pp_comm: 8", busyRow), true, "pp_comm: 8 has no effect: --pipeline=formula"},
		{file(tp2+" pp: 2 pp_comm: 8", busyRow), false, ""},
		{file(tp2+" ep: 2", busyRow), false, "ep: 2 has no effect"},
		{file(tp2+" ep: 2", expertsOnly), false, ""},
		{file(tp2+" ga: 2", busyRow, quietRow), false, "ga: 2 has no effect: it repeats nothing"},
		{file(tp2+" ga: 2", busyRow, busyRow), false, ""},
		{file(tp2Again+" checkpoints: 1 0", busyRow), false, "checkpoints: 1 has no effect"},
		{file(tp2+" mode: 2", busyRow), false, "mode: 2 has no effect"},

		{file(tp1, forwardOnly), false, "the run sends nothing, so every network gives the same time: every collective runs on a group of one rank (TP)"},
		{file(tp1, forwardOnly, expertsOnly), false, "one rank (TP, EP)"},
		{file("HYBRID_TRANSFORMER model_parallel_NPU_group: 16", weightsOnly), false, "one rank (DP)"},
		{file(tp1+" pp: 2 pp_comm: 8", forwardOnly), false, "only the pipeline's messages use the network"},
		{file(tp2, strings.Replace(forwardOnly, "64", "0", 1)), false, "every collective has 0 bytes"},
		{file("DATA", forwardOnly), false, "the policy DATA leaves out 1"},
		{file(tp1, forwardOnly, weightsOnly), false, ""},
		{file(tp1, quietRow), false, ""},
	}
	for _, tt := range tests {
		o := sixteenGPUs()
		o.PipelineFormula = tt.formula
		_, warnings, err := mustRead(t, tt.text).Compile(o)
		if err != nil || len(warnings) != min(len(tt.want), 1) || !strings.Contains(strings.Join(warnings, ""), tt.want) {
			t.Errorf("%s\nformula %t: got %q, %v, want %q", tt.text, tt.formula, warnings, err, tt.want)
		}
	}
}
