package bench

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/internal/textfile"
)

// defaultConfig spells out Weft's defaults, because SimAI has others for the
// keys that a file leaves out.
const defaultConfig = `PACKET_PAYLOAD_SIZE 9000
BUFFER_SIZE 32
USE_DYNAMIC_PFC_THRESHOLD 1
ENABLE_QCN 1
KMIN_MAP 6 25000000000 100 50000000000 200 100000000000 400 200000000000 300 400000000000 800 1600000000000 600
KMAX_MAP 6 25000000000 400 50000000000 800 100000000000 1600 200000000000 1200 400000000000 3200 1600000000000 2400
PMAX_MAP 6 25000000000 0.2 50000000000 0.2 100000000000 0.2 200000000000 0.8 400000000000 0.2 1600000000000 0.2
HAS_WIN 1
VAR_WIN 1
GLOBAL_T 1
RATE_BOUND 1
L2_ACK_INTERVAL 1
L2_CHUNK_SIZE 4000
L2_BACK_TO_ZERO 0
ACK_HIGH_PRIO 0
ERROR_RATE_PER_LINK 0
CC_MODE 1
MIN_RATE 100Mb/s
RATE_AI 50Mb/s
RATE_HAI 100Mb/s
EWMA_GAIN 0.00390625
ALPHA_RESUME_INTERVAL 1
RATE_DECREASE_INTERVAL 4
RP_TIMER 900
FAST_RECOVERY_TIMES 1
CLAMP_TARGET_RATE 0
SIMULATOR_STOP_TIME 1000000000
ENABLE_TRACE 0
`

const flowsFile = "fct.txt"

// localFiles follows any config. The last value of a key counts, so both
// programs write to their working directory, and not over a user's results.
const localFiles = `
FCT_OUTPUT_FILE ` + flowsFile + `
PFC_OUTPUT_FILE pfc.txt
TRACE_OUTPUT_FILE trace.tr
QLEN_MON_FILE qlen.txt
BW_MON_FILE bw.txt
RATE_MON_FILE rate.txt
CNP_MON_FILE cnp.txt
`

// peerConfig returns the config for both programs, given the user's file, if any.
func peerConfig(path string) (string, error) {
	if path == "" {
		return defaultConfig + localFiles, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := textfile.ReadAll(path, file)
	return string(text) + localFiles, err
}

// outcome is what can be read from the files of either program.
type outcome struct {
	TotalUs   float64 `json:"total_us"`
	ExposedUs float64 `json:"exposed_us"`
	Flows     float64 `json:"flows"`
}

// difference holds fractions of another outcome.
type difference struct {
	Total   float64 `json:"total"`
	Exposed float64 `json:"exposed"`
	Flows   float64 `json:"flows"`
}

func readOutcome(dir string) (*outcome, error) {
	_, last, err := countLines(filepath.Join(dir, report.EndToEndName))
	flows, _, flowsErr := countLines(filepath.Join(dir, flowsFile))
	if err = cmp.Or(err, flowsErr); err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	o := &outcome{Flows: float64(flows)}
	var computeUs float64
	if _, err := fmt.Sscanf(strings.ReplaceAll(last, ", ", ","), "total exposed comm,%f,total comp,%f,total time,%f", &o.ExposedUs, &computeUs, &o.TotalUs); err != nil {
		return nil, fmt.Errorf("empty result: it exited with status 0 and left no total time in %s", report.EndToEndName)
	}
	return o, nil
}

// countLines counts the lines that are not blank, and returns the last.
func countLines(path string) (count int, last string, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, "", err
	}
	defer file.Close()
	var kept []byte // reused, since a file of flows has millions of lines
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		if len(lines.Bytes()) > 0 {
			count, kept = count+1, append(kept[:0], lines.Bytes()...)
		}
	}
	return count, string(kept), lines.Err()
}

// relativeTo counts any difference from zero as 100%.
func (o *outcome) relativeTo(base *outcome) *difference {
	off := func(got, want float64) float64 { return (got - want) / cmp.Or(want, got, 1) }
	return &difference{off(o.TotalUs, base.TotalUs), off(o.ExposedUs, base.ExposedUs), off(o.Flows, base.Flows)}
}
