package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/child"
)

// comparison is one scenario run by Weft and by the peer.
type comparison struct {
	Scenario string   `json:"scenario"`
	Weft     []timing `json:"weft"`
	Peer     []timing `json:"peer"`
	// Difference is relative to the result of the peer's fastest timing.
	Difference *difference `json:"relative_difference,omitempty"`
}

// timing holds the medians of one program on one number of workers.
type timing struct {
	Workers     int      `json:"workers"`
	WallSeconds float64  `json:"wall_seconds,omitempty"`
	PeakBytes   int64    `json:"peak_memory_bytes,omitempty"`
	TimesFaster float64  `json:"times_faster,omitempty"` // than the peer's fastest timing
	Result      *outcome `json:"result,omitempty"`       // of the last run
	Failure     string   `json:"failure,omitempty"`      // of any run; then there are no figures

	runs []cost
}

// contest is what both programs are given.
type contest struct {
	dir       string // emptied for each run
	args, env []string
}

func newContest(t trial, scratch string) (*contest, error) {
	config, err := peerConfig(t.Settings.ConfigFile)
	if err != nil {
		return nil, refusal(err)
	}
	configFile := filepath.Join(scratch, "network.conf")
	c := &contest{dir: filepath.Join(scratch, "run")}
	for i, path := range []string{t.Settings.WorkloadFile, t.Settings.NetworkFile, configFile} {
		if path, err = filepath.Abs(path); err != nil {
			return nil, err
		}
		c.args = append(c.args, []string{"-w", "-n", "-c"}[i], path)
	}
	digit := map[bool]string{false: "0", true: "1"}
	c.env = append(child.Environment(),
		fmt.Sprint("AS_SEND_LAT=", int64(t.Settings.SendLatency/engine.Microsecond)),
		"AS_NVLS_ENABLE="+digit[t.Settings.NVLS], "AS_PXN_ENABLE="+digit[t.Settings.PXN])
	return c, os.WriteFile(configFile, []byte(config), 0o666)
}

// run adds one run of a program to its timing.
func (c *contest) run(ctx context.Context, into *timing, program string, flags ...string) error {
	if err := errors.Join(os.RemoveAll(c.dir), os.Mkdir(c.dir, 0o777)); err != nil {
		return err
	}
	command := child.Command(ctx, program, slices.Concat([]string{"-t", strconv.Itoa(into.Workers)}, c.args, flags)...)
	command.Dir, command.Env = c.dir, c.env
	whole, err := runProcess(command)
	if err != nil {
		return err
	}
	into.runs = append(into.runs, whole)
	into.WallSeconds = median(into.runs, func(c cost) float64 { return c.WallSeconds })
	into.PeakBytes = int64(median(into.runs, func(c cost) float64 { return c.PeakBytes }))
	into.Result, err = readOutcome(c.dir)
	return err
}

// compare alternates the two programs. A failure of the peer is a finding, and
// one of Weft an error.
func compare(ctx context.Context, options *Options, t trial, scratch string) (comparison, error) {
	c := comparison{Scenario: t.Name}
	contest, err := newContest(t, scratch)
	if err != nil {
		return c, err
	}
	for _, workers := range options.Workers {
		c.Weft, c.Peer = append(c.Weft, timing{Workers: workers}), append(c.Peer, timing{Workers: workers})
	}
	// SimAI has only the formula, and both must do the same work.
	weftFlags := []string{"--pipeline=formula", fmt.Sprint("--replay=", options.Replay)}
	for range options.Runs {
		for i, workers := range options.Workers {
			if err := contest.run(ctx, &c.Weft[i], options.Weft, weftFlags...); err != nil {
				return c, weftError(ctx, err)
			}
			if c.Peer[i].Failure != "" {
				continue
			}
			if err := contest.run(ctx, &c.Peer[i], options.Peer); err != nil {
				c.Peer[i] = timing{Workers: workers, Failure: err.Error()}
			}
		}
	}
	c.relate()
	return c, context.Cause(ctx)
}

// relate sets Weft's figures against the peer's fastest, if it has any.
func (c *comparison) relate() {
	var fastest *timing
	for i, t := range c.Peer {
		if t.Failure == "" && (fastest == nil || t.WallSeconds < fastest.WallSeconds) {
			fastest = &c.Peer[i]
		}
	}
	if fastest == nil {
		return
	}
	for i := range c.Weft {
		c.Weft[i].TimesFaster = fastest.WallSeconds / c.Weft[i].WallSeconds
	}
	c.Difference = c.Weft[0].Result.relativeTo(fastest.Result)
}

func (c *comparison) peerError() (err error) {
	for _, t := range c.Peer {
		if t.Failure != "" {
			err = errors.Join(err, fmt.Errorf("the peer failed on %s with -t %d: %s", c.Scenario, t.Workers, t.Failure))
		}
	}
	return err
}
