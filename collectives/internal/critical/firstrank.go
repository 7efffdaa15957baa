package critical

import (
	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/collectives/internal/schedule"
	"github.com/weftsim/weft/engine"
)

const noCall = -1

// firstRank is what is kept of rank 0 alone: how long it ran its calls, and which
// of them its waits were really for. It belongs to that rank's site.
type firstRank struct {
	job     *program.Job
	timings []Timing // by account
	onWait  func(call int32, waited engine.Time)

	awaited int32          // or noCall
	told    engine.Time    // until when the wait has been told of
	started map[int32]bool // the calls that have left their queue and not ended
}

func (f *firstRank) block(call int32, since engine.Time) { f.awaited, f.told = call, since }

func (f *firstRank) start(call int32) { f.started[call] = true }

// leave gives a stream the wait for a call that is queued behind it.
func (f *firstRank) leave(s *schedule.Schedule, phase schedule.Instance, now engine.Time) {
	if f.awaited == noCall || f.started[f.awaited] {
		return
	}
	if awaited, _ := s.Issue(f.awaited); s.Phases[awaited.Chunks[0]].Queue == phase.Phase.Queue {
		f.tell(phase.Call, now)
	}
}

// resume ends a wait that began at clock. Of a transfer, the time before it was
// sent is no wait for communication.
func (f *firstRank) resume(u *update, clock engine.Time, op program.Op) {
	f.awaited, f.told = noCall, max(f.told, clock)
	if op == program.Transfer {
		f.told = max(f.told, u.at-u.latest)
	}
	f.tell(u.call, u.at)
}

func (f *firstRank) tell(call int32, until engine.Time) {
	if until > f.told && f.onWait != nil {
		f.onWait(program.CallIndex(f.job, call), until-f.told)
		f.told = until
	}
}

// time counts a call that the rank has ended.
func (f *firstRank) time(s *schedule.Schedule, call int32, account int, ran period) {
	delete(f.started, call)
	timing := &f.timings[account]
	scheduled, _ := s.Issue(call)
	timing.Algorithm, timing.isTransfer = scheduled.Algorithm, program.CallOf(f.job, call).Op == program.Transfer
	if !timing.isTransfer {
		timing.Rank0.Calls++
		timing.Rank0.Time += ran.end - ran.start
	}
}
