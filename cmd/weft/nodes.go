package main

import (
	"strings"
	"unicode"

	"github.com/weftsim/weft/internal/census"
	"github.com/weftsim/weft/internal/fabricfile"
	"github.com/weftsim/weft/internal/textfile"
)

// parseNode returns a node's number, or else its name, which only the fabric can look up.
func parseNode(text string) (number int, name string, err error) {
	if strings.IndexFunc(text, unicode.IsLetter) == 0 {
		_, _, err = census.ParseName(text)
		return 0, text, err
	}
	n, err := textfile.Whole(text, 0, fabricfile.MaxNodes)
	return int(n), "", err
}

// parseRank takes a rank's number, or the name of its GPU.
func parseRank(text string, least int64) (int64, error) {
	if role, _, err := census.ParseName(text); err == nil && role == census.GPU {
		text = strings.TrimLeftFunc(text, unicode.IsLetter)
	}
	return textfile.Whole(text, least, fabricfile.MaxNodes)
}
