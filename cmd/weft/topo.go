package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/weftsim/weft/internal/atomicfile"
	"github.com/weftsim/weft/internal/fabricfile"
	"github.com/weftsim/weft/internal/sim"
	"github.com/weftsim/weft/internal/topogen"
)

func topoCommand() *cli.Command {
	return &cli.Command{
		Name:      "topo",
		Usage:     "write a topology file from a template or a cluster file",
		UsageText: "weft topo [-topo PRESET] [flags] [-o FILE]\nweft topo -n CLUSTER [-o FILE]",
		Description: `Takes the flags of SimAI's topology generator and writes the same file.
A preset changes the defaults of -g, -bw, -npa, -psn and -app.
Without -o, the file gets SimAI's name for it, which is printed.

With -n it writes a cluster's topology, by default under the cluster's name with .topo.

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
	return append(flags,
		&cli.StringFlag{Name: "network", Aliases: []string{"n"}, Usage: "write the topology of the cluster `FILE`, in place of a template's", TakesFile: true},
		&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write to `FILE`", TakesFile: true})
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
	if c.IsSet("network") {
		if len(options) > 0 {
			return errors.New("-n (--network) takes the whole fabric from the cluster file, and goes with no flag but -o")
		}
		return writeClusterTopology(c, c.String("network"))
	}
	fabric, warnings, err := topogen.New(options)
	if warn(c, warnings); err != nil {
		return err
	}
	return writeTopologyFile(c, fabric.Name(), fabric.Write)
}

func writeClusterTopology(c *cli.Context, path string) error {
	described, warnings, err := sim.LoadCluster(path)
	if warn(c, warnings); err != nil {
		return err
	}
	topology, notes, err := described.Export()
	if err != nil {
		return err
	}
	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) + ".topo"
	claims := atomicfile.Claims{Inputs: []string{path}}
	if err := claims.Add(cmp.Or(c.String("output"), name)); err != nil {
		return err
	}
	warn(c, notes)
	return writeTopologyFile(c, name, func(w io.Writer) error { return fabricfile.WriteTopology(w, topology) })
}

// writeTopologyFile uses the name, and prints it, unless -o gives another.
func writeTopologyFile(c *cli.Context, name string, write func(io.Writer) error) error {
	file, err := atomicfile.Create(cmp.Or(c.String("output"), name))
	if err != nil {
		return err
	}
	// Commit repeats a failed write's error under the file's own name, and cleans up.
	writeErr := write(file)
	if err := cmp.Or(file.Commit(), writeErr); err != nil {
		return runError(err)
	}
	if c.String("output") == "" {
		fmt.Fprintln(c.App.Writer, name)
	}
	return nil
}
