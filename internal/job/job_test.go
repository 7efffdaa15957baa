package job

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/weftsim/weft/internal/gpu"
)

const (
	dense = "model: llama-3.1-70b\nsequence_length: 8192\nglobal_batch: 256\n"
	moe   = "model: mixtral-8x7b\nsequence_length: 4096\nglobal_batch: 256\n"

	everyKey = moe + `micro_batch: 2
precision: fp8
parallel: {tp: 2, pp: 4, vpp: 3, cp: 8, ep: 4, etp: 16}
sequence_parallel: false
recompute: selective
sharding: gradients
attention: flash1
overlap: [tp, ep]
dispatcher: deepep
expert_imbalance: 1.5
compute_scale: 0.9
`
	config = `{"model_type": "qwen3_moe", "n_layer": 4, "n_embd": 8, "n_head": 2, "vocab_size": 9, "num_experts": 4, "num_experts_per_tok": 1, "mlp_only_layers": [1]}`
)

func read(text string) (*Job, []string, error) { return Read("j.yaml", strings.NewReader(text)) }

func mustRead(t *testing.T, text string) *Job {
	t.Helper()
	j, warnings, err := read(text)
	if err != nil || len(warnings) > 0 {
		t.Fatal(text, err, warnings)
	}
	return j
}

// content returns what a run depends on.
func content(j *Job) []any {
	keys := j.Keys
	keys.StatedModel = nil
	return []any{keys, j.Model.Settings()}
}

func TestEveryKeyIsRead(t *testing.T) {
	j := mustRead(t, everyKey)
	want := Keys{j.StatedModel, 4096, 256, 2, FP8, Parallel{2, 4, 3, 8, 4, 16}, false, Selective, ShardGradients, Flash1, Overlap{TP: true, EP: true}, DeepEP, 1.5, 0.9}
	if j.Keys != want || j.Model.Experts != 8 {
		t.Errorf("read %+v, want %+v", j.Keys, want)
	}
	for _, k := range format().Root.Leaves() {
		if !j.States(k.Path) {
			t.Errorf("the test's file lacks %s", k.Path)
		}
	}
}

func TestDefaults(t *testing.T) {
	j := mustRead(t, dense+"micro_batch: null\nparallel:\n")
	want := Keys{j.StatedModel, 8192, 256, 1, BF16, Parallel{1, 1, 1, 1, 1, 1}, false, RecomputeNone, ShardOptimizer, Flash, Overlap{DP: true}, AllToAll, 1, 1}
	if j.Keys != want || j.States("micro_batch") || j.States("parallel.tp") {
		t.Errorf("read %+v, want %+v", j, want)
	}
	for text, want := range map[string]bool{dense: true, dense + "sequence_parallel: true": true, dense + "sequence_parallel: false": false} {
		j := mustRead(t, text)
		if j.SetParallel(Parallel{8, 1, 1, 1, 1, 1}); j.SequenceParallel != want {
			t.Errorf("%q: with tp 8, sequence parallelism is %t", text, j.SequenceParallel)
		}
	}
}

func TestSpellingsGiveTheSameJob(t *testing.T) {
	for loose, exact := range map[string]string{
		"Micro-Batch: 1k": "micro_batch: 1024", "micro_batch: 2.0": "micro_batch: 2", "sharding: 0": "sharding: none", "sharding: 1": "",
		"sharding: ZeRO-2": "sharding: gradients", "sharding: zero3": "sharding: parameters", "sharding: FSDP": "sharding: parameters",
		"overlap: dp": "", "overlap: none": "overlap: []", "overlap: TP, pp": "overlap: [pp, tp]", "overlap: all": "overlap: [dp, tp, pp, ep]",
		"recompute: false": "", "precision: MXFP8": "precision: fp8", "dispatcher: all-to-all": "", "dispatcher: HybridEP": "dispatcher: deepep",
	} {
		if got, want := content(mustRead(t, moe+loose)), content(mustRead(t, moe+exact)); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, want %v", loose, got[0], want[0])
		}
	}
}

func TestFaultsAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"":                                                "expected a job",
		"model: gpt3":                                     "j.yaml: found no sequence_length key",
		dense + "tp: 8":                                   `j.yaml:4: found "tp" here, expected it under parallel`,
		dense + "parallel: {dp: 8}":                       "data parallelism takes the GPUs that are left",
		dense + "micro_batch_size: 2":                     "did you mean micro_batch?",
		dense + "recompute: ful":                          "did you mean full?",
		dense + "micro_batch: 1,024":                      "no commas",
		dense + "micro_batch: 1kB":                        "expected a whole number",
		dense + "micro_batch: [1, 2]":                     "weft sweep takes lists",
		dense + "sharding: -1":                            "expected one of none,",
		dense + "overlap: [dp, cp]":                       "cp always overlaps",
		dense + "overlap: [none, dp]":                     `found "none"`,
		dense + "overlap:":                                "found nothing",
		dense + "compute_scale: 0":                        "from 0.001 to 1000",
		moe + "expert_imbalance: 4.1":                     "j.yaml:4: expert_imbalance: found 4.1, expected at most 4",
		dense + "#" + strings.Repeat("x", 1<<18):          "limit of 256 KiB",
		strings.Replace(dense, "70b", "7b", 1):            `j.yaml:1: model: found "llama-3.1-7b", expected a preset`,
		strings.Replace(dense, "llama-3.1-70b", "{}", 1):  "j.yaml:1: found no hidden_size",
		strings.Replace(dense, "llama-3.1-70b", "[a]", 1): "j.yaml:1: model: found a list",
	} {
		if _, _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.100q: got %v, want %q", text, err, want)
		}
	}
}

