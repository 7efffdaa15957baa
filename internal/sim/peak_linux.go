package sim

import "github.com/prometheus/procfs"

// PeakMemoryBytes returns the largest resident size that this program has had, or
// 0 if that is unknown. Linux's getrusage would count the parent's too, as its
// figure lasts through exec.
func PeakMemoryBytes() int64 {
	self, err := procfs.Self()
	if err != nil {
		return 0
	}
	status, _ := self.NewStatus() // which is empty after an error
	return int64(status.VmHWM)
}
