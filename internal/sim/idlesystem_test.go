package sim_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weftsim/weft/internal/sim"
)

// A key is said to be idle in just the runs whose time it leaves alone.
func TestIdleSystemKeysAreNamed(t *testing.T) {
	t.Parallel()
	const nccl, bus = "NcclFlowModel", "model-shared-bus: 1"
	for _, c := range []struct {
		algorithms, collective, beside, setting string
		idle                                    bool
	}{
		{"ring_ring", "ALLREDUCE", "", "L: 500", true},
		{"ring_ring", "ALLREDUCE", "", "local-reduction-delay: 9", true},
		{"ring_ring", "ALLREDUCE", bus, "L: 500", false},
		{"ring_ring", "ALLREDUCE", bus, "endpoint-delay: 500", true},
		{"ring_ring", "ALLREDUCE", "", "endpoint-delay: 500", false},
		{nccl, "ALLREDUCE", "", "local-mem-bw: 5", true},
		{"ring_ring", "ALLGATHER", "", "local-mem-bw: 5", true},
		{"ring_ring", "REDUCESCATTER", "", "local-mem-bw: 5", false},
		{nccl, "ALLREDUCE", "", "collective-optimization: localBWAware", true},
		{"ring_ring", "ALLTOALL", "", "collective-optimization: localBWAware", true},
		{"ring", "ALLREDUCE", "", "collective-optimization: localBWAware", true},
		{"ring_ring", "ALLREDUCE", "", "collective-optimization: localBWAware", false},
		{nccl, "ALLREDUCE", "", "inter-dimension-scheduling: themis", true},
		{"ring", "ALLREDUCE", "", "inter-dimension-scheduling: roundRobin", true},
		{"ring_ring", "ALLREDUCE", "", "inter-dimension-scheduling: roundRobin", false},
		{"ring_ring", "ALLREDUCE", "", "intra-dimension-scheduling: SCF", true},
	} {
		s := single("-g 4 -gps 2", 4, c.collective, 1<<18).with(func(s *sim.Settings) {
			if c.algorithms == "ring" {
				s.Dims = []int{4}
			}
		})
		s.system = "scheduling-policy: LIFO\npreferred-dataset-splits: 4\ncollective-optimization: baseline\n" + c.beside + "\n"
		for _, op := range []string{"all-reduce", "reduce-scatter", "all-gather", "all-to-all"} {
			s.system += fmt.Sprintf("%s-implementation: %s\n", op, c.algorithms)
		}
		plain := s.finish(t)
		s.system += c.setting
		changed := s.finish(t)

		key, _, _ := strings.Cut(c.setting, ":")
		warned := strings.Contains(changed.warnings, "system:9: "+key+" has no effect")
		if same := changed.Summary.Finish == plain.Summary.Finish; warned != c.idle || same != c.idle || strings.Contains(plain.warnings, "system:") {
			t.Errorf("%+v: took %d ns and then %d, with the warnings %q", c, plain.Summary.Finish, changed.Summary.Finish, changed.warnings)
		}
	}
}
