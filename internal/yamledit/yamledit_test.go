package yamledit

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func section() Section { return Section{"fit", "New.", []Entry{{"a_b", "1.5"}, {"c", "2"}}} }

func TestSetChangesNothingElse(t *testing.T) {
	const block = "# New.\nfit:\n  a_b: 1.5\n  c: 2"
	utf16 := func(text string) string {
		encoded, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)
		return encoded
	}
	for _, c := range []struct{ name, file, want string }{
		{"block", "# mine\nx:   1 # one\n\n# end\n", "# mine\nx:   1 # one\n\n# end\n" + block + "\n"},
		{"no final line end", "x: 1", "x: 1\n" + block},
		{"CRLF and a mark", "\ufeffx: 1\r\n", "\ufeffx: 1\r\n" + strings.ReplaceAll(block, "\n", "\r\n") + "\r\n"},
		{"UTF-16", utf16("x: é\n"), utf16("x: é\n" + block + "\n")},
		{"Latin-1", "x: 1 # \xb5s\n", "x: 1 # \xb5s\n" + block + "\n"},
		{"pasted", "fit:\n\u00a0 c:\u00a09 # a\u00a0b\n", "fit:\n  c: 2 # a\u00a0b\n  a_b: 1.5\n"},
		{"markers", "---\nx: 1\n...\n", "---\nx: 1\n" + block + "\n...\n"},
		{"indented", " x:\n     y: 1\n", " x:\n     y: 1\n # New.\n fit:\n     a_b: 1.5\n     c: 2\n"},
		{"existing", "FIT: # why\n   # old\n   A-B: '9' # nine\n   d: 3\n# next\nx: 1\n", "FIT: # why\n   # old\n   A-B: 1.5 # nine\n   d: 3\n   c: 2\n# next\nx: 1\n"},
		{"existing in flow", "fit: {c: 9, } # }\nx: 1\n", "fit: {c: 2, a_b: 1.5 } # }\nx: 1\n"},
		{"empty", "fit: # later\nx: 1\n", "fit: # later\n  a_b: 1.5\n  c: 2\nx: 1\n"},
		{"null", "fit: null\n", "fit: {a_b: 1.5, c: 2}\n"},
		{"empty in flow", "{fit: , x: 1}", "{fit: {a_b: 1.5, c: 2} , x: 1}"},
		{"anchors", "fit: {a_b: &k 9, c: *k}\n", "fit: {a_b: &k 1.5, c: 2}\n"},
		{"merged", "<<: {fit: {c: 9}}\n", "<<: {fit: {c: 9}}\n" + block + "\n"},
		{"flow", "{é: it's, y: ['}', 2:1]} # }\n", "{é: it's, y: ['}', 2:1], fit: {a_b: 1.5, c: 2}} # }\n"},
		{"flow on lines", "{\n  x: 1 # one }\n}\n", "{\n  x: 1, # one }\n  fit: {\n    a_b: 1.5,\n    c: 2\n  }\n}\n"},
		{"JSON", `{"x":"\"}","fit":{}}`, `{"x":"\"}","fit":{"a_b": 1.5, "c": 2}}`},
		{"JSON on lines", "{\n\t\"x\": 1\n}", "{\n\t\"x\": 1,\n\t\"fit\": {\n\t\t\"a_b\": 1.5,\n\t\t\"c\": 2\n\t}\n}"},
	} {
		got, err := Set([]byte(c.file), section())
		if err != nil || string(got) != c.want {
			t.Errorf("%s: got %q and %v, want %q", c.name, got, err, c.want)
		}
		if again, err := Set(got, section()); err != nil || string(again) != string(got) {
			t.Errorf("%s: a second time gives %q and %v", c.name, again, err)
		}
	}
}

func FuzzSet(f *testing.F) {
	f.Add("x: 1 # c\nfit:\n  c: &a 3\n  d: *a\n")
	f.Add("{\"x\": [1, '}'],\r\n fit: {? c}}")
	f.Fuzz(func(t *testing.T, file string) {
		if got, err := Set([]byte(file), section()); err == nil && !strings.Contains(strings.ReplaceAll(string(got), "\x00", ""), "2") {
			t.Errorf("got %q, which lacks the last value", got)
		}
	})
}
