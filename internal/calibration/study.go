// Package calibration fits the factors of a cluster's calibration block to logs of
// nccl-tests. docs/calibration.md describes the method.
package calibration

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/internal/nccllog"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/internal/sim"
	"github.com/weftsim/weft/internal/textfile"
)

// Request names the inputs. The cluster is the NetworkFile of the Settings.
type Request struct {
	Settings sim.Settings
	Logs     []string
	// Op and Ranks, if set, are for the tables that leave them open.
	Op    *collectives.Op
	Ranks int
}

// Study is a cluster and the measurements that it is to be fitted to.
type Study struct {
	Tables []Table // that are used

	request  Request
	file     clusterFile
	series   []*series
	warnings []string
}

// Table is a table of a log, and what it was taken for.
type Table struct {
	File       string
	Line, Rows int
	Shape
	OpSource, RankSource nccllog.Source
}

// Load reads the cluster and the logs. The error holds the problems of all logs.
func Load(request Request) (s *Study, warnings []string, err error) {
	request.Settings.Fidelity = report.FlowFidelity
	s = &Study{request: request}
	if s.file, s.warnings, err = readClusterFile(request.Settings.NetworkFile); err != nil {
		return nil, s.warnings, err
	}
	for _, path := range request.Logs {
		err = errors.Join(err, s.addLog(path))
	}
	if err == nil && len(s.Tables) == 0 {
		err = errors.New("the logs hold no table that can be simulated, so there is nothing to fit")
	}
	if err != nil {
		return nil, s.warnings, err
	}
	return s, append(s.warnings, s.idleFlags()...), nil
}

func (s *Study) addLog(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	tables, warnings, err := nccllog.Read(path, file)
	found := textfile.Report{File: path}
	for i := range tables {
		if err := s.addTable(&tables[i], &found); errors.Is(err, nccllog.ErrNoModel) {
			found.Warnf(tables[i].Line, "%v", err)
		} else if err != nil {
			found.Errorf(tables[i].Line, "%v", err)
		}
	}
	s.warnings = slices.Concat(s.warnings, warnings, found.Warnings())
	return errors.Join(err, found.Err())
}

func (s *Study) addTable(t *nccllog.Table, found *textfile.Report) error {
	c := s.file.Cluster
	test, err := nccllog.Identify(t, nccllog.Hints{Op: s.request.Op, Ranks: s.request.Ranks, GPUs: c.Shape.GPUs, GPUsPerServer: c.GPUsPerServer})
	if err != nil {
		return err
	}
	shape, err := shapeOf(&test, c)
	if err != nil {
		return err
	}
	rows := slices.DeleteFunc(t.Rows, func(row nccllog.Row) bool { return row.Bytes < shape.leastBytes() })
	if len(rows) == 0 {
		return fmt.Errorf("no size reaches %d bytes, the least that gives each rank a share; %w", shape.leastBytes(), nccllog.ErrNoModel)
	}
	measured, err := s.seriesOf(shape)
	if err != nil {
		return err
	}
	for _, row := range rows {
		measured.repeats[row.Bytes] = append(measured.repeats[row.Bytes], row.Microseconds)
	}
	s.Tables = append(s.Tables, Table{t.File, t.Line, len(rows), shape, test.OpSource, test.RankSource})

	if test.RankSource == nccllog.FromCluster {
		found.Warnf(t.Line, "the log does not settle its number of ranks, so the cluster's %d are assumed; --ranks gives another", test.Ranks)
	}
	if i := slices.IndexFunc(test.Models, func(name string) bool { return !isModel(name, c.Device) }); i >= 0 {
		found.Warnf(t.Line, "the test ran on %s, but the cluster's GPU is %s", textfile.Quote(test.Models[i]), c.Device.Name)
	}
	return nil
}

// seriesOf starts a series if the shape has none.
func (s *Study) seriesOf(shape Shape) (_ *series, err error) {
	if i := slices.IndexFunc(s.series, func(other *series) bool { return other.Shape == shape }); i >= 0 {
		return s.series[i], nil
	}
	added := &series{Shape: shape, settings: s.request.Settings, repeats: map[int64][]float64{}}
	if added.cluster, err = s.file.partFor(shape); err != nil {
		return nil, fmt.Errorf("the ranks of each host make no cluster that can be simulated: %w", err)
	}
	if _, added.model, err = sim.NewClusterTest(added.settings, added.cluster, shape.Op, shape.Ranks); err != nil {
		return nil, err
	}
	s.series = append(s.series, added)
	return added, nil
}

// idleFlags tells of a flag that no table agrees with.
func (s *Study) idleFlags() (warnings []string) {
	if op := s.request.Op; op != nil && !slices.ContainsFunc(s.Tables, func(t Table) bool { return t.Op == *op }) {
		warnings = append(warnings, fmt.Sprintf("--op has no effect: no table can be of %s", *op))
	}
	if ranks := s.request.Ranks; ranks > 0 && !slices.ContainsFunc(s.Tables, func(t Table) bool { return t.Ranks == ranks }) {
		warnings = append(warnings, fmt.Sprintf("--ranks has no effect: no table can be of %d ranks", ranks))
	}
	return warnings
}
