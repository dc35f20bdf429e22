package cluster

// CableEnd is one end of a cable or a trace, in the terms in which a technician finds it.
type CableEnd struct {
	Host string `json:"host"` // a [Chip.Host]
	// Place is filled in by [Cluster.Placed].
	Place
	Tray int `json:"tray"`           // 0 outside a Galaxy
	Slot int `json:"slot,omitempty"` // a card's [Chip.Slot]
	// Connector is "QSFP_DD", "WARP100", "LINKING_BOARD_1" to "LINKING_BOARD_3", "TRACE", or "" if it is not known.
	Connector string `json:"connector"`
	Port      int    `json:"port"` // from 1; 0 for a trace or an unknown connector

	// Location names the chip of a Galaxy where there is no port.
	Location int `json:"location,omitempty"`
	// BoardID and HostChip name a board outside a Galaxy. HostChip is the [Chip.ID]
	// of the board's PCIe chip or, where there is no port, of the chip itself.
	BoardID  uint64 `json:"board_id,string,omitempty"`
	HostChip *int   `json:"host_chip,omitempty"`
	// Channels stand in for a connector that is not known.
	Channels []int `json:"channels,omitempty"`
	// Candidate marks one of several ports that the captures leave possible.
	Candidate bool `json:"candidate,omitempty"`
}
