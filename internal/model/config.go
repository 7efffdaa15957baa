package model

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/internal/yamlfile"
)

// config holds the checked values of a config's keys, by their usual names.
type config struct {
	*textfile.Report
	line    int // of the config as a whole
	values  map[string]any
	entries map[string]yamlfile.Entry
}

// fromConfig returns nil after it has reported a problem.
func fromConfig(report *textfile.Report, root *yamlfile.Node, line int, name string) *Model {
	c := config{report, line, map[string]any{}, map[string]yamlfile.Entry{}}
	if !c.readKeys(root) {
		return nil
	}
	m := &Model{Name: cmp.Or(printable(name), c.word(NameKey), c.word("model_type"), "model")}
	for _, step := range []func(*Model) bool{c.fillSizes, c.fillAttention, c.fillExperts, c.fillLayers, c.fillExtras} {
		if !step(m) {
			return nil
		}
	}
	if n := m.parameters(); n > maxParameters {
		report.Errorf(line, "the model would have %.3g parameters; the limit is %g", n, maxParameters)
		return nil
	}
	c.values[NameKey] = m.Name
	for _, k := range keys() {
		if value, stated := c.values[k.name()]; stated {
			m.keys = append(m.keys, Setting{k.name(), value})
		}
	}
	return m
}

func (c config) readKeys(root *yamlfile.Node) (ok bool) {
	found := map[string]yamlfile.Entry{}
	ok = c.collect(root, found)
	if text, nested := found[textConfigKey]; nested {
		ok = c.collect(text.Value, found) && ok
	}
	for _, k := range keys() {
		for name := range strings.FieldsSeq(k.names) {
			e, stated := found[name]
			if !stated {
				continue
			}
			value, err := k.parse(e.Value)
			if c.values[k.name()], c.entries[k.name()] = value, e; err != nil {
				ok = c.refuse(k.name(), "%v", err)
			}
			break
		}
	}
	return ok
}

// collect adds a mapping's keys that count and are not null.
func (c config) collect(node *yamlfile.Node, found map[string]yamlfile.Entry) (ok bool) {
	if node.Kind != yamlfile.Mapping {
		c.Errorf(node.Line, "found %s, expected a model's config: keys with values", node.Describe())
		return false
	}
	names, lines := append(keyNames(), textConfigKey), map[string]int{}
	ok = true
	for _, e := range node.Entries {
		if e.Key = yamlfile.Fold(e.Key); !slices.Contains(names, e.Key) {
			continue
		}
		if first, repeated := lines[e.Key]; repeated {
			c.Errorf(e.Line, "found %s again after line %d, expected it once", e.Key, first)
			ok = false
		}
		if lines[e.Key] = e.Line; e.Value.Kind != yamlfile.Null {
			found[e.Key] = e
		}
	}
	return ok
}

// refuse reports a problem with a stated key, and returns false.
func (c config) refuse(name, format string, args ...any) bool {
	c.Errorf(c.entries[name].Line, c.entries[name].Key+": "+format, args...)
	return false
}

// require reports each of the keys that is missing.
func (c config) require(reason string, names ...string) (ok bool) {
	ok = true
	for _, name := range names {
		if _, stated := c.values[name]; !stated {
			k, _ := findKey(name)
			c.Errorf(c.line, "found no %s, which %s needs", strings.ReplaceAll(k.names, " ", " or "), reason)
			ok = false
		}
	}
	return ok
}

// count returns 0 for a key that is absent.
func (c config) count(name string) int {
	n, _ := c.values[name].(int)
	return n
}

func (c config) word(name string) string {
	text, _ := c.values[name].(string)
	return text
}

func (c config) fillSizes(m *Model) bool {
	m.Layers, m.MTPLayers = c.count("num_hidden_layers"), c.count("num_nextn_predict_layers")
	m.Hidden, m.Heads, m.Vocabulary = c.count("hidden_size"), c.count("num_attention_heads"), c.count("vocab_size")
	m.Width = cmp.Or(c.count("intermediate_size"), 4*m.Hidden)
	return c.require("a model", "num_hidden_layers", "hidden_size", "num_attention_heads", "vocab_size")
}

