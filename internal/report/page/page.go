// Package page turns result folders into one HTML file that works offline. It
// has no scripts, and every text from a result passes through html/template.
package page

import (
	"embed"
	"fmt"
	"html/template"
	"io"
	"slices"

	"github.com/weftsim/weft/internal/atomicfile"
)

//go:embed *.html style.css
var templates embed.FS

// Source is the result of one run.
type Source struct {
	// Path is a result folder, or the summary file of one of its results.
	Path  string
	Label string // defaults to Path
	// Design is the label that a point shares with those of its sweep that differ
	// only in their seeds. They are ranked as one.
	Design string

	// Sweep is the folder of the sweep that the run is a point of, if any, and
	// Failure says why that point has no complete result.
	Sweep, Failure string
}

// content is what page.html shows: the comparison if there is one, or else the run.
type content struct {
	Title      string
	Warnings   warningList
	Run        *run
	Comparison *comparison
}

// Write writes a report on one run, or a comparison of several, to a file. A
// source that exists but holds no result is left out with a warning, unless
// that leaves none or the source has a Failure. The page opens with the
// caller's notes, those warnings and the runs' own.
//
// A file that is a result or an input is never replaced. Other errors about the
// file itself are *fs.PathError values with the operation "write".
func Write(path string, sources []Source, notes ...string) (warnings []string, err error) {
	runs, warnings, err := readRuns(sources)
	if err != nil {
		return warnings, err
	}
	if err := checkTarget(path, runs); err != nil {
		return warnings, err
	}
	page, err := template.New("page.html").Funcs(template.FuncMap{
		"duration": duration, "size": size, "rate": rate, "count": count, "percent": percent,
		"share": share, "shape": shapeName, "fill": fill, "after": after,
	}).ParseFS(templates, "*")
	if err != nil {
		return warnings, err
	}
	c := newContent(runs, commonSweep(sources), slices.Concat(notes, warnings))
	return warnings, atomicfile.Write(path, func(w io.Writer) error { return page.Execute(w, c) })
}

func newContent(runs []*run, sweep string, warnings []string) content {
	c, noun := content{Title: runs[0].Label, Run: runs[0]}, "run"
	if sweep != "" {
		noun = "point"
	}
	c.Warnings = slices.Concat(warnings, runWarnings(runs, noun))
	if len(runs) > 1 || !runs[0].found {
		c.Comparison = compare(runs, noun)
		c.Title = counted(len(runs), noun)
	}
	if sweep != "" {
		c.Title = fmt.Sprintf("%s, %s", sweep, c.Title)
	}
	return c
}
