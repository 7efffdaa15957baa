package sweep

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/weftsim/weft/internal/systemfile"
	"github.com/weftsim/weft/internal/textfile"
)

// maxFileBytes bounds the parser's memory, which is some hundred times the file's.
const maxFileBytes = 256 << 10

// parseDocument returns the root of a file's one YAML document. Its error holds
// a *textfile.Problem.
func parseDocument(name string, r io.Reader) (*yaml.Node, error) {
	text, err := textfile.ReadAll(name, r)
	if err != nil {
		return nil, err
	}
	if len(text) > maxFileBytes {
		return nil, &textfile.Problem{File: name, Cause: fmt.Sprintf("found %d bytes, expected a sweep file of at most %d", len(text), maxFileBytes)}
	}
	// JSON is YAML too, so it may be a sweep.
	if lines := textfile.NewReader(name, bytes.NewReader(text), textfile.Sweep); !systemfile.IsJSON(text) && !lines.Next() && lines.Failed() {
		return nil, lines.Err()
	}
	// YAML forbids tabs in indentation and wants a space after a key's colon;
	// Weft's other files do neither.
	text = bytes.ReplaceAll(text, []byte("\t"), []byte("        "))
	text = regexp.MustCompile(`(?m)^( *-*[A-Za-z][\w-]* *):([^\s\\])`).ReplaceAll(text, []byte("$1: $2"))

	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var first, second yaml.Node
	if err := decoder.Decode(&first); errors.Is(err, io.EOF) {
		return nil, &textfile.Problem{File: name, Cause: "the file is empty, expected a workload and a topology or a network"}
	} else if err != nil {
		return nil, syntaxProblem(name, err)
	}
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) && (err != nil || !isNull(second.Content[0])) {
		return nil, &textfile.Problem{File: name, Line: second.Line, Cause: "found more after the end of the first YAML document, expected one"}
	}
	return first.Content[0], nil
}

// syntaxProblem takes the line out of the library's message.
func syntaxProblem(name string, err error) error {
	parts := regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`).FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	return &textfile.Problem{File: name, Line: line, Cause: "expected a sweep in YAML: " + parts[2]}
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

func followAlias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// describe names a node in a message.
func describe(node *yaml.Node) string {
	switch {
	case node.Kind == yaml.MappingNode:
		return "keys with values"
	case node.Kind == yaml.SequenceNode:
		return "a list"
	case node.Value == "":
		return "nothing"
	default:
		return textfile.Quote(node.Value)
	}
}

// entry returns the key and the value at an even index of a mapping. In {g:32}
// YAML sees a key without a value.
func entry(mapping *yaml.Node, index int) (key, value *yaml.Node) {
	key, value = followAlias(mapping.Content[index]), followAlias(mapping.Content[index+1])
	if name, rest, joined := strings.Cut(key.Value, ":"); joined && value.Kind == yaml.ScalarNode && value.Value == "" {
		return &yaml.Node{Kind: yaml.ScalarNode, Value: name, Line: key.Line}, &yaml.Node{Kind: yaml.ScalarNode, Value: rest, Line: key.Line}
	}
	return key, value
}
