// Package nccllog reads the output of nccl-tests as launchers and terminals leave it,
// and works out which test each table is of.
package nccllog

import (
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weftsim/weft/internal/textfile"
)

// maxEntries bounds the rows and the listed devices of a file together.
const maxEntries = 1 << 20

// Table is the rows of one test, with what the lines around them say.
type Table struct {
	File string
	Line int   // of the first row
	Rows []Row // without those of size 0

	columns
	program     string   // as the test names itself, without "_perf"
	mentions    []string // the programs that earlier lines name, as in an echoed command
	devices     map[int]device
	loggedRanks int // as NCCL's messages last gave them
}

var (
	testBoundary = regexp.MustCompile(`Collective test (starting|concluded): *(\w+)`)
	mention      = regexp.MustCompile(`(\w+)_perf`)
	header       = regexp.MustCompile(`\bsize\s+count\s+type\b.*`)
	deviceLine   = regexp.MustCompile(`\bRank +(\d{1,7}) +(?:Group +(\d+) +)?Pid +\d+ +on +(\S+) +device +(\d+ +\[[^\]]*\]) *(.*)`)
	outOfBounds  = regexp.MustCompile(`Out of bounds values *: *(\d+)`)
	ranksMessage = regexp.MustCompile(` n[rR]anks (\d{1,7}) `)
)

type reader struct {
	textfile.Report
	tables  []Table
	table   Table
	entries int

	unfinished  *rowText // a row that a later line may continue
	hasSettings bool     // the table's "nThread" line has been read
	hasEnded    bool     // so has its footer
	isFaulted   bool     // its wrong data has been reported
	// These two come before the table that they belong to.
	mentions    []string
	loggedRanks int
}

// Read returns the tables of a log, called name in messages. A log without any is an error.
func Read(name string, r io.Reader) (tables []Table, warnings []string, err error) {
	log := reader{Report: textfile.Report{File: name}}
	if err := textfile.EachLine(name, r, log.readLine); err != nil {
		return nil, nil, err
	}
	if log.endTable(); len(log.tables) == 0 {
		log.Errorf(0, "found no table of nccl-tests, expected rows of size, count, type, time, algbw and busbw, as all_reduce_perf prints them")
	}
	if log.Failed() {
		return nil, log.Warnings(), log.Err()
	}
	return log.tables, log.Warnings(), nil
}

func (r *reader) readLine(number int, line string) (goOn bool) {
	line, message, isTorn := cutMessage(undecorated(line))
	if strings.Contains(message, "anks ") {
		if match := ranksMessage.FindStringSubmatch(message); match != nil {
			r.loggedRanks, _ = strconv.Atoi(match[1]) // of at most seven digits
		}
	}
	if strings.TrimSpace(line) != "" && !r.readRow(number, line, isTorn) {
		r.readRemark(number, line)
	}
	if r.entries > maxEntries {
		r.Errorf(number, "the file is past the limit of %d rows and devices", maxEntries)
	}
	return !r.Failed()
}

// readRow takes the start of a row, or more of one that other output has interrupted.
func (r *reader) readRow(number int, line string, isTorn bool) (isRow bool) {
	if match := findRowStart(line); match != nil {
		r.endRow()
		r.unfinished = &rowText{strings.Fields(line[match[2]:]), number, len(strings.Fields(line[:match[2]]))}
	} else if more := r.continuation(line); len(more) > 0 {
		r.unfinished.fields = append(r.unfinished.fields, more...)
	} else {
		return false
	}
	if isTorn || r.unfinished.isWhole(r.table.columns) {
		r.endRow()
	}
	return true
}

// continuation returns a line's figures if they are at least those of one place.
func (r *reader) continuation(line string) []string {
	if r.unfinished == nil {
		return nil
	}
	fields := strings.Fields(line)
	fields = fields[min(r.unfinished.prefixFields, len(fields)):]
	if len(fields) < usualPerPlace || !areFigures(fields[:usualPerPlace]) {
		return nil
	}
	// Other output comes between places. A row that stops within one was cut.
	if _, figures := r.unfinished.split(); len(figures)%max(r.table.perPlace, usualPerPlace) != 0 {
		return nil
	}
	return fields
}

