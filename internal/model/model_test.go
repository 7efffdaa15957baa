package model

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/internal/yamlfile"
)

// tiny has heads of 2, so its attention has 8 × 16 + 8 × 8 weights, and its MLP 3 × 8 × 10.
const tiny = "num_hidden_layers: 2, hidden_size: 8, num_attention_heads: 4, num_key_value_heads: 2, intermediate_size: 10, vocab_size: 100"

const (
	experts = "num_experts: 4, num_experts_per_tok: 2, moe_intermediate_size: 3"
	mla     = "kv_lora_rank: 3, qk_nope_head_dim: 2, qk_rope_head_dim: 1, v_head_dim: 5"
)

// inline reads tiny with some keys added or replaced.
func inline(keys string) (*Model, []string, error) {
	root, err := yamlfile.Parse("m.yaml", []byte("{<<: {model_type: llama, "+tiny+"},\n"+keys+"}"))
	if err != nil {
		return nil, nil, err
	}
	report := textfile.Report{File: "m.yaml"}
	m := Decode(&report, 1, root)
	return m, report.Warnings(), report.Err()
}

func mustInline(t *testing.T, keys string) *Model {
	t.Helper()
	m, warnings, err := inline(keys)
	if err != nil || len(warnings) > 0 {
		t.Fatal(keys, err, warnings)
	}
	return m
}

func TestParametersOfEachForm(t *testing.T) {
	const (
		attention, mlp, embedding = 192, 240, 800
		base                      = 2*embedding + 8 + 2*(attention+mlp+16)
		nemotron                  = base - 2*80 + 5*8
		neoX                      = nemotron + 2*(16+8+10+8)
		moeExtra                  = 8*4 + 4*72 - mlp
	)
	for keys, want := range map[string]int64{
		"":                                     base,
		"num_nextn_predict_layers: 2":          base,
		"num_key_value_heads: null":            base + 2*8*8,
		"intermediate_size: null":              base + 2*3*8*22,
		"head_dim: 4":                          base + 2*attention,
		"tie_word_embeddings: true":            base - embedding,
		"attention_bias: true, mlp_bias: true": base + 2*(16+8+20+8),
		"text_config: {vocab_size: 1, n_embd: null}":  base - 2*99*8,
		"model_type: nemotron":                        nemotron,
		"model_type: gpt_neox":                        neoX,
		"model_type: gpt_neox, attention_bias: false": neoX - 2*24,
		"model_type: gpt2, n_positions: 7":            neoX - embedding + 56,
		"model_type: qwen2":                           base + 2*16,
		"model_type: qwen3":                           base + 2*4,
		"model_type: gemma":                           base - embedding,
		"model_type: gemma2":                          base - embedding + 2*16,
		"model_type: gemma, tie_word_embeddings: no":  base,
		experts:                                base + 2*moeExtra,
		experts + ", first_k_dense_replace: 1": base + moeExtra,
		experts + ", n_shared_experts: 2":      base + 2*(moeExtra+144),
		experts + ", model_type: gpt_oss":      base + 2*(moeExtra+4*14+4+4),
		mla:                                    base + 2*(8*12+8*4+3*28+20*8+3-attention),
		mla + ", q_lora_rank: 6":               base + 2*(8*6+6*12+8*4+3*28+20*8+9-attention),
		experts + ", model_type: qwen2_moe, shared_expert_intermediate_size: 5": base + 2*(moeExtra+16+120+8),
	} {
		if got := mustInline(t, keys).Parameters(); got != want {
			t.Errorf("%s: got %d, want %d", keys, got, want)
		}
	}
}

func TestLayersDiffer(t *testing.T) {
	moe, window := Layer{IsMoE: true}, Layer{Window: 9}
	for keys, want := range map[string][]Layer{
		experts + ", decoder_sparse_step: 2":           {{}, moe, moe},
		experts + ", mlp_only_layers: [1]":             {moe, {}, {}},
		"sliding_window: 9":                            {window, window, window},
		"sliding_window: 9, use_sliding_window: false": {{}, {}, {}},
		"sliding_window: 9, model_type: gemma2":        {window, {}, {}},
		"sliding_window: 9, model_type: gemma2, layer_types: [full_attention, sliding_attention]": {{}, window, window},
	} {
		m := mustInline(t, keys+", num_nextn_predict_layers: 1")
		if got := []Layer{m.Layer(0), m.Layer(1), m.Layer(2)}; !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", keys, got, want)
		}
	}
	if m := mustInline(t, experts+", first_k_dense_replace: 2"); m.Experts != 0 {
		t.Errorf("a model without an MoE layer has %d experts", m.Experts)
	}
}

