package collectives

import "github.com/weftsim/weft/collectives/internal/exec"

// Waits returns a few dozen lines, for people and in no fixed format, on what a run's ranks
// wait for: the oldest running calls with their slowest ranks, and the oldest pending receives.
//
// Any goroutine may call it before, during and after Run. It stops no worker and changes no
// result. Options.CallName and Options.NodeName are called on that goroutine.
func Waits(r *Runtime) string { return exec.Waits(r.executor) }
