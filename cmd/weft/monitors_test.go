package main

import (
	"math"
	"strconv"
	"strings"
	"testing"
)

const everyTenMicroseconds = "QLEN_MON_INTERVAL 10\nBW_MON_INTERVAL 10\nQP_MON_INTERVAL 10\n"

// monitorRows returns the numbers under a monitor file's header.
func (s scene) monitorRows(name, header string) (rows [][]float64) {
	s.Helper()
	lines := strings.Split(strings.TrimSpace(s.read(name)), "\n")
	if lines[0] != header || len(lines) == 1 {
		s.Fatalf("%s has the header %q and %d rows", name, lines[0], len(lines)-1)
	}
	for _, line := range lines[1:] {
		var row []float64
		for field := range strings.SplitSeq(line, ", ") {
			value, err := strconv.ParseFloat(field, 64)
			if err != nil {
				s.Fatalf("%s: %v", name, err)
			}
			row = append(row, value)
		}
		rows = append(rows, row)
	}
	return rows
}

func TestMonitorsShowTheCongestedUplink(t *testing.T) {
	const tor, uplink = 18, 9
	s := newScene(t, congestedScene)
	s.run(0, "out", "--monitors", "-c", s.write("conf", everyTenMicroseconds+"RATE_MON_FILE my-rates.txt\n"))

	var deepest, last, fastest float64
	for _, row := range s.monitorRows("out/qlen.txt", "time, sw_id, port_id, q_id, q_len, port_len") {
		if queue, length, total := row[3], row[4], row[5]; queue == 3 && length != total || queue != 3 && length != 0 {
			t.Fatalf("data outside queue 3: %v", row)
		}
		if row[1] == tor && row[2] == uplink {
			deepest, last = max(deepest, row[5]), row[5]
		}
	}
	if deepest < 800e3 || last != 0 {
		t.Errorf("the uplink's queue reached %v and ended at %v; want above the marking threshold, and 0", deepest, last)
	}
	for _, row := range s.monitorRows("out/bw.txt", "time, node_id, port_id, bandwidth") {
		if row[1] == tor && row[2] == uplink {
			fastest = max(fastest, row[3])
		}
	}
	if onePacket := 9052 * 8 / 10e3; math.Abs(fastest-400) > onePacket {
		t.Errorf("the uplink peaked at %v Gbit/s, want 400", fastest)
	}

	rates := map[[3]float64]float64{}
	slowest := math.Inf(1)
	for _, row := range s.monitorRows("out/my-rates.txt", "time, src, dst, sport, dport, size, curr_rate") {
		if rates[[3]float64(row[1:4])] == row[6] {
			t.Fatalf("a rate that did not change: %v", row)
		}
		rates[[3]float64(row[1:4])], slowest = row[6], min(slowest, row[6])
	}
	if slowest > 200e9 {
		t.Errorf("no flow was cut below half its rate: %v", slowest)
	}
	for _, row := range s.monitorRows("out/cnp.txt", "time, src, dst, sport, dport, size, cnp_number") {
		if int(row[1])/8 == int(row[2])/8 || row[6] < 1 {
			t.Fatalf("want marks, and only between servers: %v", row)
		}
	}
}

func TestBandwidthMonitorCountsEveryByteOnce(t *testing.T) {
	// In two steps on two channels, each rank of a pair sends four packets and acknowledges four.
	const wantBytes = 4*(4500+52) + 4*60
	s := newScene(t, scenePolicy+"model_parallel_NPU_group: 2\n1\nrow -1 5000000 ALLREDUCE 18000 0 NONE 0 0 NONE 0 0\n")
	for conf, intervalNs := range map[string]float64{"BW_MON_INTERVAL 1": 1e3, "BW_MON_INTERVAL 10000": 1e7, "MON_START 4000\nBW_MON_INTERVAL 7": 7e3} {
		s.run(0, "out", "--monitors", "-c", s.write("conf", conf))
		var bytes float64
		for _, row := range s.monitorRows("out/bw.txt", "time, node_id, port_id, bandwidth") {
			if row[1] == 0 {
				bytes += row[3] * intervalNs / 8
			}
		}
		if math.Abs(bytes-wantBytes) > 1 {
			t.Errorf("%q: rank 0 sent %v bytes, want %d", conf, bytes, wantBytes)
		}
	}
}

func TestMonitorsKeepToTheirSpanAndChangeNoResult(t *testing.T) {
	s := newScene(t, congestedScene)
	conf := s.write("conf", everyTenMicroseconds+"MON_START 105\nMON_END 205\n")
	s.run(0, "plain", "-c", conf)
	s.wantIn(s.run(0, "one", "--monitors", "-c", conf, "-t", "1"), "MON_END")
	s.run(0, "two", "--monitors", "-c", conf, "-t", "2")

	rows := s.monitorRows("one/bw.txt", "time, node_id, port_id, bandwidth")
	if first, last := rows[0][0], rows[len(rows)-1][0]; first != 115e3 || last != 205e3 {
		t.Errorf("rows from %v to %v ns", first, last)
	}
	one, two, plain := s.files("one"), s.files("two"), s.files("plain")
	for name, text := range one {
		if other, inPlain := plain[name]; name != "run.json" && (text != two[name] || inPlain && text != other) {
			t.Errorf("%s differs", name)
		}
	}
	if len(one) != len(plain)+4 {
		t.Errorf("%d files with --monitors, %d without", len(one), len(plain))
	}
	s.wantIn(one["run.json"], `"replay": false`)
}
