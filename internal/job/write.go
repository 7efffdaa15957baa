package job

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

// Write writes a job file that gives the same job from any folder: it names a preset,
// and holds the keys of any other model. It states the whole layout.
func (j *Job) Write(w io.Writer) error {
	var text strings.Builder
	line := func(key string, value any) { fmt.Fprintf(&text, "%s: %v\n", key, value) }
	if j.Model.IsPreset() {
		line(modelKey, j.Model.Name)
	} else {
		text.WriteString(modelKey + ":\n")
		for _, s := range j.Model.Settings() {
			value, _ := json.Marshal(s.Value) // which no setting fails, and which is YAML too
			line("  "+s.Key, string(value))
		}
	}
	line(sequenceKey, j.SequenceLength)
	line(batchKey, j.GlobalBatch)
	line(MicroBatchKey, j.MicroBatch)
	line(precisionKey, j.Precision)
	p, hasExperts := j.Parallel, j.Model.Experts > 0
	degrees := fmt.Sprintf("tp: %d, pp: %d, vpp: %d, cp: %d", p.TP, p.PP, p.VPP, p.CP)
	if hasExperts || p.EP*p.ETP > 1 {
		degrees += fmt.Sprintf(", ep: %d, etp: %d", p.EP, p.ETP)
	}
	line("parallel", "{"+degrees+"}")
	if p.TP > 1 {
		line(sequenceParallelKey, j.SequenceParallel)
	}
	line(RecomputeKey, j.Recompute)
	line(ShardingKey, j.Sharding)
	line(attentionKey, j.Attention)
	line("overlap", "["+strings.Join(j.Overlap.kinds(), ", ")+"]")
	if p.EP > 1 {
		line(dispatcherKey, j.Dispatcher)
	}
	if hasExperts && j.ExpertImbalance != 1 {
		line(imbalanceKey, j.ExpertImbalance)
	}
	if j.ComputeScale != 1 {
		line("compute_scale", j.ComputeScale)
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func (o Overlap) kinds() (names []string) {
	for i, overlaps := range []bool{o.DP, o.TP, o.PP, o.EP} {
		if overlaps {
			names = append(names, []string{"dp", "tp", "pp", "ep"}[i])
		}
	}
	return names
}
