package workload

import (
	"errors"
	"strings"
	"testing"
)

func TestSizeIsThatOfTheCompiledProgram(t *testing.T) {
	const row = "r -1 5 ALLREDUCE 64 5 ALLGATHER 64 0 ALLREDUCE 64 0"
	for _, text := range []string{pipelineFile(1, 3, 0, row, quietRow), pipelineFile(2, 1, 8, row), pipelineFile(4, 6, 8, row, quietRow)} {
		w, _, err := Read("w", strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		options := Options{GPUs: 16, Passes: 1}
		size, err := SizeOf(w, options)
		job, steps := mustCompile(t, text, options).Job, 0
		for _, script := range job.Scripts {
			steps += len(script)
		}
		if err != nil || size.AllCalls() != len(job.Calls) || size.AllSteps() != steps {
			t.Errorf("%+v (%v) makes %d calls and %d steps, want %d and %d", size, err, size.AllCalls(), size.AllSteps(), len(job.Calls), steps)
		}
	}
}

func TestReadIfRefusesBeforeTheRows(t *testing.T) {
	refusal := errors.New("too many")
	_, _, err := ReadIf("w", strings.NewReader(tp2+" pp: 4\n700\nno row at all\n"), func(header *Workload, rows int) error {
		if header.PP != 4 || rows != 700 {
			t.Errorf("got pp %d and %d rows", header.PP, rows)
		}
		return refusal
	})
	if !errors.Is(err, refusal) {
		t.Errorf("got %v", err)
	}
}
