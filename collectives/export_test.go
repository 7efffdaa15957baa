package collectives

// FastPaths returns how often a run took each fast path.
func FastPaths(r *Runtime) map[string]int64 {
	taken := r.executor.FastPaths()
	return map[string]int64{
		"replay": r.Status().Replayed, "inline receive": taken.InlineReceives,
		"stream cache": taken.StreamCacheHits, "queue search": taken.QueueSearches,
	}
}
