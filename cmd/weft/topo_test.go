package main

import (
	"os"
	"strings"
	"testing"
)

// runTopo runs the command in the working directory.
func runTopo(args string) (stdout, stderr string, err error) {
	var out, errOut strings.Builder
	app := newApp()
	app.Writer, app.ErrWriter = &out, &errOut
	err = app.Run(strings.Fields("weft topo " + args))
	return out.String(), errOut.String(), err
}

func TestTopoWritesTheFile(t *testing.T) {
	const generated = "DCN+DualToR_16g_8gps_200Gbps_H100"
	for _, c := range []struct{ args, file, stdout, stderr string }{
		{"-topo DCN+ --dt -g 16 -psn 2", generated, generated + "\n", ""},
		{"--topology DCN+ --dt --gpu=16 --psw_switch_num 2 -o mine", "mine", "", ""},
		{"-topo DCN+ --dt --ro -g 16 -psn 2 --output mine", "mine", "", "warning: --ro has no effect with -topo DCN+\n"},
	} {
		t.Chdir(t.TempDir())
		stdout, stderr, err := runTopo(c.args)
		if stdout != c.stdout || stderr != c.stderr || err != nil {
			t.Errorf("%s: got %q, %q, %v", c.args, stdout, stderr, err)
		}
		if text, err := os.ReadFile(c.file); !strings.HasPrefix(string(text), "22 8 2 4 52 H100\n") {
			t.Errorf("%s: got %.20q, %v", c.args, text, err)
		}
	}
}

func TestTopoRefusesBeforeWriting(t *testing.T) {
	t.Chdir(t.TempDir())
	for args, want := range map[string]string{
		"-g 12":           "expected a multiple of the 8 GPUs per server",
		"-g 16 cluster":   `found "cluster", expected a flag`,
		"--gpus 16":       "-gpus",
		"-o missing/file": "missing/file",
	} {
		_, _, err := runTopo(args)
		if exitStatus(err) != 2 || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want status 2 and %q", args, err, want)
		}
	}
	if entries, err := os.ReadDir("."); len(entries) > 0 || err != nil {
		t.Errorf("left behind: %v, %v", entries, err)
	}
}
