// Package child runs simulators as child processes, for commands that must
// outlive a run that fails or measure one by itself.
package child

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// gracePeriod is how long a child has between SIGTERM and SIGKILL.
const gracePeriod = 5 * time.Second

// Command returns a command that the end of ctx stops with SIGTERM, so that it
// can write what it has.
func Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, program, args...)
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = gracePeriod
	return command
}

// Environment returns this process's environment without the AS_* variables,
// which change a simulator's results.
func Environment() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "AS_") })
}

// tailBytes is how much of its output a failed child is quoted with.
const tailBytes = 2000

// Tail is a writer that keeps the end of a child's output.
type Tail struct{ text []byte }

func (t *Tail) Write(p []byte) (int, error) {
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-tailBytes):]
	return len(p), nil
}

// Explain adds to a child's error what the child said: all from Weft's own
// error message on, or else the last line.
func (t *Tail) Explain(err error) error {
	text := "\n" + strings.TrimSpace(strings.ToValidUTF8(string(t.text), "?"))
	_, said, found := strings.Cut(text, "\nweft: ")
	if !found {
		said = text[strings.LastIndex(text, "\n")+1:]
	}
	if err == nil || said == "" {
		return err
	}
	return fmt.Errorf("%s (%w)", said, err)
}