func (c config) fillAttention(m *Model) bool {
	if m.KVHeads = cmp.Or(c.count("num_key_value_heads"), m.Heads); m.Heads%m.KVHeads != 0 {
		return c.refuse("num_key_value_heads", "found %d, expected a divisor of the %d attention heads", m.KVHeads, m.Heads)
	}
	if rank := c.count("kv_lora_rank"); rank > 0 {
		m.latent = latent{c.count("q_lora_rank"), rank, c.count("qk_rope_head_dim")}
		m.QueryDim, m.ValueDim = c.count("qk_nope_head_dim")+m.latent.ropeDim, c.count("v_head_dim")
		return c.require("kv_lora_rank", "qk_nope_head_dim", "qk_rope_head_dim", "v_head_dim") &&
			(m.QueryDim > 0 || c.refuse("qk_nope_head_dim", "found 0 here and for qk_rope_head_dim, expected queries of some size"))
	}
	if c.count("head_dim") == 0 && m.Hidden%m.Heads != 0 {
		return c.refuse("num_attention_heads", "found %d, expected a divisor of the hidden size %d, or a head_dim key", m.Heads, m.Hidden)
	}
	m.QueryDim = cmp.Or(c.count("head_dim"), m.Hidden/m.Heads)
	m.ValueDim = m.QueryDim
	return true
}

func (c config) fillExperts(m *Model) bool {
	if m.Experts = c.count("num_local_experts"); m.Experts == 0 {
		if e := c.entries["num_experts_per_tok"]; c.count(e.Key) > 1 {
			c.Warnf(e.Line, "%s has no effect without experts under num_local_experts, num_experts or n_routed_experts; the model is taken as dense", e.Key)
		}
		return true
	}
	m.ExpertsPerToken, m.ExpertWidth = c.count("num_experts_per_tok"), cmp.Or(c.count("moe_intermediate_size"), m.Width)
	m.SharedWidth = c.count("n_shared_experts") * m.ExpertWidth
	if width, stated := c.values["shared_expert_intermediate_size"].(int); stated {
		m.SharedWidth = width
	}
	if !c.require("a model with experts", "num_experts_per_tok") {
		return false
	}
	if m.ExpertsPerToken < 1 || m.ExpertsPerToken > m.Experts {
		return c.refuse("num_experts_per_tok", "found %d, expected from 1 to the %d experts", m.ExpertsPerToken, m.Experts)
	}
	return true
}

func (c config) fillLayers(m *Model) bool {
	window := max(c.count("sliding_window"), 0)
	if c.values["use_sliding_window"] == false {
		window = 0
	}
	types, hasTypes := c.values["layer_types"].([]string)
	if hasTypes && window > 0 && len(types) < m.Layers {
		return c.refuse("layer_types", "found a list of %d, expected one for each of the %d layers", len(types), m.Layers)
	}
	if i := slices.IndexFunc(types, func(t string) bool { return t != "sliding_attention" && t != "full_attention" }); i >= 0 {
		c.Warnf(c.entries["layer_types"].Line, "layer_types: %s is taken as full_attention", textfile.Quote(types[i]))
	}
	x, _ := extrasOf(yamlfile.Fold(c.word("model_type")))
	denseLayers, _ := c.values["mlp_only_layers"].([]int)
	firstMoE, step := c.count("first_k_dense_replace"), cmp.Or(c.count("decoder_sparse_step"), 1)
	m.layers = make([]Layer, m.Layers)
	for i := range m.layers {
		m.layers[i].IsMoE = m.Experts > 0 && i >= firstMoE && (i+1)%step == 0 && !slices.Contains(denseLayers, i)
		slides := !x.has(evenWindows) || i%2 == 0
		if hasTypes {
			slides = i < len(types) && types[i] == "sliding_attention"
		}
		if slides {
			m.layers[i].Window = window
		}
	}
	if !slices.ContainsFunc(m.layers, func(l Layer) bool { return l.IsMoE }) {
		m.Experts, m.ExpertsPerToken, m.ExpertWidth, m.SharedWidth = 0, 0, 0, 0
	}
	return true
}

func (c config) fillExtras(m *Model) bool {
	const baseForm = "so the model is taken to be like llama: a gated MLP, two norms in each layer and no biases"
	x, isListed := extrasOf(yamlfile.Fold(c.word("model_type")))
	if e, stated := c.entries["model_type"]; !stated {
		c.Warnf(c.line, "found no model_type, %s", baseForm)
	} else if !isListed {
		c.Warnf(e.Line, "model_type: Weft does not know %s, %s", textfile.Quote(e.Value.Text), baseForm)
	}
	for name, overridden := range map[string]extras{"tie_word_embeddings": tied, "attention_bias": qkvBias | outputBias, "mlp_bias": mlpBias | expertBias} {
		switch c.values[name] {
		case true:
			x |= overridden
		case false:
			x &^= overridden
		}
	}
	if m.extras, m.Gated, m.Tied = x, !x.has(ungated), x.has(tied); x.has(learnedPositions) {
		const gpt2Positions = 1024 // which Hugging Face assumes too
		if m.positions = gpt2Positions; c.values["n_positions"] != nil {
			m.positions = c.count("n_positions")
		}
	}
	return true
}
