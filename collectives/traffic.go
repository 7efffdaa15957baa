package collectives

import (
	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/collectives/internal/traffic"
)

// Traffic is single flows between ranks, each of which starts at a time or when a
// trigger fires. Its fields:
//
//   - Flows []Flow are in the order in which those of one rank and instant start.
//   - Triggers []Trigger are numbered from 1, so that 0 names none.
//
// A trigger fires at once if all its flows start in one site of the network, and each
// of its activations happens there; a flow's finish happens at both of its ends. Any
// other fires 1 ns late, and slows the run by keeping the sites that close together.
// A trigger that never fires stalls the run. A network of several sites must have the
// callback of [netmodel.FinishClient], and OnArrival needs [netmodel.ArrivalClient]'s.
type Traffic = program.Traffic

// Flow is one message of a [Traffic]. Its fields:
//
//   - Bytes int64, at least 1, go From one rank To another, both int32.
//   - Start engine.Time is when, unless Trigger int32 names the trigger that starts it.
//   - OnFinish int32 is the trigger that it activates as its sender gets the last
//     ACK, and OnArrival int32 the one as its receiver has the last byte.
type Flow = program.Flow

// Trigger counts activations. Its field Count int32 is the one that starts all of
// its flows. If that is 0, each activation starts one, in the order of the flows.
type Trigger = program.Trigger

// FlowTimes is the history of a [Flow], in the fields Start and Finish, both
// engine.Time. One that was not reached is engine.Never.
type FlowTimes = traffic.Times

// FlowTimes returns the times of each flow of the job's Traffic, after Run. The
// caller must not change them.
func (r *Runtime) FlowTimes() []FlowTimes { return r.traffic.Times }

// CriticalFlows returns the critical path of the job's Traffic, after a complete Run:
// the index of the flow that finished last, of the one that fired its trigger, and so
// on back to one that had a start time.
func (r *Runtime) CriticalFlows() []int32 { return r.traffic.Chain() }
