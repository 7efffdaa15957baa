package sim

import "time"

// Observation holds the settings that say how a run is watched, and for how long.
type Observation struct {
	Monitors bool          `json:"monitors,omitempty"`
	MaxTime  time.Duration `json:"max_time_ns,omitempty"` // wall time, from New
}