func TestTensorParallelismSplitsAttention(t *testing.T) {
	for keys, want := range map[string][]Matrix{
		"":                       {{8, 6}, {2, 8}}, // with a whole head of keys and values
		mla + ", q_lora_rank: 6": {{8, 6}, {6, 3}, {8, 4}, {3, 7}, {5, 8}},
	} {
		if got := mustInline(t, keys).AttentionMatrices(4); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", keys, got, want)
		}
	}
}

func TestFLOPsPerToken(t *testing.T) {
	const core = 4 * 4 // heads × (dq + dv), for each key
	for keys, products := range map[string]float64{
		"":                                800 + 2*(432+8*core),
		"sliding_window: 8":               800 + 2*(432+6*core),
		"sliding_window: 99":              800 + 2*(432+8*core),
		"num_nextn_predict_layers: 1":     2*800 + 128 + 3*(432+8*core),
		experts + ", n_shared_experts: 1": 800 + 2*(192+32+3*72+8*core),
	} {
		if got := mustInline(t, keys).FLOPsPerToken(16); got != 6*products {
			t.Errorf("%s: got %v, want %v", keys, got, 6*products)
		}
	}
}

func TestPresetsHaveTheirPublishedSizes(t *testing.T) {
	want := map[string]int64{
		"llama-3.1-8b": 8_030_261_248, "llama-3.1-70b": 70_553_706_496, "llama-3.1-405b": 405_853_388_800, "gpt-3-175b": 174_604_259_328,
		"mixtral-8x7b": 46_702_792_704, "mixtral-8x22b": 140_620_634_112, "qwen3-30b": 30_532_122_624, "qwen3-235b": 235_093_634_560,
		"deepseek-v3": 671_026_404_352,
	}
	for _, name := range PresetNames() {
		if m, err := loadPreset(name); err != nil || m.Parameters() != want[name] {
			t.Errorf("%s: got %+v, %v; want %d parameters", name, m, err, want[name])
		}
	}
}

func TestLooseSpellingsOfPresets(t *testing.T) {
	for name, want := range map[string]string{
		"Llama3 70B": "llama-3.1-70b", "meta-llama/Meta-Llama-3.1-8B-Instruct": "llama-3.1-8b", "GPT3": "gpt-3-175b",
		"mistralai/Mixtral-8x7B-Instruct-v0.1": "mixtral-8x7b", "Qwen/Qwen3-235B-A22B": "qwen3-235b", "deepseek_v3": "deepseek-v3",
		"llama-3.1": "", "mixtral": "", "llama-2-70b": "", "qwen3-8b": "", "deepseek-v2": "", ".gpt3": "", "": "",
	} {
		if m, err := loadPreset(name); (err != nil) != (want == "") || err == nil && m.Name != want {
			t.Errorf("%q: got %+v, %v; want %q", name, m, err, want)
		}
	}
}

func TestFaultsAndDoubtsAreNamed(t *testing.T) {
	for keys, want := range map[string]string{
		"vocab_size: null":                       "m.yaml:1: found no vocab_size",
		"hidden_size: 8.5":                       `m.yaml:2: hidden_size: found "8.5", expected a whole number`,
		"head_dim: [1]":                          "head_dim: found a list",
		"head_dim: 1, Head-Dim: 2":               "found head_dim again",
		"num_key_value_heads: 3":                 "a divisor of the 4 attention heads",
		"hidden_size: 9":                         "or a head_dim key",
		"kv_lora_rank: 4":                        "found no v_head_dim",
		"num_experts: 4":                         "found no num_experts_per_tok",
		"num_experts: 4, num_experts_per_tok: 5": "from 1 to the 4 experts",
		"sliding_window: 4, layer_types: [a]":    "one for each of the 2 layers",
		"text_config: 3":                         "expected a model's config",
		"model_type: falcon":                     `m.yaml:2: model_type: Weft does not know "falcon"`,
		"model_type: null":                       "found no model_type",
		"num_experts_per_tok: 2":                 "the model is taken as dense",
		"head_dims: 4":                           "did you mean head_dim?",
		"layer_types: [full_attention, linear]":  `"linear" is taken as full_attention`,
		"num_hidden_layers: 4k, hidden_size: 256k, intermediate_size: 1M, num_experts: 64k, num_experts_per_tok: 1": "the limit is 1e+15",
	} {
		_, messages, err := inline(keys)
		if err != nil {
			messages = []string{err.Error()}
		}
		if got := strings.Join(messages, "\n"); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", keys, got, want)
		}
	}
}

