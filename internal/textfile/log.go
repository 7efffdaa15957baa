package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

// EachLine visits the lines of a program's output, counted from 1, until visit returns
// false. Unlike a Reader it keeps comments, and lets control characters pass once the
// file has begun as text. Its error is a *Problem.
func EachLine(name string, r io.Reader, visit func(number int, line string) bool) error {
	const openingBytes, terminalCodes = 256, "\a\b\x1b"
	const maxLines = 1 << 22 // as short lines would take minutes to reach the limit in bytes
	text := bufio.NewReader(decode(r, MaxFileBytes))
	opening, _ := text.Peek(openingBytes) // the scanner meets any error again
	for _, part := range bytes.FieldsFunc(opening, func(c rune) bool { return bytes.ContainsRune([]byte(terminalCodes), c) }) {
		if isBinary(part) {
			return &Problem{File: name, Cause: refuseBinary(name, string(opening)).Error()}
		}
	}
	scanner := bufio.NewScanner(text)
	scanner.Buffer(nil, maxLineBytes)
	scanner.Split(splitLines())
	number := 1
	for scanner.Scan() && scanner.Err() == nil && visit(number, scanner.Text()) {
		if number++; number > maxLines {
			return &Problem{File: name, Cause: fmt.Sprintf("the file has reached the limit of %d lines", maxLines)}
		}
	}
	switch err := scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return &Problem{name, number, fmt.Sprintf("the line is longer than the limit of %d MiB", maxLineBytes>>20)}
	case err != nil:
		return &Problem{File: name, Cause: err.Error()}
	}
	return nil
}
