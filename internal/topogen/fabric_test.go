package topogen

import (
	"strings"
	"testing"

	"github.com/weftsim/weft/netmodel"
)

func build(args string) (*Fabric, []string, error) {
	options, err := ParseArgs(args)
	if err != nil {
		return nil, nil, err
	}
	return New(options)
}

func fileOf(t *testing.T, args string) (name, text string) {
	t.Helper()
	fabric, _, err := build(args)
	if err != nil {
		t.Fatalf("%s: %v", args, err)
	}
	var file strings.Builder
	if err := fabric.Write(&file); err != nil {
		t.Fatal(err)
	}
	return fabric.Name(), file.String()
}

func TestLayout(t *testing.T) {
	const common = " -nvbw 9Gbps -nl 1ns -bw 1Gbps -apbw 2Gbps -l 1us -er 0.0 -gt A100"
	expand := strings.NewReplacer("nv", "9Gbps 1ns 0.0", "nic", "1Gbps 1us 0.0", "up", "2Gbps 1us 0.0", "|", "\n")
	for args, want := range map[string]string{
		"-g 4 -gps 2 -npa 2 -psn 1": "9 2 2 3 10 A100|4 5 6 7 8 |" +
			"0 4 nv|0 6 nic|1 4 nv|1 6 nic|2 5 nv|2 7 nic|3 5 nv|3 7 nic|6 8 up|7 8 up|",
		"--ro -g 4 -gps 2 -npa 1 -psn 1 -nsps 0": "9 2 0 5 8 A100|4 5 6 7 8 |" +
			"0 4 nic|1 5 nic|2 6 nic|3 7 nic|4 8 up|5 8 up|6 8 up|7 8 up|",
		"--dt -g 2 -gps 1 -psn 1 -nsps 2": "9 1 4 3 10 A100|2 3 4 5 6 7 8 |" +
			"0 2 nv|0 3 nv|0 6 nic|0 7 nic|1 4 nv|1 5 nv|1 6 nic|1 7 nic|6 8 up|7 8 up|",
		"--ro --dt --dp -g 2 -gps 2 -psn 3 -nsps 0": "9 2 0 7 10 A100|2 3 4 5 6 7 8 |" +
			"0 2 nic|0 4 nic|1 3 nic|1 5 nic|2 6 up|2 7 up|3 6 up|3 7 up|4 8 up|5 8 up|",
	} {
		if _, got := fileOf(t, args+common); got != expand.Replace(want) {
			t.Errorf("%s: got\n%swant\n%s", args, got, expand.Replace(want))
		}
	}
}

func TestNamesAndHeaders(t *testing.T) {
	for _, c := range []struct{ args, name, header string }{
		{"-topo Spectrum-X", "Spectrum-X_4096g_8gps_400Gbps_H100", "4736 8 512 128 12288 H100"},
		{"-topo AlibabaHPN", "AlibabaHPN_15360g_8gps_DualToR_SinglePlane_200Gbps_H100", "17640 8 1920 360 74880 H100"},
		{"-topo AlibabaHPN --dp", "AlibabaHPN_15360g_8gps_DualToR_DualPlane_200Gbps_H100", "17640 8 1920 360 60480 H100"},
		{"-topo dcn+", "DCN+SingleToR_512g_8gps_400Gbps_H100", "592 8 64 16 1088 H100"},
		{"-topo DCN+ --dt", "DCN+DualToR_512g_8gps_200Gbps_H100", "592 8 64 16 1600 H100"},
		{"", "No_Rail_Opti_32g_8gps_SingleToR_400Gbps_H100", "101 8 4 65 128 H100"},
		{"--dt", "No_Rail_Opti_32g_8gps_DualToR_400Gbps_H100", "102 8 4 66 224 H100"},
		{"--ro --bandwidth=100Gb/s", "Rail_Opti_SingleToR_32g_8gps_100Gbps_H100", "108 8 4 72 576 H100"},
		{"--ro --dt", "Rail_Opti_32g_8gps_DualToR_SinglePlane_400Gbps_H100", "116 8 4 80 1120 H100"},
		{"--ro --dt --dp", "Rail_Opti_32g_8gps_DualToR_DualPlane_400Gbps_H100", "116 8 4 80 608 H100"},
	} {
		name, text := fileOf(t, c.args)
		if header, _, _ := strings.Cut(text, "\n"); name != c.name || header != c.header {
			t.Errorf("%s: got %s, %s; want %s, %s", c.args, name, header, c.name, c.header)
		}
	}
}

func TestTopology(t *testing.T) {
	got, err := Topology("-topo Spectrum-X -g 16 -nsps 4 -psn 2")
	if err != nil {
		t.Fatal(err)
	}
	first := netmodel.Link{A: 0, B: 16, Rate: 2880e9, Delay: 25}
	if got.Count(netmodel.GPU) != 16 || got.Count(netmodel.NVSwitch) != 8 || len(got.Links) != 96 || got.Links[0] != first {
		t.Errorf("got %+v", got)
	}
}

func TestProblems(t *testing.T) {
	for args, want := range map[string]string{
		"-topo SpectrumX":                 "did you mean Spectrum-X?",
		"--bandwith 1Gbps":                "did you mean bandwidth?",
		"-g":                              "-g: found nothing",
		"--ro=maybe":                      "expected true or false",
		"--dp --ro":                       "--dp needs both",
		"-g 0":                            `-g: found "0"`,
		"-g 2e9":                          "from 1 to 1048576",
		"-g 20":                           "-g: found 20, expected a multiple of the 8",
		"-asn x":                          `-asn: found "x"`,
		"-bw 400G -l 1,5us":               "separators)\n-bw",
		"-er 2":                           `-er: found "2"`,
		"-gt ../x":                        `-gt: found "../x"`,
		"-topo Spectrum-X -g 16384":       "give -app 256",
		"-topo DCN+ --dt -g 640":          "give -app 10",
		"-g 1048576 -app 16384":           "1196096 nodes",
		"-g 65536 -app 1024 -psn 9000":    "9347072 links;",
		"-g 65536 -npa 65536":             "65600 links at a ToR",
		"-g 65536 -npa 1 -psn 1 -app 1e5": "65536 links at a spine",
	} {
		if _, _, err := build(args); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}

func TestWarnings(t *testing.T) {
	for args, want := range map[string]string{
		"-topo Spectrum-X --ro -g 131072 -app 2048": "",
		"-topo AlibabaHPN -g 64 -asn 16":            "",
		"-topo AlibabaHPN -g 64 -asn 8":             "-asn 8 has no effect: the other flags give 16 ToRs",
		"-topo Spectrum-X --dt":                     "--dt has no effect with -topo Spectrum-X",
		"--ro --dt -g 4096":                         "each spine reaches 128 ToRs, more than -app 64",
	} {
		if _, warnings, err := build(args); strings.Join(warnings, "\n") != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", args, warnings, err, want)
		}
	}
}

func TestFlagsHaveOneValueUnderAllNames(t *testing.T) {
	options := Options{"--gpu": "8", "g": "16"}
	if _, _, err := New(options); err == nil || err.Error() != "-g is given under two names" {
		t.Errorf("got %v", err)
	}
	if err := options.Set("gpu", "24"); err != nil || len(options) != 1 || options["g"] != "24" {
		t.Errorf("got %v, %v", options, err)
	}
}
