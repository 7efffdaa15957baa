// Package schematest is for tests: it checks the JSON Schemas that the docs ship. Only
// tests make those, which keeps their library out of the binary.
package schematest

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"

	"github.com/weftsim/weft/internal/yamlkeys"
)

var update = flag.Bool("update", false, "write the shipped schema")

// Bound gives a key's schema the range of its tag, and returns it.
func Bound(root *jsonschema.Schema, k yamlkeys.Key) *jsonschema.Schema {
	s := root
	for part := range strings.SplitSeq(k.Path, ".") {
		s = s.Properties[part]
	}
	if least, most := k.Bounds(); most > 0 {
		s.Minimum, s.Maximum = new(least), new(most)
	}
	return s
}

// CheckShipped wants a file to hold the schema, and with -update writes it.
func CheckShipped(t *testing.T, schema *jsonschema.Schema, path string) {
	t.Helper()
	want, err := json.MarshalIndent(schema, "", "  ")
	if want = append(want, '\n'); err == nil && *update {
		err = os.WriteFile(path, want, 0o666)
	}
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := os.ReadFile(path); !bytes.Equal(got, want) {
		t.Errorf("%s is out of date; run this test with -update", path)
	}
}

// CheckAgreement wants the schema and a reader both to take exactly the texts that are valid.
func CheckAgreement(t *testing.T, schema *jsonschema.Schema, read func(text string) error, valid map[string]bool) {
	t.Helper()
	resolved, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range valid {
		var document any
		if err := yaml.Unmarshal([]byte(text), &document); err != nil {
			t.Fatal(err)
		}
		if schemaErr, readErr := resolved.Validate(document), read(text); (schemaErr == nil) != want || (readErr == nil) != want {
			t.Errorf("%q: the schema says %v and the reader %v; want valid = %t", text, schemaErr, readErr, want)
		}
	}
}
