package sim

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/weftsim/weft/internal/atomicfile"
	"github.com/weftsim/weft/internal/report"
)

// listFiles is the list in run.json, by which earlierRuns knows a run's files.
func listFiles(dir string, files []*atomicfile.File) (list []report.WrittenFile) {
	dir = atomicfile.Resolve(dir)
	for _, file := range files {
		// A link in the folder counts as a file there, wherever it leads.
		folder, name := filepath.Split(file.Path())
		path := filepath.Join(atomicfile.Resolve(folder), name)
		if within, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(within) {
			path = within
		}
		list = append(list, report.WrittenFile{Path: path, Fingerprint: file.Fingerprint()})
	}
	return list
}

// earlierRuns finds the files of earlier runs that would otherwise stand beside
// a new summary. A folder holds at most one complete run and one incomplete.
type earlierRuns struct {
	plan     *outputPlan
	replaced []string // the resolved paths of the new run's files, whose namesakes go anyway
	warnings []string
}

// staleFiles returns what a run supersedes: an incomplete one only its like.
func (e *earlierRuns) staleFiles(complete bool) []string {
	dir := e.plan.dir
	stale := slices.Concat([]string{resultPath(dir, report.SummaryName, false)}, e.filesOf(false), []string{resultPath(dir, report.ExecutionName, false)})
	if complete {
		stale = append(stale, e.filesOf(true)...)
	}
	return slices.DeleteFunc(stale, func(path string) bool {
		return e.isReplaced(path) || atomicfile.SpareInputs(path, e.plan.claims.Inputs...) != nil
	})
}

func (e *earlierRuns) isReplaced(path string) bool {
	return slices.Contains(e.replaced, atomicfile.Resolve(path))
}

// filesOf returns the files that an earlier run wrote and nobody has changed. Of
// those outside the folder it takes only the partial ones of this run's streams.
func (e *earlierRuns) filesOf(complete bool) (paths []string) {
	var earlier struct {
		Format   int
		Settings struct{ Trace bool }
		Files    []report.WrittenFile
	}
	content, err := os.ReadFile(resultPath(e.plan.dir, report.ExecutionName, complete))
	if err != nil || json.Unmarshal(content, &earlier) != nil || earlier.Format == 0 {
		return nil
	}
	if earlier.Files == nil {
		return e.unlistedFiles(complete, earlier.Settings.Trace)
	}
	for _, file := range earlier.Files {
		path := file.Path
		if filepath.IsLocal(path) {
			path = filepath.Join(e.plan.dir, path)
		} else if !slices.Contains(e.plan.partials, path) {
			continue
		}
		switch info, err := os.Stat(path); {
		case err != nil || !info.Mode().IsRegular() || e.isReplaced(path):
		case file.Matches(path):
			paths = append(paths, path)
		default:
			e.warnings = append(e.warnings, fmt.Sprintf("%s is not from this run; it stays, as it was changed after an earlier run wrote it", path))
		}
	}
	return paths
}

// unlistedFiles goes by names, for a run.json of a release that kept no list.
func (e *earlierRuns) unlistedFiles(complete, traced bool) (paths []string) {
	if traced {
		paths = append(paths, resultPath(e.plan.dir, report.TraceName, complete))
	}
	if complete {
		return paths
	}
	for _, file := range e.plan.results {
		paths = append(paths, resultPath(e.plan.dir, file.name, false))
	}
	return append(paths, e.plan.partials...)
}
