// Weft simulates the network of an LLM-training cluster, packet by packet.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/weftsim/weft/internal/sim"
	"github.com/weftsim/weft/internal/textfile"
)

// The exit statuses besides 0. A signal gives 128 plus its number.
const (
	exitFailed   = 1
	exitBadInput = 2
)

func main() { os.Exit(runApp(os.Args, os.Stdout, os.Stderr)) }

// runApp returns the exit status.
func runApp(args []string, stdout, stderr io.Writer) int {
	app := newApp()
	app.Writer, app.ErrWriter = stdout, stderr
	err := app.Run(withCommand(args))
	if err != nil {
		fmt.Fprintln(stderr, "weft:", err)
	}
	return exitStatus(err)
}

// exitStatus takes an error that has no status of its own for bad input.
func exitStatus(err error) int {
	const noSuchHelpTopic = 3 // the library's
	var coder cli.ExitCoder
	switch {
	case err == nil:
		return 0
	case errors.As(err, &coder) && coder.ExitCode() != noSuchHelpTopic:
		return coder.ExitCode()
	default:
		return exitBadInput
	}
}

func newApp() *cli.App {
	app := &cli.App{
		Name:  "weft",
		Usage: "simulate the network of an LLM-training cluster",
		UsageText: "weft [run] -w WORKLOAD -n TOPOLOGY [flags]\n" +
			"weft COMMAND [flags]",
		Version: sim.Version(),
		Commands: []*cli.Command{
			runCommand(), checkCommand(), exampleCommand(), topoCommand(), collectiveCommand(), sweepCommand(), benchCommand(), reportCommand(), completionCommand(),
		},
		Action:                    refuseCommand,
		DisableSliceFlagSeparator: true,
		OnUsageError:              usageError,
		ExitErrHandler:            func(*cli.Context, error) {}, // runApp reports errors
	}
	for _, command := range app.Commands {
		command.OnUsageError, command.HideHelpCommand = usageError, true
	}
	return app
}

// withCommand makes flags without a command word those of run, so that weft
// stands in for SimAI_simulator.
func withCommand(args []string) []string {
	own := []string{"h", "help", "v", "version"}
	if len(args) < 2 || !strings.HasPrefix(args[1], "-") || slices.Contains(own, strings.TrimLeft(args[1], "-")) {
		return args
	}
	return slices.Insert(slices.Clone(args), 1, "run")
}

func refuseCommand(c *cli.Context) error {
	if !c.Args().Present() {
		c.App.Writer = c.App.ErrWriter
		return errors.Join(cli.ShowAppHelp(c), errors.New("expected a command, or the flags of run"))
	}
	var names []string
	for _, command := range c.App.Commands {
		names = append(names, command.Name)
	}
	if _, err := textfile.Keyword(c.Args().First(), names, "a command"); err != nil {
		return err
	}
	return textfile.Unexpected(c.Args().First(), "the command in lower case")
}

func warn(c *cli.Context, warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintln(c.App.ErrWriter, "warning:", warning)
	}
}
