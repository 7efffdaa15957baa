// Weft simulates an LLM-training cluster, packet by packet or as flows.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/weftsim/weft/internal/sim"
	"github.com/weftsim/weft/internal/textfile"
)

// The exit statuses besides 0. A signal gives 128 plus its number.
const (
	exitFailed   = 1
	exitBadInput = 2
)

func main() {
	surviveBrokenPipes()
	paceCollector()
	os.Exit(runApp(os.Args, os.Stdout, os.Stderr))
}

// runApp returns the exit status.
func runApp(args []string, stdout, stderr io.Writer) int {
	app, output := newApp(), &standardOutput{w: stdout}
	app.Writer, app.ErrWriter = output, stderr
	args, warnings := tidyArguments(app, args)
	writeWarnings(stderr, warnings)
	for _, name := range commandsWithTopics() {
		groupByTopic(app.Command(name))
	}
	err := output.conclude(app.Run(args))
	if err != nil {
		fmt.Fprintln(stderr, "weft:", textfile.Plain(err.Error()))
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
			runCommand(), checkCommand(), exampleCommand(), topoCommand(), collectiveCommand(), calibrateCommand(), sweepCommand(), planCommand(), benchCommand(), reportCommand(), completionCommand(),
		},
		Action:                    refuseCommand,
		DisableSliceFlagSeparator: true,
		OnUsageError:              usageError,
		ExitErrHandler:            func(*cli.Context, error) {}, // runApp reports errors
	}
	addLiveView(app)
	for _, command := range app.Commands {
		command.OnUsageError, command.HideHelpCommand = usageError, true
	}
	return app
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

func warn(c *cli.Context, warnings []string) { writeWarnings(c.App.ErrWriter, warnings) }

func writeWarnings(w io.Writer, warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintln(w, "warning:", textfile.Plain(warning))
	}
}
