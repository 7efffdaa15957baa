package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"

	ct "github.com/weftsim/weft/internal/chakra/chakratest"
)

const repositoryRoot = "../.."

// manualPage is a Markdown file, divided into prose and fenced blocks.
type manualPage struct {
	prose  string
	blocks []fencedBlock
}

// fencedBlock has a file if its fence names one after the language.
type fencedBlock struct{ language, file, text string }

func readPage(t *testing.T, path string) manualPage {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	fence := regexp.MustCompile("(?ms)^```(\\w*) ?(\\S*)\n(.*?)^```$")
	page := manualPage{prose: fence.ReplaceAllString(string(content), "")}
	for _, match := range fence.FindAllStringSubmatch(string(content), -1) {
		page.blocks = append(page.blocks, fencedBlock{match[1], match[2], match[3]})
	}
	return page
}

func forEachPage(t *testing.T, test func(t *testing.T, path string, page manualPage)) {
	for _, pattern := range []string{"README.md", "docs/*.md", "examples/*/README.md"} {
		paths, _ := filepath.Glob(filepath.Join(repositoryRoot, pattern))
		if len(paths) == 0 {
			t.Fatalf("no page matches %s", pattern)
		}
		for _, path := range paths {
			t.Run(strings.TrimPrefix(path, repositoryRoot+"/"), func(t *testing.T) {
				t.Parallel()
				test(t, path, readPage(t, path))
			})
		}
	}
}

// TestDocsCommandsRun follows each page as a reader would, in one folder. docs/extending.md
// has the rules.
func TestDocsCommandsRun(t *testing.T) {
	if testing.Short() {
		t.Skip("runs the manual's studies at full size")
	}
	isQuestion := regexp.MustCompile(`^# .*\?\n`)
	forEachPage(t, func(t *testing.T, _ string, page manualPage) {
		if !slices.ContainsFunc(page.blocks, func(b fencedBlock) bool { return b.language == "console" }) {
			return
		}
		dir, printed := newReaderFolder(t), ""
		for _, block := range page.blocks {
			if block.language == "console" {
				printed += runSession(t, dir, block.text)
			} else if block.file != "" {
				if err := os.WriteFile(filepath.Join(dir, block.file), []byte(block.text), 0o666); err != nil {
					t.Fatal(err)
				}
			}
		}
		if isQuestion.MatchString(page.prose) {
			for _, figure := range numbersIn(page.prose) {
				if strings.Contains(figure, ".") && !slices.Contains(numbersIn(printed), figure) {
					t.Errorf("the prose has %s, which no command of the page prints", figure)
				}
			}
		}
	})
}

// runSession returns all that the commands of a console block printed.
func runSession(t *testing.T, dir, session string) (printed string) {
	var output string
	var unread []string
	for line := range strings.Lines(session) {
		if command, isCommand := strings.CutPrefix(line, "$ "); isCommand {
			output = runAsReader(t, dir, command)
			unread, printed = slices.Collect(strings.Lines(output)), printed+output
		} else if i := slices.Index(unread, line); i >= 0 {
			unread = unread[i+1:]
		} else if line != "...\n" {
			t.Errorf("the page shows\n%sbut it is not next in the output\n%s", line, output)
		}
	}
	return printed
}

func numbersIn(text string) []string {
	return regexp.MustCompile(`\d+(?:[.,]\d+)*%?`).FindAllString(text, -1)
}

// newReaderFolder holds the files that a page may take for granted.
func newReaderFolder(t *testing.T) string {
	dir := t.TempDir()
	if err := os.CopyFS(filepath.Join(dir, "examples"), os.DirFS(filepath.Join(repositoryRoot, "examples"))); err != nil {
		t.Fatal(err)
	}
	var ranks [][]ct.Node
	for rank := range 4 {
		ranks = append(ranks, []ct.Node{ct.Compute(1, 100), ct.Collective(2, ct.AllReduce, 1<<16).With(ct.Group(fmt.Sprint(1 + rank/2))).After(1)})
	}
	if err := ct.Write(filepath.Join(dir, "traces", "step"), ranks...); err != nil {
		t.Fatal(err)
	}
	return dir
}

