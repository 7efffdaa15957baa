package textfile

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Text that comes from a web page, a word processor or an East Asian keyboard has
// characters that only look like ASCII's.

const zeroWidth = "\u200b\u2060\ufeff"

var (
	quotedOrGap   = regexp.MustCompile(`"(?:[^"\\\r\n]|\\.)*"?|'[^'\r\n]*'|[\t\p{Zs}` + zeroWidth + `]+`)
	wideColon     = regexp.MustCompile(`((?:^|[\r\n])[ \t-]*[A-Za-z][\w.-]*)\x{ff1a}`)
	digitGroups   = regexp.MustCompile(`^\d{1,3}(_\d{3})+`)
	gapBeforeUnit = regexp.MustCompile(`([\d.])\s+(\pL)`)
)

// Respace gives YAML or JSON ordinary spaces around its keys and values, and an ordinary
// colon after a line's key. What is inside a name or a path stays, and so does each line.
func Respace(text []byte) []byte {
	if !slices.ContainsFunc(text, func(b byte) bool { return b > unicode.MaxASCII }) {
		return text
	}
	tidy, done := make([]byte, 0, len(text)), 0
	for done < len(text) {
		found := quotedOrGap.FindIndex(text[done:])
		if found == nil {
			break
		}
		start, end := done+found[0], done+found[1]
		tidy, done = append(tidy, text[done:start]...), end
		if part := text[start:end]; part[0] != '"' && part[0] != '\'' && isAtEdge(tidy, text[end:]) {
			tidy = append(tidy, bytes.Map(plainSpace, part)...)
		} else {
			tidy = append(tidy, part...)
		}
	}
	return wideColon.ReplaceAll(append(tidy, text[done:]...), []byte("$1: "))
}

// isAtEdge reports whether a gap between two texts lies outside any key or value.
func isAtEdge(before, after []byte) bool {
	last := len(before) - 1
	if last < 0 || len(after) == 0 {
		return true
	}
	isItem := before[last] == '-' && (last == 0 || before[last-1] <= ' ')
	return isItem || strings.IndexByte("\r\n:,[{", before[last]) >= 0 || strings.IndexByte("\r\n:,]}#", after[0]) >= 0
}

func plainSpace(c rune) rune {
	switch {
	case strings.ContainsRune(zeroWidth, c):
		return -1
	case unicode.Is(unicode.Zs, c):
		return ' '
	}
	return c
}

// Retype returns a number or a keyword in ASCII's spaces, hyphens and narrow forms, and
// 8192 for 8_192. It is not for names and paths. Unicode's own folding would make 103 of 10³.
func Retype(text string) string {
	text = strings.TrimSpace(strings.Map(func(c rune) rune {
		switch {
		case '！' <= c && c <= '～':
			return c - '！' + '!'
		case '‐' <= c && c <= '—', c == '−':
			return '-'
		}
		return plainSpace(c)
	}, text))
	return digitGroups.ReplaceAllStringFunc(text, func(digits string) string { return strings.ReplaceAll(digits, "_", "") })
}

// JoinUnit takes out the space between a number and its unit.
func JoinUnit(text string) string { return gapBeforeUnit.ReplaceAllString(text, "$1$2") }
