package yamledit

import (
	"cmp"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

var (
	// lineBreak is what the YAML library counts lines by.
	lineBreak      = regexp.MustCompile(`\r\n|[\r\n\x{85}\x{2028}\x{2029}]`)
	newline        = regexp.MustCompile(`\r\n?|\n`)
	documentMarker = regexp.MustCompile(`^(---|\.\.\.)(\s|$)`)
	// scalar matches a word or an alias, after any anchor and tag.
	scalar = regexp.MustCompile(`^(?:[&!]\S*\s+)*("[^"]*"|'[^']*'|[^\s,\]}]*)`)
	// flowToken matches white space, a comment, a quoted string, an indicator or plain words.
	flowToken = regexp.MustCompile(`^(?s:(\s+|#[^\r\n]*)|"(?:[^"\\]|\\.)*"|'[^']*'|[\[\]{},:]|[&!][^\s\[\]{},]*|[^\s\[\]{},:]+(?:[ \t]+[^\s\[\]{},:#]+)*)`)
)

// source finds the library's nodes in their text.
type source struct {
	text       string
	lineStarts []int
	newline    string
}

func newSource(text string) source {
	s := source{text, []int{0}, cmp.Or(newline.FindString(text), "\n")}
	for _, found := range lineBreak.FindAllStringIndex(text, -1) {
		s.lineStarts = append(s.lineStarts, found[1])
	}
	return s
}

func (s *source) offset(node *yaml.Node) int {
	at := s.lineStarts[min(node.Line, len(s.lineStarts))-1]
	for range node.Column - 1 {
		_, size := utf8.DecodeRuneInString(s.text[at:])
		at += size
	}
	return at
}

// indentBefore returns what precedes a node on its line, and whether that is only white space.
func (s *source) indentBefore(node *yaml.Node) (indent string, startsLine bool) {
	indent = s.text[s.lineStarts[node.Line-1]:s.offset(node)]
	return indent, strings.TrimSpace(indent) == ""
}

// lastLineOfDocument returns the last line of the document that holds a line.
func (s *source) lastLineOfDocument(line int) int {
	for line < len(s.lineStarts) && !documentMarker.MatchString(s.text[s.lineStarts[line]:]) {
		line++
	}
	return line
}

// insertLines puts lines after one. A file without a final line end stays so.
func (s *source) insertLines(after int, lines ...string) string {
	at, added := len(s.text), strings.Join(lines, s.newline)
	if after < len(s.lineStarts) {
		at = s.lineStarts[after]
	} else if s.lineStarts[len(s.lineStarts)-1] < at {
		return s.text + s.newline + added
	}
	return s.text[:at] + added + s.newline + s.text[at:]
}

func (s *source) replaceScalar(node *yaml.Node, value string) string {
	at := s.offset(node)
	word := scalar.FindStringSubmatchIndex(s.text[at:])
	return s.text[:at+word[2]] + value + s.text[at+word[3]:]
}

// flowEnds returns where the last token within a mapping's braces ends, and where they close.
// The library gives only the starts of nodes.
func (s *source) flowEnds(mapping *yaml.Node) (end, closing int) {
	depth := 0
	for closing = s.offset(mapping); closing < len(s.text); {
		token := flowToken.FindStringSubmatch(s.text[closing:])
		switch token[0] {
		case "{", "[":
			depth++
		case "}", "]":
			if depth--; depth == 0 {
				return end, closing
			}
		}
		if closing += len(token[0]); token[1] == "" {
			end = closing
		}
	}
	return end, closing
}
