package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/weftsim/weft/internal/sim"
)

const (
	barSteps        = 1000
	barCells        = 15
	barColumns      = barCells + 10 // with the percentage and the spaces around
	logLineInterval = 10 * time.Second
	speedInterval   = time.Second
	eraseLine       = "\r\x1b[K" // also the ^C that the terminal has echoed
)

// progress shows a run as a bar on a terminal, and as a line now and then in a log.
type progress struct {
	w        io.Writer
	bar      *progressbar.ProgressBar // nil in a log
	terminal int
	began    time.Time
	lastLine time.Duration
	// Speed is measured since older, as replay makes it swing a hundredfold.
	older, newer sim.Progress
}

func newProgress(w io.Writer) *progress {
	p := &progress{w: w, began: time.Now()}
	if file, isFile := w.(*os.File); isFile && term.IsTerminal(int(file.Fd())) {
		p.terminal = int(file.Fd())
		p.bar = progressbar.NewOptions(barSteps,
			progressbar.OptionSetWriter(w), progressbar.OptionSetWidth(barCells), progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionShowDescriptionAtLineEnd(), progressbar.OptionSetPredictTime(false),
			progressbar.OptionSetElapsedTime(false))
	}
	return p
}

func (p *progress) show(state sim.Progress) {
	if state.Wall-p.newer.Wall >= speedInterval {
		p.older, p.newer = p.newer, state
	}
	switch {
	case p.bar != nil:
		parts := p.describe(state)
		columns, _, _ := term.GetSize(p.terminal) // 0 if unknown
		// A line that wraps cannot be redrawn.
		for columns > 0 && len(parts) > 0 && barColumns+len(strings.Join(parts, ", ")) > columns {
			parts = parts[1:]
		}
		p.bar.Describe(strings.Join(parts, ", "))
		_ = p.bar.Set(min(int(state.Share*barSteps), barSteps-1)) // a bar that cannot be drawn is no reason to stop
	case state.Wall-p.lastLine >= logLineInterval:
		p.lastLine = state.Wall
		fmt.Fprintf(p.w, "progress: %.1f%%, %s\n", 100*state.Share, strings.Join(p.describe(state), ", "))
	}
}

// showRepeats takes over from show once the first run has ended.
func (p *progress) showRepeats(ended, runs int) {
	switch text, wall := fmt.Sprintf("%d of %d runs", ended, runs), time.Since(p.began); {
	case p.bar != nil:
		p.close()
		fmt.Fprint(p.w, text)
	case wall-p.lastLine >= logLineInterval:
		p.lastLine = wall
		fmt.Fprintln(p.w, "progress:", text)
	}
}

// Write puts whole lines above the bar, which the next show draws again.
func (p *progress) Write(lines []byte) (int, error) {
	p.close()
	return p.w.Write(lines)
}

func (p *progress) close() {
	if p.bar != nil {
		fmt.Fprint(p.w, eraseLine)
	}
}

func (p *progress) describe(state sim.Progress) []string {
	skipped := state.SkippedHops - p.older.SkippedHops
	done, unit := state.Counters.PacketHops-p.older.Counters.PacketHops-skipped, "hops"
	format := "%.1f M %s/s"
	if state.ContendedShare != nil {
		done, unit, format = state.Counters.Flows-p.older.Counters.Flows, "flows", "%.2f M %s/s"
	} else if state.Counters.PacketHops == 0 { // as on an analytical network
		done, unit = state.Engine.Events-p.older.Engine.Events, "events"
	}
	microseconds := (state.Wall - p.older.Wall).Seconds() * 1e6
	parts := []string{readableTime(state.Now) + " simulated", fmt.Sprintf(format, float64(done)/microseconds, unit)}
	if skipped > 0 {
		parts[1] += fmt.Sprintf(" and %.1f M skipped", float64(skipped)/microseconds)
	}
	if state.Share > 0 {
		left := min(state.Wall.Seconds()*(1-state.Share)/state.Share, 1e9)
		parts = append(parts, fmt.Sprintf("%s left", time.Duration(left+0.5)*time.Second))
	}
	return parts
}
