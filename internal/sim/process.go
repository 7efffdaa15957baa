package sim

import (
	"runtime"
	"runtime/debug"
	"syscall"
)

// Version returns the version of the module that the binary was built from.
func Version() string {
	if info, found := debug.ReadBuildInfo(); found {
		return info.Main.Version
	}
	return "unknown"
}

// PeakBytes returns the largest resident size in a process's usage.
func PeakBytes(usage *syscall.Rusage) int64 {
	if runtime.GOOS == "darwin" { // which counts in bytes, and Linux in KiB
		return usage.Maxrss
	}
	return usage.Maxrss << 10
}
