package workload

import "testing"

func TestBlocksMayDifferInWhatTheReplicasExchange(t *testing.T) {
	kinds := map[rune]string{
		'a': "a -1 5 ALLREDUCE 8 5 NONE 0 5 NONE 0 0",
		'A': "a -1 5 ALLREDUCE 8 5 NONE 0 5 REDUCESCATTER 64 100",
		'0': "a -1 5 ALLREDUCE 8 5 NONE 0 5 REDUCESCATTER 0 100",
		'b': "b -1 5 NONE 0 5 NONE 0 5 NONE 0 0",
		'B': "b -1 5 NONE 0 5 NONE 0 5 ALLREDUCE_DP_EP 64 0",
		'G': "b -1 5 ALLGATHER_DP_EP 64 5 NONE 0 5 NONE 0 0",
		'x': "x -1 5 NONE 0 5 NONE 0 5 ALLREDUCE 64 0",
	}
	for letters, want := range map[string]Blocks{
		"aaaaaaaaaaaaAAAA": {0, 4, 4},
		"AAaaaaaa":         {0, 2, 4},
		"xababABx":         {1, 2, 3},
		"ababAb":           {0, 2, 3},
		"000A":             {0, 1, 4},
		"aGabAB":           {0, 2, 3},
		"Aaaaa":            {1, 1, 4}, // the blocks that agree in everything
	} {
		var rows []string
		for _, letter := range letters {
			rows = append(rows, kinds[letter])
		}
		w := mustRead(t, file(tp2, rows...))
		if got, err := cutBlocks(w.Rows, want.Count); err != nil || got != want || got.strayWarnings(w.Rows) != nil {
			t.Errorf("%s: got %v, %v, %q, want %v", letters, got, err, got.strayWarnings(w.Rows), want)
		}
	}
}
