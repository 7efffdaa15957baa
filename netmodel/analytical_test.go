package netmodel_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// bytePerNs is the link bandwidth of one byte in a nanosecond.
const bytePerNs = 1e9 / (1 << 30)

// analyticalUser sends its messages at time 0, and passes each delivery back a
// number of times.
type analyticalUser struct {
	site     netmodel.Site
	messages []netmodel.Message
	bounces  int
	log      []string
}

func (u *analyticalUser) Wake(int32, uint64) {
	for _, m := range u.messages {
		u.site.Send(m)
	}
}

func (u *analyticalUser) Sent(_ int32, tag uint64) {
	u.log = append(u.log, fmt.Sprintf("%d left at %d", tag, u.site.Now()))
}

func (u *analyticalUser) Delivered(m netmodel.Message) {
	u.log = append(u.log, fmt.Sprintf("%d came at %d", m.Tag, u.site.Now()))
	if u.bounces--; u.bounces >= 0 {
		m.From, m.To = m.To, m.From
		u.site.Send(m)
	}
}

func (u *analyticalUser) run(t *testing.T, pause engine.Pause, dimensions ...netmodel.AnalyticalDimension) error {
	network, err := netmodel.NewAnalytical(dimensions)
	if err != nil {
		t.Fatal(err)
	}
	u.site = network.Attach(0, u)
	network.WakeAt(0, 0, 0)
	return network.Run(engine.Never, pause)
}

func TestAnalyticalTimes(t *testing.T) {
	dimensions := []netmodel.AnalyticalDimension{
		{Shape: netmodel.RingShape, Size: 5, Links: 5, LinkLatency: 100, LinkBandwidth: bytePerNs, RouterLatency: 9},
		{Shape: netmodel.MeshShape, Size: 3, Links: 5, LinkLatency: 30.9, LinkBandwidth: bytePerNs, NICLatency: 2},
		{Shape: netmodel.SwitchShape, Size: 2, Links: 1, LinkLatency: 500, LinkBandwidth: 1, NICLatency: 10, RouterLatency: 7},
	}
	for _, c := range []struct {
		to            int32
		left, arrived int
	}{
		{1, 1000, 1100}, {2, 1000, 1200}, {4, 1000, 1100}, // four links of five, the shorter way round
		{12, 2000, 2034}, // two links to each peer; the lower dimension is not charged
		{29, 3725, 4752}, // in units of 2^30 bytes a second
	} {
		u := analyticalUser{messages: []netmodel.Message{{To: c.to, Bytes: 4000}}}
		want := []string{fmt.Sprint("0 left at ", c.left), fmt.Sprint("0 came at ", c.arrived)}
		if err := u.run(t, nil, dimensions...); err != nil || !slices.Equal(u.log, want) {
			t.Errorf("to rank %d: got %q and %v, want %q", c.to, u.log, err, want)
		}
	}
}

func analyticalPair() netmodel.AnalyticalDimension {
	return netmodel.AnalyticalDimension{Shape: netmodel.MeshShape, Size: 2, Links: 1, LinkLatency: 5, LinkBandwidth: bytePerNs}
}

func TestAnalyticalMessagesDoNotContendAndKeepTheirOrder(t *testing.T) {
	u := analyticalUser{messages: []netmodel.Message{{To: 1, Bytes: 10, Tag: 9}, {To: 1, Bytes: 10, Tag: 3}}}
	want := []string{"9 left at 10", "3 left at 10", "9 came at 15", "3 came at 15"}
	if err := u.run(t, nil, analyticalPair()); err != nil || !slices.Equal(u.log, want) {
		t.Errorf("got %q and %v, want %q", u.log, err, want)
	}
}

func TestAnalyticalMemoryKeepsItsFractions(t *testing.T) {
	d := analyticalPair()
	d.MemoryLatency, d.MemoryBandwidth, d.MemoryScale = 50, 8, 2 // 102.75 ns for 11 bytes
	u := analyticalUser{messages: []netmodel.Message{{To: 1, Bytes: 11}}, bounces: 3}
	if err := u.run(t, nil, d); err != nil || u.log[1] != "0 came at 102" || u.log[7] != "0 came at 411" {
		t.Errorf("got %q and %v", u.log, err)
	}
}

func TestAnalyticalPausesAfterManyCallbacks(t *testing.T) {
	u := analyticalUser{messages: slices.Repeat([]netmodel.Message{{To: 1, Bytes: 20_000}}, 10_000), bounces: 1 << 30}
	pauses := 0
	err := u.run(t, func(engine.Time) (engine.Time, bool) { pauses++; return engine.Never, pauses < 2 }, analyticalPair())
	if err != nil || len(u.log) > 100_000 {
		t.Errorf("got %v, and %d callbacks before the second pause", err, len(u.log))
	}
}

func TestAnalyticalTimeCannotOverflow(t *testing.T) {
	d := analyticalPair()
	d.LinkBandwidth = 1e-9
	u := analyticalUser{messages: []netmodel.Message{{To: 1, Bytes: 1 << 60}}}
	if err := u.run(t, nil, d); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("got %v after %q, want the limit of time", err, u.log)
	}
}
