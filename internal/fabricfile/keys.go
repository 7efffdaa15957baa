package fabricfile

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/netmodel"
)

const (
	maxPayloadBytes = 65000
	maxBufferMiB    = 1 << 20
	maxL2Bytes      = 1 << 40
	maxInstant      = 1e9 * engine.Second // within what the engine can reach
	shippedPause    = 5 * engine.Microsecond
	linkDownOffset  = 2 * engine.Second // SimAI's, kept so that its files mean the same
)

// shippedFolder is where the SimAI.conf that SimAI ships puts its files.
const shippedFolder = "/etc/astra-sim/simulation/"

// A setter stores the values of the reader's entry.
type setter func() error

// A parser converts one value.
type parser[T any] func(field string) (T, error)

// newSetters returns the table of keys.
func (r *configReader) newSetters() map[string]setter {
	network, monitors := &r.config.Network, &r.config.Monitors
	cc := &network.Congestion
	count := wholeIn[int](0, math.MaxInt32)
	period, instant := microseconds(engine.Nanosecond, maxDelay), microseconds(0, maxInstant)
	step := func(field string) (netmodel.Rate, error) { return parseRate(field, 0) }
	on, off, always := func(on bool) bool { return on }, func(on bool) bool { return !on }, func(string) bool { return true }

	return map[string]setter{
		"PACKET_PAYLOAD_SIZE": store(r, &network.PayloadBytes, wholeIn[int](1, maxPayloadBytes)),
		"BUFFER_SIZE":         store(r, &network.BufferBytes, mebibytes),
		"ENABLE_QCN":          store(r, &network.MarkECN, flag),
		"KMIN_MAP":            storeMap(r, r.ecn.minBytes, kilobytes),
		"KMAX_MAP":            storeMap(r, r.ecn.maxBytes, kilobytes),
		"PMAX_MAP":            storeMap(r, r.ecn.maxProbability, ParseProbability),
		"HAS_WIN":             store(r, &network.Window, flag),
		"VAR_WIN":             store(r, &network.VariableWindow, flag),
		"RATE_BOUND":          store(r, &network.Pace, flag),
		"L2_ACK_INTERVAL":     store(r, &network.AckAfterBytes, wholeIn[int64](1, maxL2Bytes)),
		"L2_CHUNK_SIZE":       store(r, &network.ChunkBytes, wholeIn[int64](0, maxL2Bytes)),
		"L2_BACK_TO_ZERO":     store(r, &network.RewindToChunk, flag),
		"ERROR_RATE_PER_LINK": store(r, &network.Loss, ParseProbability),
		"LINK_DOWN":           r.setLinkDown,
		"ACK_HIGH_PRIO": store(r, &network.AcksIgnorePause, warnIf(r, flag, on,
			"acts on NICs only; switches give ACKs no priority, as in SimAI")),

		"CC_MODE": store(r, &cc.Mode, warnIf(r, count, isUnknownMode,
			"is none of 1 (DCQCN), 3 (HPCC), 7 (TIMELY), 8 (DCTCP) and 10 (HPCC-PINT), so there is no rate control")),
		"MIN_RATE":               store(r, &cc.MinRate, ParseRate),
		"RATE_AI":                store(r, &cc.Increase, step),
		"RATE_HAI":               store(r, &cc.HyperIncrease, step),
		"DCTCP_RATE_AI":          store(r, &cc.DCTCPIncrease, step),
		"EWMA_GAIN":              store(r, &cc.Gain, ParseProbability),
		"ALPHA_RESUME_INTERVAL":  store(r, &cc.AlphaInterval, period),
		"RATE_DECREASE_INTERVAL": store(r, &cc.CutInterval, period),
		"RP_TIMER":               store(r, &cc.RecoveryInterval, period),
		"FAST_RECOVERY_TIMES":    store(r, &cc.FastRecoveries, count),
		"CLAMP_TARGET_RATE":      store(r, &cc.ClampTarget, flag),
		"U_TARGET":               store(r, &cc.TargetUtilisation, realIn(0.001, 10)),
		"MI_THRESH":              store(r, &cc.AdditiveStages, count),
		"FAST_REACT":             store(r, &cc.FastReact, flag),
		"MULTI_RATE":             store(r, &cc.RatePerHop, flag),
		"SAMPLE_FEEDBACK":        store(r, &cc.SkipEmptyHops, flag),
		"INT_MULTI":              store(r, &cc.TelemetryScale, wholeIn[int](1, 1<<20)),
		"PINT_LOG_BASE":          store(r, &cc.PINTLogBase, realIn(1.001, 1000)),
		"PINT_PROB":              store(r, &cc.PINTProbability, ParseProbability),

		"FCT_OUTPUT_FILE":   store(r, &r.config.FCTFile, path),
		"PFC_OUTPUT_FILE":   store(r, &r.config.PFCFile, path),
		"QLEN_MON_FILE":     store(r, &monitors.QueueFile, path),
		"BW_MON_FILE":       store(r, &monitors.BandwidthFile, path),
		"RATE_MON_FILE":     store(r, &monitors.RateFile, path),
		"CNP_MON_FILE":      store(r, &monitors.CNPFile, path),
		"MON_START":         store(r, &monitors.Start, instant),
		"MON_END":           store(r, &monitors.End, instant),
		"QLEN_MON_INTERVAL": store(r, &monitors.QueueInterval, period),
		"BW_MON_INTERVAL":   store(r, &monitors.BandwidthInterval, period),
		"QP_MON_INTERVAL":   store(r, &monitors.QueuePairInterval, period),

		"PAUSE_TIME":                store(r, new(shippedPause), period),
		"ENABLE_TRACE":              discard(r, flag),
		"TRACE_FILE":                discard(r, path),
		"TRACE_OUTPUT_FILE":         discard(r, path),
		"FLOW_FILE":                 discard(r, path),
		"TOPOLOGY_FILE":             discard(r, warnIf(r, path, always, "is ignored: -n gives the topology")),
		"GLOBAL_T":                  discard(r, warnIf(r, flag, off, "0 is ignored, as in SimAI, unless --per-pair-window is given")),
		"USE_DYNAMIC_PFC_THRESHOLD": discard(r, warnIf(r, flag, off, "0 is ignored: the threshold is always dynamic")),
		"NIC_TOTAL_PAUSE_TIME":      discard(r, warnIf(r, flag, on, "is ignored: PCIe stalls are not modelled")),
		"DATA_RATE":                 discard(r, warnIf(r, path, always, "is ignored: the topology gives each link's rate")),
		"LINK_DELAY":                discard(r, warnIf(r, path, always, "is ignored: the topology gives each link's delay")),
		"SIMULATOR_STOP_TIME": discard(r, warnIf(r, realIn(0, math.Inf(1)), isReachable,
			"is ignored: a run ends when its workload does")),
	}
}

