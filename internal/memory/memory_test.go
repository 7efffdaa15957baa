package memory

import (
	"errors"
	"math"
	"testing"
)

func TestTightestLimitWinsAndIsNamed(t *testing.T) {
	of := func(name string, bytes uint64, err error) source {
		return source{name, func() (uint64, error) { return bytes, err }}
	}
	unread, unlimited := of("unread", 0, errors.New("no cgroup")), of("unlimited", math.MaxUint64, nil)
	limit := tightest([]source{of("of this machine", 16e9, nil), unread, of("of this cgroup", 2e9, nil), unlimited, of("equal", 2e9, nil)})
	if got := limit.String(); got != "the 2.00 GB of this cgroup" || !limit.Allows(2e9) || limit.Allows(2e9+1) {
		t.Errorf("got %s", got)
	}
	if none := tightest([]source{unread, unlimited}); !none.Allows(1e18) || none.IsReached() {
		t.Errorf("got %s, want no limit", none)
	}
	if exhausted := tightest([]source{of("used up", 0, nil)}); exhausted.Allows(2) {
		t.Error("a limit of nothing counts as none")
	}
}

func TestOnlyALargeHeapIsCollectedMoreOften(t *testing.T) {
	for liveBytes, want := range map[float64]int{0: 400, 8e6: 200, 16e6: 100, 32e6: 50, 80e6: 20, 1e12: 20} {
		if got := GCPercent(liveBytes); got != want {
			t.Errorf("%g bytes: got %d%%, want %d%%", liveBytes, got, want)
		}
	}
}

func TestReadable(t *testing.T) {
	for bytes, want := range map[float64]string{17.4e6: "17 MB", 999.6e6: "1.00 GB", 1.234e9: "1.23 GB", 24.56e9: "24.6 GB"} {
		if got := Readable(bytes); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
