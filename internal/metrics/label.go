package metrics

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weftsim/weft/internal/textfile"
)

// ParseLabel reads NAME=VALUE as a label that every series can take.
func ParseLabel(text string) (name, value string, err error) {
	// Those of Weft's series, of histograms and summaries, and of go_info.
	taken := []string{"group", "operation", "state", "tier", "worker", "le", "quantile", "version"}
	switch name, value, _ = strings.Cut(text, "="); {
	case value == "" || !utf8.ValidString(value):
		err = textfile.Unexpected(text, "NAME=VALUE with a value in UTF-8, such as design=rail")
	case !regexp.MustCompile(`^[a-zA-Z_]\w*$`).MatchString(name) || strings.HasPrefix(name, "__"):
		err = textfile.Unexpected(name, "a name of letters, digits and _ that begins with neither a digit nor __")
	case slices.Contains(taken, name):
		err = fmt.Errorf("some series have a label %s of their own; the names in use are %s", name, strings.Join(taken, ", "))
	}
	return name, value, err
}
