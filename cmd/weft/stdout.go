package main

import (
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"
)

// surviveBrokenPipes turns a write to a pipe without a reader into an error. By
// default it ends the process, which would cost a run its result. Children would
// inherit an ignored signal, so it is caught and dropped instead.
func surviveBrokenPipes() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

// standardOutput remembers the first write that failed, so that no command can
// lose its output and still succeed. One goroutine at a time may write to it.
type standardOutput struct {
	w   io.Writer
	err error
}

func (o *standardOutput) Write(p []byte) (n int, err error) {
	if o.err == nil {
		n, o.err = o.w.Write(p)
	}
	return n, o.err
}

// conclude adds a failed write to the error of a command.
func (o *standardOutput) conclude(err error) error {
	switch {
	case o.err == nil:
		return err
	case errors.Is(err, o.err):
		return runError(err)
	default:
		return errors.Join(err, runError(o.err))
	}
}
