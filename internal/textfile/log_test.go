package textfile

import (
	"strings"
	"testing"
)

func TestALogOfTooManyLinesIsRefused(t *testing.T) {
	err := EachLine("f", strings.NewReader(strings.Repeat("\n", 1<<22)), func(int, string) bool { return true })
	if err == nil || err.Error() != "f: the file has reached the limit of 4194304 lines" {
		t.Errorf("got %v", err)
	}
}
