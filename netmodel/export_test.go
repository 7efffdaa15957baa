package netmodel

// ShortCuts tells of every short cut whether a run has taken it.
func ShortCuts(f *Fabric) map[string]bool {
	taken := map[string]bool{}
	for s := range shortCuts {
		taken[s.String()] = false
		for i := range f.tallies {
			taken[s.String()] = taken[s.String()] || f.tallies[i].took[s]
		}
	}
	return taken
}
