package textfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
)

// dump returns "line:field,field" for every line that a Reader yields.
func dump(r io.Reader, kind Kind) (string, error) {
	in := NewReader("f", r, kind)
	var lines []string
	for in.Next() {
		lines = append(lines, fmt.Sprintf("%d:%s", in.Line(), strings.Join(in.Fields(), ",")))
	}
	return strings.Join(lines, " "), in.Err()
}

func utf16(t *testing.T, order unicode.Endianness, text string) string {
	t.Helper()
	encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func TestSavedFormsReadAlike(t *testing.T) {
	const clean, want = "a 1\n\n层#2 b\n", "1:a,1 3:层#2,b"
	for name, text := range map[string]string{
		"clean":            clean,
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-8 mark":       "\ufeff" + clean,
		"UTF-16LE":         utf16(t, unicode.LittleEndian, clean),
		"UTF-16BE":         utf16(t, unicode.BigEndian, clean),
		"no final newline": strings.TrimSpace(clean),
		"white space":      " a\t\t1 \n \t\n层#2\u00a0b\t\n\n",
		"comments":         "a 1 # one\n#caf\xe9\n层#2 b\t#\n",
	} {
		got, err := dump(iotest.OneByteReader(strings.NewReader(text)), Workload)
		if got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, want)
		}
	}
}

func TestUnreadableFiles(t *testing.T) {
	dir := t.TempDir()
	folder, err := os.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer folder.Close()
	huge, err := os.Create(filepath.Join(dir, "huge"))
	if err != nil {
		t.Fatal(err)
	}
	defer huge.Close()
	if err := huge.Truncate(MaxFileBytes + 1); err != nil {
		t.Fatal(err)
	}
	for want, r := range map[string]io.Reader{
		"f: found a folder":          folder,
		"f: the file is larger":      huge,
		"f:2: found binary data":     strings.NewReader("a\n\x01\x00"),
		"f:2: the line is longer":    strings.NewReader("a\n" + strings.Repeat("x", maxLineBytes+1)),
		"f: the disk is unavailable": iotest.ErrReader(errors.New("the disk is unavailable")),
	} {
		if _, err := dump(r, Workload); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// endless repeats a line for ever, and counts what is read.
type endless struct {
	line      string
	readBytes int
}

func (e *endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = e.line[(e.readBytes+i)%len(e.line)]
	}
	e.readBytes += len(p)
	return len(p), nil
}

func TestEndlessInputIsRefusedAtItsLimit(t *testing.T) {
	if testing.Short() {
		t.Skip("it reads 70 MB")
	}
	for _, c := range []struct {
		kind       Kind
		line       string
		limitBytes int
	}{
		{Workload, "# comment" + strings.Repeat(".", 100) + "\n", 16 << 20},
		{Topology, strings.Repeat(" \t", 50) + "\n", 16 << 20},
		{NetworkConfig, "CC_MODE 1" + strings.Repeat(" ", 100) + "\n", 4 << 20},
	} {
		source := &endless{line: c.line}
		_, err := dump(source, c.kind)
		if want := fmt.Sprintf("limit of %d MiB", c.limitBytes>>20); err == nil || !strings.HasSuffix(err.Error(), want) || source.readBytes > c.limitBytes+2*headBytes {
			t.Errorf("%q: got %v after %d bytes, want %s", c.line, err, source.readBytes, want)
		}
	}
	gap := strings.Repeat("#"+strings.Repeat("x", 1022)+"\n", maxGapBytes>>10)
	if got, err := dump(strings.NewReader(gap+"a\n"+gap+"b"), Workload); got != "16385:a 32770:b" || err != nil {
		t.Errorf("two gaps at the limit: got %q, %v", got, err)
	}
}

func TestSplitKeys(t *testing.T) {
	for _, line := range []string{"a: 1 b: 2", "a:1 b:2", "a : 1 b :2", "a\uff1a1 b\uff1a 2"} {
		if got := SplitKeys(strings.Fields(line)); !slices.Equal(got, []string{"a:", "1", "b:", "2"}) {
			t.Errorf("%q: got %q", line, got)
		}
	}
}

func TestReadAll(t *testing.T) {
	if got, err := ReadAll("f", strings.NewReader(utf16(t, unicode.LittleEndian, "{é}"))); string(got) != "{é}" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	for want, text := range map[string]string{
		"f: found binary data":  "{\x00}",
		"f: the file is larger": strings.Repeat(" ", maxDocumentBytes+1),
	} {
		if _, err := ReadAll("f", strings.NewReader(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestReportIsBounded(t *testing.T) {
	in := NewReader("f", strings.NewReader(strings.Repeat("x\n", 1000)), Workload)
	for in.Next() {
		in.Warnf(in.Line(), "odd")
		in.Warnf(in.Line(), "odder")
		in.Errorf(in.Line(), "bad")
	}
	in.Errorf(0, "the file ends early")

	problems, warnings := strings.Split(in.Err().Error(), "\n"), in.Warnings()
	if len(problems) != maxMessages+1 || problems[0] != "f:1: bad" || !strings.HasPrefix(problems[maxMessages], "f:21: too many") {
		t.Errorf("problems: %q", problems)
	}
	if len(warnings) != maxMessages+1 || warnings[0] != "f:1: odd" || warnings[maxMessages] != "f: and 22 more warnings" {
		t.Errorf("warnings: %q", warnings)
	}
	if first, ok := errors.AsType[*Problem](in.Err()); !ok || first.Line != 1 {
		t.Errorf("first problem: %v", first)
	}
}
