// Package gpu holds the data-sheet figures of the GPUs that a cluster can name.
package gpu

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/netmodel"
)

// Generation is an architecture. Later ones compare greater.
type Generation uint8

// The generations.
const (
	Ampere Generation = iota + 1
	Hopper
	Blackwell
)

func (g Generation) String() string {
	return [...]string{Ampere: "ampere", Hopper: "hopper", Blackwell: "blackwell"}[g]
}

// GPU is a preset, or a copy of one with other figures.
type GPU struct {
	Name            string
	Generation      Generation
	TFLOPS          float64 // the dense bf16 peak
	MemoryBandwidth netmodel.Rate
	MemoryBytes     int64
	NVLink          netmodel.Rate // one way, over all its links
	PerServer       int
	Domain          int // the GPUs that NVLink joins; 0 for those of one server
}

const gib = 1 << 30

// Presets returns the table of GPUs.
func Presets() []GPU {
	const GBps = 8e9
	return []GPU{
		{"A100-SXM-40GB", Ampere, 312, 1555 * GBps, 40 * gib, 300 * GBps, 8, 0},
		{"A100-SXM-80GB", Ampere, 312, 2039 * GBps, 80 * gib, 300 * GBps, 8, 0},
		{"H100-SXM", Hopper, 989, 3350 * GBps, 80 * gib, 450 * GBps, 8, 0},
		{"H800", Hopper, 989, 3350 * GBps, 80 * gib, 200 * GBps, 8, 0},
		{"H200", Hopper, 989, 4800 * GBps, 141 * gib, 450 * GBps, 8, 0},
		{"B200", Blackwell, 2250, 7700 * GBps, 180 * gib, 900 * GBps, 8, 0},
		{"GB200", Blackwell, 2500, 8000 * GBps, 185 * gib, 900 * GBps, 4, 72},
	}
}

// Find returns the one preset that a name fits, such as h100 or "A100 80GB".
func Find(name string) (GPU, error) {
	var fitting []GPU
	var all, fittingNames []string
	for _, preset := range Presets() {
		if all = append(all, preset.Name); preset.isCalled(name) {
			fitting, fittingNames = append(fitting, preset), append(fittingNames, preset.Name)
		}
	}
	switch len(fitting) {
	case 0:
		return GPU{}, textfile.Unexpected(name, "a GPU (%s)", strings.Join(all, ", "))
	case 1:
		return fitting[0], nil
	default:
		return GPU{}, textfile.Unexpected(name, "one GPU; this could be %s", strings.Join(fittingNames, " or "))
	}
}

// isCalled reports whether a name is the model, with nothing around it but words that
// are true of the preset.
func (g GPU) isCalled(name string) bool {
	letters := strings.Join(strings.FieldsFunc(strings.ToLower(name), func(c rune) bool { return c == '-' || c == '_' || unicode.IsSpace(c) }), "")
	model, _, _ := strings.Cut(strings.ToLower(g.Name), "-")
	rest, found := strings.CutPrefix(strings.TrimPrefix(letters, "nvidia"), model)
	if g.Generation == Hopper { // nvidia-smi's name for the SXM board is "NVIDIA H100 80GB HBM3"
		rest = strings.TrimSuffix(rest, "hbm3")
	}
	memory := fmt.Sprint(g.MemoryBytes >> 30)
	words := []string{"", memory, memory + "g", memory + "gb", fmt.Sprint("nvl", g.Domain)}
	return found && slices.ContainsFunc([]string{"", "sxm", "sxm4", "sxm5", "sxm6"}, func(socket string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return rest == socket+word || rest == word+socket })
	})
}

// GiB returns an amount of memory in the unit in which GPUs are sold.
func GiB(bytes int64) float64 { return float64(bytes) / gib }
