package plan

import (
	"fmt"
	"strings"

	"github.com/weftsim/weft/internal/job"
)

// Layout holds the values of the keys that a plan chooses.
type Layout struct {
	job.Parallel
	MicroBatch          int
	Recompute, Sharding string
}

func layoutOf(j *job.Job) Layout { return Layout{j.Parallel, j.MicroBatch, j.Recompute, j.Sharding} }

// Keys returns the paths of the layout keys. A dense model has none for experts.
func Keys(j *job.Job) []string {
	keys := []string{job.TPKey, job.PPKey, job.VPPKey, job.CPKey}
	if j.Model.Experts > 0 {
		keys = append(keys, job.EPKey, job.ETPKey)
	}
	return append(keys, job.MicroBatchKey, job.RecomputeKey, job.ShardingKey)
}

// Words returns the values of some keys as a job file has them.
func (l Layout) Words(keys []string) (words []string) {
	byKey := map[string]any{
		job.TPKey: l.TP, job.PPKey: l.PP, job.VPPKey: l.VPP, job.CPKey: l.CP, job.EPKey: l.EP, job.ETPKey: l.ETP,
		job.MicroBatchKey: l.MicroBatch, job.RecomputeKey: l.Recompute, job.ShardingKey: l.Sharding,
	}
	for _, key := range keys {
		words = append(words, fmt.Sprint(byKey[key]))
	}
	return words
}

func (l Layout) describe(keys []string) string {
	words := l.Words(keys)
	for i, key := range keys {
		words[i] = job.ShortName(key) + " " + words[i]
	}
	return strings.Join(words, ", ")
}
