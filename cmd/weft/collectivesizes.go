package main

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/internal/workload"
)

// maxSizes bounds the rows of one table.
const maxSizes = 1 << 16

// sizeSeries is the sizes that weft collective runs. A range has a factor above 1
// or else a step, and a list has neither.
type sizeSeries struct {
	bytes             []int64
	factor, stepBytes int64
}

func sizeFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "minbytes", Aliases: []string{"b"}, Value: "1M", Usage: "first `SIZE`"},
		&cli.StringFlag{Name: "maxbytes", Aliases: []string{"e"}, Value: "128M", Usage: "largest `SIZE`"},
		&cli.StringFlag{Name: "stepfactor", Aliases: []string{"f"}, Value: "2", Usage: "whole `FACTOR` from one size to the next; 1 for fixed steps"},
		&cli.StringFlag{Name: "stepbytes", Aliases: []string{"i"}, Value: "1M", Usage: "fixed step of `SIZE`, unless -f is given above 1"},
		&cli.StringFlag{Name: "sizes", Usage: "run the sizes in `LIST` (1024,4M), in its order, in place of a range"},
	}
}

func parseSizes(c *cli.Context) (sizeSeries, error) {
	if !c.IsSet("sizes") {
		return parseSizeRange(c)
	}
	for _, letter := range []string{"b", "e", "f", "i"} {
		if c.IsSet(letter) {
			warn(c, []string{dashed(letter) + " has no effect: --sizes wins over it"})
		}
	}
	list := c.String("sizes")
	sizes, err := parseSizeList(list)
	if err == nil && regexp.MustCompile(`^\d{1,3}(,\d{3})+$`).MatchString(list) {
		warn(c, []string{fmt.Sprintf("--sizes %s runs %d sizes; for one, leave out the commas", list, len(sizes))})
	}
	return sizeSeries{bytes: sizes}, flagError("--sizes", err)
}

func parseSizeList(list string) (sizes []int64, err error) {
	if regexp.MustCompile(`\d,0\d\d`).MatchString(list) {
		return nil, textfile.Unexpected(list, "commas only between sizes, and not between thousands")
	}
	for field := range strings.SplitSeq(list, ",") {
		size, err := parseSize(strings.TrimSpace(field))
		if err != nil {
			return nil, err
		}
		sizes = append(sizes, size)
	}
	return sizes, nil
}

func parseSizeRange(c *cli.Context) (sizeSeries, error) {
	first, firstErr := parseSize(c.String("minbytes"))
	last, lastErr := parseSize(c.String("maxbytes"))
	factor, factorErr := textfile.Whole(c.String("stepfactor"), 1, workload.MaxBytes)
	step, stepErr := parseSize(c.String("stepbytes"))
	if err := errors.Join(flagError("-b", firstErr), flagError("-e", lastErr), flagError("-f", factorErr), flagError("-i", stepErr)); err != nil {
		return sizeSeries{}, err
	}
	switch {
	case !c.IsSet("maxbytes"):
		last = max(first, last)
	case !c.IsSet("minbytes"):
		first = min(first, last)
	case first > last:
		return sizeSeries{}, fmt.Errorf("-b is %d bytes, which is more than the %d of -e", first, last)
	}
	if factor == 1 || c.IsSet("stepbytes") && !c.IsSet("stepfactor") {
		return steppedSizes(first, last, step)
	}
	if c.IsSet("stepbytes") {
		warn(c, []string{"-i has no effect: a factor above 1 wins over it"})
	}
	sizes := []int64{first}
	for size := first; size <= last/factor; {
		size *= factor
		sizes = append(sizes, size)
	}
	return sizeSeries{bytes: sizes, factor: factor}, nil
}

func steppedSizes(first, last, step int64) (sizeSeries, error) {
	if count := (last-first)/step + 1; count > maxSizes {
		return sizeSeries{}, fmt.Errorf("steps of %d bytes give %d sizes, and the limit is %d; raise -i, or give -f 2", step, count, maxSizes)
	}
	series := sizeSeries{stepBytes: step}
	for size := first; size <= last; size += step {
		series.bytes = append(series.bytes, size)
	}
	return series, nil
}

func parseSize(text string) (int64, error) {
	if bytes, isSize := textfile.Size(text); isSize && bytes > 0 && bytes <= workload.MaxBytes {
		return bytes, nil
	}
	return 0, textfile.Unexpected(text, "whole bytes from 1 to 2^50, such as 8, 64K, 1.5M or 2G%s", textfile.CommaHint(text))
}
