package fabricfile

import (
	"slices"
	"strings"

	"github.com/weftsim/weft/internal/textfile"
)

// token is a field and its line. Both formats let values run over line ends.
type token struct {
	text string
	line int
}

func join(tokens []token) string { return strings.Join(texts(tokens), " ") }

func texts(tokens []token) []string {
	fields := make([]string, len(tokens))
	for i, t := range tokens {
		fields[i] = t.text
	}
	return fields
}

// quoteFirstLine quotes the tokens that share the line of the first.
func quoteFirstLine(tokens []token) string {
	if end := slices.IndexFunc(tokens, func(t token) bool { return t.line != tokens[0].line }); end >= 0 {
		tokens = tokens[:end]
	}
	return textfile.Quote(join(tokens))
}

func startsLikeNumber(field string) bool {
	field = strings.TrimLeft(field, "+-.")
	return field != "" && field[0] >= '0' && field[0] <= '9'
}
