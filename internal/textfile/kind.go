package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
)

// Kind is a kind of input file.
type Kind int

// The kinds of file.
const (
	Workload Kind = iota + 1
	Topology
	NetworkConfig
	System
	Analytical
	Traffic
	Sweep
	Cluster
	Job
	Jobs
)

const workloadFlagTakes = "-w takes a job file, which has the key model; a list of several, which has the key jobs; " +
	"a workload of SimAI, AICB or ASTRA-sim 1.0, which starts with a policy such as HYBRID_TRANSFORMER; " +
	"a traffic matrix of htsim, which starts with Nodes; or a Chakra trace, whose files end in .et"

const networkFlagTakes = `-n takes a cluster file, a topology, such as weft topo writes, or an analytical network of ASTRA-sim`

// A format is what a file can be recognised as. Its pattern matches the file's
// outline, and must never match a valid file of another kind that the latter's
// own pattern misses.
type format struct {
	noun    string
	goesTo  string // the flag or command that reads it, if there is one
	pattern *regexp.Regexp
}

// jsonWith returns a pattern for an object with one of these keys, at any depth.
func jsonWith(keys string) string { return `^(?://.*\n)*\{(?s:.*)"(?i:` + keys + `)"\s*:` }

const (
	systemKeys     = `[a-z-]+-(policy|delay|dimension|splits|mode|implementation|optimization|scheduling)`
	analyticalKeys = `topolog(y-name|ies-per-dim)|(dimensions|units|links)-count|link-(latency|bandwidth)|npus_count`
)

var kinds = [...]struct {
	format
	takes      string
	limitBytes int64
}{
	Workload: {
		format{"a workload", "-w", regexp.MustCompile(`^(?i:HYBRID_\w+|MICRO|DATA|MODEL|DISTRIBUTED_INFERENCE)\s([^=]|$)`)},
		workloadFlagTakes, maxWorkloadBytes,
	},
	Traffic: {
		format{"a traffic matrix", "-w", regexp.MustCompile(`^(?i:Nodes|Connections|Triggers)\s[^:]|^\d+ ?-> ?\d|^(?i:Nodes ?[:=] ?\d+\nConnections)`)},
		workloadFlagTakes, MaxFileBytes,
	},
	Topology: {
		format{"a topology", "-n", regexp.MustCompile(`^((\d+ ){5}\pL|\d+ \d+ \d+\n)`)},
		networkFlagTakes, MaxFileBytes,
	},
	NetworkConfig: {
		format{"a network configuration", "-c", regexp.MustCompile(
			`^(?i:(ACK|ALPHA|BUFFER|BW|CC|CLAMP|CNP|DCTCP|ENABLE|ERROR|EWMA|FAST|FCT|FLOW|GLOBAL|HAS|INT|KMAX|KMIN|L2|LINK|` +
				`MI|MIN|MON|MULTI|NIC|PACKET|PAUSE|PFC|PINT|PMAX|QLEN|QP|RATE|RP|SAMPLE|SIMULATOR|TOPOLOGY|TRACE|U|USE|VAR)_\w+|DATA_RATE)[\s:=]`)},
		`-c takes keys and values as in SimAI.conf, such as "CC_MODE 1"`, maxDocumentBytes,
	},
	System: {
		format{"a system file", "-s", regexp.MustCompile(`^(?i:` + systemKeys + `|[log]) ?:|` + jsonWith(systemKeys))},
		`-s takes a system file of ASTRA-sim, in JSON or in lines such as "scheduling-policy: LIFO"`, maxDocumentBytes,
	},
	Analytical: {
		format{"an analytical network", "-n", regexp.MustCompile(
			`(?mi:^(npus[_-]count ?:|topology ?: ?\[ ?["']?(ring|switch|fullyconnected)["']? ?[],]))|` + jsonWith(analyticalKeys))},
		networkFlagTakes, maxDocumentBytes,
	},
	Sweep: {
		format{"a sweep", "weft sweep", regexp.MustCompile(
			`(?mi:^(workload|job) ?:)|^(?i:network|system|config|config-keys|flags) ?:|` + jsonWith("workload|job"))},
		`weft sweep takes YAML with keys such as "workload:" and "network:"`, maxDocumentBytes,
	},
	Cluster: {format{"a cluster file", "-n", regexp.MustCompile(`(?mi:^servers ?:)|` + jsonWith("servers"))}, networkFlagTakes, maxDocumentBytes},
	Job: {
		format{"a job file", "-w", regexp.MustCompile(`(?mi:^(model|sequence[_-]length|global[_-]batch) ?:)|` + jsonWith("sequence[_-]length|global[_-]batch"))},
		workloadFlagTakes, maxDocumentBytes,
	},
	Jobs: { // whose first line tells it from a workload with such a word further down
		format{"a list of jobs", "-w", regexp.MustCompile(`^(\{|(---|%YAML|\{|[^\s:]+ ?:)(?s:.*)[\s{,])?["']?(?i:jobs)["']?\s*:`)},
		workloadFlagTakes, maxDocumentBytes,
	},
}

