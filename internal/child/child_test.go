package child

import (
	"errors"
	"io"
	"strings"
	"testing"
)

func TestExplain(t *testing.T) {
	exit := errors.New("exit status 1")
	for output, want := range map[string]string{
		"":                                     "exit status 1",
		"one\ntwo\n\n":                         "two (exit status 1)",
		"warning: w\nweft: first\nsecond\n":    "first\nsecond (exit status 1)",
		strings.Repeat("long\n", 9999) + "end": "end (exit status 1)",
	} {
		var tail Tail
		_, _ = io.WriteString(&tail, output)
		if got := tail.Explain(exit); got.Error() != want || !errors.Is(got, exit) || tail.Explain(nil) != nil {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
