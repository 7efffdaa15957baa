package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/weftsim/weft/internal/sim"
)

const (
	barSteps        = 1000
	logLineInterval = 10 * time.Second
)

// progress shows a run as a bar on a terminal, and as a line now and then in a log.
type progress struct {
	w        io.Writer
	bar      *progressbar.ProgressBar // nil in a log
	lastLine time.Duration
}

func newProgress(w io.Writer) *progress {
	p := &progress{w: w}
	if file, isFile := w.(*os.File); isFile && term.IsTerminal(int(file.Fd())) {
		p.bar = progressbar.NewOptions(barSteps,
			progressbar.OptionSetWriter(w), progressbar.OptionSetWidth(15), progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionShowDescriptionAtLineEnd(), progressbar.OptionSetPredictTime(false),
			progressbar.OptionSetElapsedTime(false), progressbar.OptionClearOnFinish())
	}
	return p
}

func (p *progress) show(state sim.Progress) {
	switch {
	case p.bar != nil:
		p.bar.Describe(describeProgress(state))
		_ = p.bar.Set(min(int(state.Share*barSteps), barSteps-1)) // a bar that cannot be drawn is no reason to stop
	case state.Wall-p.lastLine >= logLineInterval:
		p.lastLine = state.Wall
		fmt.Fprintf(p.w, "progress: %.1f%%, %s\n", 100*state.Share, describeProgress(state))
	}
}

func (p *progress) close() {
	if p.bar != nil {
		_ = p.bar.Finish()
	}
}

func describeProgress(state sim.Progress) string {
	text := fmt.Sprintf("%s simulated, %.1f M hops/s", readableTime(state.Now), float64(state.Counters.PacketHops)/state.Wall.Seconds()/1e6)
	if state.Share > 0 {
		left := min(state.Wall.Seconds()*(1-state.Share)/state.Share, 1e9)
		text += fmt.Sprintf(", %s left", time.Duration(left+0.5)*time.Second)
	}
	return text
}
