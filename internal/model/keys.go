package model

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/internal/yamlfile"
)

// Limits on sizes. No product of three of them overflows.
const (
	maxLayers     = 1 << 12
	maxMTPLayers  = 16
	maxHidden     = 1 << 18
	maxHeads      = 1 << 12
	maxHeadDim    = 1 << 14
	maxWidth      = 1 << 20
	maxExperts    = 1 << 16
	maxVocabulary = 1 << 24
	maxTokens     = 1 << 31
)

// NameKey is the key of a config that names the model.
const NameKey = "_name_or_path"

const textConfigKey = "text_config"

type valueKind uint8

const (
	count valueKind = iota
	flag
	word
	counts
	words
)

// key is one setting of a config. Of several names, the first that is found counts.
type key struct {
	names       string
	kind        valueKind
	least, most int64
}

// keys returns all that counts in a config.
func keys() []key {
	return []key{
		{names: NameKey, kind: word},
		{names: "model_type", kind: word},
		{"num_hidden_layers n_layer", count, 1, maxLayers},
		{"hidden_size n_embd", count, 1, maxHidden},
		{"num_attention_heads n_head", count, 1, maxHeads},
		{"num_key_value_heads", count, 1, maxHeads},
		{"head_dim", count, 0, maxHeadDim},
		{"intermediate_size n_inner", count, 1, maxWidth},
		{"vocab_size", count, 1, maxVocabulary},
		{"n_positions", count, 0, maxTokens},
		{"num_local_experts num_experts n_routed_experts", count, 0, maxExperts},
		{"num_experts_per_tok", count, 0, maxExperts},
		{"moe_intermediate_size", count, 0, maxWidth},
		{"shared_expert_intermediate_size", count, 0, maxWidth},
		{"n_shared_experts", count, 0, 256},
		{"first_k_dense_replace", count, 0, maxLayers},
		{"decoder_sparse_step", count, 1, maxLayers},
		{"mlp_only_layers", counts, 0, maxLayers},
		{"q_lora_rank", count, 0, maxHidden},
		{"kv_lora_rank", count, 0, maxHidden},
		{"qk_nope_head_dim", count, 0, maxHeadDim},
		{"qk_rope_head_dim", count, 0, maxHeadDim},
		{"v_head_dim", count, 1, maxHeadDim},
		{"num_nextn_predict_layers", count, 0, maxMTPLayers},
		{"sliding_window", count, -1, maxTokens}, // some configs write none as 0 or -1
		{names: "use_sliding_window", kind: flag},
		{names: "layer_types", kind: words},
		{names: "tie_word_embeddings", kind: flag},
		{names: "attention_bias", kind: flag},
		{names: "mlp_bias", kind: flag},
	}
}

// name returns the name by which this package knows the key.
func (k key) name() string { return strings.Fields(k.names)[0] }

// keyNames returns every name of every key.
func keyNames() (names []string) {
	for _, k := range keys() {
		names = append(names, strings.Fields(k.names)...)
	}
	return names
}

// parse returns an int, a bool, a string, or a slice of ints or strings.
func (k key) parse(node *yamlfile.Node) (any, error) {
	switch k.kind {
	case counts:
		return parseList[int](key{kind: count, least: k.least, most: k.most}, node)
	case words:
		return parseList[string](key{kind: word}, node)
	}
	if node.Kind != yamlfile.Scalar {
		return nil, fmt.Errorf("found %s, expected one value", node.Describe())
	}
	switch text := strings.TrimSpace(node.Text); k.kind {
	case count:
		n, err := textfile.Count(textfile.Retype(text), k.least, k.most)
		return int(n), err
	case flag:
		return textfile.Switch(textfile.Retype(text))
	default:
		return printable(text), nil
	}
}

// printable makes a name fit for a terminal, and for a YAML file.
func printable(text string) string {
	const maxRunes = 200
	runes := slices.DeleteFunc([]rune(text), func(c rune) bool { return !unicode.IsPrint(c) })
	return strings.TrimSpace(string(runes[:min(len(runes), maxRunes)]))
}

func parseList[T any](item key, node *yamlfile.Node) ([]T, error) {
	if len(node.Items) > maxLayers {
		return nil, fmt.Errorf("found a longer list than the limit of %d layers", maxLayers)
	}
	list := []T{}
	for _, node := range node.AsList() {
		value, err := item.parse(node)
		if err != nil {
			return nil, err
		}
		list = append(list, value.(T))
	}
	return list, nil
}

// FindKey returns the usual name of a key that counts in a config.
func FindKey(name string) (string, error) {
	k, err := findKey(name)
	if err != nil {
		return "", err
	}
	return k.name(), nil
}

// CheckValue refuses a value that a key could have in no config.
func CheckValue(name string, value *yamlfile.Node) error {
	k, err := findKey(name)
	if err == nil {
		_, err = k.parse(value)
	}
	return err
}

func findKey(name string) (key, error) {
	all, names := keys(), keyNames()
	i, err := yamlfile.Key(name, names, "a key of a model's config that Weft uses")
	if err != nil {
		return key{}, err
	}
	return all[slices.IndexFunc(all, func(k key) bool { return slices.Contains(strings.Fields(k.names), names[i]) })], nil
}
