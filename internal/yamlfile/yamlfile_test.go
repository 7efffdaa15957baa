package yamlfile

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/weftsim/weft/internal/textfile"
)

func spell(n *Node) string {
	var parts []string
	for _, item := range n.Items {
		parts = append(parts, spell(item))
	}
	for _, e := range n.Entries {
		parts = append(parts, e.Key+"="+spell(e.Value))
	}
	return fmt.Sprintf([...]string{Null: "(%s)", Scalar: "%s", List: "[%s]", Mapping: "{%s}"}[n.Kind], n.Text+strings.Join(parts, " "))
}

func validTexts() map[string]string {
	wide, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String("a: 层\n")
	return map[string]string{
		"":                       "()",
		"# nothing\n---\n":       "()",
		wide:                     "{a=层}",
		"\ufeffa: 1\r\nb: 2\r\n": "{a=1 b=2}",
		"%YAML 1.1\n---\na: 010\nb: no\nc: 1e3\n...\n---\n":     "{a=010 b=no c=1e3}",
		"a:\nb: ~\nc: 'null'":                                   "{a=() b=(~) c=null}",
		"{\n\t\"a\":[1,2],\n\t\"b\":{\"c\":\"x/y\"}\n}":         "{a=[1 2] b={c=x/y}}",
		"a: [\n  run:1.txt,\n  2:1\n]\nb: |-\n  key:value\tend": "{a=[run:1.txt 2:1] b=key:value\tend}",
		"a: &x [1, 2]\nb: *x":                                   "{a=[1 2] b=[1 2]}",
		"a: &x {p: 1, q_r: 2}\nb: {o: 0, <<: *x, Q-R: 3}":       "{a={p=1 q_r=2} b={o=0 p=1 Q-R=3}}",
		"{p: 0, <<: [{p: 1, q: 1}, {q: 2, r: 2}]}":              "{p=0 q=1 r=2}",
		"- &x {p: 1}\n- &y {<<: *x, q: 2}\n- {<<: *y, r: 3}":    "[{p=1} {p=1 q=2} {p=1 q=2 r=3}]",
		"'<<': {p: 1}": "{<<={p=1}}",

		"%YAML 1.2\n---\na: 1": "{a=1}",
		"a:\u200b\n\u00a0\u00a0b:\u00a0[1,\u202f2]\u00a0# c\n\u3000\u3000c\u00a0: 3": "{a={b=[1 2] c=3}}",
		"-\u00a0a：1\r\u00a0 b： x：y":                                                  "[{a=1 b=x：y}]",
		"a: x\u3000y-\u00a0z\nb: ':\u00a0'":                                          "{a=x\u3000y-\u00a0z b=:\u00a0}",
		"“a”: [“1”, ‘b’, „c“, '“d”', “e” or “f”]":                                    "{a=[1 b c “d” “e” or “f”]}",
		`{"a": "x\/y\\/\ud83d\uDE00"}`:                                               `{a=x/y\/😀}`,
	}
}

