// Package yamledit sets values in a YAML or JSON file, and leaves every other byte as
// it is. Encoding the file anew would lose its layout, and move its comments.
package yamledit

import (
	"bytes"
	"errors"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"

	"github.com/weftsim/weft/internal/yamlfile"
)

// Section is a mapping at the top of a file.
type Section struct {
	Key     string
	Comment string // of one line; goes above a new section in block style
	Entries []Entry
}

// Entry is a key and a value, neither of which needs quotes in YAML.
type Entry struct{ Key, Value string }

// Set returns a file in which a section has these entries, beside any others that it had.
// Keys match as in yamlfile, and what yamlfile.ForLibrary rewrites stays rewritten. Anchors
// can defeat it, so the caller should read the result.
func Set(file []byte, section Section) ([]byte, error) {
	for mark, order := range map[string]unicode.Endianness{"\xff\xfe": unicode.LittleEndian, "\xfe\xff": unicode.BigEndian} {
		if !bytes.HasPrefix(file, []byte(mark)) {
			continue
		}
		utf16 := unicode.UTF16(order, unicode.UseBOM)
		text, err := utf16.NewDecoder().Bytes(file)
		if err == nil {
			text, err = Set(text, section)
		}
		if err != nil {
			return nil, err
		}
		return utf16.NewEncoder().Bytes(text)
	}
	text, hasMark := strings.CutPrefix(string(file), "\ufeff")
	text = string(yamlfile.ForLibrary([]byte(text)))
	for _, entry := range section.Entries {
		d, err := parse(text)
		if err != nil {
			return nil, err
		}
		text = d.with(section, entry)
	}
	if hasMark {
		text = "\ufeff" + text
	}
	return []byte(text), nil
}

func parse(text string) (*document, error) {
	// A comment in another encoding keeps its bytes, and so its place.
	masked := []byte(text)
	for i, c := range text {
		if c == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)) {
			masked[i] = '?'
		}
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(masked)); ; {
		var node yaml.Node
		if err := decoder.Decode(&node); err != nil {
			return nil, err
		}
		if root := node.Content[0]; root.Kind == yaml.MappingNode && len(root.Content) > 0 {
			return &document{newSource(text), root}, nil
		} else if root.ShortTag() != "!!null" {
			return nil, errors.New("the file holds no keys with values")
		}
	}
}

// find returns nil twice for a key that a mapping does not state itself.
func find(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	for i := 0; i < len(mapping.Content); i += 2 {
		if _, err := yamlfile.Key(mapping.Content[i].Value, []string{name}, ""); err == nil {
			return mapping.Content[i], mapping.Content[i+1]
		}
	}
	return nil, nil
}
