package workload

import (
	"errors"
	"fmt"
	"strings"

	"github.com/weftsim/weft/internal/textfile"
)

// headerKey is a key of the header line and the one field that it sets.
type headerKey struct {
	name  string
	count *int // a whole number of at least least
	least int64
	list  *[]int // a length, then that many row indices
	bytes *int64
	acts  bool // under the file's policy
}

const (
	tpKey         = "model_parallel_NPU_group"
	lastBottomKey = "DLRM_LAST_BOTTOM_LAYER"
)

// maxHeaderKeys bounds the search for the nearest keys, which is slow.
const maxHeaderKeys = 1000

func (w *Workload) headerKeys() []headerKey {
	transformer, recomputes := w.Policy.isTransformer(), w.Policy == TransformerRecompute
	return []headerKey{
		{name: tpKey, count: &w.TP, least: 1, acts: transformer},
		{name: "ep", count: &w.EP, least: 1, acts: transformer},
		{name: "pp", count: &w.PP, least: 1, acts: transformer},
		{name: "vpp", count: &w.VPP, least: 1, acts: transformer},
		{name: "ga", count: &w.MicroBatches, least: 1, acts: transformer},
		{name: "all_gpus", count: &w.AllGPUs, acts: transformer},
		{name: "pp_comm", bytes: &w.PPBytes, acts: transformer},
		{name: "checkpoints", list: &w.Checkpoints, acts: recomputes},
		{name: "checkpoint_initiates", list: &w.Initiators, acts: recomputes},
		{name: lastBottomKey, count: &w.LastBottom, acts: w.Policy.isDLRM()},
		{name: "mode", count: &w.Mode, acts: transformer},
	}
}

// readHeader reads the current line. It reports whether the policy is known,
// without which the rows cannot be read.
func (w *Workload) readHeader(in *textfile.Reader) bool {
	w.HeaderLine = in.Line()
	var policies []Policy
	for _, r := range policyTable(false) {
		policies = append(policies, r.policy)
	}
	var err error
	if w.Policy, err = parsePolicy(in.Fields()[0], policies); err != nil {
		in.Errorf(in.Line(), "%v", err)
		return false
	}
	fields := textfile.SplitKeys(in.Fields()[1:])
	if w.Policy.isDLRM() && len(fields) > 0 && textfile.IsNumber(fields[0]) {
		fields = append([]string{lastBottomKey}, fields...) // ASTRA-sim gives the bare number
	}
	given := readKeys(in, w.headerKeys(), fields)
	switch {
	case in.Failed():
	case w.Policy.isDLRM() && !given[lastBottomKey]:
		in.Errorf(in.Line(), "expected the row of the last bottom layer after %s", w.Policy)
	case w.Policy.isTransformer() && !given[tpKey]:
		in.Warnf(in.Line(), "the header has no %s; taking 1", tpKey)
	}
	return true
}

func parsePolicy(field string, policies []Policy) (Policy, error) {
	words := make([]string, len(policies))
	for i, p := range policies {
		words[i] = string(p)
	}
	i, err := textfile.Keyword(field, words, "a policy")
	if err != nil {
		return "", err
	}
	return policies[i], nil
}

func readKeys(in *textfile.Reader, keys []headerKey, fields []string) (given map[string]bool) {
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = key.name
	}
	given = map[string]bool{}
	for count := 0; len(fields) > 0; count++ {
		if count == maxHeaderKeys {
			in.Errorf(in.Line(), "the header has more than the limit of %d keys", maxHeaderKeys)
			break
		}
		word, values := strings.TrimSuffix(fields[0], ":"), valuesAfter(fields)
		fields = fields[1+len(values):]
		switch i, err := textfile.Keyword(word, names, "a header key"); {
		case err != nil:
			tellOfUnknownKey(in, word, names)
		case given[names[i]]:
			in.Errorf(in.Line(), "%s is given twice", names[i])
		default:
			given[names[i]] = true
			keys[i].read(in, values)
		}
	}
	return given
}

// valuesAfter returns the values of the key that opens fields: what starts
// like a number, and after a colon any one word that is no key.
func valuesAfter(fields []string) []string {
	end := 1
	if strings.HasSuffix(fields[0], ":") && len(fields) > 1 && !strings.HasSuffix(fields[1], ":") {
		end++
	}
	for end < len(fields) && strings.ContainsAny(fields[end][:1], "0123456789+-.") {
		end++
	}
	return fields[1:end]
}

func (k headerKey) read(in *textfile.Reader, values []string) {
	if err := k.set(values); err != nil {
		in.Errorf(in.Line(), "%s: %v", k.name, err)
	} else if !k.acts && !k.isDefault() {
		in.Warnf(in.Line(), "%s has no effect under this policy", k.name)
	}
}

func (k headerKey) isDefault() bool {
	switch {
	case k.list != nil:
		return len(*k.list) == 0
	case k.bytes != nil:
		return *k.bytes == 0
	}
	return int64(*k.count) == k.least
}

func (k headerKey) set(values []string) error {
	switch {
	case len(values) == 0:
		return errors.New("found no value, expected a number")
	case k.list != nil:
		return k.setList(values)
	case len(values) > 1:
		return textfile.Unexpected(strings.Join(values, " "), "one number")
	case k.bytes != nil:
		// AICB divides this size by tp and prints what fraction remains.
		size, err := textfile.Real(values[0], 0, MaxBytes)
		*k.bytes = int64(size)
		return err
	}
	n, err := textfile.Whole(values[0], k.least, maxDegree)
	*k.count = int(n)
	return err
}

func (k headerKey) setList(values []string) error {
	numbers := make([]int, len(values))
	for i, value := range values {
		n, err := textfile.Whole(value, 0, maxRows)
		if err != nil {
			return err
		}
		numbers[i] = int(n)
	}
	if length, indices := numbers[0], len(numbers)-1; length != indices {
		return fmt.Errorf("the list declares %d row indices but holds %d", length, indices)
	}
	*k.list = numbers[1:]
	return nil
}
