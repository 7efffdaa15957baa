package main

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/urfave/cli/v2"

	"github.com/weftsim/weft/internal/atomicfile"
	"github.com/weftsim/weft/internal/report/page"
)

func reportCommand() *cli.Command {
	return &cli.Command{
		Name:      "report",
		Usage:     "explain a result, or compare several, in one HTML file",
		UsageText: "weft report DIR... [-o FILE]",
		Description: `Reads the folders that weft run has written. The page works offline.

Example:
   weft report runs/dcqcn runs/hpcc -o compared.html`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Value: "report.html", Usage: "write the page to `FILE`", TakesFile: true},
		},
		Action: writeReport,
	}
}

func writeReport(c *cli.Context) error {
	sources, err := reportArguments(c)
	if err != nil {
		return helpOrUsageError(c, err)
	}
	path := c.String("output")
	if err := atomicfile.Check(path); err != nil {
		return err
	}
	warnings, err := page.Write(path, sources)
	if warn(c, warnings); err != nil {
		if cause, ok := errors.AsType[*fs.PathError](err); ok && cause.Op == "write" {
			return runError(err)
		}
		return err
	}
	fmt.Fprintln(c.App.ErrWriter, "wrote", path)
	return nil
}

func reportArguments(c *cli.Context) (sources []page.Source, err error) {
	for rest := c.Args().Slice(); len(rest) > 0 && err == nil; rest, err = parseLateFlags(c, rest[1:]) {
		sources = append(sources, page.Source{Path: rest[0]})
	}
	if err == nil && (len(sources) == 0 || c.String("output") == "") {
		err = errors.New("expected at least one result folder, and a file name after -o")
	}
	return sources, err
}
