package fabricfile

import (
	"strings"
	"testing"
)

func idleWarnings(t *testing.T, topologyText, configText string, monitors bool) []string {
	t.Helper()
	topology, _, err := readTopology(topologyText)
	if err != nil {
		t.Fatal(err)
	}
	config, _, err := ReadConfig("f", strings.NewReader(configText))
	if err != nil {
		t.Fatal(err)
	}
	return config.IdleWarnings(topology, monitors)
}

func TestChangedSettingsThatCannotActAreNamed(t *testing.T) {
	for text, want := range map[string][]string{
		"RP_TIMER 300\nEWMA_GAIN 0.5\nKMIN_MAP 2 25e9 5 4e11 5":                     nil,
		"CC_MODE 3\nRP_TIMER 900\nKMIN_MAP 1 4e11 800\nU_TARGET 0.9\nPAUSE_TIME 5":  nil,
		"U_TARGET 0.9\nU_TARGET 0.95\nBW_MON_FILE /etc/astra-sim/simulation/bw.txt": nil,
		"L2_CHUNK_SIZE 100\nL2_BACK_TO_ZERO 1":                                      nil,

		"\nU_TARGET 0.9\nMI_THRESH 2\nDCTCP_RATE_AI 1Mb/s": {"f:2: U_TARGET, MI_THRESH, DCTCP_RATE_AI have no effect under CC_MODE 1 (DCQCN)"},
		"RP_TIMER 300\nCC_MODE 3":                          {"f:1: RP_TIMER has no effect under CC_MODE 3 (HPCC)"},
		"CC_MODE 8\nRATE_AI 1Mb/s\nEWMA_GAIN 0.5":          {"f:2: RATE_AI has no effect under CC_MODE 8"},
		"CC_MODE 10\nU_TARGET 0.9\nFAST_REACT 0":           {"f:3: FAST_REACT has no effect under CC_MODE 10"},
		"CC_MODE 0\nMIN_RATE 1Mb/s":                        {"f:2: MIN_RATE has no effect under CC_MODE 0 (no rate control)"},
		"CC_MODE 7\nKMIN_MAP 1 4e11 5":                     {"f:2: KMIN_MAP has no effect on times under CC_MODE 7"},
		"ENABLE_QCN 0\nKMIN_MAP 1 4e11 5\nRP_TIMER 1":      {"f:2: KMIN_MAP has no effect with ENABLE_QCN 0", "f:3: RP_TIMER has no effect with ENABLE_QCN 0"},
		"RATE_BOUND 0\nVAR_WIN 0\nRATE_AI 1Mb/s":           {"f:3: RATE_AI has no effect on times"},
		"KMIN_MAP 1 25e9 5":                                {"f:1: the ECN maps have no effect: they change only rates that no switch port has, such as 25 Gbit/s"},
		"HAS_WIN 0\nVAR_WIN 0":                             {"f:2: VAR_WIN has no effect with HAS_WIN 0"},
		"FLOW_FILE flows.txt\nTRACE_OUTPUT_FILE mix.tr":    {"f:1: FLOW_FILE has no effect", "f:2: TRACE_OUTPUT_FILE has no effect"},
		"L2_CHUNK_SIZE 100":                                {"f:1: L2_CHUNK_SIZE has no effect"},
		"PAUSE_TIME 50":                                    {"f:1: PAUSE_TIME has no effect"},
		"BW_MON_FILE bw.txt\nMON_END 5":                    {"f:1: BW_MON_FILE, MON_END have no effect without --monitors"},
	} {
		wantMessages(t, idleWarnings(t, cleanTopology, text, false), want...)
	}
	wantMessages(t, idleWarnings(t, cleanTopology, "BW_MON_FILE bw.txt", true))
	wantMessages(t, idleWarnings(t, "2 2 0 0 1 H100\n0 1 1Gbps 0 0.5", "BUFFER_SIZE 1\nERROR_RATE_PER_LINK 0.1", false),
		"f:1: BUFFER_SIZE has no effect on a topology without network switches", "f:2: ERROR_RATE_PER_LINK has no effect")
}

func TestControllersNameOnlyKeys(t *testing.T) {
	for _, c := range controllers {
		for key := range strings.FieldsSeq(c.keys) {
			if err := CheckKey(key); err != nil {
				t.Error(err)
			}
		}
	}
}
