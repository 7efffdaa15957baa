package model

// maxParameters keeps a count exact in a float64, and its bytes far inside an int64.
const maxParameters = 1e15

// Parameters returns the number of weights, with norms and biases. As in published
// counts, the MTP layers are left out.
func (m *Model) Parameters() int64 { return int64(m.parameters()) }

func (m *Model) parameters() float64 {
	h, x := float64(m.Hidden), m.extras
	norm := h
	if x.has(normBias) {
		norm = 2 * h
	}
	total := float64(m.Vocabulary+m.positions)*h + norm
	if !m.Tied {
		total += float64(m.Vocabulary) * h
	}
	common := m.attentionParameters() + 2*norm
	if x.has(postNorms) {
		common += 2 * norm
	}
	dense, moe := m.mlpParameters(m.Width, x.has(mlpBias)), m.moeParameters()
	for _, layer := range m.layers {
		if total += common; layer.IsMoE {
			total += moe
		} else {
			total += dense
		}
	}
	return total
}

func (m *Model) attentionParameters() float64 {
	matrices, x := m.AttentionMatrices(1), m.extras
	total := weights(matrices) + float64(m.latent.queryRank+m.latent.kvRank)
	if x.has(qkvBias) {
		total += outputs(matrices[:len(matrices)-1])
	}
	if x.has(outputBias) {
		total += float64(m.Hidden)
	}
	if x.has(qkNorms) {
		total += float64(2 * m.QueryDim)
	}
	if x.has(sinks) {
		total += float64(m.Heads)
	}
	return total
}

func (m *Model) mlpParameters(width int, hasBias bool) float64 {
	matrices := m.MLPMatrices(float64(width))
	if hasBias {
		return weights(matrices) + outputs(matrices)
	}
	return weights(matrices)
}

func (m *Model) moeParameters() float64 {
	h, experts, x := float64(m.Hidden), float64(m.Experts), m.extras
	total := experts*(h+m.mlpParameters(m.ExpertWidth, x.has(expertBias))) + m.mlpParameters(m.SharedWidth, x.has(mlpBias))
	if x.has(routerBias) {
		total += experts
	}
	if x.has(sharedGate) && m.SharedWidth > 0 {
		total += h
	}
	return total
}

// FLOPsPerToken returns the model FLOPs of training on one token: three times those of
// the forward pass, with the MTP layers and without recomputation.
func (m *Model) FLOPsPerToken(sequenceLength int) float64 {
	h, mtp := float64(m.Hidden), float64(m.MTPLayers)
	mlp := func(width int) float64 { return weights(m.MLPMatrices(float64(width))) }
	attention, dense := weights(m.AttentionMatrices(1)), mlp(m.Width)
	moe := h*float64(m.Experts) + float64(m.ExpertsPerToken)*mlp(m.ExpertWidth) + mlp(m.SharedWidth)
	products := (1+mtp)*h*float64(m.Vocabulary) + mtp*2*h*h
	for i := range m.Layers + m.MTPLayers {
		layer := m.Layer(i)
		if products += attention + float64(layer.MeanKeys(sequenceLength)*float64(m.Heads*(m.QueryDim+m.ValueDim))); layer.IsMoE {
			products += moe
		} else {
			products += dense
		}
	}
	const flopsPerProduct, passes = 2, 3
	return passes * flopsPerProduct * products
}

func weights(matrices []Matrix) (n float64) {
	for _, matrix := range matrices {
		n += matrix.In * matrix.Out
	}
	return n
}

func outputs(matrices []Matrix) (n float64) {
	for _, matrix := range matrices {
		n += matrix.Out
	}
	return n
}
