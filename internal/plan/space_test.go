package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weftsim/weft/internal/job"
)

const (
	smallJob = "model: {model_type: mixtral, num_hidden_layers: 4, hidden_size: 96, num_attention_heads: 6, vocab_size: 99, num_experts: 4, num_experts_per_tok: 1}\n" +
		"sequence_length: 8\nglobal_batch: 4\n"
	llama = "model: llama-3.1-70b\nsequence_length: 8192\nglobal_batch: 16\n"
)

func TestEveryLayoutThatKeepsTheRulesIsListed(t *testing.T) {
	const gpus = 6
	s := newTestSpace(t, smallJob+"sharding: none\nrecompute: full", "gpu: H100\nservers: 3\ngpus_per_server: 2")
	s.EveryVPP = true
	listed, want := map[Layout]int{}, 0
	for _, c := range s.survey(t).Fitting {
		listed[c.Layout]++
	}
	for n := range gpus * gpus * gpus * gpus * gpus * gpus * gpus {
		l := Layout{Recompute: job.Full, Sharding: job.ShardNone}
		for _, count := range []*int{&l.TP, &l.PP, &l.VPP, &l.CP, &l.EP, &l.ETP, &l.MicroBatch} {
			*count, n = n%gpus+1, n/gpus
		}
		if _, keepsRules := s.Step(l); keepsRules {
			if want++; listed[l] != 1 {
				t.Fatalf("%+v is listed %d times", l, listed[l])
			}
		}
	}
	if len(listed) != want || want == 0 {
		t.Errorf("%d layouts are listed, want %d", len(listed), want)
	}
}

func TestStatedKeysAreKeptEvenAtTheirDefaults(t *testing.T) {
	s := newTestSpace(t, smallJob+"parallel: {tp: 1, ep: 2, pp: null}\nmicro_batch: 1\nsharding: optimizer", "gpu: H100\nservers: 1")
	stages := map[int]bool{}
	for _, c := range s.survey(t).Fitting {
		if stages[c.PP] = true; c.TP != 1 || c.EP != 2 || c.MicroBatch != 1 || c.Sharding != job.ShardOptimizer {
			t.Fatalf("got %+v", c.Layout)
		}
	}
	if len(stages) != 3 {
		t.Errorf("got pp in %v, want 1, 2 and 4", stages)
	}
}

func TestInterleavingsShortenTheLongestChunk(t *testing.T) {
	s := newTestSpace(t, llama, "gpu: H100\nservers: 1")
	if got, want := s.interleavings(4), []int{1, 2, 3, 4, 5, 6, 7, 10, 11, 20}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestASpaceWithoutALayoutIsExplained(t *testing.T) {
	for keys, wants := range map[string][]string{
		"":                  {"no layout fits in a GPU's 80.0 GiB", "needs 13", "recompute full", "try more servers"},
		"parallel: {tp: 2}": {"with tp 2,", "or leaving out parallel.tp"},
		"parallel: {tp: 6}": {"no layout keeps the rules on 8 GPUs, given tp 6", "job.yaml:4: parallel.tp: found 6", "tp 4 or 8 would do"},
		"micro_batch: 5":    {"given micro_batch 5", "expected a multiple of"},
	} {
		_, err := newTestSpace(t, llama+keys, "gpu: H100\nservers: 1").Survey(t.Context())
		for _, want := range wants {
			if !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("%q: got %v, want %q", keys, err, want)
			}
		}
	}
}

func TestARefusalSpeaksOfOtherKeysOnlyBesideStatedOnes(t *testing.T) {
	for stated, want := range map[string]string{
		"": "on 296 GPUs; with the defaults for the layout keys:", "micro_batch: 2": "on 296 GPUs, given micro_batch 2; with the defaults for the other layout keys:",
	} {
		s := newTestSpace(t, "model: llama-3.1-8b\nsequence_length: 4096\nglobal_batch: 32\n"+stated, "gpu: H100\nservers: 37")
		if _, err := s.Survey(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAnInterruptedSurveyGivesItsCauseAndNoRefusal(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	s := newTestSpace(t, "model: deepseek-v3\nsequence_length: 4096\nglobal_batch: 15360", "gpu: H100\nservers: 256")
	if _, err := s.Survey(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestTooManyLayoutsAreRefusedWithTheKeysToState(t *testing.T) {
	s := newTestSpace(t, "model: deepseek-v3\nsequence_length: 4096\nglobal_batch: 15360", "gpu: H100\nservers: 256")
	const want = "job.yaml: found more than 10 million layouts on 2048 GPUs, which is the limit; state some of parallel.tp, parallel.pp, parallel.vpp, " +
		"parallel.cp, parallel.ep, parallel.etp, micro_batch, recompute, sharding, as in parallel: {cp: 1, etp: 1}"
	if _, err := s.Survey(t.Context()); fmt.Sprint(err) != want {
		t.Errorf("got %v\nwant %s", err, want)
	}
}

func TestALongSurveyTellsHowFarItHasGot(t *testing.T) {
	// Each of pp 1, 2 and 4 has one layout.
	s := newTestSpace(t, smallJob+"parallel: {tp: 1, vpp: 1, cp: 1, ep: 1, etp: 1}\nmicro_batch: 1\nsharding: none\nrecompute: full", "gpu: H100\nservers: 1\ngpus_per_server: 4")
	var log strings.Builder
	s.Log, s.logInterval = &log, 0
	s.survey(t)
	if want := "progress: 0% of 3 layouts listed\nprogress: 33% of 3 layouts listed\nprogress: 66% of 3 layouts listed\n"; log.String() != want {
		t.Errorf("got\n%swant\n%s", &log, want)
	}
}
