package nccllog

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/weftsim/weft/collectives"
)

const (
	newHeader = "#  size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n"
	// threeRows is an all-reduce on 16 ranks.
	threeRows = "           8             2     float     sum      -1    31.25    0.00    0.00      0    30.00    0.00    0.00      0\n" +
		"     1000000        250000     float     sum      -1    125.0    8.00   15.00      0    100.0   10.00   18.75      0\n" +
		"  4000000000    1000000000     float     sum      -1    20000  200.00  375.00      0    20000  200.00  375.00      0\n"
	footer = "# Out of bounds values : 0 OK\n# Avg bus bandwidth    : 130\n"
)

func threeTimes() []float64 { return []float64{31.25, 125, 20000} }

func deviceList(hosts ...string) (text string) {
	slots := map[string]int{}
	for rank, host := range hosts {
		text += fmt.Sprintf("#  Rank %2d Group  0 Pid 7 on %s device %d [0x1b] NVIDIA H200\n", rank, host, slots[host])
		slots[host]++
	}
	return text
}

func read(t *testing.T, name, log string) (tables []Table, warnings string) {
	t.Helper()
	tables, list, err := Read(name, strings.NewReader(log))
	if err != nil {
		t.Fatalf("%v, in\n%s", err, log)
	}
	return tables, strings.Join(list, "\n")
}

func timesOf(tables []Table) (times []float64) {
	for _, table := range tables {
		for _, row := range table.Rows {
			times = append(times, row.Microseconds)
		}
	}
	return times
}

