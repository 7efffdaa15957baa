package model

import (
	"fmt"
	"slices"
)

// Setting is a key of a config, by its usual name, with a value that JSON can hold.
type Setting struct {
	Key   string
	Value any
}

// Settings returns a config that gives the same model, wherever it stands.
func (m *Model) Settings() []Setting { return slices.Clone(m.keys) }

// Words returns the value as text, with a word for each item of a list.
func (s Setting) Words() []string {
	switch list := s.Value.(type) {
	case []string:
		return slices.Clone(list)
	case []int:
		words := make([]string, len(list))
		for i, n := range list {
			words[i] = fmt.Sprint(n)
		}
		return words
	}
	return []string{fmt.Sprint(s.Value)}
}
