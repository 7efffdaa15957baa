package textfile

import (
	"slices"
	"strings"
)

// Keyword returns the index of field in words, in any letter case. An exact
// match wins, so words may differ in case alone. The error suggests the nearest
// word or else lists a few; what names their kind, as in "a collective".
func Keyword(field string, words []string, what string) (int, error) {
	if i := slices.Index(words, field); i >= 0 {
		return i, nil
	}
	if i := slices.IndexFunc(words, func(word string) bool { return strings.EqualFold(word, field) }); i >= 0 {
		return i, nil
	}
	const maxListed = 12
	if word, ok := Nearest(field, words); ok {
		return -1, Unexpected(field, "%s; did you mean %s?", what, word)
	}
	if len(words) <= maxListed {
		return -1, Unexpected(field, "%s (%s)", what, strings.Join(words, ", "))
	}
	return -1, Unexpected(field, "%s", what)
}

// Nearest returns the first of the words that are fewest edits from field,
// unless more than a third of it would have to change.
func Nearest(field string, words []string) (best string, found bool) {
	fewest := 0
	for _, word := range words {
		allowed := max(1, len(word)/3)
		if len(field) > len(word)+allowed || len(field) < len(word)-allowed {
			continue
		}
		edits := editDistance(strings.ToLower(field), strings.ToLower(word))
		if edits <= allowed && (!found || edits < fewest) {
			best, fewest, found = word, edits, true
		}
	}
	return best, found
}

// editDistance counts the insertions, deletions, replacements and swaps of
// neighbours that turn a into b.
func editDistance(a, b string) int {
	older, above, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, above, row = above, row, older
		row[0] = i + 1
		for j := range len(b) {
			replace := above[j]
			if a[i] != b[j] {
				replace++
			}
			row[j+1] = min(replace, above[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}

// Switch converts true or false, in any of their usual spellings.
func Switch(field string) (bool, error) {
	i, err := Keyword(field, []string{"false", "true", "no", "yes", "off", "on", "0", "1"}, "a switch")
	return i%2 == 1, err
}
