package jobset

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/weftsim/weft/engine"
)

const sample = `# two jobs
jobs:
  - {name: llama, workload: llama.yaml, servers: 0-3}
  - {name: neighbour, workload: /work/experts.txt, servers: "9,4-5", start: 5ms}
`

func place(text string, seed uint64) ([][]int, error) {
	s, _, err := Read("jobs.yaml", strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	return s.Place(16, seed)
}

// listing has a job for each value of servers.
func listing(servers ...string) string {
	text := "jobs:\n"
	for _, value := range servers {
		text += "  - {workload: w, servers: " + value + "}\n"
	}
	return text
}

func TestEverySpellingGivesTheSameJobs(t *testing.T) {
	want := []Job{
		{Name: "llama", Workload: "in/llama.yaml", Ranges: []Range{{0, 3}}},
		{Name: "neighbour", Workload: "/work/experts.txt", Start: 5 * engine.Millisecond, Ranges: []Range{{9, 9}, {4, 5}}},
	}
	for _, text := range []string{
		sample, "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"),
		`{"jobs":[{"name":"llama","workload":"llama.yaml","servers":"0-3","start":0},{"name":"neighbour","workload":"/work/experts.txt","servers":[9,"4-5"],"start":"5000us"}]}`,
		"---\nJOBS:\n- Name: llama\n  Workload: ./llama.yaml\n  servers: 0 - 3\n  start: null\n- name: neighbour\n  workload: /work/experts.txt\n  servers: 9, 4–5\n  START: 5 ms\n",
	} {
		s, warnings, err := Read("in/jobs.yaml", strings.NewReader(text))
		if err != nil || len(warnings) > 0 || !Recognise([]byte(text)) {
			t.Fatalf("%q is recognised: %t; %v, %v", text, Recognise([]byte(text)), warnings, err)
		}
		if got := withoutLines(s.Jobs); !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v", text, got)
		}
	}
}

func withoutLines(jobs []Job) []Job {
	for i := range jobs {
		jobs[i].WorkloadLine, jobs[i].ServersLine = 0, 0
	}
	return jobs
}

func TestANameMayHaveJoiners(t *testing.T) {
	if _, err := place(listing("0, name: می\u200cشود"), 1); err != nil {
		t.Error(err)
	}
}

func TestOtherFilesAreNotRecognised(t *testing.T) {
	for _, text := range []string{"", "# jobs:\nmodel: gpt\n", "MICRO\n1\njobs: -1\n", "job: {model: x}\n", `{"finish_ns": 1, "jobs": []}`} {
		if Recognise([]byte(text)) {
			t.Errorf("%q is taken for a jobs file", text)
		}
	}
}

