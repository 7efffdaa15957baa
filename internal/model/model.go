// Package model describes a transformer by the sizes that decide its work, and reads
// them from a Hugging Face config.json, from the same keys in YAML, or from a preset.
// docs/jobs.md is its reference.
package model

import "slices"

// Model is a decoder-only transformer. It is not changed once it has been read.
type Model struct {
	Name string
	// File is the config.json that was read, or "" for a preset or keys in YAML.
	File string

	Layers    int
	MTPLayers int // for multi-token prediction; they run after the others
	Hidden    int
	Heads     int
	KVHeads   int
	// QueryDim and ValueDim are the sizes of one head. A key is as large as a query.
	QueryDim, ValueDim int
	Vocabulary         int
	Width              int // of a dense layer's MLP

	// These four are 0 in a dense model.
	Experts, ExpertsPerToken int
	ExpertWidth              int
	SharedWidth              int // of all shared experts together

	Gated bool // an MLP has a gate beside its first matrix
	Tied  bool // the head uses the embedding's weights

	latent    latent
	extras    extras
	positions int
	layers    []Layer
	keys      []Setting
	isPreset  bool
}

// latent holds the sizes of multi-head latent attention (MLA), or zeros.
type latent struct{ queryRank, kvRank, ropeDim int }

// Layer holds what differs between a model's layers.
type Layer struct {
	IsMoE  bool
	Window int // the tokens that attention looks back; 0 for all
}

// Layer returns a layer, counted from 0. An MTP layer is a copy of the last.
func (m *Model) Layer(i int) Layer { return m.layers[min(i, m.Layers-1)] }

// MeanKeys returns the mean number of keys that a token sees under the causal mask.
func (l Layer) MeanKeys(sequenceLength int) float64 {
	s := float64(sequenceLength)
	window := s
	if l.Window > 0 {
		window = min(float64(l.Window), s)
	}
	return window - window*window/(2*s)
}

// Matrix is the shape of a weight matrix. A share of one need not be whole.
type Matrix struct{ In, Out float64 }

// AttentionMatrices returns one GPU's share of a layer's attention among tp GPUs. The
// output projection is last. Each GPU keeps at least one head of keys and values, and
// MLA's down-projections stay whole.
func (m *Model) AttentionMatrices(tp int) []Matrix {
	h, dq, dv := float64(m.Hidden), float64(m.QueryDim), float64(m.ValueDim)
	heads, kvHeads := float64(m.Heads)/float64(tp), max(float64(m.KVHeads)/float64(tp), 1)
	output := Matrix{heads * dv, h}
	if m.latent.kvRank == 0 {
		return []Matrix{{h, (heads + 2*kvHeads) * dq}, output}
	}
	queryRank, kvRank, rope := float64(m.latent.queryRank), float64(m.latent.kvRank), float64(m.latent.ropeDim)
	queries := []Matrix{{h, heads * dq}}
	if queryRank > 0 {
		queries = []Matrix{{h, queryRank}, {queryRank, heads * dq}}
	}
	return slices.Concat(queries, []Matrix{{h, kvRank + rope}, {kvRank, heads * (dq - rope + dv)}, output})
}

// MLPMatrices returns the matrices of an MLP or an expert, of which width 0 has none.
func (m *Model) MLPMatrices(width float64) []Matrix {
	h := float64(m.Hidden)
	switch {
	case width == 0:
		return nil
	case m.Gated:
		return []Matrix{{h, 2 * width}, {width, h}}
	}
	return []Matrix{{h, width}, {width, h}}
}