func runAsReader(t *testing.T, dir, line string) string {
	t.Helper()
	command := exec.Command("sh", "-c", line)
	command.Dir, command.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "GORACE=" + quickRaceExit}
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", strings.TrimSpace(line), err, output)
	}
	return string(output)
}

// TestDocsFlagsExist covers the commands in running text, and those that take too long to run
// or need Slurm. It lets no other stand in a block that is not run; the studies in examples/
// have their own tests.
func TestDocsFlagsExist(t *testing.T) {
	commandLine := regexp.MustCompile(`(?m)^(?:\w+=\S+ )*(?:bin/)?(weft [^#|\n]*)`)
	inText := regexp.MustCompile("`(?:time [^`]*)?(weft [a-z-][^`|]*)")
	cannotRun := regexp.MustCompile(`^weft bench | --slurm`)
	forEachPage(t, func(t *testing.T, path string, page manualPage) {
		matches := inText.FindAllStringSubmatch(page.prose, -1)
		for _, block := range page.blocks {
			for _, match := range commandLine.FindAllStringSubmatch(block.text, -1) {
				if block.language != "console" && !cannotRun.MatchString(match[1]) && !strings.Contains(path, "examples/") {
					t.Errorf("%q: no test runs it; put it in a console block", match[1])
				}
				matches = append(matches, match)
			}
		}
		for _, match := range matches {
			if own, _, _ := strings.Cut(match[1], " -- "); own != "weft --version" {
				checkFlagsExist(t, withCommand(strings.Fields(own)))
			}
		}
	})
}

func checkFlagsExist(t *testing.T, words []string) {
	command := newApp().Command(words[1])
	if command == nil {
		t.Fatalf("%q: no such command", words)
	}
	for _, word := range words[2:] {
		name, _, _ := strings.Cut(strings.TrimLeft(word, "-"), "=")
		hasName := func(f cli.Flag) bool { return slices.Contains(f.Names(), name) }
		if strings.HasPrefix(word, "-") && word != "--help" && !slices.ContainsFunc(command.Flags, hasName) {
			t.Errorf("%q: no flag %s", words, word)
		}
	}
}

func TestDocsListEveryCommandAndFlagOfRun(t *testing.T) {
	prose := readPage(t, filepath.Join(repositoryRoot, "docs/commands.md")).prose
	var names []string
	for _, command := range newApp().Commands {
		names = append(names, "weft "+command.Name)
	}
	for _, flag := range runFlags() {
		names = append(names, "--"+flag.Names()[0])
	}
	for _, name := range names {
		if !strings.Contains(prose, "`"+name+"`") {
			t.Errorf("docs/commands.md lacks %s", name)
		}
	}
}

func TestDocsLinksResolve(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^):]+)\)`) // without a colon, so not a URL
	forEachPage(t, func(t *testing.T, path string, page manualPage) {
		for _, match := range link.FindAllStringSubmatch(page.prose, -1) {
			file, anchor, _ := strings.Cut(match[1], "#")
			target := path
			if file != "" {
				target = filepath.Join(filepath.Dir(path), file)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("link to %s: %v", match[1], err)
			} else if anchor != "" && !slices.Contains(readPage(t, target).anchors(), anchor) {
				t.Errorf("link to %s: no such heading", match[1])
			}
		}
	})
}

// anchors names the headings as GitHub does.
func (p manualPage) anchors() (anchors []string) {
	punctuation := regexp.MustCompile(`[^\pL\pN _-]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(p.prose, -1) {
		anchors = append(anchors, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return anchors
}

func TestDocsHelpHasAnExample(t *testing.T) {
	for _, command := range newApp().Commands {
		var help strings.Builder
		status := runApp([]string{"weft", command.Name, "--help"}, &help, &help)
		if _, example, _ := strings.Cut(help.String(), "Example"); status != 0 || !strings.Contains(example, "weft ") {
			t.Errorf("%s --help: got status %d and\n%swant 0 and an example", command.Name, status, &help)
		}
	}
}
