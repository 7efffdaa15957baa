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
	"github.com/weftsim/weft/internal/topogen"
)

func exampleCommand() *cli.Command {
	return &cli.Command{
		Name:      "example",
		Usage:     "write the inputs of a 128-GPU training step, and print the command that runs them",
		UsageText: "weft example DIR",
		Description: `Writes a workload, a topology and a network config. If DIR holds one of them
with other content, nothing is written.

Example:
   weft example first-run`,
		Action: writeExample,
	}
}

// exampleFile is an input, with the flag of run that takes it.
type exampleFile struct{ flag, path, content string }

func writeExample(c *cli.Context) error {
	dir, err := soleArgument(c, "a folder")
	if err != nil {
		return err
	}
	topology, err := exampleTopology()
	if err != nil {
		return runError(err)
	}
	files := []exampleFile{
		{"-w", filepath.Join(dir, "workload.txt"), examples.GPT128Workload},
		{"-n", filepath.Join(dir, "topology.txt"), topology},
		{"-c", filepath.Join(dir, "network.conf"), examples.GPT128Config},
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
		command = append(command, file.flag, shellWord(file.path))
	}
	_, err = fmt.Fprintln(c.App.Writer, strings.Join(command, " "), "-o", shellWord(filepath.Join(dir, "results")))
	return runError(err)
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
