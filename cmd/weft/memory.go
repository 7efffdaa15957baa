package main

import (
	"os"
	"runtime"
	"runtime/debug"

	"github.com/weftsim/weft/internal/memory"
	"github.com/weftsim/weft/internal/sim"
)

func setMaxMemory(s *sim.Settings, value string) error {
	bytes, err := parseSize(value)
	s.Memory = memory.Limit{Bytes: bytes, Source: "of --max-memory"}
	return err
}

// limitMemory finds the limit, unless the user gave one, and has the garbage
// collector work harder rather than pass it. That acts on the whole process.
func limitMemory(s *sim.Settings) {
	if s.Memory.Bytes == 0 {
		s.Memory = memory.Find()
	}
	if s.Memory.Bytes > 0 && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(s.Memory.SoftBytes())
	}
}

// paceCollector keeps a large heap from doubling between collections, as Go would
// let it. It goes by the heap after each collection and not by the run's estimate,
// which comes too late for the set-up and knows of no backlog.
func paceCollector() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(memory.GCPercent(0))
		paceAfterNextCollection(memory.GCPercent(0))
	}
}

func paceAfterNextCollection(percent int) {
	runtime.AddCleanup(new(*byte), func(percent int) { // a pointer, as tiny objects without one are freed in batches
		next := memory.GCPercent(memory.LiveBytes())
		if next != percent { // setting it stops the world
			debug.SetGCPercent(next)
		}
		paceAfterNextCollection(next)
	}, percent)
}
