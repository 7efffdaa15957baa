package job

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"

	"github.com/weftsim/weft/internal/model"
	"github.com/weftsim/weft/internal/yamlfile"
)

// The schema is made here, which keeps its library out of the binary.

var update = flag.Bool("update", false, "write "+schemaPath)

const schemaPath = "../../docs/job.schema.json"

func makeSchema(t *testing.T) *jsonschema.Schema {
	type schema = jsonschema.Schema
	values := func(words []string) (all []any) {
		for _, word := range words {
			all = append(all, word)
		}
		return all
	}
	root, err := jsonschema.For[Keys](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*schema{
		reflect.TypeFor[yamlfile.Node](): {}, reflect.TypeFor[Overlap](): {},
	}})
	if err != nil {
		t.Fatal(err)
	}
	for _, k := range format().Root.Leaves() {
		s := root
		for part := range strings.SplitSeq(k.Path, ".") {
			s = s.Properties[part]
		}
		if least, most := k.Bounds(); most > 0 {
			s.Minimum, s.Maximum = new(least), new(most)
		}
		switch words := values(k.Words()); {
		case k.Path == modelKey:
			s.Types, s.Examples = []string{"string", "object"}, values(model.PresetNames())
		case k.Type == reflect.TypeFor[Overlap]():
			s.AnyOf = []*schema{{Type: "array", Items: &schema{Enum: words}}, {Enum: values(append(k.Words(), "none", "all"))}}
		case k.Path == shardingKey:
			s.Type, s.Enum = "", append(values(k.Words()), 0, 1, 2, 3, "zero0", "zero1", "zero2", "zero3", "fsdp")
		case s.Type == "integer":
			s.Type, s.Types, s.Pattern = "", []string{"integer", "string"}, `^[0-9.]+ ?[kKmM]?$`
		default:
			s.Enum = words
		}
	}
	root.Properties["$schema"] = &schema{Type: "string"}
	root.Schema, root.Title = "http://json-schema.org/draft-07/schema#", "Weft job file"
	return root
}

func TestTheShippedSchemaIsCurrent(t *testing.T) {
	want, err := json.MarshalIndent(makeSchema(t), "", "  ")
	if want = append(want, '\n'); err == nil && *update {
		err = os.WriteFile(schemaPath, want, 0o666)
	}
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := os.ReadFile(schemaPath); !bytes.Equal(got, want) {
		t.Error("the schema is out of date; run go test ./internal/job -update")
	}
}

func TestTheSchemaAndTheReaderAgree(t *testing.T) {
	resolved, err := makeSchema(t).Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]bool{
		everyKey: true, dense + "sharding: 3\noverlap: none\n$schema: x": true, "sequence_length: 8k\nglobal_batch: 8\nmodel: " + config: true,
		"model: gpt3": false, dense + "tp: 8": false, dense + "parallel: {tp: 0}": false, dense + "overlap: [cp]": false,
		dense + "sharding: 4": false, dense + "precision: fp4": false, dense + "micro_batch: many": false, dense + "compute_scale: 0": false,
	} {
		var document any
		if err := yaml.Unmarshal([]byte(text), &document); err != nil {
			t.Fatal(err)
		}
		_, _, readErr := read(text)
		if schemaErr := resolved.Validate(document); (schemaErr == nil) != want || (readErr == nil) != want {
			t.Errorf("%q: the schema says %v and the reader %v; want valid = %t", text, schemaErr, readErr, want)
		}
	}
}
