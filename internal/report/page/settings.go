package page

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// setting is an entry of run.json's settings, in words.
type setting struct{ key, Name, Value string }

// settingForm says how to word a setting. Without a value function it is plainValue.
type settingForm struct {
	key, name string
	value     func(json.RawMessage) (text string, ok bool)
}

func inputKeys() []string { return []string{"workload", "network", "config", "system", "groups"} }

// settingForms are in the page's order. A setting that they lack comes last,
// under a name made from its key.
func settingForms() []settingForm {
	return []settingForm{
		{"workload", "Workload", nil},
		{"network", "Network", nil},
		{"config", "Network config", nil},
		{"system", "System file", nil},
		{"groups", "Communicator groups", nil},
		{"fidelity", "Fidelity", nil},
		{"seed", "Seed", nil},
		{"hash_seed", "Hash seed", nil},
		{"repeats", "Repeats", nil},
		{"routing", "Routing", nil},
		{"passes", "Passes", nil},
		{"slow_ranks", "Slow ranks", decoded(slowRanks)},
		{"jitter", "Jitter", decoded(func(share float64) string { return fmt.Sprintf("%.6g%%", 100*share) })},
		{"fail_links", "Link failures", decoded(wordedBy(linkFault))},
		{"slow_links", "Slow links", decoded(wordedBy(linkFault))},
		{"fail_switches", "Switch failures", decoded(wordedBy(switchFault))},
		{"link_down", "The config's LINK_DOWN", decoded(wordedBy(linkFault))},
		{"reroute_delay_ns", "Reroute delay", decoded(duration)},
		{"stop_at_ns", "Stop at", decoded(duration)},
		{"max_time_ns", "Limit on wall time", decoded(time.Duration.String)},
		{"send_latency_ns", "Send latency", decoded(duration)},
		{"algorithm", "Algorithm", nil},
		{"nccl_model", "NCCL as on real hardware", nil},
		{"nvls", "NVLS", nil},
		{"nvls_tree", "NVLS tree", nil},
		{"pxn", "PXN", nil},
		{"per_pair_window", "Per-pair window", nil},
		{"pipeline_formula", "Pipeline", decoded(pipelineMode)},
		{"dims", "Dimensions", decoded(func(sizes []int) string { return joined(sizes, " × ", func(n int) string { return count(n) }) })},
		{"queues_per_dim", "Queues per dimension", nil},
		{"comm_scale", "Scale of sizes", decoded(factor)},
		{"compute_scale", "Scale of compute times", decoded(factor)},
		{"injection_scale", "Scale of endpoint delay", decoded(factor)},
		{"trace_ranks", "Traced ranks", decoded(func(ranges []rankRange) string { return joined(ranges, ", ", rankRange.String) })},
	}
}

func readableSettings(raw map[string]json.RawMessage) (settings []setting) {
	forms := settingForms()
	for _, key := range slices.Sorted(maps.Keys(raw)) {
		if key != "" && !slices.ContainsFunc(forms, func(f settingForm) bool { return f.key == key }) {
			forms = append(forms, guessForm(key))
		}
	}
	for _, form := range forms {
		value, given := raw[form.key]
		if isSimAIs := slices.Contains([]string{"send_latency_ns", "nvls", "nvls_tree", "pxn"}, form.key); !given || isSimAIs && string(raw["nccl_model"]) == "true" {
			continue
		}
		text, ok := "", false
		if form.value != nil {
			text, ok = form.value(value)
		}
		if !ok {
			text = plainValue(value)
		}
		settings = append(settings, setting{form.key, form.name, text})
	}
	return settings
}

func guessForm(key string) settingForm {
	form := settingForm{key: key}
	name, isTime := strings.CutSuffix(key, "_ns")
	if form.name = capitalised(strings.ReplaceAll(cmp.Or(name, key), "_", " ")); isTime {
		form.value = decoded(duration)
	}
	return form
}

func decoded[T any](word func(T) string) func(json.RawMessage) (string, bool) {
	return func(raw json.RawMessage) (string, bool) {
		var value T
		if json.Unmarshal(raw, &value) != nil {
			return "", false
		}
		return word(value), true
	}
}

func plainValue(raw json.RawMessage) string {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber() // a seed has more digits than a float64
	var value any
	_ = decoder.Decode(&value) // it was read as part of its file
	return plainWords(value)
}

func plainWords(value any) string {
	switch value := value.(type) {
	case nil:
		return "none"
	case bool:
		return map[bool]string{true: "on", false: "off"}[value]
	case []any:
		return joined(value, ", ", plainWords)
	case map[string]any:
		return joined(slices.Sorted(maps.Keys(value)), ", ", func(key string) string { return key + " = " + plainWords(value[key]) })
	default:
		return fmt.Sprint(value)
	}
}

func slowRanks(factors map[int]float64) string {
	return joined(slices.Sorted(maps.Keys(factors)), ", ", func(rank int) string { return fmt.Sprintf("rank %d at %s", rank, factor(factors[rank])) })
}

func pipelineMode(formula bool) string {
	if formula {
		return "SimAI's formula"
	}
	return "simulated"
}

// rankRange is sim.RankRange, in which a negative Last is the job's last rank.
type rankRange struct{ First, Last int }

func (r rankRange) String() string {
	switch {
	case r.Last < 0:
		return "all"
	case r.Last == r.First:
		return fmt.Sprint(r.First)
	default:
		return fmt.Sprintf("%d–%d", r.First, r.Last)
	}
}
