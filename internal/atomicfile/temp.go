package atomicfile

import (
	"crypto/rand"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// A temporary file's name holds the host and the process that write it, so that
// one which a kill has left can be told from one in use, in a shared folder too.
func tempName() string { return hostPrefix() + strconv.Itoa(os.Getpid()) + "-" + rand.Text() }

func hostPrefix() string {
	host, _ := os.Hostname() // without a name, all such hosts count as one
	return ".weft-" + url.PathEscape(host) + "@"
}

// RemoveAbandoned deletes the temporary files that dead processes of this host
// left in a folder. It is housekeeping, so it reports no failure.
func RemoveAbandoned(dir string) {
	folder, err := os.Open(dir)
	if err != nil {
		return
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(0)
	prefix := hostPrefix()
	for _, name := range names {
		rest, ours := strings.CutPrefix(name, prefix)
		if owner, _, _ := strings.Cut(rest, "-"); ours && isDead(owner) {
			_ = os.Remove(filepath.Join(dir, name))
		}
	}
}

func isDead(process string) bool {
	id, err := strconv.Atoi(process)
	return err == nil && id > 0 && errors.Is(syscall.Kill(id, 0), syscall.ESRCH) // signal 0 only asks
}
