package nccllog

import (
	"regexp"
	"strings"
	"unicode"
)

var (
	// decoration is a terminal's colour, or mpirun's tag. Either can stand in mid-line.
	decoration = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]|\[[^\s\[\]]*\d,\d+\](?:\[[^\s\]]*\])?<std(?:out|err)>:`)
	// messageOrigin ends what precedes NCCL's own message: "host:pid:thread [device]".
	messageOrigin = regexp.MustCompile(`^\S*:\d+:\d+$`)
	// messageTime is the stamp that NCCL may put before that.
	messageTime = regexp.MustCompile(`\[\d{4}-\d\d-\d\d[ T][\d:.]+\] ?$`)
	// lastOfAPiece matches the fields after which nccl-tests pauses to run a collective.
	lastOfAPiece = regexp.MustCompile(`^(?:-1|N/A|\de[+-]\d\d|` + reductionNames + `|none|` + typeNames + `)|^0`)
)

// undecorated returns a line as its program printed it, but for any prefix.
func undecorated(line string) string {
	if strings.Contains(line, "\x1b") || strings.Contains(line, "<std") {
		line = decoration.ReplaceAllString(line, "")
	}
	// A page has non-breaking spaces, and an editor may have made tabs.
	return strings.Map(func(c rune) rune {
		if unicode.IsSpace(c) {
			return ' '
		}
		return c
	}, line)
}

// cutMessage splits a line into nccl-tests' own text and a message of NCCL, which starts
// with the host's name and follows without a space. If the name may have swallowed part of
// a number, that part is dropped and the text is torn.
func cutMessage(line string) (own, message string, isTorn bool) {
	at := strings.Index(line, "] NCCL ")
	if at < 0 {
		return line, "", false
	}
	before := strings.TrimRight(line[:max(0, strings.LastIndexByte(line[:at], '['))], " ")
	start := strings.LastIndexByte(before, ' ') + 1
	own, glued, message := before[:start], before[start:], line[at:]
	if strings.TrimSpace(own) == "" {
		return "", message, false
	}
	if stamp := messageTime.FindStringIndex(own); stamp != nil {
		return own[:stamp[0]], message, false
	}
	if !messageOrigin.MatchString(glued) || strings.HasPrefix(glued, "0.") {
		return own, message, true
	}
	field := lastOfAPiece.FindString(glued)
	return own + field, message, field == "" && '0' <= glued[0] && glued[0] <= '9'
}
