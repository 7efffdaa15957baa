package main

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/weftsim/weft/internal/atomicfile"
	"github.com/weftsim/weft/internal/report/page"
	"github.com/weftsim/weft/internal/sweep"
)

func reportCommand() *cli.Command {
	return &cli.Command{
		Name:      "report",
		Usage:     "explain a result, or compare several, in one HTML file",
		UsageText: "weft report DIR... [-o FILE]",
		Description: `Each DIR is the folder of a run, of a sweep or of one of its points. The page works offline.

Examples:
   weft report runs/dcqcn runs/hpcc -o compared.html
   weft report study`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Value: "report.html", Usage: "write the page to `FILE`", TakesFile: true},
		},
		Action: writeReport,
	}
}

func writeReport(c *cli.Context) error {
	paths, err := reportArguments(c)
	if err != nil {
		return helpOrUsageError(c, err)
	}
	path := c.String("output")
	if err := atomicfile.Check(path); err != nil {
		return err
	}
	sources, notes, err := reportSources(paths)
	if warn(c, notes); err != nil {
		return err
	}
	warnings, err := page.Write(path, sources, notes...)
	if warn(c, warnings); err != nil {
		if cause, ok := errors.AsType[*fs.PathError](err); ok && cause.Op == "write" {
			return runError(err)
		}
		return err
	}
	fmt.Fprintln(c.App.ErrWriter, "wrote", path)
	return nil
}

func reportArguments(c *cli.Context) (paths []string, err error) {
	paths, err = argumentsAmongFlags(c)
	if err == nil && (len(paths) == 0 || c.String("output") == "") {
		err = errors.New("expected at least one result folder, and a file name after -o")
	}
	return paths, err
}

// reportSources puts a sweep's points in the place of its folder.
func reportSources(paths []string) (sources []page.Source, warnings []string, err error) {
	for _, path := range paths {
		table, notes, err := sweep.FindTable(path)
		if warnings = append(warnings, notes...); err != nil {
			return nil, warnings, err
		}
		if table == "" {
			sources = append(sources, page.Source{Path: path})
			continue
		}
		rows, err := sweep.ReadTable(table)
		if err != nil {
			return nil, warnings, err
		}
		sources = append(sources, sweepSources(filepath.Dir(table), rows)...)
	}
	return sources, warnings, nil
}

func sweepSources(dir string, rows []sweep.Row) []page.Source {
	sources := make([]page.Source, len(rows))
	for i, row := range rows {
		sources[i] = page.Source{Path: row.Folder, Label: row.Label, Design: row.Design, Sweep: filepath.Clean(dir), Failure: row.Failure}
	}
	return sources
}
