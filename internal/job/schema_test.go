package job

import (
	"reflect"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/weftsim/weft/internal/model"
	"github.com/weftsim/weft/internal/schematest"
	"github.com/weftsim/weft/internal/yamlfile"
)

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
		s := schematest.Bound(root, k)
		switch words := values(k.Words()); {
		case k.Path == modelKey:
			s.Types, s.Examples = []string{"string", "object"}, values(model.PresetNames())
		case k.Type == reflect.TypeFor[Overlap]():
			s.AnyOf = []*schema{{Type: "array", Items: &schema{Enum: words}}, {Enum: values(append(k.Words(), "none", "all"))}}
		case k.Path == ShardingKey:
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
	schematest.CheckShipped(t, makeSchema(t), "../../docs/job.schema.json")
}

func TestTheSchemaAndTheReaderAgree(t *testing.T) {
	valid := map[string]bool{
		everyKey: true, dense + "sharding: 3\noverlap: none\n$schema: x": true, "sequence_length: 8k\nglobal_batch: 8\nmodel: " + config: true,
		"model: gpt3": false, dense + "tp: 8": false, dense + "parallel: {tp: 0}": false, dense + "overlap: [cp]": false,
		dense + "sharding: 4": false, dense + "precision: fp4": false, dense + "micro_batch: many": false, dense + "compute_scale: 0": false,
	}
	schematest.CheckAgreement(t, makeSchema(t), func(text string) error {
		_, _, err := read(text)
		return err
	}, valid)
}
