package report

import (
	"fmt"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/workload"
)

// Job is the result of one of several jobs on a fabric.
type Job struct {
	Name    string `json:"name"`
	Servers string `json:"servers"` // in rank order, as in a jobs file
	GPUs    int    `json:"gpus"`
	// Start and Finish are the run's times, and Finish is how far an incomplete job got.
	Complete bool        `json:"complete"`
	Start    engine.Time `json:"start_ns"`
	Finish   engine.Time `json:"finish_ns"`
	// Alone is the duration with the fabric to itself, and Slowdown the real one over
	// that. They are nil unless the run is complete.
	Alone       *engine.Time `json:"alone_ns,omitempty"`
	Slowdown    *float64     `json:"slowdown,omitempty"`
	SharedLinks int          `json:"shared_links"`
	Spread      *Spread      `json:"spread,omitempty"` // of the duration

	// The rest is as in the Summary of the job's own run: by its ranks, and from its start.
	SlowestRank   int              `json:"slowest_rank"`
	SlowestNode   string           `json:"slowest_node"`
	MatrixFlows   int              `json:"matrix_flows,omitempty"`
	FinishedFlows int64            `json:"finished_flows,omitempty"` // of those
	FCT           *CompletionTimes `json:"fct_ns,omitempty"`
	Training      *Training        `json:"training,omitempty"`
	TraceNodes    *int             `json:"trace_nodes,omitempty"`
	CriticalPath  *CriticalPath    `json:"critical_path,omitempty"`
	workload.Account
	NoLayers *struct{} `json:"layers,omitempty"` // hides the Account's, which the job's CSV file has
}

// NewJob takes the summary of a job's own work, whose Flows are those of a traffic matrix.
func NewJob(name, servers string, start engine.Time, own *Summary) Job {
	return Job{
		Name: name, Servers: servers, GPUs: own.GPUs, Complete: own.Complete, Start: start, Finish: start + own.Finish,
		SlowestRank: own.SlowestRank, SlowestNode: own.SlowestNode, MatrixFlows: own.MatrixFlows, FinishedFlows: own.Flows, FCT: own.FCT,
		Training: own.Training, TraceNodes: own.TraceNodes, CriticalPath: own.CriticalPath, Account: own.Account,
	}
}

// Own undoes NewJob, so that whatever shows a run can show a job.
func (j *Job) Own() Summary {
	return Summary{
		Format: Format, GPUs: j.GPUs, Complete: j.Complete, Finish: j.Duration(), Spread: j.Spread,
		SlowestRank: j.SlowestRank, SlowestNode: j.SlowestNode, MatrixFlows: j.MatrixFlows, Flows: j.FinishedFlows, FCT: j.FCT,
		Training: j.Training, TraceNodes: j.TraceNodes, CriticalPath: j.CriticalPath, Account: j.Account,
	}
}

// Duration returns the time from the job's start to its finish.
func (j *Job) Duration() engine.Time { return j.Finish - j.Start }

// SetAlone takes the job's duration with the fabric to itself.
func (j *Job) SetAlone(alone engine.Time) {
	j.Alone, j.Slowdown = &alone, new(rounded(float64(max(j.Duration(), 1))/float64(max(alone, 1))))
}

// AddJobs completes the summary of a run by the job that finished last. Its start counts
// as compute, as that of a traffic matrix's flow does, so the critical path adds up.
func (s *Summary) AddJobs(jobs []Job) (last int) {
	for i := range jobs {
		s.GPUs += jobs[i].GPUs
		if jobs[i].Finish > jobs[last].Finish {
			last = i
		}
	}
	j := &jobs[last]
	s.Jobs, s.Finish, s.SlowestNode, s.Account = jobs, j.Finish, j.SlowestNode, j.Account
	s.Rank0Finish, s.Step, s.Compute = s.Rank0Finish+j.Start, s.Step+j.Start, s.Compute+j.Start
	if s.Complete {
		s.CriticalPath = new(*j.CriticalPath)
		s.CriticalPath.Compute += j.Start
	}
	if len(jobs) == 1 {
		s.MatrixFlows, s.FCT, s.Training, s.TraceNodes = j.MatrixFlows, j.FCT, j.Training, j.TraceNodes
	} else {
		s.Layers = []workload.LayerAccount{}
	}
	return last
}

// JobFileName returns the name of a job's own result file. It goes by the job's place
// among so many, as a user's text makes no safe name.
func JobFileName(name string, index, jobs int) string {
	if jobs == 1 {
		return name
	}
	return fmt.Sprintf("job%d.%s", index+1, name)
}
