package replay

import (
	"sync"
	"sync/atomic"

	"github.com/puzpuzpuz/xsync/v3"

	"github.com/weftsim/weft/collectives/internal/exec"
	"github.com/weftsim/weft/collectives/internal/schedule"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// outcome is what a rehearsal found. It is written once and then shared.
type outcome struct {
	once      sync.Once
	recording *netmodel.Recording // nil if there can be no replay
	finishes  []engine.Time       // by member, of a single collective
	stretch   *exec.Outcome
}

type outcomeKey struct {
	shape   schedule.Shape // of a single collective
	stretch *stretch
	state   string // the members' offsets and links
}

// outcomeCache is shared by all sites. It forgets everything when it is full,
// so that memory does not grow with the length of a job.
type outcomeCache struct {
	outcomes *xsync.MapOf[outcomeKey, *outcome]
	bytes    atomic.Int64
}

const (
	maxCachedBytes                       = 32 << 20
	outcomeBytes                         = 256 // of an entry without its recording, roughly
	stretchMemberBytes, stretchStepBytes = 400, 32
)

func newOutcomeCache() *outcomeCache {
	return &outcomeCache{outcomes: xsync.NewMapOf[outcomeKey, *outcome]()}
}

// get returns the outcome of a key. The first to ask fills it in, and any others
// wait for that.
func (c *outcomeCache) get(key outcomeKey, fill func(*outcome)) *outcome {
	o, _ := c.outcomes.LoadOrCompute(key, func() *outcome { return &outcome{} })
	o.once.Do(func() {
		fill(o)
		c.account(key, o)
	})
	return o
}

// account keeps the newest outcome even if it fills the cache alone, because
// the other servers are about to ask for it.
func (c *outcomeCache) account(key outcomeKey, o *outcome) {
	bytes := int64(outcomeBytes + len(key.state))
	if key.stretch != nil {
		bytes += int64(stretchMemberBytes*key.stretch.ranks + stretchStepBytes*len(key.stretch.steps))
	}
	if o.recording != nil {
		bytes += o.recording.MemoryBytes()
	}
	if c.bytes.Add(bytes) > maxCachedBytes {
		c.outcomes.Clear()
		c.outcomes.Store(key, o)
		c.bytes.Store(bytes)
	}
}
