// Package atomicfile writes files that appear whole or not at all, so that a
// run that fails or is interrupted leaves earlier results as they were. Replace
// does so for a set of files, and Claims keeps outputs off inputs.
package atomicfile

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

const bufferBytes = 64 << 10

// File is a buffered writer whose content reaches its path on Commit. The
// first write error is kept and returned by Commit, so callers may ignore the
// results of single writes. It is not safe for concurrent use.
type File struct {
	*bufio.Writer
	path    string // as the user gave it, for messages
	file    *os.File
	target  string // what file is renamed to; empty when writing straight through
	written Fingerprint
	err     error // for which the file was discarded
}

// Create starts a file that will replace path, or the file that path links to.
// A device or pipe, such as /dev/null, is written to directly, as are /dev/stdout
// and /dev/stderr wherever they lead. The folder must exist. Errors are
// *fs.PathError values that name path.
func Create(path string) (*File, error) {
	f, err := open(path)
	if err == nil {
		f.Writer = bufio.NewWriterSize(io.MultiWriter(f.file, &f.written), bufferBytes)
	}
	return f, err
}

func open(path string) (*File, error) {
	f := &File{path: path}
	var err error
	if stream := standardStream(path); stream != 0 {
		f.file, err = share(stream, path)
	} else if info, statErr := os.Stat(path); statErr == nil && !info.Mode().IsRegular() {
		f.file, err = os.OpenFile(path, os.O_WRONLY, 0)
	} else {
		f.target = path
		if resolved, linkErr := filepath.EvalSymlinks(path); linkErr == nil {
			f.target = resolved
		}
		// os.CreateTemp would make the file private, whatever the umask.
		f.file, err = os.OpenFile(tempBeside(f.target), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	}
	if err != nil {
		return nil, failure(f.path, err)
	}
	return f, nil
}

// IsStandardStream reports whether a path names standard output or error, to
// which a File only adds.
func IsStandardStream(path string) bool { return standardStream(path) != 0 }

// standardStream returns the descriptor of the output that a path names, or 0.
func standardStream(path string) int {
	switch filepath.Clean(path) {
	case "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1":
		return syscall.Stdout
	case "/dev/stderr", "/dev/fd/2", "/proc/self/fd/2":
		return syscall.Stderr
	}
	return 0
}

// share writes at the stream's own position. Where that is in a log, replacing
// or reopening the file would lose what the command and others write there.
func share(stream int, name string) (*os.File, error) {
	descriptor, err := syscall.Dup(stream)
	if err != nil {
		return nil, err
	}
	syscall.CloseOnExec(descriptor)
	return os.NewFile(uintptr(descriptor), name), nil
}

// Check returns the error that Create would, and leaves nothing behind. It does
// not open a device or pipe.
func Check(path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return nil
	}
	f, err := open(path)
	if err == nil {
		f.Discard()
	}
	return err
}

// CheckFolder returns an error if a folder can take no files, or is missing and
// cannot be made. It leaves nothing behind.
func CheckFolder(dir string) error {
	existing := dir
	for existing != filepath.Dir(existing) {
		if _, err := os.Lstat(existing); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		existing = filepath.Dir(existing)
	}
	if err := Check(filepath.Join(existing, tempName())); err != nil {
		return failure(dir, err)
	}
	return nil
}

// Write puts what write produces at path, unless either fails.
func Write(path string, write func(io.Writer) error) error {
	f, err := Create(path)
	if err != nil {
		return err
	}
	defer f.Discard()
	if err := write(f); err != nil {
		return failure(f.path, err)
	}
	return f.Commit()
}

// End ends the writing, and discards the file if any of it failed.
func (f *File) End() error { return f.fail(f.Flush()) }

// fail discards the file for an error, and returns the first one.
func (f *File) fail(err error) error {
	if err != nil && f.err == nil {
		f.Discard()
		f.err = failure(f.path, err)
	}
	return f.err
}

// settle closes the file once the disk has it. A rename can reach the disk
// before the data does, and a power cut would then leave the file empty.
func (f *File) settle() error {
	if f.End() != nil || f.target != "" && f.fail(f.file.Sync()) != nil {
		return f.err
	}
	return f.fail(f.file.Close())
}

// Commit closes the file, waits for the disk and puts the file in place.
func (f *File) Commit() error {
	if f.settle() == nil && f.target != "" && f.fail(os.Rename(f.file.Name(), f.target)) == nil {
		f.target = ""
	}
	return f.err
}

// Path returns where the file will appear.
func (f *File) Path() string { return f.path }

// Rename changes the name under which the file will appear, in the same folder.
// A device or pipe keeps its own.
func (f *File) Rename(name string) {
	if f.target != "" {
		folder, _ := filepath.Split(f.target)
		f.target = folder + name
		f.path = f.target
	}
}

// Fingerprint returns that of the content, after End.
func (f *File) Fingerprint() Fingerprint { return f.written }

// Discard drops the file. After Commit it does nothing, so it can be deferred.
func (f *File) Discard() {
	f.file.Close()
	if f.target != "" {
		os.Remove(f.file.Name())
		f.target = ""
	}
}

// failure restates err without the temporary name, which means nothing to a user.
func failure(path string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	} else if cause, ok := errors.AsType[*os.LinkError](err); ok {
		err = cause.Err
	}
	return &fs.PathError{Op: "write", Path: path, Err: err}
}
