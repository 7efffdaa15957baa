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

// tempBeside does not clean the path, as "link/.." need not lead back.
func tempBeside(path string) string {
	folder, _ := filepath.Split(path)
	return folder + tempName()
}

func hostPrefix() string {
	host, _ := os.Hostname() // without a name, all such hosts count as one
	return ".weft-" + url.PathEscape(host) + "@"
}

// Recover clears up after the dead processes of this host that wrote to a
// folder: it completes a Replace that one had begun, and deletes their temporary
// files. It is housekeeping, so it reports no failure.
func Recover(dir string) {
	paths := abandoned(dir)
	for _, path := range paths {
		if strings.HasSuffix(path, journalSuffix) {
			resume(dir, path)
		}
	}
	if len(paths) > 0 { // resume may have moved earlier files to such names
		paths = abandoned(dir)
	}
	for _, path := range paths {
		_ = os.Remove(path)
	}
}

func abandoned(dir string) (paths []string) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(0)
	prefix := hostPrefix()
	for _, name := range names {
		rest, ours := strings.CutPrefix(name, prefix)
		if owner, _, _ := strings.Cut(rest, "-"); ours && isDead(owner) {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}

func isDead(process string) bool {
	id, err := strconv.Atoi(process)
	return err == nil && id > 0 && errors.Is(syscall.Kill(id, 0), syscall.ESRCH) // signal 0 only asks
}
