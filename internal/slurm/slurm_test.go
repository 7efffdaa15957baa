package slurm

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOptionsThatPass(t *testing.T) {
	for typed, want := range map[string]string{
		"-p cpu --mem 4G --time=1:00 -N1":    "-p cpu --mem 4G --time=1:00 -N1",
		"-pDebug -J -D --comment --chdir":    "-pDebug -J -D --comment --chdir",
		"--part cpu --exclusive --nice=5 -k": "--part cpu --exclusive --nice=5 -k",
		"-Hvp cpu --wait -W":                 "-H -v -p cpu",
		"--wait-all-nodes 1 --qos high":      "--wait-all-nodes 1 --qos high",
		"--site-image x --site-switch -Z y":  "--site-image=x --site-switch -Zy",
	} {
		if got, err := ParseOptions(strings.Fields(typed)); err != nil || strings.Join(got.words, " ") != want {
			t.Errorf("%s: got %q and %v, want %s", typed, got.words, err, want)
		}
	}
}

func TestOptionsThatAreRefused(t *testing.T) {
	for want, lines := range map[string][]string{
		"--chdir":       {"-D x", "-Dx", "-HDx", "--chdir x", "--chd=x", "--ch x", "-p cpu -D x", "--site-switch --chd=x"},
		"--array":       {"-a1-3", "--arr=1", "--a 1"},
		"--output":      {"-ox", "--out=x"},
		"--wrap":        {"--wr=true"},
		"--quiet":       {"-vQ", "--qui"},
		"--test-only":   {"--test"},
		"no job would":  {"-h", "--usage", "-V"},
		"stray":         {"x", "-p cpu x", "--mem=4G x", "--hold x", "-H x", "--exclusive x", "--nice 5", "-- x", "-", "-N1 : -N2", "--site-image a b"},
		"needs a value": {"-p", "--mem=1G --comment", "-Hp"},
	} {
		for _, typed := range lines {
			if _, err := ParseOptions(strings.Fields(typed)); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want %q", typed, err, want)
			}
		}
	}
}

// standIn makes a script the only program on the path.
func standIn(t *testing.T, program, script string) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, program), []byte("#!/bin/sh\n"+script), 0o777); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
}

func TestMaxArrayTasks(t *testing.T) {
	t.Setenv("SBATCH_CLUSTERS", "")
	standIn(t, "scontrol", `case $1 in
		show) echo 'MaxArraySize            = 40001';;
		--clusters=small) echo 'MaxArraySize = 500'; echo 'SchedulerParameters = defer,max_array_tasks=64';;
		--clusters=off) echo 'MaxArraySize = 0';;
		--clusters=large) echo 'MaxArraySize = 4000001';;
		*) echo 'no such cluster' >&2; exit 1;;
	esac`)
	for typed, want := range map[string]int{"": 40001, "-Mlarge": 4000001, "--clusters large,small": 64, "-M off": 0, "-M none": -1} {
		options, _ := ParseOptions(strings.Fields(typed))
		if got, err := MaxArrayTasks(t.Context(), options); (err != nil) != (want < 0) || got != max(want, 0) {
			t.Errorf("%q: got %d and %v, want %d", typed, got, err, want)
		}
	}
}

func TestStatus(t *testing.T) {
	t.Setenv("SQUEUE_STATES", "PENDING")
	standIn(t, "squeue", `case "$SQUEUE_STATES$1 $2" in
		'--clusters=far --jobs=7') printf 'CLUSTER: far\n2 PENDING /a b\n0 RUNNING /a b\n';;
		--jobs=8*) echo 'slurm_load_jobs error: Invalid job id specified' >&2; exit 1;;
		*) echo 'slurm_load_jobs error: Unable to contact slurm controller' >&2; exit 1;;
	esac`)
	job, _ := ReadReceipt([]byte("sbatch: 12 hours are left in the account\n7;far\n"))
	if got, err := job.Status(t.Context()); err != nil || got.Dir != "/a b" || !maps.Equal(got.Started, map[int]bool{0: true, 2: false}) {
		t.Errorf("got %+v and %v", got, err)
	}
	if got, err := (Job{ID: "8"}).Status(t.Context()); err != nil || len(got.Started) > 0 {
		t.Errorf("a forgotten job: got %+v and %v", got, err)
	}
	if _, err := (Job{ID: "9"}).Status(t.Context()); err == nil {
		t.Error("a job is taken to have ended while Slurm does not answer")
	}
}
