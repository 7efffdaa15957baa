package main

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"github.com/weftsim/weft/internal/atomicfile"
	"github.com/weftsim/weft/internal/gpu"
	"github.com/weftsim/weft/internal/job"
	"github.com/weftsim/weft/internal/plan"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/internal/report/page"
	"github.com/weftsim/weft/internal/sweep"
)

// A plan's folder holds these beside the files of a sweep.
const (
	bestJobName  = "best.yaml"
	megatronName = "megatron-args.txt"
)

// concludePlan writes the results of a search that has ended. They replace earlier ones as a set.
func concludePlan(c *cli.Context, space *plan.Space, search *plan.Search, series *sweep.Series) error {
	dir, best := c.String("output"), search.Best()
	table, html := filepath.Join(dir, report.SweepTableName), filepath.Join(dir, sweep.PageName)
	winner, _ := space.Step(best[0].Layout)
	arguments := plan.MegatronArguments(winner.Job)
	var files []*atomicfile.File
	for _, name := range []string{bestJobName, megatronName} {
		file, err := atomicfile.Create(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		defer file.Discard()
		files = append(files, file)
	}
	fmt.Fprintln(files[1], strings.Join(arguments, "\n"))
	if err := winner.Write(files[0]); err != nil {
		return err
	}
	rows, err := series.CollectWith(files, table, report.PartialName(table), html)
	if err != nil {
		return err
	}

	err = printRanking(c.App.Writer, space, best, rows)
	fmt.Fprintf(c.App.Writer, "\n%s\n\nMegatron-LM: %s\n", describeSearch(search, len(rows)), strings.Join(arguments, " "))
	notes, failed := plan.Caveats(winner.Job), 0
	if report.IsDoubtful(rows[best[0].Index].ContendedShare) {
		warn(c, []string{"in the fastest layout " + report.Doubt()})
	}
	for _, row := range rows {
		if row.Failure != "" {
			failed++
		}
	}
	warnings, pageErr := page.Write(html, sweepSources(dir, rows), notes...)
	warn(c, append(notes, warnings...))
	if err = errors.Join(err, pageErr); failed > 0 {
		err = errors.Join(err, fmt.Errorf("%d of %d layouts failed, and may be faster than those shown; see %s", failed, len(rows), table))
	} else if err == nil {
		fmt.Fprintf(c.App.ErrWriter, "wrote %s, %s, %s and %s in %s\n", bestJobName, megatronName, report.SweepTableName, sweep.PageName, dir)
	}
	return err
}

func printRanking(w io.Writer, space *plan.Space, best []plan.Result, rows []sweep.Row) error {
	out, keys := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0), plan.Keys(space.Job)
	fmt.Fprint(out, "#\tstep\ttokens/s\tMFU\tmemory\tdp")
	for _, key := range keys {
		fmt.Fprint(out, "\t", job.ShortName(key))
	}
	for place, r := range best {
		step, _ := space.Step(r.Layout)
		t := rows[r.Index].Training
		fmt.Fprintf(out, "\n%d\t%s\t%.0f\t%.1f%%\t%.1f GiB\t%d\t%s",
			place+1, readableTime(r.Step), t.TokensPerSecond, 100*t.MFU, gpu.GiB(r.MemoryBytes), step.DP, strings.Join(r.Words(keys), "\t"))
	}
	fmt.Fprintln(out)
	return out.Flush()
}

func describeSearch(search *plan.Search, simulated int) string {
	skipped := search.Skipped()
	if len(skipped) == 0 {
		return fmt.Sprintf("Simulated every layout that fits in memory, %d in all.", simulated)
	}
	return fmt.Sprintf("Simulated %d of the %d layouts that fit in memory. None of the others can take less than %s.",
		simulated, simulated+len(skipped), readableTime(skipped[0].Least))
}