func TestValidTexts(t *testing.T) {
	for text, want := range validTexts() {
		if root, err := Read("f", strings.NewReader(text)); err != nil {
			t.Errorf("%q: %v", text, err)
		} else if got := spell(root); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func faultyTexts() map[string]string {
	laughs := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 30; i++ {
		laughs += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	return map[string]string{
		"a: b: c":                                  "f:1: not valid as YAML here: mapping values",
		"a: [1, 2\nb: 3\nc: 4\n":                   "f:1: not valid as YAML here: did not find expected ',' or ']'",
		"a: 1\nb: 2\nc: [1, 2\nd: 3\n":             "f:3: ",
		"a: [1,\n  2]\nb: {c: 1\nd: 3\n":           "f:3: ",
		"a: 1\nb:\n  c: 1\n  d: 2\n  - e\nf: 1\n":  "f:5: not valid as YAML here: did not find expected key",
		"a: 1\r\nb:\r\n    c: 1\r\n  d: 2\r\ne: 1": "f:4: ",
		"a: 1\rb: 2\r- c\rd: 1\r":                  "f:3: ",
		"a: 'open\nb: 2\nc: 3\n":                   "f:1: ",
		"a: {b: 1, c:[2, 3]}":                      "f:1: not valid as YAML here: did not find expected ',' or '}' (a key's colon needs a space",
		"a: 1\nb:2\nc: 3\n":                        "f:2: not valid as YAML here: could not find expected ':' (a key's colon needs a space",
		"a:[1]\nb: 2\n":                            "f:2: not valid as YAML here: mapping values are not allowed in this context (the key's colon on line 1 needs",
		"a: 1\nb\nc: 2\n":                          "f:2: ",
		"a:\n\tb: 1\n":                             "f:2: not valid as YAML here: found character that cannot start any token (YAML is indented with spaces",
		"a: 1\n\nb: *none\nc: 1\n":                 "f:3: not valid as YAML here: unknown anchor 'none'",
		"a: 1\nb: \u0080\nc: 1\n":                  "f:2: ",
		"{\n\"a\": 1,\n\"b\": 2\n\"c\": 3\n}\n":    "f:3: ",
		"a: 1\n---\nb: 2":                          "f:2: found more after",
		"a: 1\n---\n---\nb: 2":                     "f:3: found more after",
		"a: 1\nb: &b [*b]":                         `f:2: found the alias "*b" inside`,
		"a: &a\n  <<: *a":                          `f:2: found the alias "*a" inside`,
		"a: 1\n<<: base":                           `f:2: <<: found "base"`,
		"a: 1\n[b]: 2":                             "f:2: found a list before a colon",
		"```yaml\na: 1\n```":                       "f:1: not valid as YAML here: found character that cannot start any token (remove the fence",
		"a: 2 : 1":                                 "f:1: not valid as YAML here: mapping values are not allowed in this context (write a ratio without",
		`a: "C:\Users"`:                            "f:1: not valid as YAML here: did not find expected hexdecimal number (between double quotes",
		"// mine\n{\"a\": 1}":                      "f:2: not valid as YAML here: mapping values are not allowed in this context (a comment starts with #",
		"a: \x00":                                  "f: found binary data",
		laughs:                                     "f:6: with its aliases written out, the file is past the limit of 1048576 values",
		"#" + strings.Repeat("x", MaxFileBytes):    "f: the file is larger than the limit of 256 KiB",
	}
}

func TestFaultsNameTheirTrueLine(t *testing.T) {
	for text, want := range faultyTexts() {
		if _, err := Read("f", strings.NewReader(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %q", text, err, want)
		}
	}
}

type endlessComment struct{}

func (endlessComment) Read(p []byte) (int, error) { return copy(p, "# and so on\n"), nil }

func TestAnEndlessFileIsRefused(t *testing.T) {
	if _, err := Read("f", endlessComment{}); err == nil || !strings.Contains(err.Error(), "256 KiB") {
		t.Errorf("got %v", err)
	}
}

func TestFields(t *testing.T) {
	root, err := Parse("f", []byte("GPUs-Per-Server: 8\nnics-per-servr: 1\n<<:\n  servers: 2\ngpus_per_server: 4\nweather: fine\n"))
	if err != nil {
		t.Fatal(err)
	}
	report := textfile.Report{File: "f"}
	fields := root.Fields(&report, "a cluster", "servers", "gpus_per_server", "nics_per_server")
	if gpus := fields["gpus_per_server"]; len(fields) != 2 || gpus.Key != "gpus_per_server" || gpus.Value.Text != "8" || fields["servers"].Line != 4 {
		t.Errorf("got %+v", fields)
	}
	fields["servers"].Value.Fields(&report, "a network")
	const want = `f:2: found "nics-per-servr", expected a key of a cluster; did you mean nics_per_server?
f:5: found gpus_per_server again after line 1, expected it once
f:6: found "weather", expected a key of a cluster (servers, gpus_per_server, nics_per_server)
f:4: found "2", expected a network: lines of the form key: value`
	if got := fmt.Sprint(report.Err()); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestOnlyDefines(t *testing.T) {
	root, err := Parse("f", []byte("used: &a 1\nunused: &b 2\nall: {c: &c 3, d: [&d 4]}\nsome: {e: &e 5, f: 6}\nempty: {}\nuser: [*a, *c, *d, *e]\n"))
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range root.Entries {
		if got, want := e.Value.OnlyDefines(), e.Key == "used" || e.Key == "all"; got != want {
			t.Errorf("%s: got %v", e.Key, got)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, texts := range []map[string]string{validTexts(), faultyTexts()} {
		for text := range texts {
			f.Add(text[:min(len(text), 1000)])
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		root, err := Read("f", strings.NewReader(text))
		if _, placed := errors.AsType[*textfile.Problem](err); err != nil && !placed {
			t.Fatalf("the error does not name the file: %v", err)
		} else if err == nil {
			spell(root) // which ends only if the tree does
		}
	})
}
