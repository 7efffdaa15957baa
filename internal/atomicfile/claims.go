package atomicfile

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// SpareInputs returns an error if writing to output would replace one of the
// inputs, however the two are spelt or linked. It ignores inputs that are empty
// or missing, and an output that is a device or a pipe.
func SpareInputs(output string, inputs ...string) error {
	target, err := os.Stat(output)
	if err == nil && target.Mode().IsRegular() {
		for _, input := range inputs {
			if info, err := os.Stat(input); err == nil && os.SameFile(info, target) {
				return fmt.Errorf("writing %s would overwrite the input %s", output, input)
			}
		}
	}
	return nil
}

// Claims holds the files of one command, to keep its outputs off its inputs and
// off each other.
type Claims struct {
	Inputs  []string
	outputs []string // resolved
}

// Add claims a path as an output.
func (c *Claims) Add(path string) error {
	resolved := Resolve(path)
	if resolved != os.DevNull && slices.Contains(c.outputs, resolved) {
		return fmt.Errorf("two of the command's files would both be %s", path)
	}
	c.outputs = append(c.outputs, resolved)
	return SpareInputs(path, c.Inputs...)
}

// Resolve returns the one spelling of a path: absolute, and with the links
// followed in as much of it as exists.
func Resolve(path string) string {
	if !filepath.IsAbs(path) {
		// filepath.Abs would drop "link/..", which need not lead back.
		if working, err := os.Getwd(); err == nil {
			path = working + string(filepath.Separator) + path
		}
	}
	for existing, rest := path, ""; existing != ""; {
		if resolved, err := filepath.EvalSymlinks(existing); err == nil {
			return filepath.Join(resolved, rest)
		}
		existing, _ = filepath.Split(existing[:len(existing)-1])
		rest = path[len(existing):]
	}
	return path
}
