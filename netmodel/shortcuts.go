package netmodel

// shortCut is a way to the reference mode's result with less work.
type shortCut uint8

const (
	fastNIC shortCut = iota
	fastSortAtHosts
	fastSortAtSwitch
	fastDeparture
	trustedLink
	independentPorts
	subwindows
	twoLinkSubwindows
	wideWindows
	lazyTimers
	sourceRoutes
	untrackedReceiver
	replayed
	shortCuts
)

func (s shortCut) String() string {
	return [shortCuts]string{
		"fast NIC", "fast sort at hosts", "fast sort at a switch", "fast departure", "trusted link", "independent ports",
		"subwindows", "two-link subwindows", "wide windows", "lazy timers", "source routes", "untracked receiver", "replay",
	}[s]
}
