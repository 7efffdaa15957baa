package systemfile

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/textfile"
)

// The functions of this file return the set function of a key.

func scalar(set func(e entry, text string) error) func(entry) error {
	return func(e entry) error {
		text, err := e.single()
		if err != nil {
			return err
		}
		return set(e, text)
	}
}

func whole(field *int, least, most int64) func(entry) error {
	return scalar(func(_ entry, text string) error {
		n, err := textfile.Whole(text, least, most)
		*field = int(n)
		return err
	})
}

// number drops the fraction of a time.
func number[T float64 | engine.Time](field *T, least, most float64) func(entry) error {
	return scalar(func(_ entry, text string) error {
		x, err := textfile.Real(text, least, most)
		*field = T(x)
		return err
	})
}

// word is a name for a value.
type word[T any] struct {
	name  string
	value T
}

func named[T any](field *T, words []word[T]) func(entry) error {
	return scalar(func(_ entry, text string) error {
		var names []string
		for _, w := range words {
			names = append(names, w.name)
		}
		i, err := oneOf(text, names, "a value")
		if err == nil {
			*field = words[i].value
		}
		return err
	})
}
