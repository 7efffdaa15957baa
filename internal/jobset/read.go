package jobset

import (
	"bytes"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/fabricfile"
	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/internal/yamlfile"
	"github.com/weftsim/weft/internal/yamlkeys"
)

// Limits on a jobs file, besides yamlfile.MaxFileBytes.
const (
	maxJobs      = 256
	maxNameRunes = 60
	maxServers   = 1 << 20
	// maxRanges is for one job. Through aliases, a small file can repeat a long list.
	maxRanges = 16384
)

const (
	jobsKey      = "jobs"
	nameKey      = "name"
	workloadKey  = "workload"
	groupsKey    = "groups"
	serversKey   = "servers"
	startKey     = "start"
	countKey     = "count"
	placementKey = "placement"
)

// Recognise reports whether a file that begins with these bytes is a jobs file, and not
// the summary of its run.
func Recognise(head []byte) bool {
	return textfile.Jobs.Recognises(head) && !bytes.Contains(head, []byte(`"finish_ns":`))
}

// Read reads a jobs file, called name in messages, and not the files that it names. A
// relative path starts at the folder of name. The error lists every problem found, one
// to a line.
func Read(name string, r io.Reader) (s *Set, warnings []string, err error) {
	root, err := yamlfile.Read(name, r)
	if err != nil {
		return nil, nil, err
	}
	d := decoder{Report: textfile.Report{File: name}, named: map[string]int{}}
	s = &Set{File: name}
	switch list, stated := root.Fields(&d.Report, "a jobs file", jobsKey)[jobsKey]; {
	case !stated:
		d.Errorf(0, "found no %s key, expected a list of jobs under it", jobsKey)
	case list.Value.Kind != yamlfile.List:
		d.Errorf(list.Line, "%s: found %s, expected a list, with a dash before each job", jobsKey, list.Value.Describe())
	case len(list.Value.Items) == 0 || len(list.Value.Items) > maxJobs:
		d.Errorf(list.Line, "%s: found %d, expected 1 to %d", jobsKey, len(list.Value.Items), maxJobs)
	default:
		for i, item := range list.Value.Items {
			s.Jobs = append(s.Jobs, d.job(item, i+1))
		}
	}
	if d.Failed() {
		return nil, d.Warnings(), d.Err()
	}
	return s, d.Warnings(), nil
}

type decoder struct {
	textfile.Report
	named map[string]int // the line of each name
}

// fields is the keys of one mapping.
type fields struct {
	*decoder
	byKey map[string]yamlfile.Entry
	line  int
}

// read gives a key's one value to set, unless it is left out or null. It reports whether it did.
func (f fields) read(key string, set func(text string) error) bool {
	e, stated := f.byKey[key]
	if !stated || e.Value.Kind == yamlfile.Null && e.Value.Text != "" {
		return false
	}
	text, err := yamlkeys.Scalar(e.Value)
	if e.Value.Kind == yamlfile.List || err == nil && text == "" {
		err = fmt.Errorf("found %s, expected one value", e.Value.Describe())
	} else if err == nil {
		err = set(text)
	}
	if err != nil {
		f.Errorf(e.Line, "%s: %v", key, err)
	}
	return true
}

func (f fields) lacks(key, example string) {
	f.Errorf(f.line, "found no %s key, expected one such as %[1]s: %s", key, example)
}

