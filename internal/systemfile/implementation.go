package systemfile

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/internal/textfile"
)

// ncclModel is SimAI's name for the algorithms of a run without a system file.
const ncclModel = "NcclFlowModel"

// implementation reads a list of algorithms.
func (s *systemReader) implementation(op collectives.Op) func(entry) error {
	return func(e entry) error {
		algorithms, err := parseAlgorithms(e)
		if err != nil {
			return err
		}
		isClassic := func(a collectives.Algorithm) bool { return a.Name != ncclModel }
		switch {
		case !slices.ContainsFunc(algorithms, isClassic):
			return nil
		case slices.Contains(algorithms, collectives.Algorithm{Name: ncclModel}):
			return fmt.Errorf("%s runs on a collective's whole group, so it cannot share a list with other algorithms", ncclModel)
		case s.system.Classic == nil:
			s.system.Classic = map[collectives.Op]collectives.Implementation{}
		}
		s.system.Classic[op] = collectives.Implementation{Source: fmt.Sprintf("%s:%d: %s", s.File, e.line, e.key), Algorithms: algorithms}
		return nil
	}
}

func parseAlgorithms(e entry) (algorithms []collectives.Algorithm, err error) {
	if _, err := e.single(); err != nil && !e.isList {
		return nil, fmt.Errorf("%w, with algorithms joined by _", err)
	}
	for _, v := range e.values {
		for text := range strings.SplitSeq(v.text, "_") {
			a, err := parseAlgorithm(text)
			if err != nil {
				return nil, err
			}
			algorithms = append(algorithms, a)
		}
	}
	if len(algorithms) == 0 {
		return nil, errors.New("found an empty list, expected an algorithm for each dimension")
	}
	return algorithms, nil
}

// parseAlgorithm reads a name, which may end in a window, as direct2 does.
func parseAlgorithm(text string) (collectives.Algorithm, error) {
	names, windowed := collectives.ClassicAlgorithms()
	for _, name := range windowed {
		if len(text) > len(name) && strings.EqualFold(text[:len(name)], name) {
			window, err := textfile.Whole(text[len(name):], 1, math.MaxInt32)
			if err != nil {
				err = fmt.Errorf("the window after %s: %w", name, err)
			}
			return collectives.Algorithm{Name: name, Window: int(window)}, err
		}
	}
	names = append(names, ncclModel)
	i, err := oneOf(text, names, "an algorithm")
	if err != nil {
		return collectives.Algorithm{}, err
	}
	return collectives.Algorithm{Name: names[i]}, nil
}
