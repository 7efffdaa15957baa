package workload

import "github.com/weftsim/weft/collectives"

// message identifies one transfer between neighbouring stages.
type message struct{ microBatch, from, to int }

// pipelinePass appends one pass of a stage on the 1F1B schedule: the stage
// runs one forward pass for each stage after it, then alternates.
func (b *builder) pipelinePass(stage int) {
	blocks, rows := b.program.Blocks, len(b.program.columns)
	ahead := min(b.cluster.PP-1-stage, blocks.Count)

	b.forward(0, blocks.First)
	for turn := range blocks.Count + ahead {
		if batch := turn; batch < blocks.Count {
			b.transfer(message{batch, stage - 1, stage}, stage)
			b.forward(blocks.start(batch), blocks.start(batch+1))
			b.transfer(message{batch, stage, stage + 1}, stage)
		}
		if batch := turn - ahead; batch >= 0 {
			b.transfer(message{batch, stage + 1, stage}, stage)
			b.backward(blocks.start(batch), blocks.start(batch+1))
			b.transfer(message{batch, stage, stage - 1}, stage)
		}
	}
	b.forward(blocks.start(blocks.Count), rows)
	b.backward(blocks.start(blocks.Count), rows)
	b.backward(0, blocks.First)
}

// transfer appends a stage's end of a message, if the other end exists and it
// is no gradient of an inference. A send follows the nanosecond that ends a
// step, as an empty Transfer requires.
func (b *builder) transfer(m message, stage int) {
	if min(m.from, m.to) < 0 || max(m.from, m.to) >= b.cluster.PP || b.cluster.inference && m.to < m.from {
		return
	}
	call, known := b.messages[m]
	if known {
		delete(b.messages, m)
	} else {
		label := Label{Row: -1, MicroBatch: int32(m.microBatch), Phase: Forward, Group: PP}
		if m.to < m.from {
			label.Phase = InputGradient
		}
		call = b.addCall(collectives.Call{
			Op:    collectives.Transfer,
			Bytes: b.messageBytes,
			Group: collectives.Group{Stride: b.cluster.stageRanks(), Size: b.cluster.PP},
			From:  m.from,
			To:    m.to,
		}, label)
		b.messages[m] = call
	}
	b.callStep(collectives.Issue, call)
	if stage == m.to {
		b.callStep(collectives.Wait, call)
	}
}
