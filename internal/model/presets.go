package model

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/internal/yamlfile"
)

// preset is a published model's config.
type preset struct {
	name, otherNames, modelType                       string
	layers, hidden, heads, kvHeads, width, vocabulary int
	otherKeys                                         string
}

func presets() []preset {
	return []preset{
		{"llama-3.1-8b", "llama-3-8b", "llama", 32, 4096, 32, 8, 14336, 128256, ""},
		{"llama-3.1-70b", "llama-3-70b llama-3.3-70b", "llama", 80, 8192, 64, 8, 28672, 128256, ""},
		{"llama-3.1-405b", "llama-3-405b", "llama", 126, 16384, 128, 8, 53248, 128256, ""},
		{"gpt-3-175b", "gpt-175b", "gpt2", 96, 12288, 96, 96, 49152, 50257, "n_positions: 2048"},
		{"mixtral-8x7b", "", "mixtral", 32, 4096, 32, 8, 14336, 32000, "num_experts: 8, num_experts_per_tok: 2"},
		{"mixtral-8x22b", "", "mixtral", 56, 6144, 48, 8, 16384, 32000, "num_experts: 8, num_experts_per_tok: 2"},
		{"qwen3-30b", "qwen3-30b-a3b", "qwen3_moe", 48, 2048, 32, 4, 6144, 151936,
			"head_dim: 128, num_experts: 128, num_experts_per_tok: 8, moe_intermediate_size: 768"},
		{"qwen3-235b", "qwen3-235b-a22b", "qwen3_moe", 94, 4096, 64, 4, 12288, 151936,
			"head_dim: 128, num_experts: 128, num_experts_per_tok: 8, moe_intermediate_size: 1536"},
		{"deepseek-v3", "deepseek-v3-671b deepseek-r1", "deepseek_v3", 61, 7168, 128, 128, 18432, 129280,
			"num_experts: 256, num_experts_per_tok: 8, moe_intermediate_size: 2048, n_shared_experts: 1, first_k_dense_replace: 3, " +
				"q_lora_rank: 1536, kv_lora_rank: 512, qk_nope_head_dim: 128, qk_rope_head_dim: 64, v_head_dim: 128, num_nextn_predict_layers: 1"},
	}
}

// PresetNames returns the names of the presets.
func PresetNames() (names []string) {
	for _, p := range presets() {
		names = append(names, p.name)
	}
	return names
}

// IsPreset reports whether the model's Name is all that a file needs to say of it.
func (m *Model) IsPreset() bool { return m.isPreset }

// loadPreset returns the one preset that a name fits, such as llama3-70b or Qwen/Qwen3-235B-A22B.
func loadPreset(name string) (*Model, error) {
	fitting := presetsCalled(name)
	switch len(fitting) {
	case 0:
		return nil, textfile.Unexpected(name, "a preset (%s)", strings.Join(PresetNames(), ", "))
	case 1:
		return fitting[0].model()
	}
	var names []string
	for _, p := range fitting {
		names = append(names, p.name)
	}
	return nil, textfile.Unexpected(name, "one model; this could be %s", strings.Join(names, " or "))
}

var (
	// decoration is what Hugging Face's names add without a change of shape.
	decoration = regexp.MustCompile(`^(meta-llama|mistralai|qwen|deepseek-ai)/(meta-)?|^meta-|(-(instruct|base|chat|v0\.1))+$`)
	separators = regexp.MustCompile(`[-_.\s]`)
	sizeSuffix = regexp.MustCompile(`-[\dx]+b$`)
)

// presetsCalled takes a name without its size for all the presets of that family.
func presetsCalled(name string) []preset {
	letters := func(name string) string { return separators.ReplaceAllString(name, "") }
	if strings.HasPrefix(name, ".") {
		return nil
	}
	name = letters(decoration.ReplaceAllString(strings.ToLower(textfile.Retype(name)), ""))
	return slices.DeleteFunc(presets(), func(p preset) bool {
		return !slices.ContainsFunc(strings.Fields(p.name+" "+p.otherNames), func(own string) bool {
			return name == letters(own) || name == letters(sizeSuffix.ReplaceAllString(own, ""))
		})
	})
}

func (p preset) model() (*Model, error) {
	root, err := yamlfile.Parse(p.name, fmt.Appendf(nil,
		"{model_type: %s, n_layer: %d, n_embd: %d, n_head: %d, num_key_value_heads: %d, n_inner: %d, vocab_size: %d, %s}",
		p.modelType, p.layers, p.hidden, p.heads, p.kvHeads, p.width, p.vocabulary, p.otherKeys))
	if err != nil {
		return nil, err
	}
	report := textfile.Report{File: p.name}
	m := fromConfig(&report, root, 0, p.name)
	if m != nil {
		m.isPreset = true
	}
	return m, report.Err()
}
