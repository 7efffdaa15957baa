package model

// extras says how a type of model differs from the base form: a gated MLP, two norms
// in each layer and a final one, untied embeddings and no biases.
type extras uint16

const (
	ungated extras = 1 << iota
	tied
	normBias
	postNorms // two more in each layer
	qkNorms
	qkvBias
	outputBias
	mlpBias
	expertBias
	routerBias
	sharedGate // on the shared expert's output
	sinks      // a weight for each head
	learnedPositions
	evenWindows // only even layers have the window
)

func (x extras) has(extra extras) bool { return x&extra != 0 }

// extrasOf returns what a model_type stands for.
func extrasOf(modelType string) (x extras, isListed bool) {
	const neoX = ungated | normBias | qkvBias | outputBias | mlpBias | expertBias
	switch modelType {
	case "llama", "mistral", "mixtral", "deepseek_v2", "deepseek_v3":
		return 0, true
	case "gpt_neox":
		return neoX, true
	case "gpt2":
		return neoX | tied | learnedPositions, true
	case "nemotron":
		return ungated | normBias, true
	case "qwen2", "qwen2_moe":
		return qkvBias | sharedGate, true
	case "qwen3", "qwen3_moe", "qwen3_vl_text", "qwen3_vl_moe_text":
		return qkNorms, true
	case "gemma":
		return tied, true
	case "gemma2":
		return tied | postNorms | evenWindows, true
	case "gpt_oss":
		return expertBias | routerBias | sinks, true
	}
	return 0, false
}