func TestKeysWithoutEffectWarn(t *testing.T) {
	for text, want := range map[string]string{
		dense + "dispatcher: deepep":      "j.yaml:4: dispatcher has no effect on a dense model",
		dense + "expert_imbalance: 2":     "j.yaml:4: expert_imbalance has no effect on a dense model",
		dense + "sequence_parallel: true": "j.yaml:4: sequence_parallel has no effect with tp 1",
		moe + "dispatcher: deepep":        "j.yaml:4: dispatcher has no effect with ep 1",
		dense + "dispatcher: alltoall\nexpert_imbalance: 1\nsequence_parallel: false\nparallel: {ep: 1}\noverlap: [ep, pp, tp]": "",
		"sequence_length: 8\nglobal_batch: 8\nmodel: {<<: " + config + ", micro_batch: 2}":                                      `j.yaml:3: "micro_batch" has no effect under model; a job's own keys are not indented`,
	} {
		j, warnings, err := read(text)
		if err != nil {
			t.Fatal(err)
		}
		_, more, err := j.Fit(8, gpu.GPU{})
		if got := strings.Join(append(warnings, more...), "\n"); got != want || err != nil {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestRecognise(t *testing.T) {
	for text, want := range map[string]bool{
		dense: true, "# a job: small\n---\n" + dense: true, "\ufeffMODEL : x": true, `{"model":` + config + "}": true, "global-batch: 3": true,
		config: false, "gpu: h100\nservers: 2 # model: x": false, "workload: a\njob: {model: x}": false, "job:\n  model: x": false,
		"jobs:\n- {model: x}": false, "MODEL\n1\nmodel: -1 5": false, "Nodes 4": false, "": false,
	} {
		if got := Recognise([]byte(text)); got != want {
			t.Errorf("%q: got %t", text, got)
		}
	}
}

func TestAJobNeedsNoOtherFileOnceWrittenOrAmended(t *testing.T) {
	dir := t.TempDir()
	path, name := filepath.Join(dir, "config.json"), filepath.Join(dir, "j.yaml")
	if err := os.WriteFile(path, []byte(config), 0o666); err != nil {
		t.Fatal(err)
	}
	for text, wantFile := range map[string]string{everyKey: "", dense: "", "model: .\nsequence_length: 8\nglobal_batch: 8\noverlap: []": path} {
		j, _, err := Read(name, strings.NewReader(text))
		if err != nil || j.Model.File != wantFile {
			t.Fatal(j, err)
		}
		var written strings.Builder
		amended, _, err := Amend(name, []byte(text), nil, nil)
		if err != nil || j.Write(&written) != nil {
			t.Fatal(err)
		}
		for _, text := range []string{written.String(), amended} {
			if got := content(mustRead(t, text)); !reflect.DeepEqual(got, content(j)) {
				t.Errorf("%s gives %v, want %v", text, got, content(j))
			}
		}
	}
}

// FuzzRead checks that Fit and Fits agree on any job that is read, and that it can be written.
func FuzzRead(f *testing.F) {
	f.Add(everyKey, uint16(255))
	f.Add(dense+"parallel: {tp: 6, pp: 3}\noverlap: none", uint16(63))
	f.Add("sequence_length: 8k\nglobal_batch: 8\nmodel: "+config, uint16(7))
	name := filepath.Join(f.TempDir(), "j.yaml")
	f.Fuzz(func(t *testing.T, text string, lastGPU uint16) {
		if strings.ContainsAny(text, `/\`) || strings.Contains(text, "..") {
			t.Skip("a path could lead out of the test's folder")
		}
		j, _, err := Read(name, strings.NewReader(text))
		if (j == nil) == (err == nil) {
			t.Fatalf("got %v with %v", j, err)
		} else if err != nil {
			return
		}
		gpus := int(lastGPU) + 1
		l, _, err := j.Fit(gpus, gpu.GPU{})
		if _, fits := j.Fits(gpus, gpu.GPU{}); fits != (err == nil) || fits && l.DP*l.MicroBatches*j.MicroBatch != j.GlobalBatch {
			t.Errorf("Fits gives %t, and Fit %+v, %v", fits, l, err)
		}
		var first, second strings.Builder
		_ = j.Write(&first)
		again, _, err := Read(name, strings.NewReader(first.String()))
		if err != nil {
			t.Fatal(first.String(), err)
		}
		if _ = again.Write(&second); second.String() != first.String() || again.Model.Parameters() != j.Model.Parameters() {
			t.Errorf("wrote\n%s\nand then\n%s", &first, &second)
		}
	})
}