// lookAlikes holds the files that lie beside the inputs, in Weft's folders and
// in those of other simulators. The first that matches counts.
var lookAlikes = []format{
	{"a result of Weft", "weft report", regexp.MustCompile(jsonWith("finish_ns|wall_seconds"))},
	{"a table of results", "", regexp.MustCompile(`^(File name, ?Expose|time \(us\) ?,)`)},
	{"a record of flows' completion times", "", regexp.MustCompile(`^0b[\da-f]{6} 0b[\da-f]{6} `)},
	{"a trace", "", regexp.MustCompile(jsonWith("traceEvents"))},
	{"a model's configuration from Hugging Face", `a job file, as in "model: path/to/config.json"`, regexp.MustCompile(jsonWith("architectures|model_type"))},
	{"a remote-memory file of ASTRA-sim", "", regexp.MustCompile(jsonWith("memory-type"))},
	{"a logical topology of ASTRA-sim", "--dims, as in --dims 8x4", regexp.MustCompile(jsonWith("logical-dims"))},
	{"a flow file of HPCC", "", regexp.MustCompile(`^\d+\n(\d+ ){5}[\d.]+\n`)},
	{"the output of nccl-tests", "weft calibrate", regexp.MustCompile(`(?m)^(\d+: )?\d+ \d+ [a-z]\w+ (none|sum|prod|min|max|avg|\d+ \d+\.\d+) `)},
	{`a cluster or a job with "=" for YAML's ":"`, "", regexp.MustCompile(`^(\[\w+\]\n)?(?i:gpu|servers|model|sequence_length|global_batch) ?=`)},
	{"a web page", "", regexp.MustCompile(`^<(?i:!doctype|html)`)},
	{"a pointer of Git LFS to a file that was not fetched", "", regexp.MustCompile(`^version https://git-lfs`)},
}

// shapes say less than any kind, and so are tried last.
var shapes = []format{
	{"some other JSON", "", regexp.MustCompile(jsonWith(`[^"]*`))},
	{"a table with commas or semicolons between its values", "", regexp.MustCompile(`^\w[^\s,;]*([,;][^\s,;]*){2}`)},
}

// outline returns the lines with fields in the head of a file, each with its
// fields joined by spaces.
func outline(head string) string {
	var text strings.Builder
	for line := range strings.FieldsFuncSeq(head, func(c rune) bool { return c == '\n' || c == '\r' }) {
		if fields := appendFields(nil, line); len(fields) > 0 {
			text.WriteString(strings.Join(fields, " ") + "\n")
		}
	}
	return text.String()
}

// Outline returns what tells the kind of a file that begins with head, in any encoding that
// a Reader takes. It passes over slips that the file's own reader can name better.
func Outline(head []byte) string {
	text, _ := io.ReadAll(decode(bytes.NewReader(head), int64(len(head)))) // which cannot fail
	straight := strings.NewReplacer("“", `"`, "”", `"`).Replace(string(Respace(text)))
	return outline(preamble.ReplaceAllString(straight, ""))
}

// preamble is the fence around code in Markdown, or comments as JavaScript has them.
var preamble = regexp.MustCompile("^(?:\\s*(?:```|//)[^\r\n]*)+")

// Recognises reports whether a file that begins with head is of this kind.
func (k Kind) Recognises(head []byte) bool { return k.matches(Outline(head)) }

func (k Kind) matches(outline string) bool { return kinds[k].pattern.MatchString(outline) }

// check refuses a file whose outline is plainly that of another format.
func (k Kind) check(outline string) error {
	if k.matches(outline) {
		return nil
	}
	var others []format
	if Job.matches(outline) && !Sweep.matches(outline) { // it may hold a model's configuration
		others = append(others, kinds[Job].format)
	}
	others = append(append(others, lookAlikes...), kinds[Jobs].format) // which has the keys of a sweep and of a cluster
	for _, other := range kinds[Workload:] {
		others = append(others, other.format)
	}
	for _, f := range append(others, shapes...) {
		if f.pattern.MatchString(outline) {
			return k.refuse(f)
		}
	}
	return nil
}

func (k Kind) refuse(found format) error {
	if k == Workload && found.goesTo == "-w" || k == Topology && found.goesTo == "-n" { // whose reader would have had it
		return fmt.Errorf("this looks like %s, but does not begin as one; expected only comments before its first key, and less than %d KiB of them", found.noun, headBytes>>10)
	}
	use := "Weft does not read"
	if found.goesTo != "" {
		use = "goes to " + found.goesTo
	}
	return fmt.Errorf("expected %s, but this looks like %s, which %s; %s", kinds[k].noun, found.noun, use, kinds[k].takes)
}

// refuseBinary names what it can of a file that is no text. Its head has been
// through the decoder, which spares only ASCII for certain.
func refuseBinary(name, head string) error {
	const expected = "expected text in UTF-8, or in UTF-16 with a byte-order mark"
	switch {
	case strings.HasSuffix(strings.TrimSuffix(name, ".gz"), ".et"):
		return errors.New("this looks like a Chakra trace, which goes to -w")
	case strings.HasPrefix(head, "\x1f"):
		return errors.New("found a file compressed with gzip, " + expected + "; unpack it first")
	case strings.HasPrefix(head, "PK\x03\x04"):
		return errors.New("found a zip archive or a spreadsheet, " + expected)
	}
	return errors.New("found binary data, " + expected)
}
