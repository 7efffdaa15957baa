// Package memory finds how much memory the process may take, and how much it needs
// for the data that it keeps in use.
package memory

import (
	"fmt"
	"math"
	"runtime/metrics"
	"syscall"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/prometheus/procfs"
)

const (
	// processBytes is the program itself, with Go's runtime and its smallest heap.
	processBytes = 17e6
	// A heap may grow by leastGCPercent between collections, or by headroomBytes
	// if that is more, but no more than by mostGCPercent.
	leastGCPercent = 20
	mostGCPercent  = 400
	headroomBytes  = 16e6
	// softShare of a limit is what the collector keeps to. The rest is for what it
	// cannot free in time.
	softShare = 0.9
)

// GCPercent returns the collector's setting for a heap with so many bytes in use.
func GCPercent(liveBytes float64) int {
	return int(min(max(100*headroomBytes/max(liveBytes, 1), leastGCPercent), mostGCPercent))
}

// Needed returns the memory that a process needs to keep so many bytes in use.
func Needed(liveBytes float64) float64 { return processBytes + liveBytes*(100+leastGCPercent)/100 }

// LiveBytes returns what the process kept in use at the last collection.
func LiveBytes() float64 {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	return float64(live[0].Value.Uint64())
}

// Limit is an amount of memory that must not be passed. The zero Limit is none.
type Limit struct {
	Bytes  int64
	Source string // completes "the 4 GB ...", as in "of this machine"
}

// Find returns the tightest of the limits on this process.
func Find() Limit {
	return tightest([]source{
		{"of this machine", memlimit.FromSystem}, {"of this cgroup", memlimit.FromCgroup}, {"that ulimit -v leaves", addressSpaceLeft},
	})
}

// source sets no limit if it gives an error, or math.MaxInt64 and above.
type source struct {
	name  string
	bytes func() (uint64, error)
}

func tightest(sources []source) (l Limit) {
	for _, s := range sources {
		if bytes, err := s.bytes(); err == nil && bytes < math.MaxInt64 && (l.Bytes == 0 || int64(bytes) < l.Bytes) {
			l = Limit{max(int64(bytes), 1), s.name}
		}
	}
	return l
}

// addressSpaceLeft leaves out the gigabyte or so that Go reserves as it starts. The
// heap begins at a random place in one arena of that, so it is sure of only a chunk
// there, and takes further arenas whole.
func addressSpaceLeft() (uint64, error) {
	const arenaBytes, chunkBytes = 64 << 20, 4 << 20
	const usableShare = 0.9 // as a large table cannot use the holes that others have left
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_AS, &limit); err != nil || limit.Cur >= math.MaxInt64 {
		return math.MaxUint64, err
	}
	self, err := procfs.Self()
	if err != nil {
		return 0, err
	}
	stat, err := self.Stat()
	left := limit.Cur - min(uint64(stat.VirtualMemory()), limit.Cur)
	return processBytes + chunkBytes + uint64(usableShare*float64(left-left%arenaBytes)), err
}

// SoftBytes returns the size at which the collector should work harder.
func (l Limit) SoftBytes() int64 { return int64(softShare * float64(l.Bytes)) }

// Allows reports whether a need is within the limit.
func (l Limit) Allows(neededBytes float64) bool {
	return l.Bytes == 0 || neededBytes <= float64(l.Bytes)
}

// IsReached reports whether the process keeps more in use than the limit has room for.
func (l Limit) IsReached() bool { return l.Bytes > 0 && !l.Allows(Needed(LiveBytes())) }

// String returns a phrase such as "the 8.6 GB of this cgroup".
func (l Limit) String() string { return fmt.Sprintf("the %s %s", Readable(float64(l.Bytes)), l.Source) }

// Readable writes an amount of memory as roughly as it can be known.
func Readable(bytes float64) string {
	switch {
	case bytes < 999.5e6:
		return fmt.Sprintf("%.0f MB", bytes/1e6)
	case bytes < 10e9:
		return fmt.Sprintf("%.2f GB", bytes/1e9)
	default:
		return fmt.Sprintf("%.1f GB", bytes/1e9)
	}
}
