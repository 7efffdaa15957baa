package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/weftsim/weft/examples"
	"github.com/weftsim/weft/internal/atomicfile"
	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/internal/topogen"
)

// example is a set of inputs to start from.
type example struct {
	name, about string
	files       func() ([]exampleFile, error)
}

// exampleFile is an input, with the flag of run that takes it, unless another input names it.
type exampleFile struct{ flag, path, content string }

// allExamples begins with the one that needs no name.
func allExamples() []example {
	return []example{
		{"simai", "SimAI's workload, topology and config: a GPT on 128 GPUs (the default)", simAIExample},
		{"job", "a job and a cluster: Llama 3.1 8B on 32 H100s", embeddedExample("job/job.yaml", "cluster/cluster.yaml")},
		{"two-jobs", "two jobs that share an oversubscribed fabric",
			embeddedExample("several-jobs/jobs.yaml", "several-jobs/cluster.yaml", "several-jobs/llama.yaml", "several-jobs/experts.txt")},
		{"traffic", "a traffic matrix on 16 hosts with Ultra Ethernet", embeddedExample("traffic/matrix.cm", "traffic/cluster.yaml")},
	}
}

func exampleCommand() *cli.Command {
	var list strings.Builder
	for _, e := range allExamples() {
		fmt.Fprintf(&list, "   %-10s%s\n", e.name, e.about)
	}
	return &cli.Command{
		Name:      "example",
		Usage:     "write inputs to start from, and print the command that runs them",
		UsageText: "weft example NAME DIR\nweft example DIR",
		Description: "NAME is one of:\n" + list.String() + `
If DIR holds one of the files with other content, nothing is written.

Example:
   weft example job first-run`,
		Action: writeExample,
	}
}

// chooseExample takes a sole argument for the folder, even if it is an example's name.
func chooseExample(c *cli.Context) (chosen example, dir string, err error) {
	all := allExamples()
	var names []string
	for _, e := range all {
		names = append(names, e.name)
	}
	index, nameErr := textfile.Keyword(c.Args().First(), names, "an example")
	switch dir = c.Args().Get(max(c.NArg()-1, 0)); {
	case c.NArg() > 2:
		return example{}, "", fmt.Errorf("stray argument: %w", textfile.Unexpected(c.Args().Get(2), "only an example's name and a folder"))
	case dir == "":
		return example{}, "", fmt.Errorf("expected a folder, perhaps after the name of an example (%s); see '%s --help'", strings.Join(names, ", "), c.Command.HelpName)
	case c.NArg() == 2 && nameErr != nil:
		return example{}, "", nameErr
	case c.NArg() == 2:
		return all[index], dir, nil
	case nameErr == nil && index > 0:
		warn(c, []string{fmt.Sprintf("%s is taken as the folder for SimAI's files; for the example of that name, use '%s %s DIR'", dir, c.Command.HelpName, names[index])})
	}
	return all[0], dir, nil
}

func writeExample(c *cli.Context) error {
	chosen, dir, err := chooseExample(c)
	if err != nil {
		return err
	}
	files, err := chosen.files()
	if err != nil {
		return runError(err)
	}
	for i := range files {
		files[i].path = filepath.Join(dir, files[i].path)
	}
	for _, file := range files {
		err = errors.Join(err, file.refuseOther())
	}
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	command := []string{shellWord(os.Args[0])}
	for _, file := range files {
		if err := file.write(); err != nil {
			return err
		}
		if file.flag != "" {
			command = append(command, file.flag, shellWord(file.path))
		}
	}
	_, err = fmt.Fprintln(c.App.Writer, strings.Join(command, " "), "-o", shellWord(filepath.Join(dir, "results")))
	return runError(err)
}

// embeddedExample takes the files of -w and -n, and then those that they name.
func embeddedExample(paths ...string) func() ([]exampleFile, error) {
	return func() (files []exampleFile, err error) {
		schemaLine := regexp.MustCompile(`^# yaml-language-server:.*\n`) // whose path leads nowhere from the copy
		for _, path := range paths {
			content, err := examples.Files.ReadFile(path)
			if err != nil {
				return nil, err
			}
			files = append(files, exampleFile{path: filepath.Base(path), content: schemaLine.ReplaceAllString(string(content), "")})
		}
		files[0].flag, files[1].flag = "-w", "-n"
		return files, nil
	}
}

func simAIExample() ([]exampleFile, error) {
	topology, err := exampleTopology()
	return []exampleFile{
		{"-w", "workload.txt", examples.GPT128Workload},
		{"-n", "topology.txt", topology},
		{"-c", "network.conf", examples.GPT128Config},
	}, err
}

func exampleTopology() (string, error) {
	options, err := topogen.ParseArgs(examples.GPT128Topology)
	if err != nil {
		return "", err
	}
	fabric, _, err := topogen.New(options)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	err = fabric.Write(&text)
	return text.String(), err
}

// refuseOther protects a file that the user has edited, or that is not ours.
func (f exampleFile) refuseOther() error {
	switch found, err := os.ReadFile(f.path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err == nil && string(found) != f.content:
		return fmt.Errorf("%s exists and differs from the example's; move it, or name another folder", f.path)
	default:
		return err
	}
}

func (f exampleFile) write() error {
	file, err := atomicfile.Create(f.path)
	if err != nil {
		return err
	}
	_, _ = file.WriteString(f.content) // Commit returns the error
	return runError(file.Commit())
}

// shellWord quotes text for a POSIX shell, unless it needs none.
func shellWord(text string) string {
	if regexp.MustCompile(`^[\w./+-]+$`).MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
