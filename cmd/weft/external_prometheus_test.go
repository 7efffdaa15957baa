package main

import (
	"os/exec"
	"strings"
	"testing"
)

const prometheusExample = "../../examples/prometheus/"

func promtool(t *testing.T, input string, args ...string) string {
	t.Helper()
	command := exec.Command(requireProgram(t, "promtool"), args...)
	command.Stdin = strings.NewReader(input)
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("promtool %v: %v\n%s", args, err, output)
	}
	return string(output)
}

func TestExternalPromtoolAcceptsTheExample(t *testing.T) {
	if output := promtool(t, "", "check", "config", prometheusExample+"prometheus.yml"); !strings.Contains(output, "1 rules found") {
		t.Errorf("the config does not load the alert:\n%s", output)
	}
	promtool(t, "", "test", "rules", prometheusExample+"alerts_test.yml")
}
