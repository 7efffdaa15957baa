package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"
)

const repositoryRoot = "../.."

// manualPage is a Markdown file, divided into prose and fenced blocks.
type manualPage struct {
	prose  string
	blocks []fencedBlock
}

type fencedBlock struct{ language, text string }

func readPage(t *testing.T, path string) manualPage {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	fence := regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	page := manualPage{prose: fence.ReplaceAllString(string(content), "")}
	for _, match := range fence.FindAllStringSubmatch(string(content), -1) {
		page.blocks = append(page.blocks, fencedBlock{match[1], match[2]})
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

// TestDocsCommandsRun runs each page's console blocks, in one folder. A command
// follows "$ ", and the lines below it, except "...", are lines of its output.
func TestDocsCommandsRun(t *testing.T) {
	if testing.Short() {
		t.Skip("runs the manual's studies at full size")
	}
	forEachPage(t, func(t *testing.T, _ string, page manualPage) {
		var sessions string
		for _, block := range page.blocks {
			if block.language == "console" {
				sessions += block.text
			}
		}
		if sessions == "" {
			return
		}
		dir := newReaderFolder(t)
		var output []string
		for line := range strings.Lines(sessions) {
			if command, isCommand := strings.CutPrefix(line, "$ "); isCommand {
				output = slices.Collect(strings.Lines(runAsReader(t, dir, command)))
			} else if line != "...\n" && !slices.Contains(output, line) {
				t.Errorf("the page shows\n%sbut the output is\n%s", line, strings.Join(output, ""))
			}
		}
	})
}

// newReaderFolder holds the files that a page may take for granted.
func newReaderFolder(t *testing.T) string {
	dir := t.TempDir()
	if err := os.CopyFS(filepath.Join(dir, "examples"), os.DirFS(filepath.Join(repositoryRoot, "examples"))); err != nil {
		t.Fatal(err)
	}
	runAsReader(t, dir, "cp examples/sweep/experts.txt workload.txt && cp examples/gpt-128/network.conf . && "+
		"weft topo -topo Spectrum-X -g 32 -psn 8 -o topology.txt")
	return dir
}

func runAsReader(t *testing.T, dir, line string) string {
	t.Helper()
	command := exec.Command("sh", "-c", line)
	command.Dir, command.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0"}
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", strings.TrimSpace(line), err, output)
	}
	return string(output)
}

// TestDocsFlagsExist covers the commands that take too long to run, or need a
// cluster or a fixed port.
func TestDocsFlagsExist(t *testing.T) {
	commandLine := regexp.MustCompile(`(?m)^(?:\w+=\S+ )*(?:bin/)?(weft [^#|\n]*)`)
	forEachPage(t, func(t *testing.T, _ string, page manualPage) {
		for _, block := range page.blocks {
			for _, match := range commandLine.FindAllStringSubmatch(block.text, -1) {
				own, _, _ := strings.Cut(match[1], " -- ")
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
		if strings.HasPrefix(word, "-") && !slices.ContainsFunc(command.Flags, hasName) {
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
