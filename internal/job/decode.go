package job

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/internal/yamlfile"
	"github.com/weftsim/weft/internal/yamlkeys"
)

func format() yamlkeys.Format {
	return yamlkeys.Format{Noun: "a job", Root: yamlkeys.RootOf[Keys](), Set: set, Advice: advice()}
}

// advice covers the names that Megatron-LM, NeMo and DeepSpeed use.
func advice() map[string]string {
	byName := map[string]string{}
	add := func(names, text string) {
		for name := range strings.FieldsSeq(names) {
			byName[name] = text
		}
	}
	add("dp edp dp_size data_parallel data_parallel_size", "leave it out, as data parallelism takes the GPUs that are left")
	add("gpu gpus servers nodes num_gpus num_nodes world_size", "the GPUs are those of the cluster file, which goes to -n")
	for meant, names := range map[string]string{
		sequenceKey:         "seq_len seq_length max_seq_len context_length",
		batchKey:            "batch batch_size gbs global_batch_size train_batch_size",
		MicroBatchKey:       "mbs micro_batch_size train_micro_batch_size_per_gpu",
		precisionKey:        "dtype bf16 fp8",
		sequenceParallelKey: "sp",
		ShardingKey:         "zero zero_stage fsdp use_distributed_optimizer",
		RecomputeKey:        "recompute_granularity activation_checkpointing gradient_checkpointing",
	} {
		add(names, fmt.Sprintf("did you mean %s?", meant))
	}
	for meant, kind := range map[string]string{"tp": "tensor", "pp": "pipeline", "vpp": "virtual_pipeline", "cp": "context", "ep": "expert", "etp": "expert_tensor"} {
		add(fmt.Sprintf("%s_size %s %[2]s_parallel %[2]s_parallel_size %[2]s_model_parallel_size", meant, kind), fmt.Sprintf("did you mean parallel: {%s: ...}?", meant))
	}
	return byName
}

// set stores a value in a field of the key's type.
func set(k yamlkeys.Key, field any, node *yamlfile.Node) (err error) {
	switch to := field.(type) {
	case **yamlfile.Node:
		if *to = node; node.Kind == yamlfile.Mapping {
			return nil
		} else if node.Kind != yamlfile.List && strings.TrimSpace(node.Text) == "" {
			return fmt.Errorf("found %s, expected a preset, a config.json or its keys", node.Describe())
		}
	case *Overlap:
		*to, err = parseOverlap(k, node)
		return err
	}
	text, err := yamlkeys.Scalar(node)
	if err != nil {
		return err
	}
	text = textfile.Retype(text)
	if to, isCount := field.(*int); isCount {
		least, most := k.Bounds()
		n, err := textfile.Count(text, int64(least), int64(most))
		*to = int(n)
		return err
	}
	return k.Set(field, ownWord(k.Path, text))
}

// synonyms returns, by path, the other spellings of each word.
func synonyms() map[string]map[string]string {
	return map[string]map[string]string{
		precisionKey: {BF16: "bfloat16 fp16 float16", FP8: "float8 mxfp8"},
		RecomputeKey: {RecomputeNone: "false no off"},
		ShardingKey: {
			ShardNone: "0 zero0 ddp false no off", ShardOptimizer: "1 zero1", ShardGradients: "2 zero2", ShardParameters: "3 zero3 fsdp fsdp2",
		},
		attentionKey:  {Flash: "flash2 flash3 cudnn fused"},
		dispatcherKey: {AllToAll: "alltoall all2all a2a", DeepEP: "deepep hybridep"},
	}
}

// ownWord returns the file format's word for a synonym, and any other text as it is.
func ownWord(path, text string) string {
	letters := strings.NewReplacer("_", "", " ", "").Replace(yamlfile.Fold(text))
	for word, others := range synonyms()[path] {
		// A leading hyphen is a sign, and stage -1 is not stage 1.
		if slices.Contains(strings.Fields(others), letters) && !strings.HasPrefix(text, "-") {
			return word
		}
	}
	return text
}

// parseOverlap also takes several kinds in one word, as in "dp, tp" or dp+tp.
func parseOverlap(k yamlkeys.Key, node *yamlfile.Node) (o Overlap, err error) {
	var words []string
	for _, item := range node.AsList() {
		parts := strings.FieldsFunc(textfile.Retype(item.Text), func(c rune) bool { return c == ',' || c == '+' || unicode.IsSpace(c) })
		if item.Kind != yamlfile.Scalar || len(parts) == 0 {
			return o, fmt.Errorf("found %s, expected none, or a list of any of %s", item.Describe(), strings.Join(k.Words(), ", "))
		}
		words = append(words, parts...)
	}
	if len(words) == 1 {
		switch strings.ToLower(words[0]) {
		case "none", "false", "no", "off":
			return o, nil
		case "all":
			words = k.Words()
		}
	}
	for _, word := range words {
		if strings.EqualFold(word, "cp") {
			return o, textfile.Unexpected(word, "one of %s; leave it out, as cp always overlaps", strings.Join(k.Words(), ", "))
		}
		if word, err = k.Word(word); err != nil {
			return o, err
		}
		*map[string]*bool{"dp": &o.DP, "tp": &o.TP, "pp": &o.PP, "ep": &o.EP}[word] = true
	}
	return o, nil
}
