package report

import (
	"encoding/csv"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/weftsim/weft/internal/workload"
)

func endToEnd(t *testing.T, a workload.Account) string {
	t.Helper()
	var out strings.Builder
	if err := WriteEndToEnd(&out, a); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func endToEndCells(t *testing.T, a workload.Account) [][]string {
	t.Helper()
	reader := csv.NewReader(strings.NewReader(endToEnd(t, a)))
	reader.FieldsPerRecord = -1
	cells, err := reader.ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return cells
}

func TestEndToEndLayout(t *testing.T) {
	// A MiB in 100 µs is 9.765625 GiB/s.
	const mib = 1 << 20
	a := workload.Account{
		Layout: workload.Layout{TP: 2, DP: 8, EP: 4, PP: 1}, Passes: 1, Step: 1_000_000, Compute: 21_001,
		Layers: []workload.LayerAccount{{
			Name: "first",
			Fwd:  workload.PhaseAccount{Compute: 1001, Comm: 100_000, Exposed: 100_000, Collective: workload.AllReduce, Group: workload.TP, Ranks: 2, Bytes: mib},
			IG:   workload.PhaseAccount{Compute: 2000, Bytes: 8},
			WG:   workload.PhaseAccount{Compute: 3000, Comm: 200_000, Exposed: 150_000, Drained: 150_000, Collective: workload.AllGather, Group: workload.DPEP, Ranks: 2, Bytes: 2 * mib},
		}, {
			Name: "second",
			Fwd:  workload.PhaseAccount{Compute: 4000, Comm: 50_000, Exposed: 50_000, Collective: workload.AllToAll, Group: workload.EP, Ranks: 4, Bytes: mib},
			IG:   workload.PhaseAccount{Compute: 5000, Collective: workload.ReduceScatter, Group: workload.TP, Ranks: 2},
			WG:   workload.PhaseAccount{Compute: 6000, Comm: 100_000, Exposed: 70_000, Drained: 70_000, Collective: workload.Broadcast, Group: workload.DP, Ranks: 8, Bytes: mib},
		}},
	}
	const want = `File name, Expose DP comm, Expose DP_EP comm, Expose TP comm, Expose_EP_comm, Expose_PP_comm, bubble time, total comp, total exposed comm, Total time
test1, 0 (0.00%), 150 (15.00%), 100 (10.00%), 50 (5.00%), 0 (0.00%), 0 (0.00%), 21 (2.10%), 979 (97.90%), 1000
layer_name,test1,fwd compute,wg compute,ig compute,fwd exposed comm,wg exposed comm,ig exposed comm,fwd total comm,algbw,busbw,wg total comm,algbw,busbw,ig total comm,algbw,busbw,workload finished at
first,test1,1.001000,3.000000,2.000000,100.000000,150.000000,0.000000,100.000000,9.765625,9.765625,200.000000,9.765625,4.882812,0.000000,inf,0.000000,1000.000000
second,test1,4.000000,6.000000,5.000000,50.000000,0.000000,0.000000,50.000000,19.531250,14.648438,100.000000,9.765625,9.765625,0.000000,-nan,-nan,1000.000000
SUM,test1,5.001000,9.000000,7.000000,150.000000,150.000000,0.000000,150.000000,NONE,NONE,300.000000,NONE,NONE,0.000000,NONE,NONE
total exposed comm,978.999000,total comp,21.001000,total time,1000.000000
`
	if got := endToEnd(t, a); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestPipelineShares(t *testing.T) {
	measured := workload.Account{Step: 100_000, Bubble: 30_000, ExposedBy: workload.GroupTimes{PP: 5000}}
	if line := endToEndCells(t, measured)[1]; line[5] != " 5 (5.00%)" || line[6] != " 30 (30.00%)" {
		t.Errorf("measured: %q", line)
	}
	formula := workload.Account{Step: 100_000, FormulaBubble: 40_000}
	if line := endToEndCells(t, formula)[1]; line[6] != " 40 (40.00%)" || line[9] != " 100" {
		t.Errorf("formula: %q", line)
	}
}

func TestBusBandwidthCountsOneStageAndEveryPass(t *testing.T) {
	wg := workload.PhaseAccount{Comm: 300_000, Collective: workload.AllReduce, Group: workload.DP, Ranks: 8, Bytes: 1 << 20}
	a := workload.Account{Passes: 3, FormulaStages: 4, Layers: []workload.LayerAccount{{WG: wg}}}
	if line := endToEndCells(t, a)[3]; line[12] != "9.765625" || line[13] != "9.765625" {
		t.Errorf("got %q", line)
	}
}

func TestLayerNamesStayText(t *testing.T) {
	for name, want := range map[string]string{
		"a,b": "a,b", `say"hi"`: `say"hi"`, "<script>": "<script>", "$(id)": "$(id)", "層": "層",
		"=1+1": "'=1+1", "@SUM(A1,A2)": "'@SUM(A1,A2)", "-1": "'-1", "+1": "'+1",
	} {
		line := endToEndCells(t, workload.Account{Layers: []workload.LayerAccount{{Name: name}}})[3]
		if len(line) != 18 || line[0] != want {
			t.Errorf("%s: got %q", name, line)
		}
	}
}

func TestWriteErrorsAreReturned(t *testing.T) {
	reader, writer := io.Pipe()
	reader.Close()
	for _, err := range []error{WriteEndToEnd(writer, workload.Account{}), WriteUtilisation(writer, nil, 0)} {
		if !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("got %v", err)
		}
	}
}
