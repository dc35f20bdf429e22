// Package cluster reads the files in which Tenstorrent's tools describe a cluster: tt-umd's
// capture of each host, the global system descriptor that validation writes, and the plans
// (a factory system descriptor, or a cabling descriptor with its deployment descriptor).
//
// [Load] makes one [Cluster] of them. A link that is down is simply absent.
package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/weftfabric/weft/fabric/internal/input"
	"github.com/weftfabric/weft/internal/planner/hostname"
)

// Cluster is a physical system. It is plain data, which a program may also build or edit.
type Cluster struct {
	Chips    []Chip
	Links    []Link // each live link once
	Warnings []Warning
	// Files holds the path from which [Load] read each [Chip.Host].
	Files map[string]string
	// Sources tells, by [Chip.Host], what kind of file a host came from. A captured host has no entry.
	Sources map[string]Source
	// Places holds, by [Chip.Host], where the hosts that a descriptor names stand.
	Places map[string]Place
	// Motherboards holds, by [Chip.Host], those that a descriptor names. They tell which bus a [Chip.Slot] is on.
	Motherboards map[string]string
	// Hostnames overrides, by [Chip.Host], the names that [Cluster.Hostname] finds. [Load] leaves it nil.
	Hostnames map[string]string
	// Loose lists the links that a chip reports and that are not in Links. They tell what is plugged into a port.
	Loose []LooseLink
	// Expected lists the links that should be live, once fabric.Expect has set it. Missing cables are then named from it, and none is inferred.
	Expected []LooseLink
	// Whole is the cluster that [Cluster.Exclude] made this one from, or nil.
	Whole *Cluster
}

// Source is the kind of file that tells of a host.
type Source int

const (
	// Captured is tt-umd's capture. Only it has tt-umd's chip ids, and serves as a mock.
	Captured Source = iota
	// Planned is a factory system descriptor or a cabling descriptor. Its links
	// are those that should exist, and its unique ids are made up.
	Planned
	// Discovered is a global system descriptor: the links and unique ids that validation found.
	Discovered
)

// Chip is one ASIC.
type Chip struct {
	UniqueID uint64 // tells the chip from all others, in every capture
	Host     string // the capture's file name without its extension, or the name that a descriptor gives
	ID       int    // within the host's capture; a descriptor's chips are numbered by tray and location
	Arch     string // "wormhole_b0", "blackhole" or "quasar"

	// Tray and Location are the position that pinnings name. Outside a Galaxy the tray is 0.
	Tray, Location int
	// Revision is "BH_REV_AB", "BH_REV_C" or "WH" in a Galaxy, and "" on other boards.
	Revision string

	// BoardID and BoardType, such as "n300" or "ubb_blackhole", are those of the chip's
	// entry in the capture's boards, or zero. A Galaxy's boards are not its trays.
	BoardID   uint64
	BoardType string
	PCIe      bool // the chip is a key of chips_with_mmio: the host reaches it directly
	// PCIAddress is that of a PCIe chip, as in "0000:41:00.0", or "" if it is not known. As strings, addresses sort
	// as tt-umd sorts devices. A capture gives it in chip_pci_bdfs, or else gives the bus in chip_to_bus_id.
	PCIAddress string
	// Slot is the tray_id that a descriptor gives a card, from 1. It is 0 in a Galaxy and in a capture.
	Slot int
}

// Link is one Ethernet link, which carries both ways.
type Link struct{ A, B Port }

// Port is one end of a link.
type Port struct {
	Chip    int // index into Cluster.Chips
	Channel int
}

// LooseLink is one chip's word on a link. The far chip is not in the cluster, or does not list the link.
type LooseLink struct {
	Chip, FarChip       uint64 // unique ids
	Channel, FarChannel int
}

// Warning is something in a file that does not stop it from being used.
type Warning struct {
	Code    string // a finding code, such as "one-sided-link"
	File    string
	Line    int // 0 for the file as a whole
	Message string
}

