package fabricfile

import (
	"strings"
	"testing"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

func TestParseRate(t *testing.T) {
	for field, want := range map[string]netmodel.Rate{
		"400Gbps": 400e9, "400gbps": 400e9, "400GbPS": 400e9, "400Gb/s": 400e9, "50GBps": 400e9, "50GB/s": 400e9, "50gB/s": 400e9,
		"400Gbit/s": 400e9, "400GBit": 400e9, "400Gbits/sec": 400e9,
		"1.6Tbps": 1600e9, "100mb/s": 100e6, "1Kbps": 1000, "1KiB/s": 8192, "2Gib/s": 2 << 30, "125Bps": 1000,
		"25000000000": 25e9, "4e11": 400e9, "1e15bps": 1e15, "1000.9bps": 1000,
		"4.1Gbps": 4_099_999_999, // SimAI's floating-point product
	} {
		if got, err := ParseRate(field); got != want || err != nil {
			t.Errorf("%s: got %d, %v; want %d", field, got, err, want)
		}
	}
	for field, want := range map[string]string{
		"400GBPS": "could mean either", "400GB/S": "could mean either", "2,5Gbps": "no commas",
		"400G": "such as", "400Xbps": "such as", "Gbps": "such as", "": "such as", "inf": "such as",
		"400": "from 1000bps", "0Gbps": "from 1000bps", "-1Gbps": "from 1000bps", "1001Tbps": "to 1000Tbps", "1e999Gbps": "to 1000Tbps",
	} {
		if _, err := ParseRate(field); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", field, err, want)
		}
	}
}

func TestParseDelay(t *testing.T) {
	for field, want := range map[string]engine.Time{
		"0": 0, "0.000025ms": 25, "0.0005MS": 500, "250us": 250e3, "1.5\u00b5s": 1500, "1\u03bcs": 1000, "5e-7": 500, "2s": 2e9,
		"1.5ns": 2, "1499ps": 1, "500000fs": 1, "2min": 120e9, "1h": 3600e9, "0.01d": 864e9, "1e-9y": 31_536_000,
	} {
		if got, err := ParseDelay(field); got != want || err != nil {
			t.Errorf("%s: got %d, %v; want %d", field, got, err, want)
		}
	}
	for field, want := range map[string]string{
		"5sec": "such as", "us": "such as", "0,5us": "no commas", "-1ns": "from 0 to 1h", "61min": "from 0 to 1h", "1e30s": "from 0 to 1h",
	} {
		if _, err := ParseDelay(field); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", field, err, want)
		}
	}
}
