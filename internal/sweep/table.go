package sweep

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/internal/textfile"
)

// FindTable returns the table of a sweep, given that or the sweep's folder, and
// "" for any other path. As with a run, it prefers a folder's complete result
// to its partial one.
func FindTable(path string) (table string, warnings []string, err error) {
	exists := func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	}
	complete, summary := filepath.Join(path, report.SweepTableName), filepath.Join(path, report.SummaryName)
	partial := report.PartialName(complete)
	switch name := filepath.Base(path); {
	case name == filepath.Base(complete) || name == filepath.Base(partial):
		return path, nil, nil
	case exists(summary) || exists(report.PartialName(summary)) || !exists(filepath.Join(path, pointsFolder)):
		return "", nil, nil
	case exists(complete) && exists(partial):
		return complete, []string{fmt.Sprintf("%s also holds a later sweep that was stopped; name %s to see that one", path, partial)}, nil
	case exists(complete):
		return complete, nil, nil
	case exists(partial):
		return partial, nil, nil
	default:
		return "", nil, fmt.Errorf("%s holds a sweep that has written no %s yet; give its command again, or name folders in %s",
			path, report.SweepTableName, filepath.Join(path, pointsFolder))
	}
}

// ReadTable returns the rows that Collect did. The table gives the points and
// their values. What became of each is read from its folder, as a point may
// have finished since.
func ReadTable(path string) ([]Row, error) {
	header, records, err := readRecords(path)
	if err != nil {
		return nil, err
	}
	grid, errorColumn := gridOf(header, records), slices.Index(header, errorName)
	if errorColumn < 0 {
		errorColumn = len(header) - 1
	}
	rows := make([]Row, len(records))
	for i, cells := range records {
		values := make([]value, len(grid.axes))
		for column := range values {
			values[column] = cellValue(cells[firstAxisColumn+column])
		}
		folder := filepath.Join(filepath.Dir(path), cells[0])
		o := outcomeOf(folder)
		if cells[1] == statusOK { // a failure counts only for a point without a result
			o.failure = "its folder no longer holds a readable " + report.SummaryName
		} else {
			o.failure = cmp.Or(o.failure, cellValue(cells[errorColumn]).String())
		}
		rows[i] = grid.rowOf(values, folder, o)
	}
	return rows, nil
}

// firstAxisColumn follows the point and its status.
const firstAxisColumn = 2

func readRecords(path string) (header []string, records [][]string, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	content, err := textfile.ReadAll(path, file)
	if err != nil {
		return nil, nil, err
	}
	table, problems := csv.NewReader(bytes.NewReader(content)), textfile.Report{File: path}
	for !problems.Failed() {
		cells, err := table.Read()
		if cause, ok := errors.AsType[*csv.ParseError](err); ok {
			problems.Errorf(cause.Line, "%v; expected the table as weft sweep wrote it", cause.Err)
		}
		if err != nil {
			if errors.Is(err, io.EOF) && len(records) == 0 {
				problems.Errorf(0, "found no point; expected the table as weft sweep wrote it")
			}
			break
		}
		switch line, _ := table.FieldPos(0); {
		case strings.Join(cells, "") == "": // as a spreadsheet leaves a deleted row
		case header == nil:
			if header = cells; slices.Index(header, figureNames()[0]) < firstAxisColumn || header[0] != "point" || header[1] != "status" {
				problems.Errorf(line, "%v", textfile.Unexpected(strings.Join(header, ","), "the columns point, status, ..., %s between commas, as weft sweep wrote them", figureNames()[0]))
			}
		case filepath.Dir(cells[0]) != pointsFolder:
			problems.Errorf(line, "%v", textfile.Unexpected(cells[0], "a folder in %s", pointsFolder))
		default:
			records = append(records, cells)
		}
	}
	return header, records, problems.Err()
}

// gridOf rebuilds as much of a grid as its labels need: each axis's name, and
// whether it has more than one value.
func gridOf(header []string, records [][]string) *Grid {
	g := &Grid{}
	for column := firstAxisColumn; header[column] != figureNames()[0]; column++ {
		a := axis{name: axisName(header[column]), column: header[column], values: make([]value, 1)}
		if slices.ContainsFunc(records, func(cells []string) bool { return cells[column] != records[0][column] }) {
			a.values = make([]value, 2)
		}
		g.axes = append(g.axes, a)
	}
	return g
}

func cellValue(cell string) value {
	if cell == "" {
		return value{}
	}
	return value{words: []string{report.CellText(cell)}}
}
