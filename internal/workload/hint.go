package workload

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weftsim/weft/internal/textfile"
)

// The functions of this file explain words that other tools have and that
// workload files lack. The nearest spelling would mislead: cp is no slip for ep.

// foreignKeys is searched by the stem of a key.
var foreignKeys = []struct {
	stems   string // between spaces
	meaning string
}{
	{"cp context", "context parallelism has no group here; its ranks count as data-parallel ones, and only the rows' collectives run"},
	{"dp data", "the data-parallel size is not set, but follows as GPUs / (tp x pp)"},
	{"sp sequence", "sequence parallelism is written in the rows, as ALLGATHER and REDUCESCATTER"},
	{"etp expert_tensor", "the experts have no tensor-parallel size of their own"},
	{"tp tensor", "the tensor-parallel size is " + tpKey},
	{"pp pipeline stages", "the number of pipeline stages is pp"},
	{"ep expert", "the expert-parallel size is ep"},
	{"ga gas micro_batches microbatches gradient_accumulation", "the number of micro-batches is ga"},
	{"gpu gpus world", "the number of GPUs comes from the network, and all_gpus is checked against it"},
	{"model name mbs gbs bs seq", "the rows alone describe the model and its batch"},
}

// stemOf turns "num_gpus" into "gpus" and "pipeline-model-parallel-size" into "pipeline".
func stemOf(key string) string {
	stem := strings.TrimPrefix(strings.TrimLeft(strings.ReplaceAll(strings.ToLower(key), "-", "_"), "_"), "num_")
	for _, suffix := range []string{"_size", "_degree", "_steps", "_parallelism", "_parallel", "_model"} {
		stem = strings.TrimSuffix(stem, suffix)
	}
	return stem
}

// tellOfUnknownKey refuses a word that was meant as one of the names, and warns
// of any other, which SimAI skips too.
func tellOfUnknownKey(in *textfile.Reader, word string, names []string) {
	takes := "Weft takes " + strings.Join(names, ", ")
	refuse := func(hint string) {
		in.Errorf(in.Line(), "%v", textfile.Unexpected(word, "a header key%s %s", hint, takes))
	}
	if strings.EqualFold(word, "tp") {
		refuse("; did you mean " + tpKey + "?")
		return
	}
	for _, foreign := range foreignKeys {
		if slices.Contains(strings.Fields(foreign.stems), stemOf(word)) {
			in.Warnf(in.Line(), "ignoring the header key %s: %s. %s", textfile.Quote(word), foreign.meaning, takes)
			return
		}
	}
	switch nearest, near := textfile.Nearest(word, names); {
	case strings.Contains(word, "="):
		refuse(" and a colon, as in ep: 4.")
	case textfile.IsNumber(word):
		refuse(" before a number.")
	case near:
		refuse("; did you mean " + nearest + "?")
	default:
		in.Warnf(in.Line(), "ignoring the unknown header key %s. %s", textfile.Quote(word), takes)
	}
}

const collectiveWords = "ALLREDUCE, ALLGATHER, REDUCESCATTER, ALLTOALL or BROADCAST, plain or with _EP or _DP_EP, or NONE"

// collectiveHint returns "" for a word that is at best a misspelling.
func collectiveHint(word string, phase Phase) string {
	const pipeline = "messages between pipeline stages come from pp and pp_comm in the header"
	word = strings.ReplaceAll(strings.ToUpper(word), "_", "")
	switch word {
	case "SEND", "RECV", "ISEND", "IRECV", "SENDRECV", "P2P":
		return pipeline
	case "REDUCE", "GATHER", "SCATTER", "BARRIER":
		return "Weft does not model this collective"
	case "ALLREDUCEALLTOALL":
		return "a column holds one collective, so write two rows"
	}
	for c := AllReduce; c <= Broadcast; c++ {
		switch group, found := strings.CutPrefix(word, c.String()); {
		case !found:
		case group == "DP" && phase == WeightGradient, group == "TP" && phase != WeightGradient:
			return fmt.Sprintf("write %s, which runs on %s in the %s column", c, group, phase)
		case group == "DP":
			return fmt.Sprintf("a plain %s runs on DP only in the wg column; here, %[1]s_DP_EP does so if ep is 1", c)
		case group == "TP":
			return fmt.Sprintf("a plain %s runs on TP only in the fwd and ig columns", c)
		case group == "PP":
			return pipeline
		case group == "CP":
			return "context parallelism has no group here"
		}
	}
	return ""
}
