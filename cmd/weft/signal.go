package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// signalGrace is how long a repeated signal counts as the first. timeout(1) and
// batch systems signal both a process and its group.
const signalGrace = 2 * time.Second

// interrupted is the cause of a context that a signal has ended.
type interrupted syscall.Signal

func (i interrupted) Error() string   { return "stopped by a signal: " + syscall.Signal(i).String() }
func (i interrupted) exitStatus() int { return 128 + int(i) }

// untilSignal returns a context that the first SIGINT or SIGTERM ends. One that
// comes after signalGrace ends the process as usual.
func untilSignal(parent context.Context) (ctx context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(parent)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	go func() {
		defer signal.Stop(signals)
		select {
		case received := <-signals:
			cancel(interrupted(received.(syscall.Signal)))
			time.Sleep(signalGrace)
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}

// onUserSignal calls answer, on a goroutine of its own, for each SIGUSR1. Signals that come
// during a call get one more between them. stop waits for the call under way, and later
// signals do nothing, as Go's runtime drops those that nobody has asked for.
func onUserSignal(answer func()) (stop func()) {
	signals, done := make(chan os.Signal, 1), make(chan struct{})
	signal.Notify(signals, syscall.SIGUSR1)
	go func() {
		defer close(done)
		for range signals {
			answer()
		}
	}()
	return func() {
		signal.Stop(signals)
		close(signals)
		<-done
	}
}
