package gpu

import "testing"

func TestNamesAsNvidiaSmiPrintsThem(t *testing.T) {
	for name, want := range map[string]string{
		"NVIDIA H100 80GB HBM3": "H100-SXM", "NVIDIA A100-SXM4-40GB": "A100-SXM-40GB", "NVIDIA A100-SXM4-80GB": "A100-SXM-80GB",
		"NVIDIA H800": "H800", "NVIDIA H200": "H200", "NVIDIA B200": "B200", "NVIDIA GB200": "GB200",
		"NVIDIA H100 PCIe": "", "NVIDIA H100 NVL": "", "NVIDIA A100 80GB PCIe": "", // which are other boards
	} {
		if got, err := Find(name); got.Name != want || (err == nil) != (want != "") {
			t.Errorf("%s: got %q, %v; want %q", name, got.Name, err, want)
		}
	}
}
