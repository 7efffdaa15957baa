package page

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weftsim/weft/internal/atomicfile"
	"github.com/weftsim/weft/internal/report"
)

// checkTarget refuses a path at which a page would replace, or pass for, a
// result or an input. Configs name result files freely, and run.json names
// inputs from a working directory that it does not record, so no list of
// paths would be whole. A page therefore replaces only another page.
func checkTarget(path string, runs []*run) error {
	target := path
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		target = resolved
	}
	var what string
	switch file, err := os.Stat(path); {
	case isResultName(path) || isResultName(target):
		what = "has the name of a result file"
	case err != nil || !file.Mode().IsRegular():
	case slices.ContainsFunc(runs, func(r *run) bool { return isInput(file, r) }):
		what = "is an input of a run in this report"
	case slices.ContainsFunc(runs, func(r *run) bool { return isOutput(file, r) }):
		what = "is a result of a run in this report"
	case isPage(target) || atomicfile.IsStandardStream(path):
	case file.Size() > 0:
		what = "holds something other than a page"
	case slices.ContainsFunc(runs, func(r *run) bool { return isInFolder(target, r) }):
		what = "lies among the results of a run in this report" // as a PFC file without a pause does
	}
	if what == "" {
		return nil
	}
	if filepath.Base(target) != filepath.Base(path) {
		what = fmt.Sprintf("leads to %s, which %s", target, what)
	}
	return fmt.Errorf("%s %s; expected the name of a new file or of an earlier page, such as report.html", path, what)
}

// isResultName ignores letter case, as some file systems do.
func isResultName(path string) bool {
	names := []string{
		report.SummaryName, report.DetailsName, report.ExecutionName, report.TraceName,
		report.EndToEndName, report.UtilisationName, report.SweepTableName,
	}
	return slices.ContainsFunc(names, func(name string) bool {
		return strings.EqualFold(filepath.Base(path), name) || strings.EqualFold(filepath.Base(path), report.PartialName(name))
	})
}

// isInput tries a relative name from here, and from the run's folder, where a
// sweep's points run.
func isInput(file fs.FileInfo, r *run) bool {
	for _, key := range inputKeys() {
		var name string
		if json.Unmarshal(r.Execution.Settings[key], &name) == nil && (isAt(file, name) || isAt(file, filepath.Join(r.dir, name))) {
			return true
		}
	}
	return false
}

func isOutput(file fs.FileInfo, r *run) bool {
	return slices.ContainsFunc(r.Execution.Files, func(written report.WrittenFile) bool {
		if filepath.IsAbs(written.Path) {
			return isAt(file, written.Path)
		}
		return isAt(file, filepath.Join(r.dir, written.Path))
	})
}

func isInFolder(path string, r *run) bool {
	folder, err := os.Stat(filepath.Dir(path))
	return err == nil && isAt(folder, r.dir)
}

func isAt(file fs.FileInfo, path string) bool {
	other, err := os.Stat(path)
	return err == nil && os.SameFile(file, other)
}

func isPage(path string) bool {
	if extension := strings.ToLower(filepath.Ext(path)); extension == ".html" || extension == ".htm" {
		return true
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := bufio.NewReader(file).Peek(512) // or all of a shorter file
	return strings.HasPrefix(http.DetectContentType(start), "text/html")
}
