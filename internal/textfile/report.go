package textfile

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// maxMessages bounds a file's problems, and its warnings, to about one screen.
const maxMessages = 20

// Problem is a fault in a file.
type Problem struct {
	File  string
	Line  int // 0 for the file as a whole
	Cause string
}

// Error returns "file:line: cause".
func (p *Problem) Error() string {
	if p.Line == 0 {
		return p.File + ": " + p.Cause
	}
	return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Cause)
}

// Report collects the problems and warnings of one file. Only File needs setting.
type Report struct {
	File         string
	problems     []error
	warnings     []string
	moreWarnings int
	closed       bool // reading has stopped, so later problems would be echoes
}

// Errorf records a problem on a line, or with the whole file if line is 0.
func (r *Report) Errorf(line int, format string, args ...any) {
	switch {
	case r.closed:
	case len(r.problems) == maxMessages:
		r.abort(line, errors.New("too many problems; the rest of the file was not checked"))
	default:
		r.problems = append(r.problems, &Problem{r.File, line, fmt.Sprintf(format, args...)})
	}
}

// Warnf records something doubtful that does not stop the file from being used.
func (r *Report) Warnf(line int, format string, args ...any) {
	switch {
	case r.closed:
	case len(r.warnings) == maxMessages:
		r.moreWarnings++
	default:
		r.warnings = append(r.warnings, (&Problem{r.File, line, fmt.Sprintf(format, args...)}).Error())
	}
}

// Failed reports whether there is a problem so far.
func (r *Report) Failed() bool { return len(r.problems) > 0 }

// Err returns nil, or every *Problem joined, one to a line.
func (r *Report) Err() error { return errors.Join(r.problems...) }

// Warnings returns the warnings, each as "file:line: text".
func (r *Report) Warnings() []string {
	if r.moreWarnings == 0 {
		return r.warnings
	}
	return append(r.warnings[:maxMessages:maxMessages], fmt.Sprintf("%s: and %d more warnings", r.File, r.moreWarnings))
}

func (r *Report) abort(line int, cause error) {
	if !r.closed {
		r.problems = append(r.problems, &Problem{r.File, line, cause.Error()})
		r.closed = true
	}
}

// Quote makes a user's text fit for a message: quoted, escaped and short.
func Quote(text string) string {
	const maxRunes = 60
	runes := 0
	for i := range text {
		if runes == maxRunes {
			return strconv.Quote(text[:i]) + "..."
		}
		runes++
	}
	return strconv.Quote(text)
}

// Plain escapes the characters that a terminal would obey, but for line ends and tabs. It is
// for a message with names of files, which are shown without quotes.
func Plain(text string) string {
	var plain strings.Builder
	for _, c := range text {
		if unicode.IsControl(c) && c != '\n' && c != '\t' {
			plain.WriteString(strings.Trim(strconv.QuoteRune(c), "'"))
		} else {
			plain.WriteRune(c)
		}
	}
	return plain.String()
}

// Unexpected returns the error `found "field", expected ...`, the form in which
// every value is refused.
func Unexpected(field, format string, args ...any) error {
	return fmt.Errorf("found %s, expected %s", Quote(field), fmt.Sprintf(format, args...))
}

// Counted returns a count with its noun, as in "1 GPU" and "4 leaves".
func Counted(count int, noun string) string {
	if count != 1 {
		noun = strings.Replace(noun, "leaf", "leave", 1) + "s"
	}
	return fmt.Sprint(count, " ", noun)
}
