// Weft simulates the network of an LLM-training cluster, packet by packet.
package main

import (
	"fmt"
	"os"

	"github.com/urfave/cli/v2"
)

func main() {
	if err := newApp().Run(os.Args); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
}

func newApp() *cli.App {
	return &cli.App{
		Name:     "weft",
		Usage:    "simulate the network of an LLM-training cluster",
		Commands: []*cli.Command{topoCommand()},
	}
}
