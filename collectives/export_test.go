package collectives

// FastPaths returns how often a run took each of the executor's fast paths.
func FastPaths(r *Runtime) map[string]int64 {
	taken := map[string]int64{"replay": r.Status().Replayed}
	for _, s := range r.shards {
		taken["inline receive"] += s.fastPaths.InlineReceives
		taken["stream cache"] += s.fastPaths.StreamCacheHits
		taken["queue search"] += s.fastPaths.QueueSearches
	}
	return taken
}