func (d *decoder) job(node *yamlfile.Node, number int) Job {
	j := Job{Name: fmt.Sprint("job", number)}
	for _, e := range node.Entries {
		if serverRange.MatchString(textfile.Retype(e.Key)) { // YAML has ended the value of servers at its comma
			d.Errorf(e.Line, `found %s as a key; between braces, a list of servers needs quotes, as in servers: "0-3,8-11"`, textfile.Quote(e.Key))
			return j
		}
	}
	f := fields{d, node.Fields(&d.Report, "an entry of jobs", nameKey, workloadKey, serversKey, startKey, groupsKey), node.Line}
	if node.Kind != yamlfile.Mapping {
		return j
	}
	f.read(nameKey, func(text string) error {
		if utf8.RuneCountInString(text) > maxNameRunes || strings.ContainsFunc(text, func(c rune) bool { return !unicode.In(c, printable...) }) {
			return textfile.Unexpected(text, "one line of at most %d printable characters", maxNameRunes)
		}
		j.Name = text
		return nil
	})
	if first, taken := d.named[j.Name]; taken {
		d.Errorf(node.Line, "found the name %s again after line %d, expected each job to have its own", textfile.Quote(j.Name), first)
	} else {
		d.named[j.Name] = node.Line
	}
	if !f.read(workloadKey, d.pathInto(&j.Workload)) {
		f.lacks(workloadKey, "llama.yaml")
	}
	f.read(groupsKey, d.pathInto(&j.Groups))
	f.read(startKey, func(text string) (err error) {
		j.Start, err = parseStart(textfile.Retype(text))
		return err
	})
	j.WorkloadLine, j.ServersLine = f.byKey[workloadKey].Line, f.byKey[serversKey].Line
	if e, stated := f.byKey[serversKey]; !stated {
		f.lacks(serversKey, "0-15")
	} else if e.Value.Kind == yamlfile.Mapping {
		d.count(&j, e)
	} else if err := j.list(e.Value); err != nil {
		d.Errorf(e.Line, "%s: %v", serversKey, err)
	}
	return j
}

func (d *decoder) pathInto(path *string) func(string) error {
	return func(text string) error {
		if *path = text; !filepath.IsAbs(text) {
			*path = filepath.Join(filepath.Dir(d.File), text)
		}
		return nil
	}
}

func (d *decoder) count(j *Job, e yamlfile.Entry) {
	f := fields{d, e.Value.Fields(&d.Report, "a job's servers", countKey, placementKey), e.Line}
	if !f.read(countKey, func(text string) error {
		count, err := textfile.Whole(textfile.Retype(text), 1, maxServers)
		j.Count = int(count)
		return err
	}) {
		f.lacks(countKey, "8")
	}
	j.Placement = Packed
	f.read(placementKey, func(text string) (err error) {
		j.Placement, err = ParsePlacement(textfile.Retype(text))
		return err
	})
}

var (
	// printable has the joiners too, which some scripts and emoji need.
	printable   = append(slices.Clone(unicode.GraphicRanges), unicode.Join_Control)
	serverRange = regexp.MustCompile(`^\s*(\d+)\s*(?:-\s*(\d+)\s*)?$`)
)

func (j *Job) list(node *yamlfile.Node) error {
	const expected = `servers such as 3, 0-15 or "0-3,8-11", or {count: 8, placement: packed}`
	for _, item := range node.AsList() {
		if item.Kind != yamlfile.Scalar {
			return fmt.Errorf("found %s, expected %s", item.Describe(), expected)
		}
		for part := range strings.SplitSeq(textfile.Retype(item.Text), ",") {
			ends := serverRange.FindStringSubmatch(part)
			if ends == nil {
				return textfile.Unexpected(item.Text, expected)
			} else if len(j.Ranges) == maxRanges {
				return fmt.Errorf("found more than %d ranges, which is the limit", maxRanges)
			}
			first, err := textfile.Whole(ends[1], 0, maxServers)
			last := first
			if err == nil && ends[2] != "" {
				last, err = textfile.Whole(ends[2], 0, maxServers)
			}
			if err != nil {
				return err
			} else if last < first {
				return textfile.Unexpected(part, "a range that ascends; for another order, list the servers between commas")
			}
			j.Ranges = append(j.Ranges, Range{int(first), int(last)})
		}
	}
	if len(j.Ranges) == 0 {
		return fmt.Errorf("found an empty list, expected %s", expected)
	}
	return nil
}

// parseStart insists on a unit, as other files' bare numbers are in several.
func parseStart(text string) (engine.Time, error) {
	start, err := fabricfile.ParseDelay(textfile.JoinUnit(text))
	if textfile.IsNumber(text) && (start != 0 || err != nil) {
		return 0, textfile.Unexpected(text, "a time with its unit, such as 5ms")
	}
	return start, err
}
