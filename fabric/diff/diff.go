// Package diff says what changed between two captures or descriptors of a cluster, in hosts, boards, chips and cables.
package diff

import (
	"fmt"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/internal/cabling"
	"github.com/weftfabric/weft/fabric/internal/match"
)

// Kind is what happened.
type Kind string

// The kinds of change.
const (
	HostLost      Kind = "host-lost"
	HostAdded     Kind = "host-added"
	BoardReplaced Kind = "board-replaced" // a tray or a card has other chips in the same places
	ChipLost      Kind = "chip-lost"      // one chip, or all of a tray or card
	ChipAdded     Kind = "chip-added"
	CableLost     Kind = "cable-lost"
	CableAdded    Kind = "cable-added"
	CableMoved    Kind = "cable-moved" // one end stayed, and the other is in another port
	LanesLost     Kind = "lanes-lost"  // a cable keeps some of its links
	LanesAdded    Kind = "lanes-added"
)

// Change is one cause: a lost host is not also its chips and cables.
type Change struct {
	Kind Kind `json:"kind"`
	// Links counts those that went, came or moved.
	Links   int    `json:"links"`
	Message string `json:"message"`
	// Ends has the two ends of a cable, or one if it leaves the captures. For a host, board or chip it has that alone.
	// What both captures have is named as the later one names it.
	Ends []cluster.CableEnd `json:"ends"`
	// Before has the ends that a moved cable had.
	Before []cluster.CableEnd `json:"before,omitempty"`
}

// Changes compares two clusters. Hosts match by their chips or else by name, and the chips of a Galaxy by
// their place. Hosts come first in the result, then boards and chips, then cables.
// It fails if a descriptor's hosts or cards cannot be told among those of the other
// side, and on a cluster that a program built wrongly.
func Changes(before, after *cluster.Cluster) ([]Change, error) {
	was, is, err := match.Clusters(before, after)
	if err != nil {
		return nil, err
	}
	old, now := newSide(was), newSide(is)
	d := &differ{old: old, now: now, changes: []Change{}}
	for _, sources := range []map[string]cluster.Source{old.Sources, now.Sources} {
		for _, source := range sources {
			d.described, d.planned = d.described || source != cluster.Captured, d.planned || source == cluster.Planned
		}
	}
	d.unmatchedHosts(old, HostLost, "is gone")
	d.unmatchedHosts(now, HostAdded, "is new")
	d.replacedBoards()
	d.unmatchedChips(old, ChipLost, "is gone")
	d.unmatchedChips(now, ChipAdded, "is new")
	d.compareCables()
	for i := range d.changes {
		d.addPlaces(&d.changes[i])
	}
	return d.changes, nil
}

type differ struct {
	old, now *side
	changes  []Change
	// described is set if a side came from a descriptor, which says nothing of cables that leave the cluster.
	described, planned bool
}

// side is one of the two captures. Chips are indexes into its Chips.
type side struct {
	*match.Side
	layout *cabling.Layout
	// unmatchedLinks counts the links that only this side can have, each for one chip without a twin.
	unmatchedLinks []int
}

func newSide(matched *match.Side) *side {
	s := &side{matched, cabling.NewLayout(matched.Cluster), make([]int, len(matched.Chips))}
	for _, link := range s.Links {
		if s.Twin[link.A.Chip] == match.None {
			s.unmatchedLinks[link.A.Chip]++
		} else if s.Twin[link.B.Chip] == match.None {
			s.unmatchedLinks[link.B.Chip]++
		}
	}
	return s
}

func (d *differ) add(kind Kind, links int, ends []cluster.CableEnd, format string, args ...any) {
	d.changes = append(d.changes, Change{Kind: kind, Links: links, Message: fmt.Sprintf(format, args...), Ends: ends})
}

// addPlaces tells where the hosts of a change stand, if a descriptor says so.
func (d *differ) addPlaces(c *Change) {
	s := d.now
	if c.Kind == HostLost {
		s = d.old
	}
	for _, ends := range [][]cluster.CableEnd{c.Ends, c.Before} {
		for i, end := range ends {
			ends[i] = s.Placed(end)
		}
	}
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
