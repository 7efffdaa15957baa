package slurm

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/weftsim/weft/internal/textfile"
)

// Options are a user's options for sbatch, checked to leave an Array as it is.
type Options struct {
	words    []string
	clusters string
}

// sbatch's options, in getopt's notation: one colon for a value, and two for a
// value that is optional and so must be attached. A letter precedes its name.
const optionTable = `A/account: acctg-freq: a/array: batch: bb: bbf: b/begin: D/chdir: cluster: cluster-constraint:
	M/clusters: comment: C/constraint: container: contiguous S/core-spec: cores-per-socket: cpu-freq: cpus-per-gpu:
	c/cpus-per-task: deadline: delay-boot: d/dependency: m/distribution: e/error: x/exclude: exclusive:: export:
	export-file: B/extra-node-info: get-user-env:: gid: gpu-bind: gpu-freq: G/gpus: gpus-per-node: gpus-per-socket:
	gpus-per-task: gres: gres-flags: h/help hint: H/hold ignore-pbs i/input: J/job-name: kill-on-invalid-dep: L/licenses:
	mail-type: mail-user: mcs-label: mem: mem-bind: mem-per-cpu: mem-per-gpu: mincpus: network: nice:: k/no-kill::
	no-requeue F/nodefile: w/nodelist: N/nodes: n/ntasks: ntasks-per-core: ntasks-per-gpu: ntasks-per-node:
	ntasks-per-socket: open-mode: o/output: O/overcommit s/oversubscribe parsable p/partition: power: prefer: priority:
	profile: propagate:: q/qos: Q/quiet reboot requeue reservation: signal: sockets-per-node: spread-job switches:
	test-only thread-spec: threads-per-core: t/time: time-min: tmp: uid: usage use-min-nodes v/verbose V/version W/wait
	wait-all-nodes: wckey: workdir: wrap:`

type arity int

const (
	noValue arity = iota
	needsValue
	attachedValue
)

type option struct {
	letter, name string
	arity        arity
}

func knownOptions() (options []option) {
	for field := range strings.FieldsSeq(optionTable) {
		o := option{name: strings.TrimRight(field, ":"), arity: arity(strings.Count(field, ":"))}
		if letter, name, hasLetter := strings.Cut(o.name, "/"); hasLetter {
			o.letter, o.name = letter, name
		}
		options = append(options, o)
	}
	return options
}

// refusal is nil for an option that a user may give.
func (o option) refusal(typed string) error {
	var reason string
	switch o.name {
	case "array":
		reason = "the sweep arranges its own job arrays, which --jobs limits"
	case "chdir", "workdir", "output":
		reason = "the tasks run in the sweep's folder, and write there"
	case "wrap":
		reason = "the tasks run the sweep's own command"
	case "quiet":
		reason = "it hides the job's id"
	case "test-only", "help", "usage", "version":
		reason = "no job would be submitted"
	default:
		return nil
	}
	if typed != "--"+o.name {
		typed = fmt.Sprintf("--%s, here %s,", o.name, textfile.Quote(typed))
	}
	return fmt.Errorf("sbatch's %s cannot be passed on: %s", typed, reason)
}

// ParseOptions reads words as sbatch will: long names may be cut short, letters
// may be joined, and the first word that is neither an option nor its value would
// be taken for the script to run.
func ParseOptions(words []string) (Options, error) {
	p := optionParser{known: knownOptions(), rest: words, Options: Options{clusters: os.Getenv("SBATCH_CLUSTERS")}}
	for len(p.rest) > 0 {
		var err error
		switch word := p.next(); {
		case !strings.HasPrefix(word, "-") || word == "-" || word == "--":
			err = fmt.Errorf("stray argument: %w", textfile.Unexpected(word, "an option of sbatch, as in --mem=4G"))
		case strings.HasPrefix(word, "--"):
			err = p.long(word)
		default:
			err = p.letters(word)
		}
		if err != nil {
			return Options{}, err
		}
	}
	return p.Options, nil
}

type optionParser struct {
	Options
	known []option
	rest  []string
}

func (p *optionParser) next() (word string) {
	word, p.rest = p.rest[0], p.rest[1:]
	return word
}

func (p *optionParser) long(word string) error {
	name, value, attached := strings.Cut(word[len("--"):], "=")
	meant := slices.DeleteFunc(slices.Clone(p.known), func(o option) bool { return !strings.HasPrefix(o.name, name) })
	if i := slices.IndexFunc(meant, func(o option) bool { return o.name == name }); i >= 0 {
		meant = meant[i : i+1]
	}
	for _, o := range meant {
		if err := o.refusal("--" + name); err != nil {
			return err
		}
	}
	if len(meant) == 0 {
		p.addUnknown(word, "=", attached)
		return nil
	}
	return p.add(meant[0], word, value, attached)
}

func (p *optionParser) letters(word string) error {
	for rest := word[len("-"):]; rest != ""; rest = rest[1:] {
		i := slices.IndexFunc(p.known, func(o option) bool { return o.letter == rest[:1] })
		if i < 0 {
			p.addUnknown("-"+rest, "", len(rest) > 1)
			return nil
		}
		o := p.known[i]
		if err := o.refusal(word); err != nil {
			return err
		}
		if o.arity != noValue {
			return p.add(o, "-"+rest, rest[1:], len(rest) > 1)
		}
		if err := p.add(o, "-"+o.letter, "", false); err != nil {
			return err
		}
	}
	return nil
}

func (p *optionParser) add(o option, word, value string, attached bool) error {
	if o.name == "wait" { // which the caller does, in a way that it can resume
		return nil
	}
	if p.words = append(p.words, word); o.arity == needsValue && !attached {
		if len(p.rest) == 0 {
			return fmt.Errorf("sbatch's %s needs a value", word)
		}
		value = p.next()
		p.words = append(p.words, value)
	}
	if o.name == "clusters" || o.name == "cluster" {
		p.clusters = cmp.Or(value, p.clusters)
	}
	return nil
}

// addUnknown takes an option of a plug-in or of a later Slurm. A word after it is
// attached, so that sbatch takes that for a value or refuses it, and never runs it.
func (p *optionParser) addUnknown(word, joint string, attached bool) {
	if !attached && len(p.rest) > 0 && !strings.HasPrefix(p.rest[0], "-") {
		word += joint + p.next()
	}
	p.words = append(p.words, word)
}
