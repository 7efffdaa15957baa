package report

import (
	"bufio"
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
)

// UtilisationName is SimAI's name for the file that WriteUtilisation writes.
const UtilisationName = "ncclFlowModel_" + runName + "_dimension_utilization_0.csv"

// maxUtilisationLines keeps the file to tens of megabytes, and within what a
// spreadsheet opens, however long the simulated time.
const maxUtilisationLines = 1_000_000

// WriteUtilisation writes the percentage of each whole interval up to end in
// which each of a rank's queues was busy. A queue's spans are in order and do
// not overlap. The interval is SimAI's 10 µs, times the first power of ten
// that gives no more than a million lines.
func WriteUtilisation(w io.Writer, busy []iter.Seq[collectives.Span], end engine.Time) error {
	out := bufio.NewWriter(w)
	fmt.Fprint(out, " time (us) ,")
	for queue := range busy {
		fmt.Fprintf(out, "dim%d util,", queue+1)
	}
	fmt.Fprintln(out)

	interval := utilisationInterval(end)
	ahead, release := readSpans(busy)
	defer release()
	for line := range end / interval {
		period := collectives.Span{Start: line * interval, End: (line + 1) * interval}
		text := append(appendMicroseconds(out.AvailableBuffer(), period.End), "000,"...)
		for queue := range ahead {
			text = append(appendPercent(text, overlap(&ahead[queue], period), interval), ',')
		}
		_, _ = out.Write(append(text, '\n'))
	}
	fmt.Fprint(out, strings.Repeat(",", len(busy))+"\n")
	return out.Flush()
}

// appendPercent spares most lines the formatting of a float, which in a replayed
// run can take longer than the simulation.
func appendPercent(text []byte, used, interval engine.Time) []byte {
	switch used {
	case 0:
		return append(text, "0.000000"...)
	case interval:
		return append(text, "100.000000"...)
	default:
		return strconv.AppendFloat(text, float64(used)/float64(interval)*100, 'f', 6, 64)
	}
}

func utilisationInterval(end engine.Time) engine.Time {
	interval := 10 * engine.Microsecond
	for end/interval > maxUtilisationLines {
		interval *= 10
	}
	return interval
}

// overlap returns how much of a period the spans cover, and reads on to the first
// that lasts beyond it.
func overlap(spans *spanReader, period collectives.Span) (covered engine.Time) {
	for ; spans.found && spans.Start < period.End; spans.advance() {
		covered += min(spans.End, period.End) - max(spans.Start, period.Start)
		if spans.End > period.End {
			break
		}
	}
	return covered
}
