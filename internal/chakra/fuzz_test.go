package chakra

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/weftsim/weft/collectives"
	ct "github.com/weftsim/weft/internal/chakra/chakratest"
	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/netmodel"
)

// FuzzTrace holds that a refusal names its file, and that any other trace is a job which finishes or stalls.
func FuzzTrace(f *testing.F) {
	common := []ct.Node{
		{ID: 9, Type: ct.MetadataType, Inputs: `['[{"pg_name": "4", "ranks": [0, 1]}]']`},
		ct.Compute(1, 5).With(ct.OnCPU()), controlled(ct.Collective(2, ct.AllReduce, 4096).With(ct.Group("4")), 1, 77),
		ct.Collective(3, ct.AllToAll, 64).With(ct.Involved(true)).After(1),
	}
	first, second := ct.Encode(append(common, ct.Send(4, 1, 8).After(2))...), ct.Encode(append(common, ct.Receive(4, 0, 8))...)
	f.Add(first, second, []byte(`{"4": [0, 1]}`))
	f.Add(zipped(first), second[:len(second)-3], []byte(`{"1": [0,`))
	f.Fuzz(func(t *testing.T, first, second, groups []byte) {
		options := plainOptions(2)
		if given, err := ReadGroups("g", bytes.NewReader(groups)); err == nil {
			options.Groups = given
		}
		trace, err := readBytes(first, second)
		var p *Program
		if err == nil {
			p, _, err = trace.Compile(options)
		}
		if problem, isProblem := errors.AsType[*textfile.Problem](err); isProblem && strings.HasSuffix(problem.File, ".et") {
			return
		} else if err != nil {
			t.Fatalf("the refusal names no file: %v", err)
		}
		network, err := netmodel.NewAnalytical([]netmodel.AnalyticalDimension{{Shape: netmodel.SwitchShape, Size: 2, Links: 1, LinkBandwidth: 100}})
		if err != nil {
			t.Fatal(err)
		}
		run, _, err := collectives.New(network, p.Job, collectives.Options{Lockstep: true})
		if err != nil {
			t.Fatal(err)
		}
		if err := run.Run(context.Background(), nil); err != nil && !strings.Contains(err.Error(), "stalled") {
			t.Fatal(err)
		}
	})
}
