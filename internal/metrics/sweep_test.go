package metrics

import (
	"strings"
	"testing"

	"github.com/weftsim/weft/internal/sweep"
)

func TestAPlanWithoutPointsYetIsNotComplete(t *testing.T) {
	var text strings.Builder
	if err := NewSweep(nil, func() sweep.Progress { return sweep.Progress{} }).WriteText(&text); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"\nweft_complete 0\n", "\nweft_progress_ratio 0\n"} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("got\n%swant %q", &text, want)
		}
	}
}
