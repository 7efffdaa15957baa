package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, path, text string) *File {
	t.Helper()
	f, err := Create(path)
	must(t, err)
	_, err = f.WriteString(text)
	must(t, err)
	must(t, f.Flush())
	return f
}

func wantContent(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestOnlyCommitReplaces(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "result")
	must(t, os.WriteFile(path, []byte("old"), 0o644))
	ordinary, err := os.Stat(path)
	must(t, err)

	start(t, path, "dropped").Discard()
	f := start(t, path, "new")
	wantContent(t, path, "old")
	must(t, f.Commit())
	f.Discard()
	wantContent(t, path, "new")

	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("left behind: %v", entries)
	}
	if info, _ := os.Stat(path); info.Mode() != ordinary.Mode() {
		t.Errorf("mode %v, want %v", info.Mode(), ordinary.Mode())
	}
}

func TestLinksAreFollowed(t *testing.T) {
	target, link := filepath.Join(t.TempDir(), "target"), filepath.Join(t.TempDir(), "link")
	must(t, os.WriteFile(target, []byte("old"), 0o644))
	must(t, os.Symlink(target, link))
	must(t, start(t, link, "new").Commit())
	wantContent(t, target, "new")
}

func TestAFileIsSyncedBeforeItsRename(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "result")
	must(t, os.WriteFile(path, []byte("old"), 0o644))
	for name, commit := range map[string]func(*File) error{
		"alone":    (*File).Commit,
		"in a set": func(f *File) error { return Replace(dir, []*File{f}, func() []string { return nil }) },
	} {
		// A pipe under the file's name can be closed and renamed, but not synced.
		f, ends := start(t, path, "new"), make([]int, 2)
		must(t, errors.Join(f.file.Close(), syscall.Pipe(ends)))
		f.file = os.NewFile(uintptr(ends[1]), f.file.Name())
		if err := commit(f); err == nil {
			t.Errorf("%s: a file that the disk does not have was put in place", name)
		}
		must(t, syscall.Close(ends[0]))
		wantContent(t, path, "old")
	}
}

func TestPipesAreWrittenThrough(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(path, 0o600))
	pipe, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	must(t, err)
	defer pipe.Close()
	must(t, start(t, path, "rows").Commit())
	if got, err := io.ReadAll(pipe); string(got) != "rows" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestErrorsNameThePath(t *testing.T) {
	dir := t.TempDir()
	missing := filepath.Join(dir, "missing", "result")
	if _, err := Create(missing); !errors.Is(err, fs.ErrNotExist) || !strings.HasPrefix(err.Error(), "write "+missing+":") {
		t.Errorf("missing folder: %v", err)
	}
	if _, err := Create(dir); !errors.Is(err, syscall.EISDIR) {
		t.Errorf("folder: %v", err)
	}

	path := filepath.Join(dir, "taken")
	f := start(t, path, "rows")
	must(t, os.Mkdir(path, 0o755))
	if err := f.Commit(); err == nil || !strings.HasPrefix(err.Error(), "write "+path+":") {
		t.Errorf("commit over a folder: %v", err)
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("left behind: %v", entries)
	}
}

func TestCheckAndAFailedWriteLeaveNothing(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "result")
	must(t, Check(path))
	if err := Check(dir); !errors.Is(err, syscall.EISDIR) {
		t.Errorf("folder: %v", err)
	}
	if err := Write(path, func(io.Writer) error { return io.ErrShortWrite }); !errors.Is(err, io.ErrShortWrite) {
		t.Errorf("failed write: %v", err)
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 0 {
		t.Errorf("left behind: %v", entries)
	}
}

func TestOnlyFilesOfDeadLocalProcessesAreRemoved(t *testing.T) {
	const noProcess = "2147483646-X" // beyond every system's limit
	dir := t.TempDir()
	inUse := start(t, filepath.Join(dir, "result"), "rows")
	abandoned, remote := filepath.Join(dir, hostPrefix()+noProcess), filepath.Join(dir, ".weft-elsewhere@"+noProcess)
	must(t, os.WriteFile(abandoned, nil, 0o644))
	must(t, os.WriteFile(remote, []byte("remote"), 0o644))

	Recover(dir)
	must(t, inUse.Commit())
	wantContent(t, remote, "remote")
	if _, err := os.Stat(abandoned); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the abandoned file: %v", err)
	}
}
