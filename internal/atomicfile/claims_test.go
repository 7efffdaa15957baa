package atomicfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// enterLinkedFolder makes the working directory one in which the file a/input
// has several names.
func enterLinkedFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.MkdirAll("a/b", 0o755))
	must(t, os.WriteFile("a/input", nil, 0o644))
	must(t, os.WriteFile("input", nil, 0o644))
	must(t, os.Symlink("a/input", "soft"))
	must(t, os.Link("a/input", "hard"))
	must(t, os.Symlink("a/b", "deep"))
}

func TestNoSpellingOfAnInputIsAnOutput(t *testing.T) {
	enterLinkedFolder(t)
	absolute, err := filepath.Abs("a/input")
	must(t, err)
	names := []string{"a/input", "./a//input", absolute, "soft", "hard", "deep/../input"}
	for _, input := range names {
		for _, output := range names {
			if err := SpareInputs(output, "", "missing", input); err == nil || !strings.HasSuffix(err.Error(), "the input "+input) {
				t.Errorf("%s over %s: got %v", output, input, err)
			}
		}
		must(t, SpareInputs("input", input))
		must(t, SpareInputs("new", input))
	}
	must(t, SpareInputs(os.DevNull, os.DevNull))
}

func TestNoTwoOutputsAreOneFile(t *testing.T) {
	enterLinkedFolder(t)
	for _, pair := range [][2]string{{"a/new", "deep/../new"}, {"a/b/new/file", "deep/new/file"}, {"soft", "a/input"}} {
		var claims Claims
		for _, path := range []string{pair[0], "new", os.DevNull, os.DevNull} {
			must(t, claims.Add(path))
		}
		if claims.Add(pair[1]) == nil {
			t.Errorf("both of %q were claimed", pair)
		}
	}
}
