package fabricfile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weftsim/weft/internal/textfile"
)

// SimAI skips every word that is no key, so configs carry remarks after their
// values. The functions of this file tell a remark from a part of the value.

const openers, closers = "({[", ")}]"

// bracketedLength returns how many of fields are a remark in brackets: up to
// the one that closes it, or else all. "(1).txt" opens none.
func bracketedLength(fields []string) int {
	kind := strings.IndexByte(openers, fields[0][0])
	if kind < 0 {
		return 0
	}
	opener, closer, depth := openers[kind:kind+1], closers[kind:kind+1], 0
	for i, field := range fields {
		if depth += strings.Count(field, opener) - strings.Count(field, closer); depth > 0 {
			continue
		}
		if i == 0 && !strings.HasSuffix(strings.TrimRight(field, ".,;:"), closer) {
			return 0
		}
		return i + 1
	}
	return len(fields)
}

// opensComment reports whether field starts with the comment mark of some language.
func opensComment(field string) bool {
	return slices.ContainsFunc([]string{"//", "/*", "--", ";", "!", "#"}, func(mark string) bool { return strings.HasPrefix(field, mark) })
}

// cutGluedRemark splits a field such as "4000(bytes)".
func cutGluedRemark(field string) (value, remark string) {
	for i := 1; i < len(field) && startsLikeNumber(field); i++ {
		if strings.IndexByte(openers, field[i]) >= 0 || opensComment(field[i:]) {
			return field[:i], field[i:]
		}
	}
	return field, ""
}

// checkSpare refuses words after a key's last value that may have been meant to
// change it, since skipping them would misread the file.
func checkSpare(key, value string, spare []string) error {
	next, found := spare[0], value+" "+spare[0]
	unit, own := unitNamed(next), unitOfKey(key)
	switch {
	case isPathKey(key):
		if slices.ContainsFunc(spare, func(word string) bool { return strings.ContainsAny(strings.TrimRight(word, "."), `/\."`) }) {
			return textfile.Unexpected(value+" "+strings.Join(spare, " "), "one value, without spaces; put a remark after # or in brackets")
		}
	case !textfile.IsNumber(value):
	case unit == rateUnit, len(next) == 3 && next[0] == '0' && strings.Trim(next, "0123456789") == "": // as in 9 000
		return textfile.Unexpected(found, "one value, without spaces")
	case unit == "" || unit == own || next == "%" && len(spare) > 1:
	case own == "":
		return textfile.Unexpected(found, "a number without a unit")
	default:
		return textfile.Unexpected(found, "a number of %s", own)
	}
	return nil
}

const (
	rateUnit        = "bit/s"
	microsecondUnit = "microseconds"
	otherUnit       = "a unit that no key has"
)

// unitNamed returns "" for a word that is no unit.
func unitNamed(word string) string {
	if _, isRate := rateMultiplier(word); isRate && word != "" {
		return rateUnit
	}
	switch strings.ToLower(strings.TrimRight(word, ".,")) {
	case "us", "\u00b5s", "\u03bcs", "usec", "microsecond", "microseconds":
		return microsecondUnit
	case "s", "sec", "second", "seconds":
		return "seconds"
	case "b", "byte", "bytes":
		return "bytes"
	case "k", "kb", "kib", "kilobytes":
		return "kB"
	case "m", "mb", "mib", "megabytes":
		return "MiB"
	case "ns", "nsec", "nanoseconds", "ms", "msec", "milliseconds", "g", "gb", "gib", "gigabytes", "bits", "%", "percent":
		return otherUnit
	}
	return ""
}

func unitOfKey(key string) string {
	switch key {
	case "PACKET_PAYLOAD_SIZE", "L2_ACK_INTERVAL", "L2_CHUNK_SIZE":
		return "bytes"
	case "KMIN_MAP", "KMAX_MAP":
		return "kB"
	case "BUFFER_SIZE":
		return "MiB"
	case "SIMULATOR_STOP_TIME":
		return "seconds"
	case "RP_TIMER", "PAUSE_TIME", "MON_START", "MON_END", "LINK_DOWN":
		return microsecondUnit
	}
	if strings.HasSuffix(key, "_INTERVAL") {
		return microsecondUnit
	}
	return ""
}

func isPathKey(key string) bool { return strings.HasSuffix(key, "_FILE") }

// addLine passes on the fields of a line that are in no marked remark.
func (r *configReader) addLine(fields []string) {
	for startsLine := true; len(fields) > 0; startsLine = false {
		followsValue, length := !startsLine && len(r.entry.values) > 0, 0
		if followsValue && opensComment(fields[0]) {
			length = len(fields)
		} else if !r.lacksValue() {
			length = bracketedLength(fields)
		}
		if length > 0 {
			r.skipRemark(fields[:length], followsValue)
			fields = fields[length:]
			continue
		}
		field, remark := fields[0], ""
		if !isPathKey(r.entry.key.text) {
			field, remark = cutGluedRemark(field)
		}
		r.addField(field, startsLine, len(fields) > 1 && startsLikeNumber(fields[1]))
		if fields[0] = remark; remark == "" {
			fields = fields[1:]
		}
	}
}

func (r *configReader) skipRemark(words []string, followsValue bool) {
	if key := r.entry.key.text; followsValue && len(words) == 1 && unitOfKey(key) != "" { // as in RP_TIMER 1 (ms)
		word := strings.Trim(words[0], openers+closers)
		if unit := unitNamed(word); unit != "" && unit != rateUnit {
			if err := checkSpare(key, r.entry.values[len(r.entry.values)-1].text, []string{word}); err != nil {
				r.Errorf(r.Line(), "%s: %v", key, err)
			}
		}
	}
	for i, word := range words[:len(words)-1] {
		if r.setters[word] != nil && startsLikeNumber(words[i+1]) {
			r.Warnf(r.Line(), "%s is part of a remark and sets nothing, although it would in SimAI", word)
		}
	}
}

// takeValues returns the first count values of the entry, and warns of any more.
func (r *configReader) takeValues(count int, expected string) ([]token, error) {
	key, values := r.entry.key.text, r.entry.values
	switch {
	case len(values) == 0:
		return nil, fmt.Errorf("found nothing, expected %s", expected)
	case len(values) < count:
		return nil, textfile.Unexpected(join(values), "%s", expected)
	case len(values) == count:
		return values, nil
	}
	last, spare := values[count-1].text, texts(values[count:])
	if err := checkSpare(key, last, spare); err != nil {
		return nil, err
	}
	if unit := unitOfKey(key); len(spare) > 1 || unit == "" || unitNamed(spare[0]) != unit {
		r.Warnf(values[count].line, "%s: ignoring %s after its last value, %s", key, textfile.Quote(join(values[count:])), textfile.Quote(last))
	}
	return values[:count], nil
}
