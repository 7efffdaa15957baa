package sim

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weftsim/weft/internal/atomicfile"
	"github.com/weftsim/weft/internal/report"
)

// outputPlan says where a run's files go. None is an input or another of them,
// whether the run will be complete or not.
type outputPlan struct {
	dir      string
	results  []resultFile
	streams  streamPaths
	claims   atomicfile.Claims
	partials []string // the streams' paths in an incomplete run
	moved    []string // folders that the config names and that cannot be written
	warnings []string
}

// resultFile is begun only after the run, so that a kill leaves nothing of it.
type resultFile struct {
	name  string
	write func(io.Writer, *Result) error
}

// streamPaths holds "" for a file that is not written.
type streamPaths struct{ fct, pfc, queue, bandwidth, rate, cnp string }

// inputFiles returns the files that a run reads.
func (s *Settings) inputFiles() []string {
	return []string{s.WorkloadFile, s.NetworkFile, s.ConfigFile, s.SystemFile, s.GroupsFile}
}

func planOutput(dir string, results []resultFile, s *setup, others []string) (p *outputPlan, err error) {
	p = &outputPlan{dir: dir, results: results, claims: atomicfile.Claims{Inputs: s.settings.inputFiles()}}
	p.claims.Inputs = append(p.claims.Inputs, s.inputs.furtherFiles()...)
	if !s.system.LayerReports {
		p.results = slices.DeleteFunc(p.results, func(f resultFile) bool { return filepath.Ext(f.name) == ".csv" })
	}
	for _, file := range p.results {
		path := filepath.Join(dir, file.name)
		err = errors.Join(err, p.claims.Add(path), p.claims.Add(report.PartialName(path)))
	}
	for _, path := range others {
		err = errors.Join(err, p.claims.Add(path))
	}
	if path := s.settings.MetricsFile; path != "" {
		if claimErr := p.claims.Add(path); claimErr != nil {
			err = errors.Join(err, fmt.Errorf("--metrics-file: %w", claimErr))
		}
	}
	if s.wired != nil {
		err = errors.Join(err, p.planStreams(s))
	} else if s.settings.Monitors {
		p.warnings = append(p.warnings, "--monitors writes nothing, as an analytical network has no ports or packets")
	}
	return p, err
}

func (p *outputPlan) planStreams(s *setup) (err error) {
	place := func(key, name string) string {
		path, placeErr := p.placeStream(name)
		if placeErr != nil && s.settings.ConfigFile != "" {
			placeErr = fmt.Errorf("%s: %s: %w", s.settings.ConfigFile, key, placeErr)
		}
		err = errors.Join(err, placeErr)
		return path
	}
	config := s.inputs.Config
	p.streams.fct, p.streams.pfc = place("FCT_OUTPUT_FILE", config.FCTFile), place("PFC_OUTPUT_FILE", config.PFCFile)
	if m := config.Monitors; s.settings.Monitors && s.fabric != nil {
		p.streams.queue = place("QLEN_MON_FILE", cmp.Or(m.QueueFile, "qlen.txt"))
		p.streams.bandwidth = place("BW_MON_FILE", cmp.Or(m.BandwidthFile, "bw.txt"))
		p.streams.rate = place("RATE_MON_FILE", cmp.Or(m.RateFile, "rate.txt"))
		p.streams.cnp = place("CNP_MON_FILE", cmp.Or(m.CNPFile, "cnp.txt"))
	}
	if len(p.moved) > 0 {
		p.warnings = append(p.warnings, fmt.Sprintf("cannot write to %s; the files that %s puts there go to %s",
			strings.Join(p.moved, " and "), s.settings.ConfigFile, p.dir))
	}
	return err
}

// placeStream finds the path of a file that the network config names, if it does.
// A relative path starts at the output folder, which also takes the file if its
// own folder is missing or read-only.
func (p *outputPlan) placeStream(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(p.dir, path)
	}
	if folder := filepath.Dir(path); folder != filepath.Clean(p.dir) && atomicfile.Check(path) != nil {
		if !slices.Contains(p.moved, folder) {
			p.moved = append(p.moved, folder)
		}
		path = filepath.Join(p.dir, filepath.Base(path))
	}
	if err := p.claims.Add(path); err != nil || atomicfile.Resolve(path) == os.DevNull {
		return path, err
	}
	// The stream is begun beside the file that the path leads to, and stays there.
	partial := filepath.Join(filepath.Dir(atomicfile.Resolve(path)), filepath.Base(report.PartialName(path)))
	p.partials = append(p.partials, partial)
	return path, p.claims.Add(partial)
}
