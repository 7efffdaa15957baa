package sim

// WaitsOf returns the live view of a run that has no repeats.
func WaitsOf(s *Simulation) string { return (&Repeats{First: s}).Waits() }
