package main

import (
	"errors"
	"runtime"
	"runtime/pprof"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/weftsim/weft/internal/atomicfile"
)

func profileFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "cpuprofile", Usage: "write a CPU profile to `FILE`, for go tool pprof", TakesFile: true},
		&cli.StringFlag{Name: "memprofile", Usage: "write a profile of allocations to `FILE`", TakesFile: true},
	}
}

// profilePaths returns the files that profileFlags name.
func profilePaths(c *cli.Context) []string {
	return slices.DeleteFunc([]string{c.String("cpuprofile"), c.String("memprofile")}, func(path string) bool { return path == "" })
}

// profiled wraps the action of a command that has profileFlags.
func profiled(action cli.ActionFunc) cli.ActionFunc {
	return func(c *cli.Context) error {
		var claims atomicfile.Claims
		for _, flag := range []string{"workload", "network", "config", "system", "peer"} {
			claims.Inputs = append(claims.Inputs, c.String(flag))
		}
		for _, path := range profilePaths(c) {
			if err := claims.Add(path); err != nil {
				return err
			}
		}
		return withProfiles(action)(c)
	}
}

func withProfiles(action cli.ActionFunc) cli.ActionFunc {
	return withProfile("cpuprofile", func(file *atomicfile.File, run func()) error {
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
		run()
		return nil
	}, withProfile("memprofile", func(file *atomicfile.File, run func()) error {
		run()
		runtime.GC() // the profile is as of the last collection
		return pprof.Lookup("allocs").WriteTo(file, 0)
	}, action))
}

// withProfile lets record run an action if the flag names a file. An action
// that refuses its input leaves no profile.
func withProfile(flag string, record func(file *atomicfile.File, run func()) error, action cli.ActionFunc) cli.ActionFunc {
	return func(c *cli.Context) error {
		if c.String(flag) == "" {
			return action(c)
		}
		file, err := atomicfile.Create(c.String(flag))
		if err != nil {
			return err
		}
		defer file.Discard()
		var actionErr error
		err = record(file, func() { actionErr = action(c) })
		if err == nil && exitStatus(actionErr) != exitBadInput {
			err = file.Commit()
		}
		if actionErr != nil {
			return errors.Join(actionErr, err)
		}
		return runError(err)
	}
}
