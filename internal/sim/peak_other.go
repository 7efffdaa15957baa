//go:build !linux

package sim

import "syscall"

// PeakMemoryBytes returns the largest resident size that this program has had, or
// 0 if that is unknown.
func PeakMemoryBytes() int64 {
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) != nil {
		return 0
	}
	return PeakBytes(&usage)
}
