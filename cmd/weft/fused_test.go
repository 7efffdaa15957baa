package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// On arm64, Go makes one instruction of x*y+z, which rounds once where amd64 rounds twice.
// Only estimates and the checks of limits may do that.
func TestExternalCompilerFusesNoMultiplyAddInAModel(t *testing.T) {
	compile := exec.CommandContext(t.Context(), "go", "build", "-gcflags=-S", "../../netmodel/...", "../../collectives/internal/...", "../../internal/training")
	compile.Env = append(os.Environ(), "GOARCH=arm64", "CGO_ENABLED=0")
	output, err := compile.CombinedOutput()
	if err != nil || !strings.Contains(string(output), "\tFMULD\t") {
		t.Fatalf("no listing of arithmetic: %v: %.1000s", err, output)
	}
	for _, found := range regexp.MustCompile(`\((\S+\.go:\d+)\)\tFN?M(?:ADD|SUB)[DS]\t`).FindAllSubmatch(output, -1) {
		if line := string(found[1]); !strings.Contains(line, "/internal/program/") && !strings.Contains(line, "/internal/preflight/") {
			t.Errorf("%s: put float64() around the product", line)
		}
	}
}
