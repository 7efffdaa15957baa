package sweep

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"
)

const lockRetry = 100 * time.Millisecond

// openLocked opens a file once no other process has it locked, and calls onWait,
// unless nil, if it has to wait. A child that writes to the file shares the lock,
// which so lasts for as long as the child does, even if the sweep is killed.
func openLocked(ctx context.Context, path string, flag int, onWait func()) (*os.File, error) {
	file, err := os.OpenFile(path, flag, 0o666)
	if err != nil {
		return nil, err
	}
	// Any other error is that of a file system without locks. There a point may
	// run twice, with the same result.
	for errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		if onWait != nil {
			onWait()
			onWait = nil
		}
		select {
		case <-ctx.Done():
			file.Close()
			return nil, context.Cause(ctx)
		case <-time.After(lockRetry):
		}
	}
	return file, nil
}
