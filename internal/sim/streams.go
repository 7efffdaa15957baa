package sim

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/atomicfile"
	"github.com/weftsim/weft/internal/fabricfile"
	"github.com/weftsim/weft/internal/report"
)

// openStreams starts the files that are written while the run goes on.
func (o *Output) openStreams(config fabricfile.Config, settings Settings) (warnings []string, err error) {
	if o.fabric == nil {
		if settings.Monitors {
			warnings = append(warnings, "--monitors writes nothing, as an analytical network has no ports or packets")
		}
		return warnings, nil
	}
	open := func(path string) *bufio.Writer {
		w, openErr := o.stream(path)
		err = errors.Join(err, openErr)
		return w
	}
	fct, pfc := open(config.FCTFile), open(config.PFCFile)
	var monitors report.MonitorWriters
	if m := config.Monitors; settings.Monitors {
		monitors = report.MonitorWriters{
			Queue: open(cmp.Or(m.QueueFile, "qlen.txt")), Bandwidth: open(cmp.Or(m.BandwidthFile, "bw.txt")),
			Rate: open(cmp.Or(m.RateFile, "rate.txt")), CNP: open(cmp.Or(m.CNPFile, "cnp.txt")),
		}
	}
	if err != nil {
		return nil, err
	}
	if fct != nil || pfc != nil {
		o.records = report.NewRecordLog(fct, pfc)
	}
	if settings.Monitors {
		o.monitors = report.NewMonitors(o.fabric, config.Monitors, monitors)
	}
	if len(o.moved) > 0 {
		warnings = append(warnings, fmt.Sprintf("cannot write to %s; the files that %s puts there go to %s",
			strings.Join(o.moved, " and "), settings.ConfigFile, o.dir))
	}
	return warnings, nil
}

// stream starts a file that the network config names, if it does. A relative
// path starts at the output folder, which also takes the file if its own folder
// is missing or read-only.
func (o *Output) stream(path string) (*bufio.Writer, error) {
	if path == "" {
		return nil, nil
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(o.dir, path)
	}
	folder := filepath.Dir(path)
	err := o.reserve(path)
	if _, unwritable := errors.AsType[*os.PathError](err); unwritable {
		if !slices.Contains(o.moved, folder) {
			o.moved = append(o.moved, folder)
		}
		path = filepath.Join(o.dir, filepath.Base(path))
		err = o.reserve(path)
	}
	if err != nil {
		return nil, err
	}
	if folder != filepath.Clean(o.dir) {
		atomicfile.RemoveAbandoned(folder)
	}
	file, err := o.begin(path)
	if err != nil {
		return nil, err
	}
	return file.Writer, nil
}

// collect feeds the streams during a pause. It returns when it must be called
// next, and whether a write has failed.
func (o *Output) collect(now engine.Time) (due engine.Time, failed bool) {
	due = engine.Never
	if o != nil && o.records != nil {
		o.records.Collect(o.fabric, now)
		failed = o.records.Failed()
	}
	if o != nil && o.monitors != nil {
		due = o.monitors.Sample(now)
		failed = failed || o.monitors.Failed()
	}
	return due, failed
}

// closeStreams drops a stream that has failed. On a full disk, that makes room
// for the other files.
func (o *Output) closeStreams(complete bool) (err error) {
	if o == nil {
		return nil
	}
	if o.records != nil {
		o.records.Close()
	}
	if o.monitors != nil && complete {
		o.monitors.Finish()
	}
	o.files = slices.DeleteFunc(o.files, func(file outputFile) bool {
		closeErr := file.Close()
		err = errors.Join(err, closeErr)
		return closeErr != nil
	})
	return err
}

// monitorWarnings tells of a span or an interval that does not suit the run.
func monitorWarnings(s *setup, finish engine.Time) []string {
	m, length := s.inputs.Config.Monitors, finish/engine.Microsecond
	switch {
	case !s.settings.Monitors || s.fabric == nil:
		return nil
	case finish > m.End:
		return []string{fmt.Sprintf("the monitors stopped before the end of the run at %d µs; raise MON_END to see the rest", length)}
	case finish < m.Start+m.QueueInterval:
		return []string{fmt.Sprintf("the run ended at %d µs, within the queue monitor's first interval; lower QLEN_MON_INTERVAL or MON_START", length)}
	default:
		return nil
	}
}
