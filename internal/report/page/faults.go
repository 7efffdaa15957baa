package page

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/report"
)

// fault is something that befell a link or a switch.
type fault struct {
	place     string
	factor    float64     // 0 for an outage
	at, until engine.Time // the latter 0 if it lasted
}

func linkFault(f report.LinkFault) fault {
	return fault{cmp.Or(f.AName, fmt.Sprint(f.A)) + "–" + cmp.Or(f.BName, fmt.Sprint(f.B)), f.Factor, f.At, f.Until}
}

func switchFault(f report.SwitchFault) fault { return fault{place: f.Name, at: f.At, until: f.Until} }

func (f fault) String() string {
	switch {
	case f.factor > 0 && f.until > 0:
		return fmt.Sprintf("%s at %s from %s to %s", f.place, factor(f.factor), duration(f.at), duration(f.until))
	case f.factor > 0 && f.at > 0:
		return fmt.Sprintf("%s at %s from %s", f.place, factor(f.factor), duration(f.at))
	case f.factor > 0:
		return fmt.Sprintf("%s at %s", f.place, factor(f.factor))
	case f.until > 0:
		return fmt.Sprintf("%s from %s to %s", f.place, duration(f.at), duration(f.until))
	default:
		return fmt.Sprintf("%s at %s", f.place, duration(f.at))
	}
}

func wordedBy[T any](convert func(T) fault) func([]T) string {
	return func(list []T) string { return joined(list, ", ", func(f T) string { return convert(f).String() }) }
}

func faultsUnder[T any](settings map[string]json.RawMessage, key string, convert func(T) fault) (faults []fault) {
	var list []T
	_ = json.Unmarshal(settings[key], &list) // the table of settings shows what is no such list
	for _, f := range list {
		faults = append(faults, convert(f))
	}
	return faults
}

// faultRow is a row of the timeline: the faults of one link or switch.
type faultRow struct {
	Place string
	Marks []faultMark
}

type faultMark struct {
	Class, Title string
	Start, Width float64 // shares of the run
}

// mostFaultRows keeps the ranks in sight. The last row takes all further places.
const mostFaultRows = 16

// faultsOf returns the faults in a run's settings, by time.
func faultsOf(given map[string]json.RawMessage) []fault {
	faults := slices.Concat(
		faultsUnder(given, "slow_links", linkFault), faultsUnder(given, "link_down", linkFault),
		faultsUnder(given, "fail_links", linkFault), faultsUnder(given, "fail_switches", switchFault))
	slices.SortStableFunc(faults, func(a, b fault) int { return cmp.Compare(a.at, b.at) })
	return faults
}

// faultRows returns the faults that held at some time of a run, by that run's clock.
func faultRows(r *run) (rows []faultRow) {
	for _, f := range r.faults {
		from, to := max(f.at-r.start, 0), min(cmp.Or(f.until, engine.Never)-r.start, r.Finish)
		if from >= to {
			continue
		}
		i := slices.IndexFunc(rows, func(row faultRow) bool { return row.Place == f.place })
		if i < 0 && len(rows) < mostFaultRows {
			i, rows = len(rows), append(rows, faultRow{Place: f.place})
		} else if i < 0 {
			i = mostFaultRows - 1
			rows[i].Place = "other places"
		}
		mark := faultMark{"down", f.String(), share(from, r.Finish), share(to-from, r.Finish)}
		if r.start > 0 {
			mark.Title += ", by the clock of all jobs"
		}
		if f.factor > 0 {
			mark.Class = "slow"
		}
		rows[i].Marks = append(rows[i].Marks, mark)
	}
	return rows
}
