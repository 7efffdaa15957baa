package nccllog

import "slices"

// device is a line of the list under "Using devices".
type device struct{ group, host, slot, model string }

// Placement is where a test's ranks ran. It is empty unless the log lists them all.
type Placement struct {
	PerHost []int // the ranks on each host, in the order of their first ranks
	// IsInterleaved is set if some host's ranks are not consecutive.
	IsInterleaved bool
}

// listedRanks is a lower bound, as a list may have lost its end.
func listedRanks(devices map[int]device) (ranks int) {
	for rank := range devices {
		ranks = max(ranks, rank+1)
	}
	return ranks
}

// isSplit reports whether NCCL_TESTS_SPLIT made several communicators of the ranks.
func isSplit(devices map[int]device) bool {
	groups := map[string]bool{}
	for _, d := range devices {
		groups[d.group] = true
	}
	return len(groups) > 1
}

// modelsOf returns the names of the GPUs, sorted.
func modelsOf(devices map[int]device) (models []string) {
	for _, d := range devices {
		models = append(models, d.model)
	}
	slices.Sort(models)
	return slices.Compact(models)
}

// placementOf takes a GPU that is listed again for that of another host, as containers
// may all have one name.
func placementOf(devices map[int]device, ranks int) (p Placement) {
	if len(devices) != ranks {
		return p
	}
	type host struct {
		name     string
		namesake int
	}
	seen, indexOf, previous := map[[2]string]int{}, map[host]int{}, 0
	for rank := range ranks {
		d := devices[rank]
		gpu := [2]string{d.host, d.slot}
		h := host{d.host, seen[gpu]}
		seen[gpu]++
		index, isKnown := indexOf[h]
		if !isKnown {
			index, indexOf[h], p.PerHost = len(p.PerHost), len(p.PerHost), append(p.PerHost, 0)
		}
		p.PerHost[index]++
		p.IsInterleaved, previous = p.IsInterleaved || index < previous, index
	}
	return p
}
