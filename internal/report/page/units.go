package page

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/netmodel"
)

// scaled gives a value to four figures in the largest of the units, each step
// times the last, that keeps it at 1 or more.
func scaled(value, step float64, units ...string) string {
	if value == 0 {
		return "0"
	}
	for len(units) > 1 && value >= step {
		value, units = value/step, units[1:]
	}
	digits := 4
	if math.Round(value) >= 1e4 {
		digits = 15
		value = math.Round(value)
	}
	return strconv.FormatFloat(value, 'g', digits, 64) + "\u00a0" + units[0]
}

func duration(t engine.Time) string { return scaled(float64(t), 1000, "ns", "µs", "ms", "s") }
func size(bytes int64) string       { return scaled(float64(bytes), 1024, "B", "KiB", "MiB", "GiB", "TiB") }
func rate(r netmodel.Rate) string {
	return scaled(float64(r), 1000, "bit/s", "kbit/s", "Mbit/s", "Gbit/s")
}

// count writes a whole number of any type with commas.
func count(n any) string {
	text := fmt.Sprint(n)
	for at := len(text) - 3; at > 0; at -= 3 {
		text = text[:at] + "," + text[at:]
	}
	return text
}

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

func share(part, whole engine.Time) float64 { return float64(part) / float64(max(whole, 1)) }

func shapeName(s report.CollectiveShape) string {
	return fmt.Sprintf("%s of %s on %s %s ranks", s.Op, size(s.Bytes), count(s.Ranks), s.Group)
}

// fill returns the CSS length of a bar.
func fill(value, full float64) string {
	return fmt.Sprintf("%.2f%%", 100*min(value/max(full, 1e-9), 1))
}

func after(t, reference engine.Time) string {
	if t < reference {
		return "−" + duration(reference-t)
	}
	return "+" + duration(t-reference)
}

// counted returns "1 run" or "1,200 runs".
func counted(n int, noun string) string { return count(n) + " " + noun + plural(int64(n)) }

func capitalised(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	return strings.ToUpper(string(first)) + text[size:]
}

func plural(n int64) string {
	if n == 1 {
		return ""
	}
	return "s"
}

func joined[T any](items []T, between string, word func(T) string) string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = word(item)
	}
	return strings.Join(words, between)
}

func factor(f float64) string { return fmt.Sprintf("%g×", f) }
