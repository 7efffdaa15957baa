package nccllog

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/internal/textfile"
)

const fromColumns Source = "from its columns"

func findOp(t *Table, row *Row, hints Hints) (collectives.Op, Source, error) {
	if t.program != "" {
		for op := collectives.AllReduce; op <= collectives.Transfer; op++ {
			if bare(t.program) == bare(op.String()) {
				return op, Stated, nil
			}
		}
		return 0, "", noModelOf(textfile.Quote(t.program))
	}
	ops, err := possibleOps(row, listedRanks(t.devices))
	switch {
	case err != nil:
		return 0, "", err
	case len(ops) == 1:
		return ops[0], fromColumns, nil
	case hints.Op != nil && slices.Contains(ops, *hints.Op):
		return *hints.Op, FromFlag, nil
	}
	if op, found := soleMention(ops, strings.Join(t.mentions, " ")); found {
		return op, "from a command in the log", nil
	} else if op, found := soleMention(ops, filepath.Base(t.File)); found {
		return op, "from the file's name", nil
	} else if isChecked(row.inPlaceCheck) {
		return ops[0], fromColumns, nil
	}
	return 0, "", fmt.Errorf("the table could be of %s or of %s; say which with --op", ops[0], ops[1])
}

// possibleOps returns one collective, or two that print alike. The second of those has no
// in-place form, which nccl-tests shows, when it checks the data, by not checking it there.
func possibleOps(row *Row, listed int) ([]collectives.Op, error) {
	hasShares := row.shares > 1 || row.busGBps > 0 && row.busGBps < row.algGBps
	isBusEqual := row.busGBps == row.algGBps
	const leastTellingGBps = 10 // below it, rounding could hide a share of 1/1000
	var alike []collectives.Op
	switch {
	case row.isRooted && hasShares:
		return nil, noModelOf("gather or scatter, which the columns show")
	case row.isRooted && row.reduces:
		return nil, noModelOf("reduce, which the columns show")
	case row.isRooted:
		return []collectives.Op{collectives.Broadcast}, nil
	case hasShares && row.reduces:
		return []collectives.Op{collectives.ReduceScatter}, nil
	case hasShares && row.hasRoot && isBusEqual && row.algGBps > max(leastTellingGBps, 2*printedGBps*float64(row.shares)):
		return nil, noModelOf("hypercube, which the columns show")
	case hasShares:
		alike = []collectives.Op{collectives.AllGather, collectives.AllToAll}
	case !isBusEqual:
		return []collectives.Op{collectives.AllReduce}, nil
	case !row.reduces || !ranksByBandwidth(row, collectives.AllReduce).reaches(listed):
		return []collectives.Op{collectives.Transfer}, nil
	default:
		alike = []collectives.Op{collectives.AllReduce, collectives.Transfer}
	}
	if isChecked(row.check) && row.inPlaceCheck == notChecked {
		return alike[1:], nil
	}
	return alike, nil
}

func isChecked(check string) bool { return textfile.IsNumber(check) }

// soleMention returns the only one of some collectives that a text names.
func soleMention(ops []collectives.Op, text string) (op collectives.Op, found bool) {
	named := slices.DeleteFunc(slices.Clone(ops), func(op collectives.Op) bool { return !strings.Contains(bare(text), bare(op.String())) })
	if len(named) != 1 {
		return 0, false
	}
	return named[0], true
}

func bare(name string) string {
	return strings.NewReplacer("_", "", "-", "", "2", "to").Replace(strings.ToLower(name))
}
