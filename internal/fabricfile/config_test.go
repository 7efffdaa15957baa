package fabricfile

import (
	"reflect"
	"strings"
	"testing"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

func readConfig(text string) (Config, []string, error) {
	config, warnings, err := ReadConfig("f", strings.NewReader(text))
	config.Changes = Changes{}
	return config, warnings, err
}

// everyKey changes every setting and gives the idle keys values that ask for nothing.
const everyKey = `PACKET_PAYLOAD_SIZE 4096
BUFFER_SIZE 8192
ENABLE_QCN 0
KMIN_MAP 2 25000000000 5 800000000000 900
KMAX_MAP 1 800000000000 3600
PMAX_MAP 1 800000000000 0.5
HAS_WIN 0
VAR_WIN 0
RATE_BOUND 0
L2_ACK_INTERVAL 11
L2_CHUNK_SIZE 12
L2_BACK_TO_ZERO 1
ERROR_RATE_PER_LINK 0.001
LINK_DOWN 2.5 3 17
ACK_HIGH_PRIO 1
CC_MODE 3
MIN_RATE 1Mb/s
RATE_AI 2Mb/s
RATE_HAI 3Mb/s
DCTCP_RATE_AI 0Mb/s
EWMA_GAIN 0.0625
ALPHA_RESUME_INTERVAL 0.5
RATE_DECREASE_INTERVAL 4.25
RP_TIMER 300
FAST_RECOVERY_TIMES 5
CLAMP_TARGET_RATE 2
U_TARGET 0.9
MI_THRESH 6
FAST_REACT 0
MULTI_RATE 1
SAMPLE_FEEDBACK 1
INT_MULTI 4
PINT_LOG_BASE 1.1
PINT_PROB 0.25
FCT_OUTPUT_FILE 结果/run#1=a.txt
PFC_OUTPUT_FILE C:\pfc.txt
QLEN_MON_FILE q
BW_MON_FILE b
RATE_MON_FILE r
CNP_MON_FILE "c"
MON_START 1
MON_END 2100000000
QLEN_MON_INTERVAL 2
BW_MON_INTERVAL 3
QP_MON_INTERVAL 4
PAUSE_TIME 0.5
ENABLE_TRACE 1
TRACE_FILE t
TRACE_OUTPUT_FILE t.out
FLOW_FILE flows
GLOBAL_T 1
USE_DYNAMIC_PFC_THRESHOLD 1
NIC_TOTAL_PAUSE_TIME 0
SIMULATOR_STOP_TIME 4e13
`

func TestEveryKey(t *testing.T) {
	defaults := netmodel.DefaultConfig()
	defaults.ECN[25e9] = netmodel.ECN{MinBytes: 5000, MaxBytes: 400e3, MaxProbability: 0.2}
	defaults.ECN[800e9] = netmodel.ECN{MinBytes: 900e3, MaxBytes: 3600e3, MaxProbability: 0.5}
	want := Config{
		Network: netmodel.Config{
			SendLatency: defaults.SendLatency, Seed: defaults.Seed, ECN: defaults.ECN,
			PayloadBytes: 4096, BufferBytes: 8 << 30, AcksIgnorePause: true, AckAfterBytes: 11, ChunkBytes: 12, RewindToChunk: true,
			Loss: 0.001, Failures: []netmodel.Failure{{A: 3, B: 17, At: 2*engine.Second + 2500}},
			Congestion: netmodel.Congestion{
				Mode: 3, MinRate: 1e6, Increase: 2e6, HyperIncrease: 3e6, Gain: 0.0625,
				AlphaInterval: 500, CutInterval: 4250, RecoveryInterval: 300e3, FastRecoveries: 5, ClampTarget: true,
				TargetUtilisation: 0.9, AdditiveStages: 6, RatePerHop: true, SkipEmptyHops: true,
				TelemetryScale: 4, PINTLogBase: 1.1, PINTProbability: 0.25,
			},
		},
		FCTFile: "结果/run#1=a.txt", PFCFile: `C:\pfc.txt`,
		Monitors: Monitors{
			QueueFile: "q", BandwidthFile: "b", RateFile: "r", CNPFile: "c",
			Start: 1000, End: 2100 * engine.Second, QueueInterval: 2000, BandwidthInterval: 3000, QueuePairInterval: 4000,
		},
	}
	for _, text := range []string{everyKey, wrapped(everyKey, 1), wrapped(everyKey, 1000)} {
		got, warnings, err := readConfig(text)
		if !reflect.DeepEqual(got, want) || err != nil {
			t.Errorf("got  %+v, %v\nwant %+v", got, err, want)
		}
		if len(warnings) != 1 || !strings.Contains(warnings[0], "ACK_HIGH_PRIO acts on NICs only") {
			t.Errorf("warnings: %q", warnings)
		}
	}
}

func TestAnyKeyMarksAFileAsAConfiguration(t *testing.T) {
	for key := range new(configReader).newSetters() {
		if _, _, err := readTopology(key + " 1"); err == nil || !strings.Contains(err.Error(), "goes to -c") {
			t.Errorf("%s: got %v", key, err)
		}
	}
}

func TestConfigForms(t *testing.T) {
	want := DefaultConfig()
	want.Network.Congestion.Mode, want.Network.PayloadBytes = 7, 1000
	for _, text := range []string{
		"CC_MODE 7\nPACKET_PAYLOAD_SIZE 1000\n",
		"\ufeffCC_MODE\t7\r\n\r\nPACKET_PAYLOAD_SIZE 1000",
		"cc_mode 7.0\nPacket_Payload_Size 1e3",
		"CC_MODE:7\nPACKET_PAYLOAD_SIZE: 1000",
		"CC_MODE=7\nPACKET_PAYLOAD_SIZE = 1000",
		"CC_MODE 7 # TIMELY\n# CC_MODE 3\n#CC_MODE 8\nPACKET_PAYLOAD_SIZE 1000",
		"CC_MODE 1\nCC_MODE 7 PACKET_PAYLOAD_SIZE\n1000\nLINK_DOWN 0 0 0\nKMIN_MAP 1\n400Gbps 800\nKMAX_MAP 0",
		"CC_MODE 7 {1: DCQCN, 3: HPCC (see HAS_WIN or CC_MODE above)}\nPACKET_PAYLOAD_SIZE 1000 (bytes of data)",
		"[control]\nCC_MODE 7 (TIMELY) PACKET_PAYLOAD_SIZE 1000 bytes\nLINK_DOWN 0 0 0 {a b c: 0 0 0 is none}",
		"CC_MODE 7 // was 3\nPACKET_PAYLOAD_SIZE 1000 ; 9000 in SimAI\nKMIN_MAP 1 25e9 100 (kB)",
		"CC_MODE 7(TIMELY)\nPACKET_PAYLOAD_SIZE 1000;\nRATE_AI 50Mb/s#step",
	} {
		if got, warnings, err := readConfig(text); !reflect.DeepEqual(got, want) || warnings != nil || err != nil {
			t.Errorf("%q: got %+v, %q, %v", text, got, warnings, err)
		}
	}
}

func TestAPathMayStartLikeAKey(t *testing.T) {
	if got, _, err := readConfig("FCT_OUTPUT_FILE cc_mode=3/fct.txt"); got.FCTFile != "cc_mode=3/fct.txt" || err != nil {
		t.Errorf("got %q, %v", got.FCTFile, err)
	}
}

var configFaults = map[string]string{
	"CC_MODE dcqcn":                        `f:1: CC_MODE: found "dcqcn", expected a whole number`,
	"CC_MODE\nHAS_WIN 1":                   "f:1: CC_MODE: found nothing",
	"HAS_WIN 1\nFCT_OUTPUT_FILE":           "f:2: FCT_OUTPUT_FILE: found nothing",
	"HAS_WIN true":                         `f:1: HAS_WIN: found "true", expected 0 for off or 1 for on`,
	"RATE_AI 50 Mb/s":                      `f:1: RATE_AI: found "50 Mb/s", expected one value`,
	"FCT_OUTPUT_FILE my runs/fct":          `f:1: FCT_OUTPUT_FILE: found "my runs/fct"`,
	"// CC_MODE 3":                         `f:1: found "//", expected a key, or # to start a comment`,
	"12 monkeys":                           "f: expected a network configuration, but found none of its keys",
	"Dear reader,\nthis is\na letter":      "f: expected a network configuration, but found none of its keys",
	"12 monkeys\nCC_MODE 1":                `f:1: found "12", expected a key`,
	"MIN_RATE 0Mb/s":                       `f:1: MIN_RATE: found "0Mb/s"`,
	"EWMA_GAIN 0,5":                        `f:1: EWMA_GAIN: found "0,5"`,
	"PACKET_PAYLOAD_SIZE 0":                `f:1: PACKET_PAYLOAD_SIZE: found "0", expected a whole number from 1 to 65000`,
	"PACKET_PAYLOAD_SIZE 65001":            "f:1: PACKET_PAYLOAD_SIZE: found",
	"BUFFER_SIZE -1":                       "f:1: BUFFER_SIZE: found",
	"BUFFER_SIZE 1e20":                     "f:1: BUFFER_SIZE: found",
	"RP_TIMER 0":                           `f:1: RP_TIMER: found "0", expected a number of microseconds from 0.001 to 3600000000`,
	"RP_TIMER 0.0001":                      "f:1: RP_TIMER: found",
	"PAUSE_TIME 0":                         "f:1: PAUSE_TIME: found",
	"QP_MON_INTERVAL 0":                    "f:1: QP_MON_INTERVAL: found",
	"L2_ACK_INTERVAL 0":                    "f:1: L2_ACK_INTERVAL: found",
	"L2_BACK_TO_ZERO 1\nL2_CHUNK_SIZE 0":   "f:2: L2_CHUNK_SIZE: found 0",
	"PINT_LOG_BASE 1":                      "f:1: PINT_LOG_BASE: found",
	"LINK_DOWN 5 1":                        `f:1: LINK_DOWN: found "5 1", expected three values`,
	"LINK_DOWN 5 1 1":                      "f:1: LINK_DOWN: found node 1 twice",
	"LINK_DOWN 1e18 1 2":                   `f:1: LINK_DOWN: found "1e18"`,
	"KMIN_MAP":                             "f:1: KMIN_MAP: found nothing",
	"KMIN_MAP 25e9 100":                    "f:1: KMIN_MAP: count of pairs",
	"KMIN_MAP 2 25e9 100":                  "f:1: KMIN_MAP: found 2 values after the count, expected 2 pairs",
	"KMIN_MAP 1 8e11 1\nPMAX_MAP 1 8e11 2": `f:2: PMAX_MAP: found "2"`,
	"\nKMIN_MAP 1 8e11 1":                  "f:2: rate 800000000000 is missing from KMAX_MAP and PMAX_MAP",
	"RP_TIMER 1 ms":                        `f:1: RP_TIMER: found "1 ms", expected a number of microseconds`,
	"RP_TIMER 1 (ms)":                      `f:1: RP_TIMER: found "1 ms", expected a number of microseconds`,
	"BUFFER_SIZE 512 KB each":              `f:1: BUFFER_SIZE: found "512 KB", expected a number of MiB`,
	"KMIN_MAP 1 25e9 1 MB":                 `f:1: KMIN_MAP: found "1 MB", expected a number of kB`,
	"ERROR_RATE_PER_LINK 0.1 %":            `f:1: ERROR_RATE_PER_LINK: found "0.1 %", expected a number without a unit`,
	"PACKET_PAYLOAD_SIZE 9 000":            `f:1: PACKET_PAYLOAD_SIZE: found "9 000", expected one value`,
	"FCT_OUTPUT_FILE fct (1).txt":          `f:1: FCT_OUTPUT_FILE: found "fct (1).txt"`,
	cleanTopology:                          "f:1: expected a network configuration, but this looks like a topology, which goes to -n",
}

func TestEachConfigFaultIsOneProblem(t *testing.T) {
	for text, want := range configFaults {
		_, _, err := readConfig(text)
		wantMessages(t, problems(err), want)
	}
}

func TestConfigProblemsComeTogether(t *testing.T) {
	_, _, err := readConfig("CC_MODE x\nKMIN_MAP 1 8e11 1\nRP_TIMER 0")
	wantMessages(t, problems(err), "f:1: CC_MODE", "f:3: RP_TIMER", "f:2: rate")
}

func TestSpareWordsAreSkippedWithAWarning(t *testing.T) {
	for _, c := range []struct{ clean, spare, want string }{
		{"CC_MODE 3", " 7", `f:1: CC_MODE: ignoring "7" after its last value, "3"`},
		{"CC_MODE 3", "\n7", `f:2: CC_MODE: ignoring "7"`},
		{"CC_MODE 3", " which needs HAS_WIN to be on", `f:1: CC_MODE: ignoring "which needs HAS_WIN to be on"`},
		{"CC_MODE 3", " % HPCC", `f:1: CC_MODE: ignoring "% HPCC"`},
		{"CC_MODE 3", " // CC_MODE 7", "f:1: CC_MODE is part of a remark and sets nothing"},
		{"LINK_DOWN 5 1 2", " 3", `f:1: LINK_DOWN: ignoring "3"`},
		{"KMAX_MAP 1 25e9 500", " 3200", `f:1: KMAX_MAP: ignoring "3200"`},
		{"KMAX_MAP 1 25e9 500", " by rate", `f:1: KMAX_MAP: ignoring "by rate"`},
		{"FCT_OUTPUT_FILE fct.txt", " the flows.", `f:1: FCT_OUTPUT_FILE: ignoring "the flows."`},
	} {
		want, _, _ := readConfig(c.clean + "\nHAS_WIN 0")
		got, warnings, err := readConfig(c.clean + c.spare + "\nHAS_WIN 0")
		if wantMessages(t, append(warnings, problems(err)...), c.want); !reflect.DeepEqual(got, want) {
			t.Errorf("%s%s: got %+v", c.clean, c.spare, got)
		}
	}
}

func TestKminAboveKmaxMarksFromKmax(t *testing.T) {
	got, warnings, err := readConfig("KMIN_MAP 1 25e9 401")
	wantMessages(t, append(warnings, problems(err)...), "f:1: rate 25000000000: KMIN_MAP 401 is above KMAX_MAP 400")
	if ecn := got.Network.ECN[25e9]; ecn.MinBytes != 400e3 || ecn.MaxBytes != 400e3 {
		t.Errorf("got %+v", ecn)
	}
}

func TestConfigWarnings(t *testing.T) {
	for text, want := range map[string]string{
		"CC_MODE 3\nCC_MODE 1":              "f:1: CC_MODE has no effect here, as line 2 sets it again",
		"HAS_WIN 1\nCC_MOD 3":               `f:2: key ignored: found "CC_MOD", expected a known key; did you mean CC_MODE?`,
		"BUFER_SIZE=3":                      `f:1: key ignored: found "BUFER_SIZE", expected a known key; did you mean BUFFER_SIZE?`,
		"COLOURS 2 red green\n3 4":          `f:1: key ignored: found "COLOURS"`,
		"# CC_MODE 3":                       "f: the file is empty",
		"CC_MODE 2":                         "f:1: CC_MODE is none of",
		"GLOBAL_T 0":                        "f:1: GLOBAL_T 0 is ignored",
		"USE_DYNAMIC_PFC_THRESHOLD 0":       "f:1: USE_DYNAMIC_PFC_THRESHOLD 0 is ignored",
		"SIMULATOR_STOP_TIME 3.01":          "f:1: SIMULATOR_STOP_TIME is ignored",
		"NIC_TOTAL_PAUSE_TIME 50":           "f:1: NIC_TOTAL_PAUSE_TIME is ignored",
		"DATA_RATE 100Gbps":                 "f:1: DATA_RATE is ignored",
		"LINK_DELAY 1us":                    "f:1: LINK_DELAY is ignored",
		"LINK_DOWN 0 3 17":                  "f:1: LINK_DOWN at time 0 means no failure",
		"LINK_DOWN 1 3 17\nLINK_DOWN 2 4 5": "f:2: LINK_DOWN replaces the one on line 1",
		"KMIN_MAP 1 25e9 50 8e11 1":         "f:1: KMIN_MAP has 2 pairs but declares 1",
		"MON_START 30000":                   "f:1: MON_START is after MON_END (20000 µs)",
	} {
		_, warnings, err := readConfig(text)
		wantMessages(t, append(warnings, problems(err)...), want)
	}
}

func FuzzReadConfig(f *testing.F) {
	f.Add(everyKey)
	for text := range configFaults {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, warnings, err := readConfig(text)
		wantLocated(t, append(problems(err), warnings...))
		if err != nil {
			return
		}
		network, cc := got.Network, got.Network.Congestion
		if network.PayloadBytes < 1 || network.BufferBytes < 1 || cc.MinRate < 1 || len(network.ECN) == 0 ||
			min(cc.AlphaInterval, cc.CutInterval, cc.RecoveryInterval) < 1 {
			t.Errorf("accepted %+v", got)
		}
		for rate, ecn := range network.ECN {
			if rate < minRate || ecn.MinBytes < 0 || ecn.MinBytes > ecn.MaxBytes {
				t.Errorf("accepted %+v at %d", ecn, rate)
			}
		}
	})
}
