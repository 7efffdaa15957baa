package yamledit

import (
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// document makes one edit, after which its positions no longer hold.
type document struct {
	source
	root *yaml.Node
}

// with returns the text with one entry of a section set.
func (d *document) with(section Section, entry Entry) string {
	key, mapping := find(d.root, section.Key)
	pair := d.spell(entry.Key) + ": " + entry.Value
	switch {
	case key == nil && isFlow(d.root):
		return d.addToFlow(d.root, d.spell(section.Key)+": "+d.flowSection(pair))
	case key == nil:
		indent := indentOf(d.root.Content[0])
		return d.insertLines(d.lastLineOfDocument(lastKey(d.root).Line),
			indent+"# "+section.Comment, indent+d.spell(section.Key)+":", indent+d.step()+pair)
	case mapping.Kind == yaml.ScalarNode && mapping.Value == "" && !isFlow(d.root):
		return d.insertLines(key.Line, indentOf(key)+d.step()+pair)
	case mapping.Kind == yaml.ScalarNode && mapping.Value == "":
		colon := d.offset(key) + strings.IndexByte(d.text[d.offset(key):], ':') + 1
		return d.text[:colon] + " {" + pair + "}" + d.text[colon:]
	case mapping.Kind != yaml.MappingNode:
		return d.replaceScalar(mapping, "{"+pair+"}")
	}
	switch _, value := find(mapping, entry.Key); {
	case value != nil:
		return d.replaceScalar(value, entry.Value)
	case isFlow(mapping):
		return d.addToFlow(mapping, pair)
	default:
		return d.insertLines(mapping.Content[len(mapping.Content)-1].Line, indentOf(lastKey(mapping))+pair)
	}
}

// spell quotes a key if the file does, as JSON must.
func (d *document) spell(key string) string {
	if d.root.Content[0].Style&yaml.DoubleQuotedStyle != 0 {
		return strconv.Quote(key)
	}
	return key
}

// step returns what the file indents a level by.
func (d *document) step() string {
	if isFlow(d.root) {
		indent, _ := d.indentBefore(lastKey(d.root))
		return indent
	}
	for _, node := range d.root.Content {
		if node.Kind == yaml.MappingNode && !isFlow(node) {
			return strings.Repeat(" ", max(1, node.Content[0].Column-d.root.Content[0].Column))
		}
	}
	return "  "
}

// flowSection gives a new section lines of its own if the other keys have them.
func (d *document) flowSection(pair string) string {
	if indent, startsLine := d.indentBefore(lastKey(d.root)); startsLine {
		return "{" + d.newline + indent + d.step() + pair + d.newline + indent + "}"
	}
	return "{" + pair + "}"
}

// addToFlow leaves a comment on the line that it was on.
func (d *document) addToFlow(mapping *yaml.Node, pair string) string {
	end, closing := d.flowEnds(mapping)
	before, comma := d.text[:end], ","
	if len(mapping.Content) == 0 {
		return before + pair + d.text[end:]
	} else if strings.HasSuffix(before, ",") {
		comma = ""
	}
	indent, startsLine := d.indentBefore(lastKey(mapping))
	if !startsLine {
		return before + comma + " " + pair + d.text[end:]
	}
	lineEnd := end + max(0, strings.IndexAny(d.text[end:closing], "\r\n"))
	return before + comma + d.text[end:lineEnd] + d.newline + indent + pair + d.text[lineEnd:]
}

func isFlow(mapping *yaml.Node) bool        { return mapping.Style&yaml.FlowStyle != 0 }
func lastKey(mapping *yaml.Node) *yaml.Node { return mapping.Content[len(mapping.Content)-2] }
func indentOf(key *yaml.Node) string        { return strings.Repeat(" ", key.Column-1) }
