package main

import (
	"cmp"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/weftsim/weft/internal/atomicfile"
	"github.com/weftsim/weft/internal/topogen"
)

func topoCommand() *cli.Command {
	return &cli.Command{
		Name:      "topo",
		Usage:     "write a topology file from a template",
		UsageText: "weft topo [-topo PRESET] [flags] [-o FILE]",
		Description: `Takes the flags of SimAI's topology generator and writes the same file.
A preset changes the defaults of -g, -bw, -npa, -psn and -app.
Without -o, the file gets SimAI's name for it, which is printed.

Example:
   weft topo -topo Spectrum-X -g 128 -gt A100 -bw 100Gbps -o cluster.topo`,
		Flags:  topoFlags(),
		Action: writeTopology,
	}
}

func topoFlags() []cli.Flag {
	var flags []cli.Flag
	for _, f := range topogen.Flags() {
		if f.IsSwitch() {
			flags = append(flags, &cli.BoolFlag{Name: f.Short, Usage: f.Usage, DisableDefaultText: true})
		} else {
			flags = append(flags, &cli.StringFlag{Name: f.Long, Aliases: []string{f.Short}, Usage: f.Usage, DefaultText: f.Default})
		}
	}
	return append(flags, &cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write to `FILE`", TakesFile: true})
}

func writeTopology(c *cli.Context) error {
	if err := refuseArguments(c); err != nil {
		return fmt.Errorf("%w; to name the file, use -o", err)
	}
	options := topogen.Options{}
	for _, f := range topogen.Flags() {
		if name := cmp.Or(f.Long, f.Short); c.IsSet(name) {
			options[name] = c.String(name)
		}
	}
	fabric, warnings, err := topogen.New(options)
	if warn(c, warnings); err != nil {
		return err
	}

	file, err := atomicfile.Create(cmp.Or(c.String("output"), fabric.Name()))
	if err != nil {
		return err
	}
	// Commit repeats a failed write's error under the file's own name, and cleans up.
	writeErr := fabric.Write(file)
	if err := cmp.Or(file.Commit(), writeErr); err != nil {
		return runError(err)
	}
	if c.String("output") == "" {
		fmt.Fprintln(c.App.Writer, fabric.Name())
	}
	return nil
}
