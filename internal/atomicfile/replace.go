package atomicfile

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// Replace commits files as a set that takes the place of an earlier one in dir.
// stale is called while no other process replaces files there, and names the
// earlier files that go although nothing takes their place.
//
// No file system renames several files at once. So the earlier files all move
// to hidden names before the first new one appears, and the last of files is the
// first to go and the last to come: whoever sees it sees one whole set. A failure
// puts the earlier set back, and after a kill Recover brings in the new one.
func Replace(dir string, files []*File, stale func() []string) error {
	var disk errgroup.Group // a journalling file system serves these in one go
	for _, f := range files {
		disk.Go(f.settle)
	}
	if err := disk.Wait(); err != nil {
		return err
	}
	defer lock(dir)()
	out, in := planMoves(files, stale())
	moves := slices.Concat(out, in)
	journal, err := writeJournal(dir, moves)
	if err != nil {
		return failure(dir, err)
	}
	err = moveAll(moves)
	_ = os.Remove(journal) // Recover ignores it beside a whole set
	if err != nil {
		return err
	}
	for _, m := range out {
		_ = os.Remove(m.To) // or Recover will
	}
	for _, f := range files {
		f.target = ""
	}
	return nil
}

// move is a rename within one folder, to or from a temporary name.
type move struct {
	From, To string
	visible  string // the other name, for messages
}

// planMoves lets the stale files go second, after the last of files.
func planMoves(files []*File, stale []string) (out, in []move) {
	var going []string
	for _, f := range files {
		if f.target != "" {
			in, going = append(in, move{f.file.Name(), f.target, f.path}), append(going, f.target)
		}
	}
	slices.Reverse(going)
	planned := map[string]bool{}
	for _, path := range slices.Insert(going, min(1, len(going)), stale...) {
		// A folder stays, and so makes the move to its name fail.
		if info, err := os.Lstat(path); err == nil && !info.IsDir() && !planned[resolveFolder(path)] {
			out, planned[resolveFolder(path)] = append(out, move{path, tempBeside(path), path}), true
		}
	}
	return out, in
}

// resolveFolder is Resolve for a name that may itself be a link.
func resolveFolder(path string) string {
	folder, name := filepath.Split(path)
	return filepath.Join(Resolve(folder), name)
}

// moveAll makes all the moves or none.
func moveAll(moves []move) error {
	for i, m := range moves {
		if err := os.Rename(m.From, m.To); err != nil {
			for _, done := range slices.Backward(moves[:i]) {
				_ = os.Rename(done.To, done.From) // it has just worked the other way
			}
			return failure(m.visible, err)
		}
	}
	return nil
}

// lockPatience is ample for another Replace. A lock that lasts longer is the
// user's own, as in flock DIR weft ...
const lockPatience = 2 * time.Second

// lock keeps two sets from being moved into a folder at once, where the file
// system can.
func lock(dir string) (unlock func()) {
	folder, err := os.Open(dir)
	if err != nil {
		return func() {}
	}
	for start := time.Now(); time.Since(start) < lockPatience; time.Sleep(time.Millisecond) {
		if syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != syscall.EWOULDBLOCK { //nolint:errorlint // a bare errno
			break
		}
	}
	return func() { folder.Close() }
}

// journalSuffix ends the temporary name of the list of a Replace's moves.
const journalSuffix = ".moves"

// writeJournal starts its paths at dir, which may be renamed before Recover.
func writeJournal(dir string, moves []move) (path string, err error) {
	dir = Resolve(dir)
	relative := make([]move, len(moves))
	for i, m := range moves {
		relative[i].From, _ = filepath.Rel(dir, resolveFolder(m.From)) // all are absolute
		relative[i].To, _ = filepath.Rel(dir, resolveFolder(m.To))
	}
	content, _ := json.Marshal(relative) // of strings
	path = filepath.Join(dir, tempName()+journalSuffix)
	if err = os.WriteFile(path, content, 0o600); err != nil {
		_ = os.Remove(path)
	}
	return path, err
}

// resume makes the rest of a journal's moves, unless the folder has a whole set.
// It obeys no journal that another user wrote.
func resume(dir, journal string) {
	defer lock(dir)()
	if info, err := os.Lstat(journal); err != nil || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return
	}
	var moves []move
	if content, err := os.ReadFile(journal); err != nil || json.Unmarshal(content, &moves) != nil || len(moves) == 0 {
		return
	}
	dir = Resolve(dir)
	exists := func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil
	}
	if exists(moves[len(moves)-1].To) {
		return
	}
	for _, m := range moves {
		if !exists(m.To) && os.Rename(filepath.Join(dir, m.From), filepath.Join(dir, m.To)) != nil {
			return
		}
	}
}
