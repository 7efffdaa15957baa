package textfile

import (
	"strings"
	"testing"
)

func TestRetype(t *testing.T) {
	for text, want := range map[string]string{
		"１０２４": "1024", "2：1": "2:1", "200\u202fGbps\u200b": "200 Gbps", "H100‑SXM": "H100-SXM", "0–3，8−9": "0-3,8-9",
		"8_192": "8192", "1_000_000bps": "1000000bps", "1_5": "1_5", "10³": "10³", "5µs": "5µs",
	} {
		if got := Retype(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestSizesInAnyLetterCase(t *testing.T) {
	for text, want := range map[string]int64{"4kb": 4096, "4KIB": 4096, "80 gb": 80 << 30, "1TiB": 1 << 40} {
		if got, ok := Size(text); !ok || got != want {
			t.Errorf("%s: got %d, want %d", text, got, want)
		}
	}
	if n, err := Count("8b", 1, 99); err == nil {
		t.Errorf("8b is the count %d", n)
	}
}

func TestJSONAsPasted(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\u00a0\"a\"\u00a0:\u00a01\u200b\n}": "",
		"{\r\"a\": 1,\r\n\"b\": x}":             "f:3: not valid as JSON here: invalid character 'x'",
		"{\n“a”: 1}":                            "f:2: not valid as JSON here: invalid character '“'; expected a list",
		"":                                      "f:1: not valid as JSON here: unexpected end",
	} {
		read, err := ReadJSON("f", strings.NewReader(text))
		if err == nil {
			err = CheckJSON("f", read, "a list")
		}
		if (err == nil) != (want == "") || err != nil && !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

// A search that began again at each quote would take hours.
func TestRespaceOfOpenQuotes(t *testing.T) {
	if text := "é" + strings.Repeat(`\" `, 1<<17); string(Respace([]byte(text))) != text {
		t.Error("the text has changed")
	}
}

func TestPlain(t *testing.T) {
	if got, want := Plain("层\x1b[2J\u009b\r\tb\n"), `层\x1b[2J\u009b\r`+"\tb\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
