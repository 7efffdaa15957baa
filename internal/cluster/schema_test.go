package cluster

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/gpu"
	"github.com/weftsim/weft/internal/schematest"
	"github.com/weftsim/weft/netmodel"
)

func makeSchema(t *testing.T) *jsonschema.Schema {
	type schema = jsonschema.Schema
	const number = `^\s*[0-9.]+([eE][+-]?[0-9]+)?\s*`
	measure := func(units string) *schema {
		return &schema{Types: []string{"string", "number"}, Pattern: number + units + `\s*$`}
	}
	var presets []any
	for _, preset := range gpu.Presets() {
		presets = append(presets, preset.Name)
	}
	// An editor offers the presets, and lets a loose spelling pass.
	preset := &schema{Type: "string", Examples: presets}
	ratio := measure(`(:\s*[0-9.]+)?`)
	root, err := jsonschema.For[Keys](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*schema{
		reflect.TypeFor[netmodel.Rate]():     measure(`(([kKmMgGtT]i?)?[bB](ps|/s))?`),
		reflect.TypeFor[engine.Time]():       measure(`([fpnuµμm]?s)?`),
		reflect.TypeFor[byteCount]():         measure(`([kKmMgG]i?)?B?`),
		reflect.TypeFor[presetName]():        preset,
		reflect.TypeFor[ratios]():            {AnyOf: []*schema{ratio, {Type: "array", Items: ratio.CloneSchemas(), MinItems: new(1), MaxItems: new(2)}}},
		reflect.TypeFor[map[string]string](): {Type: "object", AdditionalProperties: &schema{Types: []string{"string", "number", "boolean"}}},
	}})
	if err != nil {
		t.Fatal(err)
	}
	for _, k := range format().Root.Leaves() {
		s := schematest.Bound(root, k)
		for _, word := range k.Words() {
			s.Enum = append(s.Enum, word)
		}
		if s.Type == "string" && s.Enum == nil && s.Examples == nil { // YAML takes 2.27 for a number
			s.Type, s.Types = "", []string{"string", "number"}
		}
	}
	figures := root.Properties[gpuKey]
	root.Properties[gpuKey] = &schema{Description: figures.Description, AnyOf: []*schema{preset.CloneSchemas(), figures}}
	root.Properties["$schema"] = &schema{Type: "string"}
	root.Schema, root.Title = "http://json-schema.org/draft-07/schema#", "Weft cluster file"
	return root
}

func TestTheShippedSchemaIsCurrent(t *testing.T) {
	schematest.CheckShipped(t, makeSchema(t), "../../docs/cluster.schema.json")
}

func TestTheSchemaAndTheReaderAgree(t *testing.T) {
	const base = "gpu: h100\nservers: 2\n"
	valid := map[string]bool{
		everyKey: true, base + "network: {oversubscription: 3:2, mtu: 4KiB}": true, base + "nccl: {version: 2.27}": true, base + "$schema: x": true,
		"gpu: h100": false, base + "sever: 1": false, base + "nic: fast": false, base + "network: {tiers: 4}": false,
		base + "network: {routing: random}": false, base + "network: {oversubscription: [1, 2, 3]}": false, "servers: 2\ngpu: {tflops: 9}": false,
	}
	for _, name := range []string{"cluster.yaml", "nvl72.yaml"} {
		text, err := os.ReadFile(filepath.Join("../../examples/cluster", name))
		if err != nil {
			t.Fatal(err)
		}
		valid[string(text)] = true
	}
	schematest.CheckAgreement(t, makeSchema(t), func(text string) error {
		_, _, err := Read("c.yaml", strings.NewReader(text))
		return err
	}, valid)
}
