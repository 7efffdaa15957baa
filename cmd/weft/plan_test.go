package main

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestPlanResumesAndSparesEarlierResults(t *testing.T) {
	f := newSweepFolder(t)
	plan := func(dir, top string) []string {
		return []string{"plan", "-w", "job.yaml", "-n", "cluster.yaml", "-o", dir, "-j", "1", "--top", top}
	}
	finish := func(dir, top string) (log string) {
		output, err := f.command("weft", plan(dir, top)...).CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return string(output)
	}
	results := func(dir string) string {
		return f.read(dir+"/results.csv") + f.read(dir+"/"+bestJobName) + f.read(dir+"/"+megatronName)
	}
	f.write("cluster.yaml", "gpu: H100\nservers: 1\ngpus_per_server: 2\n")
	f.write("job.yaml", "model: {model_type: llama, n_layer: 2, n_embd: 512, n_head: 8, vocab_size: 99}\nsequence_length: 512\nglobal_batch: 2\n")
	finish("unbroken", "5")
	finish("out", "1")
	earlier, page := results("out"), f.read("out/report.html")

	// The plan cannot pass its last layout while another process holds that one's log.
	rows := strings.Split(strings.TrimSpace(f.read("unbroken/results.csv")), "\n")
	last, _, _ := strings.Cut(rows[len(rows)-1], ",")
	if err := os.Mkdir(filepath.Join(f.dir, "out", last), 0o777); err != nil {
		t.Fatal(err)
	}
	log, err := os.Create(filepath.Join(f.dir, "out", last, "log.txt"))
	if err != nil {
		t.Fatal(err)
	}
	if err := syscall.Flock(int(log.Fd()), syscall.LOCK_EX); err != nil {
		t.Fatal(err)
	}
	for _, stop := range []struct {
		signal syscall.Signal
		status int
	}{{syscall.SIGKILL, -1}, {syscall.SIGINT, 130}} {
		stopped := f.start(plan("out", "5")...)
		stopped.await("waiting for")
		if got := stopped.signal(stop.signal); got != stop.status || results("out") != earlier || f.read("out/report.html") != page {
			t.Fatalf("%v: got status %d and\n%swant %d and\n%s", stop.signal, got, results("out"), stop.status, earlier)
		}
	}
	if partial := f.read("out/results.partial.csv"); strings.Count(partial, ",unfinished,") != 1 {
		t.Errorf("got the partial table\n%swant one layout unfinished", partial)
	}

	log.Close()
	if output := finish("out", "5"); strings.Count(output, ": ok\n") != 1 || results("out") != results("unbroken") {
		t.Errorf("got\n%s%swant one run and\n%s", output, results("out"), results("unbroken"))
	}
}