// String returns "file:line: message".
func (w Warning) String() string { return input.At(w.File, w.Line, w.Message) }

// Hosts returns the names of the hosts, in the order of their first chips.
func (c *Cluster) Hosts() []string {
	var hosts []string
	seen := map[string]bool{}
	for _, chip := range c.Chips {
		if !seen[chip.Host] {
			seen[chip.Host] = true
			hosts = append(hosts, chip.Host)
		}
	}
	return hosts
}

// Hostname returns the name of the machine behind a [Chip.Host]: its entry in c.Hostnames, or else the
// HOSTNAME of a capture named SET_cluster_desc_HOSTNAME, or else host itself.
func (c *Cluster) Hostname(host string) string { return cmp.Or(c.Hostnames[host], hostname.Of(host)) }

// Exclude returns a copy of c without some hosts and chips, each written HOST or
// HOST:CHIP. HOST is a [Chip.Host], a [Cluster.Hostname], or a part of a Chip.Host that no other has.
// CHIP is a [Chip.ID]. Naming something that c lacks is an error.
func (c *Cluster) Exclude(names ...string) (*Cluster, error) {
	hosts := c.Hosts()
	gone := make([]bool, len(c.Chips))
	for _, name := range names {
		host, id, err := c.parseExclusion(name, hosts)
		if err != nil {
			return nil, fmt.Errorf("cannot exclude %q: %w", name, err)
		}
		found := false
		for i, chip := range c.Chips {
			if chip.Host == host && (id == wholeHost || id == chip.ID) {
				gone[i], found = true, true
			}
		}
		if !found {
			return nil, fmt.Errorf("cannot exclude %q: host %s has no chip %d", name, host, id)
		}
	}

	rest := &Cluster{
		Warnings: slices.Clone(c.Warnings), Loose: slices.Clone(c.Loose), Expected: slices.Clone(c.Expected), Whole: cmp.Or(c.Whole, c), Files: maps.Clone(c.Files),
		Sources: maps.Clone(c.Sources), Places: maps.Clone(c.Places), Motherboards: maps.Clone(c.Motherboards), Hostnames: maps.Clone(c.Hostnames),
	}
	index := map[int]int{}
	for i, chip := range c.Chips {
		if !gone[i] {
			index[i] = len(rest.Chips)
			rest.Chips = append(rest.Chips, chip)
		}
	}
	for _, link := range c.Links {
		a, hasA := index[link.A.Chip]
		b, hasB := index[link.B.Chip]
		switch {
		case hasA && hasB:
			rest.Links = append(rest.Links, Link{Port{a, link.A.Channel}, Port{b, link.B.Channel}})
		case hasA:
			rest.Loose = c.appendLoose(rest.Loose, link.A, link.B)
		case hasB:
			rest.Loose = c.appendLoose(rest.Loose, link.B, link.A)
		}
	}
	return rest, nil
}

func (c *Cluster) appendLoose(loose []LooseLink, near, far Port) []LooseLink {
	if far.Chip < 0 || far.Chip >= len(c.Chips) { // a program built the cluster wrongly
		return loose
	}
	return append(loose, LooseLink{c.Chips[near.Chip].UniqueID, c.Chips[far.Chip].UniqueID, near.Channel, far.Channel})
}

const wholeHost = -1

func (c *Cluster) parseExclusion(name string, hosts []string) (host string, id int, err error) {
	host, id = name, wholeHost
	if colon := strings.LastIndexByte(name, ':'); colon >= 0 && !slices.Contains(hosts, name) {
		host = name[:colon]
		id, err = strconv.Atoi(name[colon+1:])
		if err != nil || id < 0 {
			return "", 0, fmt.Errorf("%q is not a chip id; write HOST or HOST:CHIP", name[colon+1:])
		}
	}
	host, err = hostname.Find(host, hosts, c.Hostname)
	return host, id, err
}
