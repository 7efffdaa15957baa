// Package atomicfile writes files that appear whole or not at all, so that a
// run that fails or is interrupted leaves earlier results as they were.
package atomicfile

import (
	"bufio"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

const bufferBytes = 64 << 10

// File is a buffered writer whose content reaches its path on Commit. The
// first write error is kept and returned by Commit, so callers may ignore the
// results of single writes. It is not safe for concurrent use.
type File struct {
	*bufio.Writer
	path   string // as the user gave it, for messages
	file   *os.File
	target string // what file is renamed to; empty when writing straight through
}

// Create starts a file that will replace path, or the file that path links to.
// A device or pipe, such as /dev/null, is written to directly. The folder must
// exist. Errors are *fs.PathError values that name path.
func Create(path string) (*File, error) {
	f := &File{path: path}
	var err error
	if info, statErr := os.Stat(path); statErr == nil && !info.Mode().IsRegular() {
		f.file, err = os.OpenFile(path, os.O_WRONLY, 0)
	} else {
		f.target = path
		if resolved, linkErr := filepath.EvalSymlinks(path); linkErr == nil {
			f.target = resolved
		}
		// os.CreateTemp would make the file private, whatever the umask.
		temp := filepath.Join(filepath.Dir(f.target), ".weft-"+rand.Text())
		f.file, err = os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	}
	if err != nil {
		return nil, f.failure(err)
	}
	f.Writer = bufio.NewWriterSize(f.file, bufferBytes)
	return f, nil
}

// Commit puts the file in place, or discards it if anything failed. It does not
// wait for the disk, which can take longer than a small simulation.
func (f *File) Commit() error {
	err := errors.Join(f.Flush(), f.file.Close())
	if err == nil && f.target != "" {
		err = os.Rename(f.file.Name(), f.target)
	}
	if err != nil {
		f.Discard()
		return f.failure(err)
	}
	f.target = ""
	return nil
}

// Rename changes the name under which Commit puts the file, in the same folder,
// and returns the new path. A device or pipe keeps its own.
func (f *File) Rename(name string) string {
	if f.target != "" {
		f.target = filepath.Join(filepath.Dir(f.target), name)
		f.path = f.target
	}
	return f.path
}

// Discard drops the file. After Commit it does nothing, so it can be deferred.
func (f *File) Discard() {
	f.file.Close()
	if f.target != "" {
		os.Remove(f.file.Name())
		f.target = ""
	}
}

// failure restates err without the temporary name, which means nothing to a user.
func (f *File) failure(err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	} else if cause, ok := errors.AsType[*os.LinkError](err); ok {
		err = cause.Err
	}
	return &fs.PathError{Op: "write", Path: f.path, Err: err}
}