// isUnknownMode spares 0, the usual way to ask for no rate control.
func isUnknownMode(mode int) bool { return mode != 0 && controllers[mode].name == "" }

func isReachable(seconds float64) bool { return seconds < float64(maxInstant/engine.Second) }

func (r *configReader) setLinkDown() error {
	values, err := r.takeValues(3, "three values: microseconds, node, node")
	if err != nil {
		return err
	}
	node := wholeIn[int](0, MaxNodes-1)
	after, errTime := microseconds(0, maxInstant)(values[0].text)
	a, errA := node(values[1].text)
	b, errB := node(values[2].text)
	if err := cmp.Or(errTime, errA, errB); err != nil {
		return err
	}

	if len(r.config.Network.Failures) > 0 {
		r.warn("replaces the one on line %d; use --fail-link for several failures", r.keyLines["LINK_DOWN"])
	}
	r.config.Network.Failures = nil
	switch {
	case after == 0 && a != b:
		r.warn("at time 0 means no failure")
	case after > 0 && a == b:
		return fmt.Errorf("found node %d twice, expected the two ends of a link", a)
	case after > 0:
		r.config.Network.Failures = []netmodel.Failure{{A: a, B: b, At: linkDownOffset + after}}
	}
	return nil
}

// store returns the setter of a key with one value, whose default is in place.
func store[T comparable](r *configReader, to *T, parse parser[T]) setter {
	byDefault := *to
	return func() error {
		values, err := r.takeValues(1, "one value")
		if err != nil {
			return err
		}
		value, err := parse(values[0].text)
		if err != nil {
			return err
		}
		*to = value
		key, changes := r.entry.key, r.config.Changes.keys
		if value != byDefault && !strings.HasPrefix(values[0].text, shippedFolder) {
			changes[key.text] = key.line
		} else if line, changed := changes[key.text]; changed { // as when a line is put at the top of SimAI.conf
			r.Warnf(line, "%s has no effect here, as line %d sets it again", key.text, key.line)
			delete(changes, key.text)
		}
		return nil
	}
}

// discard returns the setter of a key whose value is checked and has no effect.
func discard[T comparable](r *configReader, parse parser[T]) setter { return store(r, new(T), parse) }

// warnIf adds a warning about doubtful values to a parser.
func warnIf[T any](r *configReader, parse parser[T], doubtful func(T) bool, warning string) parser[T] {
	return func(field string) (T, error) {
		value, err := parse(field)
		if err == nil && doubtful(value) {
			r.warn("%s", warning)
		}
		return value, err
	}
}

func wholeIn[T int | int64](least, most int64) parser[T] {
	return func(field string) (T, error) {
		n, err := textfile.Whole(field, least, most)
		return T(n), err
	}
}

func realIn(least, most float64) parser[float64] {
	return func(field string) (float64, error) { return textfile.Real(field, least, most) }
}

func microseconds(least, most engine.Time) parser[engine.Time] {
	return func(field string) (engine.Time, error) {
		t, ok := nanoseconds(field, engine.Microsecond, 1)
		if !ok || t < least || t > most {
			return 0, textfile.Unexpected(field, "a number of microseconds from %g to %d%s",
				float64(least)/float64(engine.Microsecond), most/engine.Microsecond, textfile.CommaHint(field))
		}
		return t, nil
	}
}

func flag(field string) (bool, error) {
	n, err := textfile.Whole(field, 0, math.MaxInt64)
	if err != nil {
		return false, textfile.Unexpected(field, "0 for off or 1 for on")
	}
	return n != 0, nil
}

func mebibytes(field string) (int64, error) {
	n, err := textfile.Whole(field, 1, maxBufferMiB)
	return n << 20, err
}

func path(field string) (string, error) { return strings.Trim(field, `"`), nil }
