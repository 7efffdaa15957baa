// Package page turns result folders into one HTML file that works offline. It
// has no scripts, and every text from a result passes through html/template.
package page

import (
	_ "embed" // for the template
	"html/template"
	"io"

	"github.com/weftsim/weft/internal/atomicfile"
)

//go:embed page.html
var layout string

// Source is the result of one run.
type Source struct {
	// Path is a result folder, or the summary file of one of its results.
	Path  string
	Label string // defaults to Path
}

// Write writes a report on one run, or a comparison of several, to a file. A
// source that exists but holds no result is left out with a warning, unless
// that leaves none. Errors about the file itself are *fs.PathError values with
// the operation "write".
func Write(path string, sources []Source) (warnings []string, err error) {
	runs, warnings, err := readRuns(sources)
	if err != nil {
		return warnings, err
	}
	page, err := template.New("page").Funcs(template.FuncMap{
		"duration": duration, "size": size, "rate": rate, "count": count, "percent": percent,
		"share": share, "shape": shapeName, "fill": fill, "after": after,
	}).Parse(layout)
	if err != nil {
		return warnings, err
	}
	content := struct {
		Warnings   []string
		Run        *run
		Comparison *comparison
	}{Warnings: warnings, Run: runs[0]}
	if len(runs) > 1 {
		content.Comparison = compare(runs)
	}
	return warnings, atomicfile.Write(path, func(w io.Writer) error { return page.Execute(w, content) })
}
