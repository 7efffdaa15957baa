package chakra

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/weftsim/weft/internal/textfile"
)

// Groups holds communicator groups by name.
type Groups map[string]*definition

// definition holds the ranks of a group, ascending. With none, it has all.
type definition struct{ ranks []int32 }

// isWorld reports whether a name stands for all ranks, whatever is defined.
func isWorld(name string) bool { return name == "" || name == "0" }

const groupsForm = `one JSON object that gives the ranks of each group, as in {"1": [0, 1], "2": [2, 3]}`

// ReadGroups reads a file of groups, called name in messages.
func ReadGroups(name string, r io.Reader) (Groups, error) {
	text, err := textfile.ReadJSON(name, r)
	if err == nil {
		err = textfile.CheckJSON(name, text, groupsForm)
	}
	if err != nil {
		return nil, err
	}
	groups, report, decoder := Groups{}, textfile.Report{File: name}, json.NewDecoder(bytes.NewReader(text))
	lineAt := func(offset int64) int { return 1 + bytes.Count(text[:offset], []byte("\n")) }
	// From here on the decoder cannot fail.
	if opening, _ := decoder.Token(); opening != json.Delim('{') {
		report.Errorf(0, "expected %s", groupsForm)
	}
	for !report.Failed() && decoder.More() {
		key, _ := decoder.Token()
		group, offset := strings.TrimSpace(key.(string)), decoder.InputOffset()
		var list json.RawMessage
		_ = decoder.Decode(&list)
		d, err := parseRanks(list)
		switch {
		case err != nil:
		case groups[group] != nil:
			err = errors.New("found it twice, expected it once")
		case len(d.ranks) == 0:
			err = errors.New("found an empty list, expected at least one rank")
		}
		if groups[group] = d; err != nil {
			report.Errorf(lineAt(offset), "group %s: %v", textfile.Quote(group), err)
		}
	}
	return groups, report.Err()
}

func parseRanks(list json.RawMessage) (*definition, error) {
	var items []json.RawMessage
	if json.Unmarshal(list, &items) != nil {
		return nil, textfile.Unexpected(string(list), "a list of ranks, such as [0, 1]")
	}
	d := &definition{make([]int32, len(items))}
	for i, item := range items {
		rank, err := textfile.Whole(strings.Trim(string(item), `"`), 0, maxRanks-1)
		if d.ranks[i] = int32(rank); err != nil {
			return nil, err
		}
	}
	slices.Sort(d.ranks)
	for i := 1; i < len(d.ranks); i++ {
		if d.ranks[i] == d.ranks[i-1] {
			return nil, fmt.Errorf("found rank %d twice, expected it once", d.ranks[i])
		}
	}
	return d, nil
}

var errNoGroups = errors.New("no list of groups")

// addMetadata takes the input values of a metadata node. PyTorch writes a list of groups
// there as JSON, within a Python list of one string.
func (g *Groups) addMetadata(values []byte) error {
	const wrapping = len(`['`)
	if !bytes.Contains(values, []byte("pg_name")) {
		return nil
	}
	var listed []struct {
		Name  json.RawMessage `json:"pg_name"`
		Ranks json.RawMessage `json:"ranks"`
	}
	if json.Unmarshal(values[wrapping:len(values)-wrapping], &listed) != nil {
		return errNoGroups
	}
	if *g == nil {
		*g = Groups{}
	}
	for _, group := range listed {
		if group.Name == nil || group.Ranks == nil {
			return errNoGroups
		}
		name := string(group.Name)
		_ = json.Unmarshal(group.Name, &name) // a number stays as it is written
		d, err := parseRanks(group.Ranks)
		if err != nil {
			return fmt.Errorf("group %s: %w", textfile.Quote(name), err)
		}
		(*g)[strings.TrimSpace(name)] = d
	}
	return nil
}
