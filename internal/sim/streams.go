package sim

import (
	"bufio"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/atomicfile"
	"github.com/weftsim/weft/internal/report"
)

// openStreams starts the files that are written while the run goes on.
func (o *Output) openStreams(s *setup) (err error) {
	open := func(path string) *bufio.Writer {
		if path == "" {
			return nil
		}
		if folder := filepath.Dir(path); folder != filepath.Clean(o.dir) {
			atomicfile.Recover(folder)
		}
		file, openErr := atomicfile.Create(path)
		if err = errors.Join(err, openErr); openErr != nil {
			return nil
		}
		o.files = append(o.files, file)
		return file.Writer
	}
	paths := o.streams
	fct, pfc := open(paths.fct), open(paths.pfc)
	monitors := report.MonitorWriters{Queue: open(paths.queue), Bandwidth: open(paths.bandwidth), Rate: open(paths.rate), CNP: open(paths.cnp)}
	if err != nil {
		return err
	}
	if fct != nil || pfc != nil {
		o.records = report.NewRecordLog(fct, pfc, max(1, min(s.settings.Workers, runtime.GOMAXPROCS(0))))
	}
	if monitors.Queue != nil {
		o.monitors = report.NewMonitors(s.fabric, s.inputs.Config.Monitors, monitors)
	}
	return nil
}

// collect feeds the streams during a pause. It returns when it must be called
// next, and whether a write has failed.
func (o *Output) collect(now engine.Time) (due engine.Time, failed bool) {
	due = engine.Never
	if o != nil && o.records != nil {
		o.records.Collect(o.recorder, now)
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
	o.files = slices.DeleteFunc(o.files, func(file *atomicfile.File) bool {
		endErr := file.End()
		err = errors.Join(err, endErr)
		return endErr != nil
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
