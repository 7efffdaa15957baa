package topogen

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"sync"

	"github.com/weftsim/weft/internal/fabricfile"
	"github.com/weftsim/weft/internal/textfile"
)

// The presets.
const (
	spectrumX  = "Spectrum-X"
	alibabaHPN = "AlibabaHPN"
	dcnPlus    = "DCN+"
)

// template is the structure of a fabric.
type template struct {
	preset                   string // or empty
	rail, dualToR, dualPlane bool
}

// defaults returns the values of the flags that the user leaves out.
func (t template) defaults() Options {
	values := Options{}
	for _, flag := range Flags() {
		values[flag.Short] = flag.Default
	}
	switch t.preset {
	case spectrumX:
		values["g"] = "4096"
	case alibabaHPN:
		maps.Copy(values, Options{"g": "15360", "psn": "120", "app": "240"})
		if t.dualPlane {
			values["app"] = "120"
		}
	case dcnPlus:
		maps.Copy(values, Options{"g": "512", "psn": "8", "app": "8"})
	}
	if t.preset != "" && t.dualToR {
		maps.Copy(values, Options{"bw": "200Gbps", "npa": "128"})
	}
	return values
}

// settings converts the options and collects what is wrong with them.
type settings struct {
	given, defaults Options // by short name
	problems        []error
	warnings        []string
}

func (s *settings) text(name string) string {
	if value, ok := s.given[name]; ok {
		return value
	}
	return s.defaults[name]
}

func (s *settings) check(name string, err error) {
	if err != nil {
		s.problems = append(s.problems, fmt.Errorf("-%s: %w", name, err))
	}
}

func (s *settings) warnf(format string, args ...any) {
	s.warnings = append(s.warnings, fmt.Sprintf(format, args...))
}

func (s *settings) count(name string, least int64) int {
	n, err := textfile.Whole(s.text(name), least, fabricfile.MaxNodes)
	s.check(name, err)
	return int(n)
}

func (s *settings) isOn(name string) bool {
	value, given := s.given[name]
	on, err := strconv.ParseBool(value)
	if given && err != nil {
		s.check(name, textfile.Unexpected(value, "true or false"))
	}
	return on
}

// asTyped returns a value that goes into the file unchanged, having checked
// that the file's reader will accept it.
func asTyped[T any](s *settings, name string, parse func(string) (T, error)) string {
	_, err := parse(s.text(name))
	s.check(name, err)
	return s.text(name)
}

// gpuType returns a word that is safe in the file and in its name.
// shortWord takes a millisecond to compile, which most commands need not pay.
var shortWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\d][\pL\d._+-]{0,39}$`) })

func (s *settings) gpuType() string {
	word := s.text("gt")
	if !shortWord().MatchString(word) {
		s.check("gt", textfile.Unexpected(word, "a short word such as H100"))
	}
	return word
}

func (s *settings) template() template {
	asked := template{rail: s.isOn("ro"), dualToR: s.isOn("dt"), dualPlane: s.isOn("dp")}
	if s.given["topo"] == "" {
		if asked.dualPlane && (!asked.rail || !asked.dualToR) {
			s.problems = append(s.problems, errors.New("--dp needs both --ro and --dt, or -topo AlibabaHPN"))
		}
		return asked
	}

	i, err := textfile.Keyword(s.given["topo"], []string{spectrumX, alibabaHPN, dcnPlus}, "a preset")
	if err != nil {
		s.check("topo", err)
		return template{}
	}
	t := []template{
		{preset: spectrumX, rail: true},
		{preset: alibabaHPN, rail: true, dualToR: true, dualPlane: asked.dualPlane},
		{preset: dcnPlus, dualToR: asked.dualToR},
	}[i]
	ignored := func(name string, wanted, got bool) {
		if wanted && !got {
			s.warnf("--%s has no effect with -topo %s", name, t.preset)
		}
	}
	ignored("ro", asked.rail, t.rail)
	ignored("dt", asked.dualToR, t.dualToR)
	ignored("dp", asked.dualPlane, t.dualPlane)
	return t
}
