package sweep

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
)

// withoutAmendedLines drops the line numbers of files that the sweep wrote, as they are
// in no file of the user's. Their messages all name their key.
func withoutAmendedLines(dir, message string, inputs ...input) string {
	for _, in := range inputs {
		if in.amendedName != "" {
			message = regexp.MustCompile(regexp.QuoteMeta(filepath.Join(dir, in.path))+`(:\d+)?`).ReplaceAllLiteralString(message, in.amendedName)
		}
	}
	return message
}

// amendedMisfit says why a point's values make no valid file together. Other points may still run.
func amendedMisfit[T any](dir string, in input, read func(string, io.Reader) (T, []string, error)) error {
	if in.amendedName == "" {
		return nil
	}
	var file bytes.Buffer
	path := filepath.Join(dir, in.path)
	if err := copyOf(path)(&file); err != nil {
		return fmt.Errorf("reading the point's %s: %w", in.amendedName, err)
	}
	if _, _, err := read(path, &file); err != nil {
		return errors.New(withoutAmendedLines(dir, err.Error(), in))
	}
	return nil
}
