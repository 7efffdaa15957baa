package report

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// Faults is what befalls a run's links, as the settings in run.json hold it.
type Faults struct {
	Failures       []LinkFault   `json:"fail_links,omitempty"`
	SlowLinks      []LinkFault   `json:"slow_links,omitempty"`
	SwitchFailures []SwitchFault `json:"fail_switches,omitempty"`
	LinkDown       []LinkFault   `json:"link_down,omitempty"` // the config's
	RerouteDelay   engine.Time   `json:"reroute_delay_ns,omitempty"`
}

// LinkFault is a link that fails or runs slowly. An end with a name gets its number once
// the fabric is known, and any other its name.
type LinkFault struct {
	netmodel.Failure
	AName string `json:"a_name,omitempty"`
	BName string `json:"b_name,omitempty"`
}

// SwitchFault is a switch whose links all fail. It gets its number or name as a link's end does.
type SwitchFault struct {
	Node  int         `json:"node"`
	Name  string      `json:"name,omitempty"`
	At    engine.Time `json:"at_ns"`
	Until engine.Time `json:"until_ns,omitempty"`
}
