package cluster

import (
	"fmt"
	"strings"
)

// Place is what a descriptor says of where a host stands. What it leaves out is zero.
type Place struct {
	Hostname string `json:"hostname,omitempty"`
	Hall     string `json:"hall,omitempty"`
	Aisle    string `json:"aisle,omitempty"`
	Rack     int    `json:"rack,omitempty"`
	Shelf    int    `json:"shelf,omitempty"`
}

// Label returns the [Cluster.Hostname] of a [Chip.Host] with its place, if that is known,
// as in "node7 (hall 1, aisle B, rack 3, shelf 12)".
func (c *Cluster) Label(host string) string {
	place := c.Places[host]
	var parts []string
	if place.Hall != "" {
		parts = append(parts, "hall "+place.Hall)
	}
	if place.Aisle != "" {
		parts = append(parts, "aisle "+place.Aisle)
	}
	if place.Rack != 0 || place.Shelf != 0 { // a descriptor leaves out the one that is 0
		parts = append(parts, fmt.Sprint("rack ", place.Rack), fmt.Sprint("shelf ", place.Shelf))
	}
	if len(parts) == 0 {
		return c.Hostname(host)
	}
	return fmt.Sprintf("%s (%s)", c.Hostname(host), strings.Join(parts, ", "))
}

// Placed returns e with the name and place of its host, if a descriptor gives them.
func (c *Cluster) Placed(e CableEnd) CableEnd {
	if place, ok := c.Places[e.Host]; ok {
		e.Place = place
		e.Hostname = c.Hostname(e.Host)
	}
	return e
}