const pythonConfig = `{
	"model_type": "llama", "note": "\ud83e\udd17 \"NaN\" \/", "limits": [NaN, -Infinity, {"hidden_size": Infinity}],
	"n_layer": 9, "n_layer": 2, "hidden_size": 8.0, "num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": null,
	"intermediate_size": 1e1,
	"vocab_size": 100
}`

func TestReadsWhatPythonWrites(t *testing.T) {
	large := strings.Replace(pythonConfig, "NaN,", strings.Repeat(`"model.layers.0.mlp",`, 20_000), 1)
	for _, text := range []string{pythonConfig, "\ufeff" + pythonConfig, large} {
		m, warnings, err := Read("models/small/config.json", strings.NewReader(text))
		if err != nil || len(warnings) > 0 || m.Parameters() != mustInline(t, "").Parameters() || m.Name != "small" {
			t.Errorf("got %+v, %v, %v", m, warnings, err)
		}
	}
	for text, want := range map[string]string{
		strings.Replace(pythonConfig, "1e1", "NaN", 1): `c.json:4: intermediate_size: found "NaN"`,
		strings.Replace(pythonConfig, "1e1,", "1", 1):  "c.json:5: not valid as JSON",
		"": "c.json:1: not valid as JSON", "[]": "c.json:1: found a list", strings.Repeat("[", 1<<20): "not valid as JSON",
		strings.Repeat(" ", 5<<20): "4 MiB",
	} {
		if _, _, err := Read("c.json", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestLoadChoosesBetweenPathsAndPresets(t *testing.T) {
	dir := t.TempDir()
	for _, path := range []string{"mine/config.json", "deepseek-v3/config.json", "gpt3/config.json", "qwen3-235b/summary.json", "empty/x"} {
		path = filepath.Join(dir, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(pythonConfig), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	type outcome struct{ layers, warnings int }
	for word, want := range map[string]outcome{
		"mine": {2, 0}, "mine/config.json": {2, 0}, filepath.Join(dir, "mine"): {2, 0}, "gpt3": {2, 0}, "./deepseek-v3": {2, 0},
		"deepseek-v3": {61, 1}, "qwen3-235b": {94, 0}, "./qwen3-235b": {}, "empty": {}, "absent.json": {},
	} {
		m, warnings, err := Load(dir, word)
		got := outcome{warnings: len(warnings)}
		if err == nil {
			got.layers = m.Layers
		}
		if got != want {
			t.Errorf("%s: got %v, %v; want %v", word, got, err, want)
		}
	}
}

// FuzzRead checks that any model that is read has sane figures, and that its settings give it again.
func FuzzRead(f *testing.F) {
	f.Add(pythonConfig)
	f.Add(`{"text_config": {"n_layer": 2, "n_embd": 8, "n_head": 2, "vocab_size": 9, "num_experts": 4, "num_experts_per_tok": 1, "mlp_only_layers": [0],
		"kv_lora_rank": 3, "qk_nope_head_dim": 2, "qk_rope_head_dim": 1, "v_head_dim": 5, "sliding_window": 3, "layer_types": ["a", "sliding_attention"]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		m, _, err := Read("c.json", strings.NewReader(text))
		if (m == nil) == (err == nil) {
			t.Fatalf("got %v with %v", m, err)
		} else if err != nil {
			return
		}
		if flops := m.FLOPsPerToken(1 << 24); m.Parameters() < 1 || !(flops > 0) || math.IsInf(flops, 0) {
			t.Errorf("got %d parameters and %v FLOPs", m.Parameters(), flops)
		}
		settings := map[string]any{}
		for _, s := range m.Settings() {
			settings[s.Key] = s.Value
		}
		written, _ := json.Marshal(settings)
		if again, _, err := Read("c.json", strings.NewReader(string(written))); !reflect.DeepEqual(again, m) {
			t.Errorf("%s gives %+v, %v; want %+v", written, again, err, m)
		}
	})
}
