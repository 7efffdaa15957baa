package main

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/urfave/cli/v2"

	"github.com/weftsim/weft/internal/textfile"
)

// argument is a flag with its value, or else one word that is no flag of the command.
type argument struct {
	flag     cli.Flag
	name     string // of the flag, as it was spelt
	value    string
	hasValue bool
	word     string // if there is no flag
}

// tidyArguments rewrites a command line that getopt would take into one that the
// library takes. A value may be attached to its letter, help may be asked for
// anywhere, and the last of a repeated flag wins, under whichever of its names.
func tidyArguments(app *cli.App, args []string) (tidy, warnings []string) {
	if args = withCommand(args); len(args) < 2 || app.Command(args[1]) == nil {
		return args, nil
	}
	command := app.Command(args[1])
	arguments, rest := splitArguments(command, args[2:])
	if slices.ContainsFunc(arguments, argument.asksForHelp) {
		return []string{args[0], args[1], "--help"}, nil
	}
	arguments, warnings = dropRepeats(arguments)
	tidy = slices.Clone(args[:2])
	for _, a := range arguments {
		tidy = append(tidy, a.String())
	}
	return append(tidy, rest...), warnings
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

// splitArguments stops at "--", and returns that and what follows as they are.
func splitArguments(command *cli.Command, words []string) (arguments []argument, rest []string) {
	for len(words) > 0 && words[0] != "--" {
		a := readArgument(command, words[0])
		if words = words[1:]; takesValue(a.flag) && !a.hasValue && len(words) > 0 {
			a.value, a.hasValue, words = words[0], true, words[1:]
		}
		arguments = append(arguments, a)
	}
	return arguments, words
}

func readArgument(command *cli.Command, word string) argument {
	text, isFlag := strings.CutPrefix(word, "-")
	text, isLong := strings.CutPrefix(text, "-")
	if !isFlag || text == "" {
		return argument{word: word}
	}
	name, value, hasValue := strings.Cut(text, "=")
	if flag := findFlag(command, name); flag != nil {
		return argument{flag: flag, name: name, value: value, hasValue: hasValue}
	}
	if flag := findFlag(command, text[:1]); !isLong && takesValue(flag) && !isMisspelt(command, name) {
		return argument{flag: flag, name: text[:1], value: text[1:], hasValue: true}
	}
	return argument{word: word}
}

// isMisspelt tells -seeed, which is no system file, from -ssystem and -g8.
func isMisspelt(command *cli.Command, name string) bool {
	meant, found := nearestFlag(command, name)
	return found && !strings.Contains(name[1:], meant) && !unicode.IsDigit(rune(name[1]))
}

// nearestFlag leaves out the shortest names, which are near to anything.
func nearestFlag(command *cli.Command, name string) (meant string, found bool) {
	var names []string
	for _, flag := range command.VisibleFlags() {
		names = append(names, flag.Names()...)
	}
	return textfile.Nearest(name, slices.DeleteFunc(names, func(name string) bool { return len(name) < 3 }))
}

func findFlag(command *cli.Command, name string) cli.Flag {
	if i := slices.IndexFunc(command.Flags, func(f cli.Flag) bool { return slices.Contains(f.Names(), name) }); i >= 0 {
		return command.Flags[i]
	}
	return nil
}

func takesValue(flag cli.Flag) bool {
	described, ok := flag.(cli.DocGenerationFlag)
	return ok && described.TakesValue()
}

func (a argument) asksForHelp() bool {
	return slices.Contains([]string{"-h", "--h", "-help", "--help"}, a.word)
}

// String returns the argument as one word.
func (a argument) String() string {
	switch {
	case a.flag == nil:
		return a.word
	case a.hasValue:
		return dashed(a.name) + "=" + a.value
	default:
		return dashed(a.name)
	}
}

func dashed(name string) string {
	if len(name) == 1 {
		return "-" + name
	}
	return "--" + name
}

// dropRepeats keeps the last of each flag that holds one value.
func dropRepeats(arguments []argument) (kept []argument, warnings []string) {
	last := map[cli.Flag]int{}
	for i, a := range arguments {
		last[a.flag] = i
	}
	for i, a := range arguments {
		if _, isList := a.flag.(*cli.StringSliceFlag); a.flag == nil || isList || last[a.flag] == i {
			kept = append(kept, a)
		} else {
			warnings = append(warnings, fmt.Sprintf("%s has no effect: the flag is given more than once, and the last, %s, wins", a, arguments[last[a.flag]]))
		}
	}
	return kept, warnings
}
