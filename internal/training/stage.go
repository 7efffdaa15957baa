package training

import (
	"slices"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/internal/workload"
)

// stage writes the script of one stage. Its passes are counted in each direction. Turn t
// has forward pass t, and the backward pass that lags by the warm-up.
type stage struct {
	*compiler
	index, passes, lag int
	kindOf             []int // by chunk of the stage: the first that is like it
	replicas           replicas
}

func newStage(c *compiler, index int) *stage {
	s := &stage{compiler: c, index: index, passes: c.MicroBatches * c.Parallel.VPP, lag: c.warmUp(index)}
	for own := range c.Parallel.VPP {
		a, kind := s.chunk(own), 0
		for b := s.chunk(kind); a.hasEmbedding != b.hasEmbedding || a.hasHead != b.hasHead || !slices.Equal(a.layers, b.layers); b = s.chunk(kind) {
			kind++
		}
		s.kindOf = append(s.kindOf, kind)
	}
	s.replicas = newReplicas(s)
	return s
}

func (s *stage) chunk(own int) chunk { return s.chunks[own*s.Parallel.PP+s.index] }

// pass is a micro-batch's way through one chunk. Its zero value is none.
type pass struct {
	exists, isBackward bool
	kind               int // of its chunk
	bucket             bucket
}

func (s *stage) pass(number int, isBackward bool) pass {
	if number < 0 || number >= s.passes {
		return pass{}
	}
	own := number / s.Parallel.PP % s.Parallel.VPP // micro-batches advance in rounds of pp
	if isBackward {
		own = s.Parallel.VPP - 1 - own
	}
	return pass{true, isBackward, s.kindOf[own], s.replicas.bucketAt(number, isBackward)}
}

// turn holds all that decides a turn's steps, but for their rounds.
type turn struct {
	forward, backward pass
	// sentBefore is the direction of a send that the turn before has left open: 1, -1 or 0.
	sentBefore int
}

func (s *stage) turn(t int) turn {
	own := turn{forward: s.pass(t, false), backward: s.pass(t-s.lag, true)}
	last := s.pass(t-1-s.lag, true)
	if !last.exists {
		last = s.pass(t-1, false)
	}
	if s.Overlap.PP && last.exists {
		own.sentBefore = s.directionFrom(last)
	}
	return own
}

// directionFrom returns which way a pass sends its result, or 0 at an end of the model.
func (s *stage) directionFrom(p pass) int {
	switch c := s.chunk(p.kind); {
	case p.isBackward && !c.hasEmbedding:
		return -1
	case !p.isBackward && !c.hasHead:
		return 1
	}
	return 0
}

func (s *stage) write() {
	s.replicas.begin()
	turns := s.passes + s.lag
	for t := 0; t < turns; { // a loop for the rounds of micro-batches, and within it for each run of like turns
		period := s.Parallel.PP * s.Parallel.VPP
		if times := repeats(s.turn, t, turns, period); times > 1 && s.Parallel.VPP > 1 {
			s.loop(times, period*s.roundsPerPass, func() {
				for inner := t; inner < t+period; {
					inner = s.writeRun(inner, t+period)
				}
			})
			t += times * period
		} else {
			t = s.writeRun(t, turns)
		}
	}
	s.wait(s.openSend(turns))
	s.replicas.end()
	s.compute("optimizer", workload.WeightGradient, s.optimizerTime(s.stageWeights(s.index)))
}

// writeRun writes the turns that are like one, and returns the next.
func (s *stage) writeRun(t, end int) int {
	times := repeats(s.turn, t, end, 1)
	s.loop(times, s.roundsPerPass, func() {
		own := s.turn(t)
		s.writePass(own.backward, t-s.lag, s.writePass(own.forward, t, s.openSend(t)))
	})
	return t + times
}

// openSend returns the send that is under way as a turn begins.
func (s *stage) openSend(t int) issued {
	direction, number := s.turn(t).sentBefore, t-1
	if direction == 0 {
		return issued{}
	} else if direction < 0 {
		number -= s.lag
	}
	return issued{s.indexOf(s.message(s.index, direction)), int32(number * s.roundsPerPass), true}
}

// message returns the call by which a stage sends in a direction. Its round is the sender's.
func (s *stage) message(from, direction int) (collectives.Call, workload.Label) {
	p := s.Parallel
	call, label := s.callFor(s.stageMessage()), workload.Label{Row: -1, MicroBatch: -1, Group: workload.PP}
	if call.From, call.To = (from+p.PP)%p.PP, (from+direction+p.PP)%p.PP; direction < 0 {
		label.Phase = workload.InputGradient
	}
	return call, label
}

// writePass takes the send that is under way, and returns the one that is afterwards.
func (s *stage) writePass(p pass, number int, open issued) issued {
	if !p.exists {
		return open
	}
	own, phase, direction, receives := s.chunk(p.kind), workload.Forward, 1, !s.chunk(p.kind).hasEmbedding
	if p.isBackward {
		phase, direction, receives = workload.InputGradient, -1, !own.hasHead
	}
	if from := s.index - direction; receives {
		if s.round = number * s.roundsPerPass; from < 0 || from == s.Parallel.PP { // from the chunk before
			s.round -= s.Parallel.PP * s.roundsPerPass
		}
		s.wait(s.issueCall(s.message(from, direction)))
	}
	if s.round = number * s.roundsPerPass; receives && !s.SequenceParallel {
		s.run("stage input", phase, s.activations())
	}
	s.replicas.around(p, own, func() { s.writeChunk(own, p.isBackward) })
	if s.wait(open); s.directionFrom(p) == 0 {
		return issued{}
	}
	if open = s.issueCall(s.message(s.index, direction)); s.Overlap.PP {
		return open
	}
	s.wait(open)
	return issued{}
}
