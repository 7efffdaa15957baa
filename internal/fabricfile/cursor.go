package fabricfile

import (
	"slices"

	"github.com/weftsim/weft/internal/textfile"
)

// cursor reads a file field by field.
type cursor struct {
	*textfile.Reader
	current fileLine
	rest    []string   // its unread fields
	again   []fileLine // that peek has seen, and that come next
}

type fileLine struct {
	fields []string
	number int
}

// more reports whether a field is left, moving to the next line if need be.
func (r *cursor) more() bool {
	switch {
	case len(r.rest) > 0:
	case len(r.again) > 0:
		r.current, r.again = r.again[0], r.again[1:]
		r.rest = r.current.fields
	case r.Next():
		r.current = fileLine{r.Fields(), r.Line()}
		r.rest = r.current.fields
	}
	return len(r.rest) > 0
}

// peek returns up to count fields from the start of the file, and leaves them unread.
func (r *cursor) peek(count int) (first []token) {
	for len(first) < count && r.Next() {
		line := fileLine{r.Fields(), r.Line()}
		for _, field := range line.fields[:min(len(line.fields), count-len(first))] {
			first = append(first, token{field, line.number})
		}
		if len(first) < count { // the next line will reuse the slice
			line.fields = slices.Clone(line.fields)
		}
		r.again = append(r.again, line)
	}
	return first
}

func (r *cursor) skip(count int) {
	for ; count > 0 && r.more(); count-- {
		r.take()
	}
}

func (r *cursor) take() token {
	t := token{r.rest[0], r.current.number}
	r.rest = r.rest[1:]
	return t
}
