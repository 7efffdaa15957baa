package main

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/urfave/cli/v2"

	"github.com/weftsim/weft/internal/sweep"
)

// liveView is what /waits serves and SIGUSR1 prints. A command shows in it what it has
// under way, and any goroutine may read it.
type liveView struct {
	describe atomic.Pointer[func() string]
	reading  sync.Mutex // so that however many ask, they take one core from the workers
}

const liveViewKey = "live view" // in the app's metadata

// addLiveView has every command answer SIGUSR1 for as long as it lasts.
func addLiveView(app *cli.App) {
	view, stop := new(liveView), func() {}
	view.clear()
	app.Metadata = map[string]any{liveViewKey: view}
	app.Before = func(c *cli.Context) error {
		// A progress writer first clears the line of any bar.
		stop = onUserSignal(func() { _, _ = io.WriteString(newProgress(c.App.ErrWriter), view.text()) })
		return nil
	}
	app.After = func(*cli.Context) error {
		stop()
		return nil
	}
}

func liveViewOf(c *cli.Context) *liveView { return c.App.Metadata[liveViewKey].(*liveView) }

// show takes a function that any goroutine may call, and keeps all that it refers to in memory.
func (v *liveView) show(describe func() string) { v.describe.Store(&describe) }

func (v *liveView) clear() {
	v.show(func() string { return "there is no run to show: the command is setting one up, or shows none\n" })
}

// showPoints is for a command whose runs are other processes.
func (v *liveView) showPoints(progress func() sweep.Progress) {
	v.show(func() string {
		p := progress()
		return fmt.Sprintf("of the points, %d are waiting, %d running, %d ok and %d failed; each runs in a process of its own\n", p.Waiting, p.Running, p.OK, p.Failed)
	})
}

func (v *liveView) text() string {
	v.reading.Lock()
	defer v.reading.Unlock()
	return "waits: " + (*v.describe.Load())()
}
