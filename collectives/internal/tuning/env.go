package tuning

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weftsim/weft/collectives/internal/program"
)

// Env holds those of NCCL's environment variables that change a time or a path. Its zero
// value has none of them.
type Env struct {
	// These two hold what is excluded, by operation.
	noAlgorithms, noProtocols   [program.Transfer]choices
	namesAlgorithms             [program.Transfer]bool
	noNVLS, noPXN               bool
	mostChannels, leastChannels int
	bufferBytes, netChunkBytes  int
	queuePairs                  int
}

// choices has a bit for each Algorithm, or for each Protocol.
type choices uint8

func (c choices) has(bit uint8) bool { return c>>bit&1 != 0 }

func (e *Env) algorithms(op program.Op) choices    { return ^e.noAlgorithms[op] }
func (e *Env) protocols(op program.Op) choices     { return ^e.noProtocols[op] }
func (e *Env) limitsAlgorithms(op program.Op) bool { return e.namesAlgorithms[op] }

// Allows reports whether NCCL_ALGO does.
func Allows(e *Env, op program.Op, a Algorithm) bool {
	return a >= Direct || e.algorithms(op).has(uint8(a))
}

// QueuePairs returns how many each connection has.
func QueuePairs(e *Env) int { return cmp.Or(e.queuePairs, 1) }

// UsesPXN reports whether a message leaves by the NIC on its receiver's rail.
func UsesPXN(e *Env) bool { return !e.noPXN }

// Set takes a variable as a shell would give it to NCCL, and reports whether it is one
// that has an effect. An empty value is none.
func (e *Env) Set(name, value string) (hasEffect bool, err error) {
	const mostBytes, leastBytes = 1<<31 - 1, 1024
	var number int
	switch value = strings.TrimSpace(value); name {
	case "NCCL_ALGO":
		// NCCL has the two CollNet algorithms only with switches that reduce, so they leave the ring.
		e.noAlgorithms, e.namesAlgorithms, err = parseChoices(value, "Ring", "Tree", "NVLS", "NVLSTree", "PAT", "CollnetDirect", "CollnetChain", "Collnet")
	case "NCCL_PROTO":
		e.noProtocols, _, err = parseChoices(value, "LL", "LL128", "Simple")
		if err == nil && slices.ContainsFunc(e.noProtocols[:], func(c choices) bool { return ^c%(1<<protocols) == 0 }) {
			err = fmt.Errorf("found %.40q, which leaves no protocol", value)
		}
	case "NCCL_NVLS_ENABLE":
		number, err = parseNumber(cmp.Or(value, "2"), 0, 2)
		e.noNVLS = number == 0
	case "NCCL_PXN_DISABLE":
		number, err = parseNumber(value, 0, 1)
		e.noPXN = number == 1
	case "NCCL_MAX_NCHANNELS":
		number, err = parseNumber(value, 1, mostBytes)
		e.mostChannels = min(number, maxChannels)
	case "NCCL_MIN_NCHANNELS":
		number, err = parseNumber(value, 0, mostBytes)
		e.leastChannels = min(number, maxChannels)
	case "NCCL_BUFFSIZE":
		e.bufferBytes, err = parseNumber(value, leastBytes, mostBytes)
	case "NCCL_P2P_NET_CHUNKSIZE":
		e.netChunkBytes, err = parseNumber(value, leastBytes, mostBytes)
	case "NCCL_IB_QPS_PER_CONNECTION":
		e.queuePairs, err = parseNumber(value, 1, maxQueuePairs)
	default:
		return false, nil
	}
	return true, err
}

// parseNumber takes no unit, as NCCL would read 8M as 8. Nothing is 0.
func parseNumber(text string, least, most int) (int, error) {
	number, err := strconv.ParseInt(text, 0, 64)
	if text != "" && (err != nil || number < int64(least) || number > int64(most)) {
		return 0, fmt.Errorf("found %.40q, expected a whole number from %d to %d without a unit", text, least, most)
	}
	return int(number), nil
}

// parseChoices reads lists such as "^LL,LL128", or "ring;allreduce:tree" for single
// operations. It returns what they exclude, and which operations they speak of.
func parseChoices(text string, names ...string) (excluded [program.Transfer]choices, named [program.Transfer]bool, err error) {
	operations := []string{program.AllReduce: "AllReduce", program.AllGather: "AllGather", program.ReduceScatter: "ReduceScatter",
		program.AllToAll: "AllToAll", program.Broadcast: "Broadcast", program.Transfer: "Reduce"}
	for part := range strings.SplitSeq(text, ";") {
		only := -1
		if operation, list, found := strings.Cut(part, ":"); found {
			if only, err = find(operation, operations); err != nil {
				return excluded, named, err
			}
			part = list
		}
		list, excludes := strings.CutPrefix(strings.TrimSpace(part), "^")
		var listed choices
		for name := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
			index, err := find(name, names)
			if err != nil {
				return excluded, named, err
			}
			listed |= 1 << index
		}
		for op := range excluded {
			if listed != 0 && (only < 0 || only == op) {
				if excluded[op], named[op] = listed, true; !excludes {
					excluded[op] = ^listed
				}
			}
		}
	}
	return excluded, named, nil
}

func find(word string, names []string) (int, error) {
	bare := strings.NewReplacer("_", "", "-", "").Replace(strings.TrimSpace(word))
	if index := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, bare) }); index >= 0 {
		return index, nil
	}
	return 0, fmt.Errorf("found %.40q, expected one of %s", word, strings.Join(names, ", "))
}
