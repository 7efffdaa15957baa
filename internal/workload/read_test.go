package workload

import (
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const cleanFile = `HYBRID_TRANSFORMER_FWD_IN_BCKWD model_parallel_NPU_group: 2 ep: 4 pp: 1 vpp: 3 ga: 5 all_gpus: 16 checkpoints: 1 0 checkpoint_initiates: 1 1 pp_comm: 2048
2
注意力 -1 16777217 ALLTOALL_EP 1000000 20 BROADCAST 8 30 REDUCESCATTER_DP_EP 13190037505 100
mlp#1 -1 1 NONE 0 2 ALLGATHER 0 3 ALLREDUCE 64 0
`

func cleanWorkload() *Workload {
	return &Workload{
		File: "w.txt", HeaderLine: 1, Policy: TransformerRecompute,
		TP: 2, EP: 4, PP: 1, VPP: 3, MicroBatches: 5, AllGPUs: 16, PPBytes: 2048,
		Checkpoints: []int{0}, Initiators: []int{1},
		Rows: []Row{
			{Name: "注意力", UpdateDelay: 100, Phases: [3]Work{
				{16777217, AllToAll, EP, 1000000}, {20, Broadcast, NoGroup, 8}, {30, ReduceScatter, DPEP, 13190037505},
			}},
			{Name: "mlp#1", Phases: [3]Work{{Compute: 1}, {2, AllGather, NoGroup, 0}, {3, AllReduce, NoGroup, 64}}},
		},
	}
}

func edited(old, replacement string) string { return strings.ReplaceAll(cleanFile, old, replacement) }

func TestFormsOfOneFile(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(edited("\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"clean":             cleanFile,
		"CRLF":              edited("\n", "\r\n"),
		"byte-order mark":   "\ufeff" + cleanFile,
		"UTF-16":            utf16,
		"tabs":              edited(" ", "\t \t"),
		"blank lines":       edited("\n", "\n\n \n"),
		"no final newline":  strings.TrimSpace(cleanFile),
		"comments":          edited("\n", " # note\n# more\n"),
		"lower case":        strings.ToLower(cleanFile),
		"upper-case key":    edited("all_gpus", "ALL_GPUS"),
		"key:value":         edited(": ", ":"),
		"key : value":       edited(": ", " : "),
		"key without colon": edited("pp_comm:", "pp_comm"),
		"decimal point":     edited(" 100\n", " 100.0\n"),
		"exponent":          edited("1000000", "1e6"),
		"fractional size":   edited("2048", "2048.6666"),
		"fractions in rows": strings.NewReplacer("16777217", "16777217.9", "1000000", "1.0000005e6").Replace(cleanFile),
		"training mark":     edited("ep: 4", "mode: 0 ep: 4"),
		"wrapped row":       edited(" 20 ", "\n20\n"),
		"rows on one line":  edited("100\n", "100 "),
	} {
		w, warnings, err := Read("w.txt", strings.NewReader(text))
		if err != nil || len(warnings) > 0 || !reflect.DeepEqual(w, cleanWorkload()) {
			t.Errorf("%s: got %+v, %q, %v", name, w, warnings, err)
		}
	}
}

func TestFaults(t *testing.T) {
	tests := []struct{ text, want string }{
		{"", "w.txt: the file is empty"},
		{"DATA\n", "w.txt:1: the file ends after its header"},
		{"16 8 2 4 40 H100\n", "looks like a topology"},
		{edited("_TRANSFORMER_", "_TRANSFROMER_"), "did you mean HYBRID_TRANSFORMER_FWD_IN_BCKWD?"},
		{edited("all_gpus", "all_gpu"), `w.txt:1: found "all_gpu", expected a header key; did you mean all_gpus?`},
		{edited("model_parallel_NPU_group", "tp"), "did you mean model_parallel_NPU_group?"},
		{edited("model_parallel_NPU_group:", ""), `found "2", expected a header key`},
		{edited("ep: 4", "ep:"), "ep: found no value"},
		{edited("ep: 4", "ep: four"), `ep: found "four", expected a whole number`},
		{edited("ep: 4", "ep: 0"), `ep: found "0", expected a whole number from 1`},
		{edited("ep: 4", "ep: 4 8"), `ep: found "4 8", expected one number`},
		{edited("ep: 4", "ep: 4 ep: 2"), "ep is given twice"},
		{edited("2048", "-1"), `pp_comm: found "-1"`},
		{edited("checkpoints: 1 0", "checkpoints: 2 0"), "declares 2 row indices but holds 1"},
		{edited("checkpoints: 1 0", "checkpoints: 2 0 2"), "w.txt:1: found the checkpoint index 2, expected a row from 0 to 1"},
		{edited("checkpoints: 1 0", "checkpoints: 0"), "names row 1, but no checkpoint lies at or before it"},
		{edited("\n2\n", "\n839\n"), "w.txt:2: the file declares 839 rows but holds 2"},
		{edited("\n2\n", "\n2000000000\n"), `w.txt:2: number of rows: found "2000000000", expected a whole number from 1 to 1000000`},
		{edited("\n2\n", "\n"), `number of rows: found "注意力"`},
		{edited("ALLREDUCE", "ALLREDUSE"), "did you mean ALLREDUCE?"},
		{edited("ALLREDUCE", "ALLREDUCEALLTOALL"), `w.txt:4: column 10 (collective): found "ALLREDUCEALLTOALL"`},
		{edited(" 64 ", " -64 "), `w.txt:4: column 11 (size): found "-64"`},
		{edited(" 64 ", " 1125899906842625 "), "expected a number from 0 to 1125899906842624"},
		{edited(" 20 ", " 99999999999999999999 "), "w.txt:3: column 6 (compute time)"},
		{edited(" 20 ", " 20,5 "), "no commas"},
		{edited(" 20 ", " -0.5 "), `found "-0.5", expected a number from 0`},
		{edited("mlp#1", "mlp 1a"), "found 13 fields on the line, expected 12 in a row (a name may hold no spaces)"},
		{edited("ep: 4", "ep=4"), "expected a header key and a colon, as in ep: 4"},
		{edited("ALLREDUCE", "ALLGATHER_DP"), "or NONE; write ALLGATHER, which runs on DP in the wg column"},
		{edited("BROADCAST", "all_gather_dp"), "a plain ALLGATHER runs on DP only in the wg column"},
		{edited("BROADCAST", "ALLTOALL_TP"), "write ALLTOALL, which runs on TP in the ig column"},
		{edited("ALLREDUCE", "ALLREDUCE_TP"), "runs on TP only in the fwd and ig columns"},
		{edited("ALLREDUCE", "SEND_RECV"), "come from pp and pp_comm"},
		{edited("ALLREDUCE", "REDUCE"), "or NONE; Weft does not model this collective"},
		{edited(" 64 ", " 64MB "), `found "64MB", expected a number from 0 to 1125899906842624, in bytes`},
		{edited(" ga:", "\nga:"), "the header must be one line"},
		{"DATA\n1\nr,-1,1,NONE,0,1,NONE,0,1,NONE,0,0", "expected 12 in a row (with spaces or tabs between them)"},
		{edited(" 100\n", "\n"), "w.txt:3: found 11 fields on the line, expected 12"},
		{edited(" 64 0\n", " 64\n"), "w.txt:4: found 11 fields, expected 12 in a row; the file declares 2 rows but holds 1"},
		{file("HYBRID_CUSTOMIZED", quietRow+" MODLE"), "column 13 (the row's policy): found \"MODLE\", expected a policy; did you mean MODEL?"},
		{file("HYBRID_DLRM", quietRow, quietRow), "expected the row of the last bottom layer"},
		{file("HYBRID_DLRM 1", quietRow, quietRow), "the last bottom layer is row 1"},
	}
	for _, tt := range tests {
		_, _, err := Read("w.txt", strings.NewReader(tt.text))
		wantError(t, err, tt.want)
		if err != nil && strings.Contains(err.Error(), "\n") {
			t.Errorf("one fault gave several problems:\n%v", err)
		}
	}
}

func TestAllProblemsAreReported(t *testing.T) {
	text := strings.NewReplacer("vpp", "vppp", "BROADCAST", "BRODCAST", " 64 ", " x ").Replace(cleanFile)
	_, _, err := Read("w.txt", strings.NewReader(text))
	for _, line := range []string{"w.txt:1: ", "w.txt:3: ", "w.txt:4: "} {
		wantError(t, err, line)
	}
}

func TestReadWarnings(t *testing.T) {
	tests := []struct{ text, want string }{
		{cleanFile + quietRow + "\n" + quietRow, "w.txt:5: the file declares 2 rows but holds 4"},
		{cleanFile + "END", `w.txt:5: ignoring "END" after the last of the 2 rows`},
		{edited("ep: 4", "cluster: blue ep: 4"), `ignoring the unknown header key "cluster"`},
		{file("HYBRID_TRANSFORMER", quietRow), "the header has no model_parallel_NPU_group"},
		{edited("ep: 4", "cp: 2 ep: 4"), `ignoring the header key "cp": context parallelism has no group here`},
		{edited("ep: 4", "dp: 2 ep: 4"), "GPUs / (tp x pp). Weft takes model_parallel_NPU_group, ep, pp, vpp, ga, all_gpus, pp_comm,"},
		{edited("ep: 4", "pipeline_model_parallel_size: 2 ep: 4"), "the number of pipeline stages is pp"},
		{edited("ep: 4", "model: gpt ep: 4"), "the rows alone describe the model"},
		{edited(" 20 ", " 0.25 "), `w.txt:3: column 6 (compute time): "0.25" counts as 0 ns`},
		{edited(" 64 0", " 64.512 0.5"), `w.txt:4: column 11 (size): "64.512" counts as 64 bytes`},
		{cleanFile + strings.Repeat(quietRow+"\n", maxSurplusRows+5), "declares 2 rows but holds over 100002"},
		{file("DATA pp_comm: 1", quietRow), "pp_comm has no effect under this policy"},
		{file("DATA mode: 1", quietRow), "mode has no effect under this policy"},
		{file("DATA pp: 2", quietRow), "pp has no effect under this policy"},
		{file(tp2+" checkpoints: 1 0", quietRow), "checkpoints has no effect"},
	}
	for _, tt := range tests {
		_, warnings, err := Read("w.txt", strings.NewReader(tt.text))
		if err != nil {
			t.Fatal(err)
		}
		wantWarning(t, warnings, tt.want)
	}
}

func TestAHeaderOfEndlessKeysIsRefused(t *testing.T) {
	_, _, err := Read("w.txt", strings.NewReader(file("MICRO"+strings.Repeat(" x", 1001), busyRow)))
	wantError(t, err, "w.txt:1: the header has more than the limit of 1000 keys")
}
