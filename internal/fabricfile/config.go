package fabricfile

import (
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/netmodel"
)

// Config is the content of a network configuration file. An empty path means
// that the file does not ask for that output.
type Config struct {
	Network          netmodel.Config
	FCTFile, PFCFile string
	Monitors         Monitors
	Changes          Changes
}

// Monitors says where, when and how often the fabric is sampled.
type Monitors struct {
	QueueFile, BandwidthFile, RateFile, CNPFile string

	Start, End        engine.Time
	QueueInterval     engine.Time
	BandwidthInterval engine.Time
	QueuePairInterval engine.Time // of the rate and CNP files
}

// DefaultConfig returns the values that SimAI ships, with no output files.
func DefaultConfig() Config {
	return Config{
		Network: netmodel.DefaultConfig(),
		Monitors: Monitors{
			End:               20 * engine.Millisecond,
			QueueInterval:     10 * engine.Millisecond,
			BandwidthInterval: 10 * engine.Millisecond,
			QueuePairInterval: 100 * engine.Microsecond,
		},
	}
}

// maxValues bounds the values of one key: a map's count and its pairs.
const maxValues = 1 + 2*maxMapRates

// maxLoneTypos is how many unknown keys a file without a known one may have,
// and still be taken for a configuration.
const maxLoneTypos = 2

// entry is a key with the values that follow it.
type entry struct {
	key    token // in upper case, if it is a known one
	values []token
}

// configReader holds what has been read so far.
type configReader struct {
	*textfile.Reader
	config   Config
	setters  map[string]setter
	keys     []string       // of setters, sorted
	keyLines map[string]int // where each key was last given
	ecn      ecnMaps
	entry    entry // the one being collected or applied

	knownKeys, unknownKeys int // applied so far
}

func newConfigReader(lines *textfile.Reader) *configReader {
	r := &configReader{Reader: lines, config: DefaultConfig(), keyLines: map[string]int{}}
	r.config.Changes = Changes{keys: map[string]int{}, rates: map[netmodel.Rate]int{}, lines: r.keyLines}
	r.ecn = splitECN(r.config.Network.ECN)
	r.setters = r.newSetters()
	r.keys = slices.Sorted(maps.Keys(r.setters))
	return r
}

// CheckKey refuses a word that is no key of a network configuration file.
func CheckKey(word string) error { return newConfigReader(nil).checkKey(word) }

func (r *configReader) checkKey(word string) error {
	_, err := textfile.Keyword(word, r.keys, "a known key")
	return err
}

// ReadConfig reads a network configuration file, called name in messages. Keys
// that it lacks keep the values of DefaultConfig. The error lists every problem
// found, one to a line.
func ReadConfig(name string, r io.Reader) (config Config, warnings []string, err error) {
	in := newConfigReader(textfile.NewReader(name, r, textfile.NetworkConfig))
	in.config.Changes.file = name
	for in.Next() {
		in.addLine(in.Fields())
	}
	if in.entry.key.line == 0 {
		in.Warnf(0, "the file is empty, so every setting keeps its default")
	}
	in.applyEntry()
	if in.knownKeys == 0 && (in.unknownKeys > maxLoneTypos || in.unknownKeys > 0 && in.Failed()) {
		in.RefuseStranger()
	}
	in.config.Network.ECN = in.joinECN()
	in.checkCombinations()
	if in.Failed() {
		return Config{}, in.Warnings(), in.Err()
	}
	return in.config, in.Warnings(), nil
}

// addField starts an entry or extends the current one. As in SimAI, a line may
// hold several keys and values may follow on later lines; a word that starts a
// line is taken as a key, though, unless a known key still lacks its value.
// Among the words of a remark, a key counts only before a number.
func (r *configReader) addField(field string, startsLine, precedesNumber bool) {
	word, value := field, ""
	if i := strings.IndexAny(field, ":="); i >= 0 {
		word, value = field[:i], field[i+1:]
	}
	key := strings.ToUpper(word)
	waiting, values := r.lacksValue(), r.entry.values
	inRemark := !startsLine && r.setters[r.entry.key.text] != nil && len(values) > 1 && !startsLikeNumber(values[len(values)-1].text)
	switch {
	case inRemark && !precedesNumber:
		value = field
	case r.setters[key] != nil && (startsLine || !waiting): // a path may be cc_mode=3/fct.txt
		r.startEntry(key)
	case r.entry.key.line == 0, startsLine && !waiting && !startsLikeNumber(field):
		r.startEntry(field)
		return
	case word != "" || !waiting:
		value = field
	}
	if value != "" && len(r.entry.values) <= maxValues {
		r.entry.values = append(r.entry.values, token{value, r.Line()})
	}
}

func (r *configReader) lacksValue() bool {
	return r.setters[r.entry.key.text] != nil && len(r.entry.values) == 0
}

func (r *configReader) startEntry(key string) {
	// SimAI would obey "// CC_MODE 3", and its author would expect the opposite.
	if mark := r.entry.key; mark.line == r.Line() && strings.Trim(mark.text, "/;%!*-") == "" {
		r.Errorf(mark.line, "%v", textfile.Unexpected(mark.text, "a key, or # to start a comment"))
	} else {
		r.applyEntry()
	}
	r.entry = entry{token{key, r.Line()}, r.entry.values[:0]}
}

func (r *configReader) applyEntry() {
	key := r.entry.key
	if key.line == 0 {
		return
	}
	set := r.setters[key.text]
	if set == nil {
		r.unknownKeys++
		r.skipUnknown(key)
		return
	}
	r.knownKeys++
	if err := set(); err != nil {
		r.Errorf(key.line, "%s: %v", key.text, err)
		return
	}
	r.keyLines[key.text] = key.line
}

func (r *configReader) skipUnknown(key token) {
	if startsLikeNumber(key.text) {
		r.Errorf(key.line, "%v", textfile.Unexpected(key.text, "a key such as CC_MODE"))
		return
	}
	word := key.text
	if i := strings.IndexAny(word, ":="); i > 0 {
		word = word[:i]
	}
	r.Warnf(key.line, "key ignored: %v", unknownKey{r, word})
}

// unknownKey looks for the nearest key, which is slow, only if it is printed.
type unknownKey struct {
	reader *configReader
	word   string
}

func (k unknownKey) String() string { return k.reader.checkKey(k.word).Error() }

// warn records a warning that starts with the key being applied.
func (r *configReader) warn(format string, args ...any) {
	r.Warnf(r.entry.key.line, r.entry.key.text+" "+format, args...)
}

func (r *configReader) checkCombinations() {
	if network := r.config.Network; network.RewindToChunk && network.ChunkBytes == 0 {
		r.Errorf(r.keyLines["L2_CHUNK_SIZE"], "L2_CHUNK_SIZE: found 0, expected a size for L2_BACK_TO_ZERO to rewind to")
	}
	if monitors := r.config.Monitors; monitors.End < monitors.Start {
		r.Warnf(r.keyLines["MON_START"], "MON_START is after MON_END (%d µs), so the monitors would record nothing",
			monitors.End/engine.Microsecond)
	}
}