func TestEveryDressOfALogGivesItsTimes(t *testing.T) {
	plain := newHeader + threeRows + footer
	behind := func(prefix, log string) string {
		return regexp.MustCompile(`(?m)^`).ReplaceAllLiteralString(log, prefix)
	}
	interrupted := func(host string) string {
		message := host + ":41:97 [3] NCCL INFO Connected all rings\n"
		return strings.NewReplacer("      -1", "      -1"+message+message, "15.00      0", "15.00      0"+message).Replace(plain)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	for name, log := range map[string]string{
		"plain":                   plain,
		"no header":               threeRows,
		"srun":                    behind(" 0: ", plain),
		"mpirun":                  behind("[1,0]<stdout>:", plain),
		"mpirun, in mid-row":      strings.ReplaceAll(plain, "-1", "-1[job-7@1,0]<stdout>:"),
		"kubectl":                 behind("[pod/launcher-5/mpi] 2026-03-01T10:00:00.123Z ", plain),
		"seconds":                 behind("1772359200 ", plain),
		"CRLF and a mark":         "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"from a page":             strings.ReplaceAll(plain, " ", "\u00a0"),
		"UTF-16":                  utf16,
		"colours":                 strings.ReplaceAll(behind("\x1b[32m", plain), "125.0", "\x1b[1m125.0\x1b[0m"),
		"messages":                interrupted("node-1"),
		"messages, numeric host":  interrupted("10-0-0-7"),
		"messages, stamped":       interrupted("[2026-03-01 10:00:00] node-1"),
		"messages behind srun":    behind("0: ", interrupted("summit3")),
		"no root":                 strings.ReplaceAll(threeRows, "-1", ""),
		"neither redop nor root":  strings.NewReplacer("-1", "", "sum", "").Replace(threeRows),
		"errors":                  strings.ReplaceAll(threeRows, "0      0", "0  2e-07"),
		"exponent":                strings.ReplaceAll(plain, " 20000", " 2.0e+04"),
		"size 0":                  "0 0 float sum -1 0.00 -nan -nan 0 9.1 0.00 0.00 0\n" + threeRows,
		"time stamps on the rows": strings.ReplaceAll(plain, "0\n", "0 2026-03-01 10:00:00\n"),
	} {
		if tables, warnings := read(t, "log", log); len(tables) != 1 || !slices.Equal(timesOf(tables), threeTimes()) || warnings != "" {
			t.Errorf("%s: got %d tables with %v and warnings %q", name, len(tables), timesOf(tables), warnings)
		}
	}
}

func TestACutAnywhereMisreadsNothing(t *testing.T) {
	for _, rows := range []string{threeRows, strings.ReplaceAll(threeRows, "-1", ""), strings.NewReplacer("sum", "", "-1", "3").Replace(threeRows)} {
		for _, sequel := range []string{"", "\n", "node7:1:2 [0] NCCL WARN lost\n 5.5 0.00 0.00 0\n", "7:1:2 [0] NCCL INFO x\n", "srun: error: task 3 was killed\n"} {
			for end := range len(rows) {
				tables, _, _ := Read("log", strings.NewReader(rows[:end]+sequel))
				times := slices.DeleteFunc(timesOf(tables), func(time float64) bool { return time == 5.5 && !strings.Contains(rows[:end], ".") })
				if !slices.Equal(times, threeTimes()[:len(times)]) || len(times) < strings.Count(rows[:end], "\n") {
					t.Fatalf("got %v from\n%s", times, rows[:end]+sequel)
				}
			}
		}
	}
}

func TestDoubtfulRowsAreReported(t *testing.T) {
	for log, want := range map[string]string{
		threeRows + "8000000000 2000000000 float sum -1 400":          "log:4: the row is cut short",
		strings.Replace(threeRows, "15.00      0", "15.00     12", 1): "log:2: the test found wrong data",
		threeRows + "# Out of bounds values : 2 FAILED\n":             "log:4: the test found wrong data",
		strings.Replace(threeRows, "125.0", "250.0", 1):               "log:2: the row's size and time do not give its algbw",
	} {
		if tables, warnings := read(t, "log", log); len(timesOf(tables)) != 3 || !strings.HasPrefix(warnings, want) {
			t.Errorf("got %v and %q, want 3 rows and %q", timesOf(tables), warnings, want)
		}
	}
}

func TestFilesWithoutATableAreRefused(t *testing.T) {
	for log, want := range map[string]string{
		"":                               "log: found no table",
		deviceList("a", "b") + newHeader: "log: found no table",
		"\x1f\x8b\x08\x00":               "compressed with gzip",
		strings.Repeat("x", 9<<20):       "log:1: the line is longer",
	} {
		if _, _, err := Read("log", strings.NewReader(log)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestATableInheritsNothingFromAnother(t *testing.T) {
	crashed := "# Collective test starting: reduce_perf\n# nThread 1 nGpus 1\n" + deviceList("a", "b", "c")
	named := "# Collective test starting: sendrecv_perf\n" + deviceList("a", "b") + newHeader + threeRows + threeRows + footer
	tables, _ := read(t, "log", crashed+"# nThread 1 nGpus 1\n"+threeRows+named+threeRows+threeRows+"# Collective test concluded: all_reduce_perf\n")
	var got []string
	for _, table := range tables {
		got = append(got, fmt.Sprintf("%s/%d/%d", table.program, len(table.devices), len(table.Rows)))
	}
	if want := []string{"/0/3", "sendrecv/2/6", "/0/3", "all_reduce/0/3"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestIdentify(t *testing.T) {
	// row has 1.6 GB in 10 ms, which is 160 GB/s.
	row := func(shares int, labels string, bus float64, check, inPlaceCheck string) string {
		return fmt.Sprintf("1600000000 %d float %s 10000 160.00 %.2f %s 10000 160.00 %[3]f %[5]s\n", 400_000_000/shares, labels, bus, check, inPlaceCheck)
	}
	unchecked, broadcast := row(8, "none -1", 140, "N/A", "N/A"), row(1, "none 0", 160, "0", "0")
	for _, c := range []struct {
		file, log string
		hints     Hints
		want      string
	}{
		{log: threeRows, want: "all_reduce from its columns, 16 from busbw/algbw"},
		{log: deviceList("a", "a") + threeRows, want: "16 from busbw/algbw"},
		{log: row(8, "sum -1", 140, "0", "0"), want: "reduce_scatter from its columns, 8 from size/count"},
		{log: row(8, "none -1", 140, "0", "0"), want: "all_gather from its columns"},
		{log: row(8, "none -1", 140, "0", "N/A"), want: "alltoall from its columns"},
		{log: "1600000000 50000000 float 10000 140.00 140.00 0e+00 10000 140.00 140.00 0e+00", want: "all_gather from its columns, 8"},
		{log: unchecked, want: "could be of all_gather or of alltoall; say which with --op"},
		{log: unchecked, file: "alltoall/AllGather-8.txt", want: "all_gather from the file's name"},
		{log: "+ srun build/alltoall_perf -b 8\n" + unchecked, want: "alltoall from a command in the log"},
		{log: unchecked, file: "all_gather", hints: Hints{Op: new(collectives.AllToAll)}, want: "alltoall from the flag"},
		{log: row(1, "sum -1", 160, "0", "0"), want: "all_reduce from its columns, 2 from busbw/algbw"},
		{log: row(1, "sum -1", 160, "0", "N/A"), want: "sendrecv from its columns, 2048 assumed from the cluster"},
		{log: deviceList("a", "a", "b") + row(1, "sum -1", 160, "N/A", "N/A"), want: "sendrecv from its columns, 3 as listed [2 1]"},
		{log: broadcast, hints: Hints{Ranks: 4}, want: "broadcast from its columns, 4 from the flag"},
		{log: "n:1:1 [0] NCCL INFO comm 0x1 rank 0 nranks 24 cudaDev 0\n" + broadcast, want: "24 from NCCL's messages"},
		{log: strings.ReplaceAll(deviceList("a", "b", "a", "b"), " b ", " a ") + broadcast, want: "4 as listed [2 2]"},
		{log: row(1, "sum -1", 318.75, "0", "0"), want: "256 from busbw/algbw, in whole servers"},
		{log: row(1, "sum -1", 319.69, "0", "0"), want: "say how many with --ranks"},
		{log: row(1, "sum -1", 319.96, "0", "0"), want: "expected at most the cluster's 2048 GPUs"},
		{log: row(1, "sum -1", 0, "0", "0"), want: "no model of a test on one rank"},
		{log: row(1, "sum 0", 160, "0", "0"), want: "no model of reduce"},
		{log: row(8, "none 0", 140, "0", "0"), want: "no model of gather or scatter"},
		{log: row(8, "-1", 160, "0", "0"), want: "no model of hypercube"},
		{log: "# Collective test starting: scatter_perf\n" + threeRows, want: `no model of "scatter"`},
		{log: strings.ReplaceAll(newHeader, "time", "cputime") + threeRows, want: "no model of the host's time"},
		{log: strings.Replace(deviceList("a", "a"), "Group  0", "Group  1", 1) + broadcast, want: "no model of a test that is split"},
		{log: deviceList("a", "b", "a", "b") + row(1, "sum -1", 160, "0", "N/A"), want: "no model of sendrecv with ranks"},
	} {
		tables, _ := read(t, c.file, c.log)
		c.hints.GPUs, c.hints.GPUsPerServer = 2048, 8
		test, err := Identify(&tables[0], c.hints)
		got := fmt.Sprintf("%s %s, %d %s %v", test.Op, test.OpSource, test.Ranks, test.RankSource, test.PerHost)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) || errors.Is(err, ErrNoModel) != strings.HasPrefix(c.want, "no model") {
			t.Errorf("got %q, want %q, from\n%s", got, c.want, c.log)
		}
	}
}

func TestTabsKeepTheDevices(t *testing.T) {
	tables, _ := read(t, "log", strings.ReplaceAll(deviceList("a", "b")+newHeader+threeRows, " ", "\t"))
	if got := listedRanks(tables[0].devices); got != 2 {
		t.Errorf("got %d ranks, want 2", got)
	}
}

func TestEveryTypeStartsARow(t *testing.T) {
	for name := range strings.FieldsSeq("int8 uint8 int32 uint32 int64 uint64 half float double bfloat16 f8e4m3 f8e5m2 fp8_e4m3") {
		if findRowStart("8 2 "+name+" sum") == nil {
			t.Errorf("%s starts no row", name)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("# Collective test starting: alltoall_perf\n" + deviceList("a", "b") + newHeader + threeRows + footer)
	f.Add("0: 64 2 half none -1n:1:1 [0] NCCL INFO nranks 16 \n0: 1.5 0.04 0.04 N/A\n[1,0]<stdout>: 1 1 int8 0 1e3 0 0 0")
	f.Fuzz(func(t *testing.T, log string) {
		tables, _, err := Read("log", strings.NewReader(log))
		if (err == nil) == (len(tables) == 0) {
			t.Fatalf("got %d tables and the error %v", len(tables), err)
		}
		for _, table := range tables {
			if slices.ContainsFunc(table.Rows, func(r Row) bool { return r.Bytes < 1 || !(r.Microseconds > 0) }) {
				t.Fatalf("got the rows %v", table.Rows)
			}
			if test, err := Identify(&table, Hints{GPUs: 64, GPUsPerServer: 8}); err == nil && test.Ranks < 2 {
				t.Fatalf("got %d ranks", test.Ranks)
			}
		}
	})
}
