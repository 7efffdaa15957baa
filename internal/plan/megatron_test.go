package plan

import (
	"strings"
	"testing"
)

func TestMegatronArguments(t *testing.T) {
	const experts = "model: {model_type: deepseek_v3, num_hidden_layers: 6, num_nextn_predict_layers: 1, hidden_size: 96, num_attention_heads: 6, vocab_size: 99, " +
		"n_routed_experts: 4, num_experts_per_tok: 1}\nsequence_length: 8\nglobal_batch: 4\n"
	for file, want := range map[string]string{
		llama + "parallel: {tp: 8, pp: 4, vpp: 5}\noverlap: [dp, tp]": "--seq-length 8192 --global-batch-size 16 --micro-batch-size 1 --tensor-model-parallel-size 8 " +
			"--sequence-parallel --tp-comm-overlap --context-parallel-size 1 --pipeline-model-parallel-size 4 --num-virtual-stages-per-pipeline-rank 5 " +
			"--no-overlap-p2p-communication --use-distributed-optimizer --overlap-grad-reduce --overlap-param-gather --bf16",
		llama + "sharding: none\nrecompute: full\nprecision: fp8": "--pipeline-model-parallel-size 1 --recompute-granularity full --recompute-method uniform " +
			"--recompute-num-layers 1 --overlap-grad-reduce --fp8-format hybrid --bf16",
		llama + "sharding: fsdp":                          "--use-megatron-fsdp --data-parallel-sharding-strategy optim_grads_params ",
		experts + "parallel: {pp: 3, tp: 2}":              "--pipeline-model-parallel-layout 'Ett|ttt|tmL' --expert-model-parallel-size 1 --expert-tensor-parallel-size 1 ",
		experts + "parallel: {pp: 3, vpp: 3}":             "--pipeline-model-parallel-layout 'E|t|t|t|t|t|t|m|L' --no-overlap",
		experts + "parallel: {ep: 4}\ndispatcher: deepep": "--moe-token-dispatcher-type flex --moe-flex-dispatcher-backend deepep ",
	} {
		if got := strings.Join(MegatronArguments(newTestSpace(t, file, "gpu: H100\nservers: 1").Job), " "); !strings.Contains(got, want) {
			t.Errorf("%s\ngot  %s\nwant %s", file, got, want)
		}
	}
}
