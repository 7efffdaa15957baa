package main

import (
	"os"
	"os/exec"
	"testing"
)

// requireProgram returns the path of a program that is no part of Go. Without
// it the test is skipped, or fails if WEFT_REQUIRE_TOOLS is set.
func requireProgram(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err == nil {
		return path
	}
	if _, required := os.LookupEnv("WEFT_REQUIRE_TOOLS"); required {
		t.Fatalf("WEFT_REQUIRE_TOOLS is set: %v", err)
	}
	t.Skip(err)
	return ""
}
