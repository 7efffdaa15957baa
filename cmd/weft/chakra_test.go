package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	ct "github.com/weftsim/weft/internal/chakra/chakratest"
)

// TestChakraScripts runs testdata/chakra/*.txtar, beside a trace of four ranks in step/ and
// its first rank in part/. Each rank computes for 100 µs under a name with markup, reduces in
// its pair, and then with all.
func TestChakraScripts(t *testing.T) {
	var ranks [][]ct.Node
	for rank := range 4 {
		compute := ct.Compute(1, 100).With(ct.Int("num_ops", 1e9))
		compute.Name = `<script>"gemm"</script>` + "\n\xff"
		ranks = append(ranks, []ct.Node{
			compute, ct.Collective(2, ct.AllReduce, 1<<16).With(ct.Group(fmt.Sprint(1 + rank/2))).After(1), ct.Collective(3, ct.AllReduce, 1<<20).After(2),
		})
	}
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/chakra",
		RequireExplicitExec: true,
		Cmds:                map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
		Setup: func(env *testscript.Env) error {
			env.Setenv("GORACE", quickRaceExit)
			return errors.Join(ct.Write(filepath.Join(env.WorkDir, "step", "t"), ranks...), ct.Write(filepath.Join(env.WorkDir, "part", "t"), ranks[0]))
		},
	})
}
