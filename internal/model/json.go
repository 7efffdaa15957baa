package model

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/internal/yamlfile"
)

// A config.json does not go through the YAML library, which refuses the surrogate pairs
// that Python writes, and files as large as a quantised model's.

// stringOrNonFinite finds the numbers that Python writes and JSON lacks, outside strings.
var stringOrNonFinite = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?Infinity|NaN`)

// parseJSON returns the part of a config.json that counts.
func parseJSON(name string, text []byte) (*yamlfile.Node, error) {
	text = stringOrNonFinite.ReplaceAllFunc(text, func(match []byte) []byte {
		if match[0] == '"' {
			return match
		}
		return fmt.Appendf(nil, `"%s"`, match)
	})
	if err := textfile.CheckJSON(name, text, "a model's config.json"); err != nil {
		return nil, err
	}
	p := jsonParser{Decoder: json.NewDecoder(bytes.NewReader(text)), text: text, line: 1, names: append(keyNames(), textConfigKey)}
	p.UseNumber()
	return p.value(), nil
}

// jsonParser walks a text that is known to be valid, and so meets no errors.
type jsonParser struct {
	*json.Decoder
	text   []byte
	names  []string
	offset int64 // up to which lines have been counted
	line   int
}

func (p *jsonParser) token() json.Token {
	token, _ := p.Token()
	p.line += bytes.Count(p.text[p.offset:p.InputOffset()], []byte("\n"))
	p.offset = p.InputOffset()
	return token
}

func (p *jsonParser) skipValue() { _ = p.Decode(new(json.RawMessage)) }

func (p *jsonParser) value() *yamlfile.Node {
	token := p.token()
	node := &yamlfile.Node{Line: p.line}
	switch token {
	case nil:
		node.Text = "null"
	case json.Delim('{'):
		node.Kind, node.Entries = yamlfile.Mapping, p.entries()
	case json.Delim('['):
		node.Kind, node.Items = yamlfile.List, p.items()
	default:
		node.Kind, node.Text = yamlfile.Scalar, fmt.Sprint(token)
	}
	return node
}

// entries lets the last of a repeated key count, as Python does.
func (p *jsonParser) entries() (entries []yamlfile.Entry) {
	for p.More() {
		key, _ := p.token().(string)
		if line := p.line; slices.Contains(p.names, yamlfile.Fold(key)) {
			entries = slices.DeleteFunc(entries, func(e yamlfile.Entry) bool { return e.Key == key })
			entries = append(entries, yamlfile.Entry{Key: key, Line: line, Value: p.value()})
		} else {
			p.skipValue()
		}
	}
	p.token()
	return entries
}

// items keeps enough of a list to tell that it is too long.
func (p *jsonParser) items() (items []*yamlfile.Node) {
	for p.More() {
		if len(items) > maxLayers {
			p.skipValue()
		} else {
			items = append(items, p.value())
		}
	}
	p.token()
	return items
}
