package plan

import (
	"fmt"
	"strings"

	"github.com/weftsim/weft/internal/job"
)

// The layout keys, by their paths in a job file.
const (
	tpKey         = "parallel.tp"
	ppKey         = "parallel.pp"
	vppKey        = "parallel.vpp"
	cpKey         = "parallel.cp"
	epKey         = "parallel.ep"
	etpKey        = "parallel.etp"
	microBatchKey = "micro_batch"
	recomputeKey  = "recompute"
	shardingKey   = "sharding"
)

// The largest values that a job file takes.
const (
	mostTP         = 4096
	mostMicroBatch = 65536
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
	keys := []string{tpKey, ppKey, vppKey, cpKey}
	if j.Model.Experts > 0 {
		keys = append(keys, epKey, etpKey)
	}
	return append(keys, microBatchKey, recomputeKey, shardingKey)
}

// Words returns the values of some keys as a job file has them.
func (l Layout) Words(keys []string) (words []string) {
	byKey := map[string]any{
		tpKey: l.TP, ppKey: l.PP, vppKey: l.VPP, cpKey: l.CP, epKey: l.EP, etpKey: l.ETP,
		microBatchKey: l.MicroBatch, recomputeKey: l.Recompute, shardingKey: l.Sharding,
	}
	for _, key := range keys {
		words = append(words, fmt.Sprint(byKey[key]))
	}
	return words
}

// Name returns a key without its section.
func Name(key string) string { return strings.TrimPrefix(key, "parallel.") }

func (l Layout) describe(keys []string) string {
	words := l.Words(keys)
	for i, key := range keys {
		words[i] = Name(key) + " " + words[i]
	}
	return strings.Join(words, ", ")
}