func (r *reader) endRow() {
	text := r.unfinished
	if r.unfinished = nil; text == nil {
		return
	}
	row, ok := text.row(r.table.columns)
	switch {
	case !ok:
		r.Warnf(text.line, "the row is cut short or garbled, and is left out")
		return
	case row.Bytes == 0:
		return
	case !row.addsUp() && !text.isWhole(r.table.columns):
		r.Warnf(text.line, "the row is cut short, and its time does not give its algbw; it is left out")
		return
	case !row.addsUp():
		r.Warnf(text.line, "the row's size and time do not give its algbw; the time is taken as it stands, in µs")
	}
	r.addRow(text.line, row)
}

func (r *reader) addRow(line int, row Row) {
	if r.isOfAnotherTest(row) {
		r.endTable()
	}
	if t := &r.table; len(t.Rows) == 0 {
		t.File, t.Line, t.mentions, t.loggedRanks = r.File, line, r.mentions, r.loggedRanks
		r.mentions, r.loggedRanks = nil, 0
	}
	r.table.Rows, r.entries = append(r.table.Rows, row), r.entries+1
	if row.hasWrongData(r.table.columns) {
		r.reportWrongData(line)
	}
}

// isOfAnotherTest finds the seams in a file whose headers have been filtered out.
func (r *reader) isOfAnotherTest(row Row) bool {
	rows := r.table.Rows
	if len(rows) == 0 {
		return false
	}
	last := rows[len(rows)-1]
	if r.table.program != "" || r.table.perPlace > 0 {
		return r.hasEnded || row.Bytes < last.Bytes && row.signature != last.signature
	}
	return r.hasEnded || row.Bytes < last.Bytes || row.signature != last.signature
}

func (r *reader) reportWrongData(line int) {
	if !r.isFaulted {
		r.Warnf(line, "the test found wrong data, so the cluster may be faulty; its times are used all the same")
	}
	r.isFaulted = true
}

// readRemark takes any line that is no row.
func (r *reader) readRemark(number int, line string) {
	if !containsAny(line, "Rank ", " count ", "Collective test ", "Out of bounds ", "nThread ", "_perf") {
		return
	}
	if match := deviceLine.FindStringSubmatch(line); match != nil {
		r.leaveRows()
		if r.table.devices == nil {
			r.table.devices = map[int]device{}
		}
		rank, _ := strconv.Atoi(match[1]) // of at most seven digits
		r.table.devices[rank], r.entries = device{match[2], match[3], match[4], strings.TrimSpace(match[5])}, r.entries+1
	} else if names := header.FindString(line); names != "" {
		r.leaveRows()
		r.table.columns = readHeader(strings.Fields(names))
	} else if match := testBoundary.FindStringSubmatch(line); match != nil {
		if r.endRow(); match[1] == "starting" {
			r.endTable()
		}
		r.table.program, _, _ = strings.Cut(match[2], "_perf")
		if match[1] == "concluded" {
			r.endTable()
		}
	} else if match := outOfBounds.FindStringSubmatch(line); match != nil {
		if r.endRow(); match[1] != "0" {
			r.reportWrongData(number)
		}
		r.hasEnded = true
	} else if strings.Contains(line, "nThread ") {
		if r.leaveRows(); r.hasSettings { // of a test that printed no row
			r.endTable()
		}
		r.hasSettings = true
	} else if match := mention.FindStringSubmatch(line); match != nil {
		const mostMentions = 16
		if len(r.mentions) < mostMentions && !slices.Contains(r.mentions, match[1]) {
			r.mentions = append(r.mentions, match[1])
		}
	}
}

// containsAny spares most lines of a long log the patterns, which take far longer.
func containsAny(line string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(line, word) })
}

// leaveRows is for a line that stands above a table's rows.
func (r *reader) leaveRows() {
	if r.endRow(); len(r.table.Rows) > 0 || r.hasEnded {
		r.endTable()
	}
}

func (r *reader) endTable() {
	if r.endRow(); len(r.table.Rows) > 0 {
		r.tables = append(r.tables, r.table)
	}
	r.table, r.hasSettings, r.hasEnded, r.isFaulted = Table{}, false, false, false
}
