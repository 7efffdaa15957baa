package sim_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/jobset"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/internal/seeded"
	"github.com/weftsim/weft/internal/sim"
	"github.com/weftsim/weft/internal/trafficfile"
)

// member is a job's keys beside its workload, and a scenario with its work.
type member struct {
	keys string
	scenario
}

// listing puts a jobs file in the place of a scenario's workload.
func listing(t rapid.TB, s scenario, members ...member) scenario {
	text, jobs := "jobs:\n", &sim.Jobs{}
	for _, m := range members {
		in, err := m.read()
		if err != nil {
			t.Fatal(err)
		} else if m.amend != nil {
			m.amend(&in)
		}
		text += "  - {workload: w, " + m.keys + "}\n"
		jobs.Work = append(jobs.Work, in)
	}
	var err error
	if jobs.Set, _, err = jobset.Read("jobs", strings.NewReader(text)); err != nil {
		t.Fatal(err)
	}
	s.workload, s.amend = transformer("1", forward("NONE", 0)), func(in *sim.Inputs) { in.Workload, in.Jobs = nil, jobs }
	return s
}

// withMatrix puts a traffic matrix in the place of a scenario's workload.
func withMatrix(t rapid.TB, s scenario, nodes int, flows ...string) scenario {
	text := fmt.Sprintf("Nodes %d\nConnections %d\n%s\n", nodes, len(flows), strings.Join(flows, "\n"))
	matrix, _, err := trafficfile.Read("matrix", strings.NewReader(text), func(_, _ int) error { return nil })
	if err != nil {
		t.Fatal(err)
	}
	s.workload, s.amend = transformer("1", forward("NONE", 0)), func(in *sim.Inputs) { in.Workload, in.Traffic = nil, matrix }
	return s
}

// twoLeaves has four servers of one GPU, and one uplink at the rate of a NIC for each leaf.
// The links are slow, so that few packets make the latencies small beside them.
const twoLeaves = "gpu: H100\nservers: 4\ngpus_per_server: 1\nnic: 10Gbps\nnetwork: {servers_per_leaf: 2, oversubscription: 2}\n"

func TestJobsSlowEachOtherOnlyOnASharedUplink(t *testing.T) {
	for _, fidelity := range []string{report.PacketFidelity, report.FlowFidelity} {
		s := newScenario(twoLeaves, transformer("2", forward("ALLREDUCE", 2<<20)))
		s.settings.Fidelity, s.config = fidelity, ""
		for kind, work := range map[string]scenario{"a workload": s, "a matrix": withMatrix(t, s, 2, "0->1 start 0 size 1000000")} {
			apart := listing(t, s, member{"servers: 0-1", work}, member{"servers: 2-3, start: 1234ns", work}).attempt(t)
			for _, j := range apart.Summary.Jobs {
				if apart.err != nil || j.Duration() != *j.Alone || *j.Alone != *apart.Summary.Jobs[0].Alone || apart.Summary.SharedLinks.Count > 0 {
					t.Errorf("%s at %s fidelity, on separate leaves: got %+v, %v", kind, fidelity, j, apart.err)
				}
			}
			across := listing(t, s, member{`servers: "0,2"`, work}, member{`servers: "1,3"`, work}).attempt(t)
			for _, j := range across.Summary.Jobs {
				if across.err != nil || !within(j.Duration(), 2**j.Alone, 0.05) {
					t.Errorf("%s at %s fidelity, on one uplink: got %d ns against %d alone, %v", kind, fidelity, j.Duration(), *j.Alone, across.err)
				}
			}
			if first := across.Summary.SharedLinks.Links[0]; first.NodeName != "leaf0" || first.PeerName != "spine0" || len(first.Users) != 2 || first.Utilisation < 0.9 {
				t.Errorf("%s at %s fidelity: the jobs meet most on %+v", kind, fidelity, first)
			}
			inTurn := listing(t, s, member{`servers: "0,2"`, work}, member{`servers: "1,3", start: 1s`, work}).attempt(t).Summary
			if inTurn.SharedLinks.Count > 0 || *inTurn.Jobs[1].Slowdown != 1 || inTurn.Finish != engine.Second+*inTurn.Jobs[1].Alone {
				t.Errorf("%s at %s fidelity, one after the other: got %+v", kind, fidelity, inTurn)
			}
		}
	}
}

// randomWork gives a scenario work of any kind for so many GPUs.
func randomWork(t *rapid.T, s scenario, gpus int) scenario {
	switch kind := pick(t, "kind", "workload", "job", "matrix", "trace", "trace"); {
	case kind == "matrix":
		return withMatrix(t, s, gpus, fmt.Sprintf("0->%d start 0 size 3000000", gpus-1), "1->0 start 2 size 5000")
	case kind == "job":
		s.workload = fmt.Sprintf("model: {model_type: llama, num_hidden_layers: 2, hidden_size: 64, num_attention_heads: 4, intermediate_size: 128, vocab_size: 256}\n"+
			"sequence_length: 64\nglobal_batch: %d\nparallel: {tp: 2, pp: %d}\n", gpus, pick(t, "pp", 1, 2))
		return s
	case kind == "trace" && gpus == 8:
		ranks, groups := randomGraphs(t)
		return withTrace(t, s, groups, ranks...)
	default:
		s.workload = transformer(fmt.Sprint(pick(t, "tp", 2, gpus)), "1000 ALLREDUCE 65536 1000 ALLTOALL 400000 1000 ALLREDUCE 400000", forward("ALLGATHER", 4096))
		return s
	}
}

