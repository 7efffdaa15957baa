// Package yamlkeys reads a YAML file into a struct whose tags are the one list of its keys.
//
// The tag json names a key, range bounds a number and words lists what a string may be.
// A struct with such tags is a section. A key's path is its name after its section's,
// as in network.tiers.
package yamlkeys

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/internal/yamlfile"
)

// Key is a field of a file's struct or of one of its sections.
type Key struct {
	reflect.StructField
	Path string
}

// RootOf returns the key that stands for a file as a whole.
func RootOf[T any]() Key { return Key{StructField: reflect.StructField{Type: reflect.TypeFor[T]()}} }

func (k Key) name() string { return lastPart(k.Path) }

func lastPart(path string) string { return path[strings.LastIndex(path, ".")+1:] }

func (k Key) isSection() bool {
	return k.Type.Kind() == reflect.Struct && k.Type.Field(0).Tag.Get("json") != ""
}

// Words returns what a string may be, or nothing if it may be any text.
func (k Key) Words() []string { return strings.Fields(k.Tag.Get("words")) }

// Bounds returns a number's range, or zeros for a key that has none.
func (k Key) Bounds() (least, most float64) {
	_, _ = fmt.Sscan(k.Tag.Get("range"), &least, &most) // a key without the tag has no use for them
	return least, most
}

// parts returns the keys of a section, in the order of its fields.
func (k Key) parts() (keys []Key) {
	for i := 0; k.isSection() && i < k.Type.NumField(); i++ {
		field := k.Type.Field(i)
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		keys = append(keys, Key{field, strings.TrimPrefix(k.Path+"."+name, ".")})
	}
	return keys
}

// Leaves returns the keys that hold values, at any depth.
func (k Key) Leaves() (keys []Key) {
	if !k.isSection() {
		return []Key{k}
	}
	for _, part := range k.parts() {
		keys = append(keys, part.Leaves()...)
	}
	return keys
}

func namesOf(keys []Key) (names []string) {
	for _, k := range keys {
		names = append(names, k.name())
	}
	return names
}

// Scalar returns the text of a node that must be one value.
func Scalar(node *yamlfile.Node) (string, error) {
	if node.Kind != yamlfile.Scalar {
		hint := map[yamlfile.Kind]string{yamlfile.List: "; weft sweep takes lists"}[node.Kind]
		return "", fmt.Errorf("found %s, expected one value%s", node.Describe(), hint)
	}
	return strings.TrimSpace(node.Text), nil
}

// Set stores a value through a pointer to an int, a float64, a bool or a string.
func (k Key) Set(field any, text string) (err error) {
	least, most := k.Bounds()
	switch to := field.(type) {
	case *int:
		var n int64
		n, err = textfile.Whole(text, int64(least), int64(most))
		*to = int(n)
	case *float64:
		*to, err = textfile.Real(text, least, most)
	case *bool:
		*to, err = textfile.Switch(text)
	case *string:
		*to, err = k.Word(text)
	}
	return err
}

// Word returns the key's own spelling of a word, or any text if it lists none.
func (k Key) Word(text string) (string, error) {
	words := k.Words()
	if len(words) == 0 {
		return text, nil
	}
	i, err := yamlfile.Key(text, words, "one of "+strings.Join(words, ", "))
	if err != nil {
		if _, isNear := yamlfile.Nearest(text, words); !isNear {
			err = textfile.Unexpected(text, "one of %s", strings.Join(words, ", "))
		}
		return "", err
	}
	return words[i], nil
}
