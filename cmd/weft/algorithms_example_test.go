package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestAlgorithmsExampleGivesItsTable(t *testing.T) {
	s := scene{t, t.TempDir()}
	if err := os.CopyFS(s.dir, os.DirFS("../../examples/algorithms")); err != nil {
		t.Fatal(err)
	}
	t.Chdir(s.dir)
	readme := s.read("README.md")
	for line := range strings.Lines(readme) {
		if args, isCommand := strings.CutPrefix(line, "weft "); isCommand {
			s.weft(0, strings.Fields(args)...)
		}
	}
	rows := []string{"| 64 KiB |", "| 64 MiB |"}
	for _, run := range []string{"ring", "halving-doubling"} {
		var figures systemFigures
		if err := json.Unmarshal([]byte(s.read(run+"/summary.json")), &figures); err != nil {
			t.Fatal(err)
		}
		for i := range rows {
			rows[i] += fmt.Sprintf(" %.0f µs |", float64(figures.Layers[i].Fwd.Comm)/1000)
		}
	}
	s.wantIn(readme, rows...)
}
