package sim

import (
	"fmt"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/internal/memory"
	"github.com/weftsim/weft/netmodel"
)

// What a run keeps in use for each of its parts, fitted to the peak resident sizes
// of runs on a 64-bit machine.
const (
	gpuBytes      = 2000 // its rank, and on a fabric its NICs
	linkBytes     = 1150 // with its two ports, and its share of the routes
	busyLinkBytes = 800  // more, for the queues of one that carries flows

	rowBytes   = 420 // as read, as resolved, and in the summary
	stepBytes  = 28
	callBytes  = 170
	phaseBytes = 145

	// A flow of a traffic matrix is kept as read, with its times and its pair of hosts, and is sorted for the results.
	matrixFlowBytes = 150
	triggerBytes    = 70

	streamBytes = 280
	blockBytes  = 100

	// waitingFlowBytes is a flow on a fabric with its connection and its receive.
	waitingFlowBytes = 600
	// A flow keeps more over many paths, and under Ultra Ethernet.
	sprayedFlowBytes = 150
	uetFlowBytes     = 380
	// The packets of a flow that is sending. Among many flows, most only wait.
	sendingFlowBytes    = 350
	mostSendingFlows    = 1 << 16
	analyticalFlowBytes = 200
)

const memoryAdvice = "give it more, or set another limit with --max-memory"

func (in Inputs) links() float64 {
	if in.Topology == nil {
		return 0
	}
	return float64(len(in.Topology.Links))
}

func (in Inputs) matrixBytes() float64 {
	if in.Traffic == nil {
		return 0
	}
	return matrixFlowBytes*float64(len(in.Traffic.Traffic.Flows)) + triggerBytes*float64(len(in.Traffic.Traffic.Triggers))
}

func (in Inputs) chakraBytes() float64 {
	if in.Chakra == nil {
		return 0
	}
	return traceBytes(in.Chakra.Census().Nodes, in.Chakra.Census().Dependencies)
}

// setupBytes returns what a run keeps in use before any call runs, without its schedule.
func setupBytes(s *setup) float64 { return networkBytes(s.inputs) + workBytes(s) }

func networkBytes(in Inputs) float64 { return gpuBytes*float64(in.GPUs()) + linkBytes*in.links() }

func workBytes(s *setup) float64 {
	in, size := s.inputs, s.size
	bytes := in.matrixBytes() + in.chakraBytes() + rowBytes*float64(size.Rows) + stepBytes*float64(size.AllSteps()) + callBytes*float64(size.AllCalls())
	for _, t := range s.tenants {
		bytes += workBytes(&t.setup)
	}
	return bytes
}

// checkSetupFits refuses a run before it takes the memory for its set-up, in which
// each call gets a phase or more.
func checkSetupFits(s *setup) error {
	return checkFitsAtLeast(s.settings.Memory, setupBytes(s)+phaseBytes*float64(s.size.AllCalls()))
}

func checkFitsAtLeast(limit memory.Limit, liveBytes float64) error {
	if need := memory.Needed(liveBytes); !limit.Allows(need) {
		return fmt.Errorf("the run needs at least %s of memory, which is more than %s; %s", memory.Readable(need), limit, memoryAdvice)
	}
	return nil
}

// Footprint is an estimate of the memory that a run needs.
type Footprint struct {
	Bytes       float64 // the peak resident size of its process
	FlowsAtOnce float64
	repeated    bool // so that another run must fit beside it
}

func footprintOf(s *setup, peak collectives.Peak) Footprint {
	in := s.inputs
	live := setupBytes(s) + phaseBytes*peak.Phases + streamBytes*peak.Streams + blockBytes*peak.Blocks
	switch {
	case s.fluid != nil:
		live += fluidFlowBytes * peak.Flows
	case s.fabric == nil:
		live += analyticalFlowBytes * peak.Flows
	default:
		live += flowBytes(&in.Config.Network)*peak.Flows + sendingFlowBytes*min(peak.Flows, mostSendingFlows) +
			busyLinkBytes*min(in.links(), linksAcrossServers*peak.Flows)
	}
	if len(s.tenants) > 1 { // beside which each job then runs alone, on a network of its own
		live += networkBytes(in) + (live-networkBytes(in))/float64(len(s.tenants))
	}
	return Footprint{memory.Needed(live), peak.Flows, distinctRuns(&in, &s.settings) > 1}
}

func flowBytes(config *netmodel.Config) float64 {
	switch {
	case config.Transport == netmodel.UET:
		return waitingFlowBytes + uetFlowBytes
	case config.Routing != netmodel.ECMP:
		return waitingFlowBytes + sprayedFlowBytes
	default:
		return waitingFlowBytes
	}
}

// String returns a phrase such as "about 90 MB, with 65280 flows in flight at once".
func (f Footprint) String() string {
	return fmt.Sprintf("about %s, with %.0f flows in flight at once", memory.Readable(f.Bytes), f.FlowsAtOnce)
}

// Check says so if the footprint does not fit a limit.
func (f Footprint) Check(limit memory.Limit) error {
	if limit.Allows(f.Bytes) {
		if f.repeated && !limit.Allows(f.bytesOf(2)) {
			return fmt.Errorf("--repeats keeps the first run beside another, which needs about %s of memory and is more than %s; sweep the seeds with -j 1, %s",
				memory.Readable(f.bytesOf(2)), limit, memoryAdvice)
		}
		return nil
	}
	return fmt.Errorf("the run needs about %s of memory, with %.0f flows in flight at once, which is more than %s; %s",
		memory.Readable(f.Bytes), f.FlowsAtOnce, limit, memoryAdvice)
}

// bytesOf returns what so many such runs need in one process.
func (f Footprint) bytesOf(runs int) float64 {
	return f.Bytes + float64(runs-1)*(f.Bytes-memory.Needed(0))
}

// runsAtOnce returns how many of so many runs a limit lets go on together. Unless
// all fit, it leaves room for the first after its end.
func (f Footprint) runsAtOnce(limit memory.Limit, runs int) int {
	atOnce := runs
	for atOnce > 1 && !limit.Allows(f.bytesOf(min(atOnce+1, runs))) {
		atOnce--
	}
	return atOnce
}

// outgrown returns why a run must stop before the process is killed, if it must.
// No estimate foresees a backlog of calls or packets.
func outgrown(limit memory.Limit) error {
	if limit.IsReached() {
		return fmt.Errorf("the run was stopped, as it was about to outgrow its memory, %s; %s", limit, memoryAdvice)
	}
	return nil
}
