package atomicfile

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

var (
	earlierSet = map[string]string{"list": "old", "rows": "old", "stale": "old", "seal": "old"}
	newSet     = map[string]string{"list": "new", "rows": "new", "added": "new", "seal": "new"}
)

// startReplacing returns a folder with earlierSet, the files of newSet, and what is stale.
func startReplacing(t *testing.T) (dir string, files []*File, stale []string) {
	dir = t.TempDir()
	for name, text := range earlierSet {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	for _, name := range []string{"list", "rows", "added", "seal"} {
		files = append(files, start(t, filepath.Join(dir, name), "new"))
	}
	return dir, files, []string{filepath.Join(dir, "stale"), filepath.Join(dir, "missing"), dir + "/./rows"}
}

func contents(t *testing.T, dir string) map[string]string {
	entries, err := os.ReadDir(dir)
	must(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		if content, err := os.ReadFile(filepath.Join(dir, entry.Name())); err == nil {
			files[entry.Name()] = string(content)
		}
	}
	return files
}

func wantFiles(t *testing.T, dir string, want map[string]string) {
	t.Helper()
	if got := contents(t, dir); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestReplaceLeavesOnlyTheNewSet(t *testing.T) {
	dir, files, stale := startReplacing(t)
	must(t, Replace(dir, files, func() []string { return stale }))
	wantFiles(t, dir, newSet)
}

func TestFailedReplaceLeavesTheEarlierSet(t *testing.T) {
	for name, spoil := range map[string]func(added *File) error{
		"a move": func(added *File) error { return os.Mkdir(added.Path(), 0o755) },
		"a sync": func(added *File) error { return added.file.Close() },
	} {
		dir, files, stale := startReplacing(t)
		must(t, spoil(files[2]))
		if err := Replace(dir, files, func() []string { return stale }); err == nil || !strings.HasPrefix(err.Error(), "write "+files[2].Path()+":") {
			t.Errorf("%s: got %v", name, err)
		}
		for _, f := range files {
			f.Discard()
		}
		wantFiles(t, dir, earlierSet)
	}
}

func TestAKillAfterAnyMoveMixesNothingAndIsRecovered(t *testing.T) {
	for made := range len(earlierSet) + len(newSet) + 1 {
		dir, files, stale := startReplacing(t)
		moves := slices.Concat(planMoves(files, stale))
		journal, err := writeJournal(dir, moves)
		must(t, err)
		must(t, moveAll(moves[:made]))

		visible := contents(t, dir)
		maps.DeleteFunc(visible, func(name, _ string) bool { return strings.HasPrefix(name, ".") })
		for name, text := range visible {
			if text != visible["list"] || name == "seal" && len(visible) != len(newSet) {
				t.Errorf("after %d moves: %v", made, visible)
			}
		}

		resume(dir, journal)
		for name := range contents(t, dir) {
			if strings.HasPrefix(name, ".") { // as this process is not dead
				must(t, os.Remove(filepath.Join(dir, name)))
			}
		}
		if made == 0 {
			wantFiles(t, dir, earlierSet)
		} else {
			wantFiles(t, dir, newSet)
		}
	}
}

func TestRecoverResumesADeadProcess(t *testing.T) {
	dir, dead := t.TempDir(), hostPrefix()+"2147483646-"
	must(t, os.WriteFile(filepath.Join(dir, dead+"A"), []byte("new"), 0o644))
	must(t, os.WriteFile(filepath.Join(dir, dead+"B"), []byte("old"), 0o644))
	must(t, os.WriteFile(filepath.Join(dir, "stale"), []byte("old"), 0o644))
	journal := fmt.Sprintf(`[{"From": "seal", "To": %q}, {"From": "stale", "To": %q}, {"From": %q, "To": "seal"}]`, dead+"B", dead+"D", dead+"A")
	must(t, os.WriteFile(filepath.Join(dir, dead+"C"+journalSuffix), []byte(journal), 0o600))
	Recover(dir)
	wantFiles(t, dir, map[string]string{"seal": "new"})
}

func TestSetsThatArriveTogetherDoNotMix(t *testing.T) {
	dir := t.TempDir()
	var writers sync.WaitGroup
	for writer := range 8 {
		var files []*File
		for name := range 8 {
			files = append(files, start(t, filepath.Join(dir, fmt.Sprint(name)), fmt.Sprint(writer)))
		}
		writers.Go(func() {
			if err := Replace(dir, files, func() []string { return nil }); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if got := slices.Collect(maps.Values(contents(t, dir))); len(got) != 8 || len(slices.Compact(got)) != 1 {
		t.Errorf("got %v", contents(t, dir))
	}
}