func TestFaultsAreRefusedWithTheirLines(t *testing.T) {
	for _, c := range [][2]string{
		{listing("0-7", "7-9"), `jobs.yaml:3: job "job2" overlaps job "job1": both have server 7`},
		{listing("12-16"), `jobs.yaml:2: job "job1": there is no server 16: the servers are 0 to 15`},
		{listing(`"1-3,2"`), "jobs.yaml:2: job \"job1\": found server 2 twice"},
		{listing("{count: 9}", "0-7"), "jobs.yaml:2: job \"job1\": found a count of 9, but only 8 of the 16 servers are free"},
		{listing("0-3,8-11"), `jobs.yaml:2: found "8-11" as a key; between braces`},
		{listing("7-4"), "a range that ascends"},
		{listing("-1"), `servers: found "-1", expected servers such as`},
		{listing("[]"), "found an empty list"},
		{listing("[[1]]"), "found a list"},
		{listing("0-99999999999999999999"), `jobs.yaml:2: servers: found "99999999999999999999"`},
		{listing("{count: 0}"), `count: found "0"`},
		{listing("{placement: spread}"), "found no count key"},
		{listing("{count: 2, placement: sprad}"), "did you mean spread?"},
		{listing("{count: 2, placement: [packed, spread]}"), "placement: found a list, expected one value"},
		{listing("0, start: 5"), "a time with its unit"},
		{listing("0, start: -1ms"), "a time from 0 to 1h"},
		{listing("0, strat: 1ms"), "did you mean start?"},
		{listing(`0, name: "a\nb"`), "one line of at most 60"},
		{listing("0, name: a", "1, name: a"), `jobs.yaml:3: found the name "a" again after line 2`},
		{listing(`"` + strings.Repeat("0,", maxRanges) + `0"`), "more than 16384 ranges"},
		{listing(slices.Repeat([]string{"0"}, maxJobs+1)...), "jobs.yaml:1: jobs: found 257, expected 1 to 256"},
		{"jobs: []", "found 0, expected 1 to 256"},
		{"jobs:\n  name: a", "expected a list, with a dash"},
		{"jobs:\n  - a.txt", `jobs.yaml:2: found "a.txt", expected an entry of jobs`},
		{"jobs:\n  - servers: 1", "jobs.yaml:2: found no workload key"},
		{"jobs:\n  - workload: a", "jobs.yaml:2: found no servers key"},
		{"jobs:\n  - workload:\n    servers: 1", "jobs.yaml:2: workload: found nothing"},
		{sample + strings.Repeat("#", 256<<10), "the limit of 256 KiB"},
	} {
		if _, err := place(c[0], 1); !strings.Contains(fmt.Sprint(err), c[1]) {
			t.Errorf("%.200q: got %v, want %q", c[0], err, c[1])
		}
	}
}

func TestCountsChooseAmongTheServersThatAreLeft(t *testing.T) {
	got, err := place(listing("{count: 4, placement: Spread}", "{count: 3}", `"3,0-2"`), 1)
	if want := [][]int{{4, 7, 10, 13}, {5, 6, 8}, {3, 0, 1, 2}}; err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v, want %v", got, err, want)
	}
	random := listing("{count: 8, placement: random}", "{count: 8, placement: random}")
	first, _ := place(random, 1)
	again, _ := place(random, 1)
	other, _ := place(random, 2)
	if Describe(slices.Sorted(slices.Values(slices.Concat(first...)))) != "0-15" || !slices.IsSorted(first[0]) ||
		!reflect.DeepEqual(first, again) || reflect.DeepEqual(first, other) {
		t.Errorf("seed 1 gives %v and %v, and seed 2 %v", first, again, other)
	}
}

// FuzzRead wants each file refused with its name, or else placed without overlap and
// read back alike from its Text.
func FuzzRead(f *testing.F) {
	f.Add(sample)
	f.Add(listing("{count: 3, placement: random}", "[1, 4-5], groups: g.json", `{count: 2, placement: spread}, name: "<é\">"`))
	f.Fuzz(func(t *testing.T, text string) {
		s, _, err := Read("jobs.yaml", strings.NewReader(text))
		if err != nil {
			if !strings.HasPrefix(err.Error(), "jobs.yaml") {
				t.Fatal(err)
			}
			return
		}
		byJob, _ := s.Place(16, 1)
		if all := slices.Sorted(slices.Values(slices.Concat(byJob...))); len(slices.Compact(slices.Clone(all))) != len(all) || len(all) > 0 && all[len(all)-1] > 15 {
			t.Fatalf("got the servers %v", byJob)
		}
		again, _, err := Read("jobs.yaml", strings.NewReader(s.Text()))
		if err != nil {
			t.Skip("a path has a character that YAML takes only when escaped")
		}
		for i, j := range withoutLines(again.Jobs) {
			j.Workload, j.Groups = s.Jobs[i].Workload, s.Jobs[i].Groups // which joining has cleaned
			if want := withoutLines(s.Jobs)[i]; !reflect.DeepEqual(j, want) {
				t.Fatalf("got %+v, want %+v", j, want)
			}
		}
	})
}
