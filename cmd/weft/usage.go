package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/weftsim/weft/internal/textfile"
)

// usageError keeps the library from printing the whole help after a bad flag.
func usageError(c *cli.Context, err error, _ bool) error {
	if name, isUnknown := strings.CutPrefix(err.Error(), "flag provided but not defined: -"); isUnknown {
		if meant, found := nearestFlag(c.Command, name); found {
			err = fmt.Errorf("%w (did you mean --%s?)", err, meant)
		}
	}
	return fmt.Errorf("%w; see '%s --help'", err, c.Command.HelpName)
}

// refuseArguments is for commands that take only flags.
func refuseArguments(c *cli.Context) error {
	if c.Args().Present() {
		return fmt.Errorf("stray argument: %w", textfile.Unexpected(c.Args().First(), "a flag"))
	}
	return nil
}

// soleArgument is for commands that take one argument and no flags.
func soleArgument(c *cli.Context, what string) (string, error) {
	switch {
	case c.Args().First() == "":
		return "", fmt.Errorf("expected %s; see '%s --help'", what, c.Command.HelpName)
	case c.NArg() > 1:
		return "", fmt.Errorf("stray argument: %w", textfile.Unexpected(c.Args().Get(1), "only %s", what))
	default:
		return c.Args().First(), nil
	}
}

func flagError(flag string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", flag, err)
}

// parseLateFlags reads the flags that follow an argument, where the library
// stops, and returns what follows those. Its error is for helpOrUsageError.
func parseLateFlags(c *cli.Context, args []string) (rest []string, err error) {
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	for _, f := range c.Command.VisibleFlags() {
		define := flags.Func
		if _, isSwitch := f.(*cli.BoolFlag); isSwitch {
			define = flags.BoolFunc
		}
		for _, name := range f.Names() {
			if f != cli.HelpFlag {
				define(name, "", func(value string) error { return c.Set(f.Names()[0], value) })
			}
		}
	}
	err = flags.Parse(args)
	return flags.Args(), err
}

// argumentsAmongFlags returns a command's arguments, and reads the flags between and
// after them. Its error is for helpOrUsageError.
func argumentsAmongFlags(c *cli.Context) (arguments []string, err error) {
	for rest := c.Args().Slice(); len(rest) > 0 && err == nil; rest, err = parseLateFlags(c, rest[1:]) {
		arguments = append(arguments, rest[0])
	}
	return arguments, err
}

func helpOrUsageError(c *cli.Context, err error) error {
	if errors.Is(err, flag.ErrHelp) {
		return cli.ShowSubcommandHelp(c)
	}
	return usageError(c, err, true)
}