// randomServers has four servers of four GPUs. A cluster's NVLink domains may span some,
// or be a part of one.
func randomServers(t *rapid.T) scenario {
	s := newScenario("-g 16 -gps 4 --ro -gt H100", "")
	if often(t, "cluster") {
		s.topology = fmt.Sprintf("gpu: H100\nservers: 4\ngpus_per_server: 4\nnvlink_domain: %d\nnetwork: {kind: %s, servers_per_leaf: 2, oversubscription: 2}\n",
			pick(t, "domain", 4, 12, 8, 2), pick(t, "fabric", "roce", "infiniband"))
	}
	s.settings.Fidelity = pick(t, "fidelity", report.PacketFidelity, report.FlowFidelity)
	return s
}

func checkPathAddsUp(t rapid.TB, s *report.Summary) {
	if p := s.CriticalPath; p.Compute+p.Communication+p.Straggler+p.Bubble != s.Finish {
		t.Fatalf("%+v does not make %d ns", p, s.Finish)
	}
}

func TestSeveralJobsGiveTheReferenceFilesOnAnyNumberOfWorkers(t *testing.T) {
	seen := coverage{}
	seeded.Check(t, 20, func(t *rapid.T) {
		s := randomServers(t)
		var members []member
		for _, count := range pick(t, "counts", []int{2, 2}, []int{1, 2, 1}, []int{1, 1}) {
			keys := fmt.Sprintf("servers: {count: %d, placement: random}, start: %dns", count, pick(t, "start", 0, 0, 1, 30_000))
			members = append(members, member{keys, randomWork(t, s, 4*count)})
		}
		s = listing(t, s, members...)
		s.settings.Seed, s.settings.Trace, s.settings.Workers = rapid.Uint64Range(1, 99).Draw(t, "seed"), true, pick(t, "workers", 1, 2, 8)
		s.settings.Jitter = pick(t, "jitter", 0, 0, 0.1)
		if sometimes(t, "stops") {
			s.settings.StopAt = engine.Time(rapid.IntRange(1, 400).Draw(t, "stop")) * engine.Microsecond
		}
		got := s.attempt(t)
		s.settings.Workers, s.settings.Reference = 1, true
		got.wantSame(t, s.attempt(t), "short cuts")
		if got.err != nil && !errors.Is(got.err, collectives.ErrStopped) {
			t.Fatal(got.err)
		}
		for _, j := range got.Summary.Jobs {
			if j.Complete {
				checkPathAddsUp(t, new(j.Own()))
			}
			if got.err == nil && j.SharedLinks == 0 && s.settings.IsFlow() && j.Duration() != *j.Alone {
				t.Fatalf("%s shares no link, and takes %d ns against %d alone", j.Name, j.Duration(), *j.Alone)
			}
			seen.note("a shared link", j.SharedLinks > 0)
			seen.note("a trace", j.TraceNodes != nil)
		}
		if got.err == nil {
			checkPathAddsUp(t, &got.Summary)
		}
		seen.note("a stretch", got.Execution.Replay.Stretches > 0)
	})
	seen.want(t, "a shared link", "a trace", "a stretch")
}

func TestAListOfOneJobGivesThatJobsOwnResult(t *testing.T) {
	seeded.Check(t, 20, func(t *rapid.T) {
		s, servers := randomServers(t), 4
		if sometimes(t, "two servers") {
			s.topology, servers = "-g 8 -gps 4 -gt H100", 2
		}
		s.settings.Trace, s.settings.SlowRanks = true, map[int]float64{3: 1.5}
		s = randomWork(t, s, 4*servers)
		own, listed := s.attempt(t), listing(t, s, member{fmt.Sprint("servers: 0-", servers-1), s}).attempt(t)
		j := listed.Summary.Jobs[0]
		if listed.Summary.Jobs, listed.Summary.SharedLinks = nil, nil; !reflect.DeepEqual(listed.Summary, own.Summary) || *j.Alone != own.Summary.Finish {
			t.Fatalf("got %+v, want %+v", listed.Summary, own.Summary)
		}
		for name, want := range own.files {
			if name != report.SummaryName && name != report.DetailsName && listed.files[name] != want {
				t.Fatalf("%s differs", name)
			}
		}
	})
}

func TestTheLiveViewShowsEachJob(t *testing.T) {
	s := newScenario(twoLeaves, transformer("2", forward("ALLREDUCE", 2<<20)))
	s = listing(t, s, member{"name: a, servers: 0-1", s}, member{"name: b, servers: 2-3, start: 1s", s})
	s.settings.StopAt = 100 * engine.Microsecond
	inputs, _ := s.read()
	s.amend(&inputs)
	r, _, err := sim.NewRepeats(inputs, s.settings)
	if err != nil {
		t.Fatal(err)
	}
	_, err = r.Run(t.Context(), nil, nil, nil)
	first, second, _ := strings.Cut(r.Waits(), `job "b", whose times count from 1000000000 ns`)
	if !errors.Is(err, collectives.ErrStopped) || !strings.Contains(first, `job "a"`) || !strings.Contains(first, "layer") || second == "" || strings.Contains(second, "layer") {
		t.Errorf("got %v:\n%s", err, r.Waits())
	}
}
