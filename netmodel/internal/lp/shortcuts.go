package lp

// ShortCut is a way to the reference mode's result with less work. A run notes
// which it takes, so that the test that compares the modes can tell that it has
// tried them all.
type ShortCut uint8

// The short cuts.
const (
	FastNIC           ShortCut = iota // a station's loop that makes no calls
	FastSort                          // the same for sorting in at hosts
	BatchDeparture                    // of packets that nothing can mark or lose
	TrustedLink                       // no mail, and no state at the receiver
	IndependentPorts                  // of a switch that is far from pausing
	EarlyRouting                      // of a packet that is still on its link
	Subwindows                        // longer than a nanosecond
	TwoLinkSubwindows                 // through an NVSwitch
	WideWindows                       // while no flow leaves its server
	LazyTimers                        // of a controller
	SourceRoutes                      // in place of a hash for each packet
	OnlyUplink                        // in place of a search for a host's port
	UntrackedReceiver                 // which takes packets to be in order
	PortAgenda                        // in place of a scan of a switch's ports
	InspectedBatch                    // a batch departure with marks or telemetry
	IdleTrimmer                       // a lone packet passes the queues of an idle port of Ultra Ethernet
	Replay
	FastForward
	Recall // of an island that was fast-forwarded too far
	Turns  // of servers and ToRs
	DividedToR
	JoinedToR // again, near PFC

	ShortCuts // their number
)

func (s ShortCut) String() string {
	return [ShortCuts]string{
		"fast NIC", "fast sort", "batch departure", "trusted link", "independent ports", "early routing", "subwindows",
		"two-link subwindows", "wide windows", "lazy timers", "source routes", "only uplink", "untracked receiver",
		"port agenda", "inspected batch", "idle trimmer", "replay", "fast-forward", "recall",
		"turns", "divided ToR", "joined ToR",
	}[s]
}
