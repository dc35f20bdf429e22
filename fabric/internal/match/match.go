// Package match pairs the hosts and chips of two accounts of one cluster: captures, plans or system descriptors.
package match

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weftfabric/weft/fabric/cluster"
)

// None is the twin of a chip that the other side lacks.
const None = -1

// Side is one of the two clusters. Chips are indexes into its Chips.
type Side struct {
	// Cluster is a copy, which has gained the names and places of hosts, and the slots of cards that only the other side knows.
	*cluster.Cluster
	ByID     map[uint64]int
	ChipsOf  map[string][]int
	HostTwin map[string]string // the same host on the other side
	Twin     []int             // the chip in the same place on the other side, or None
}

// Clusters matches two clusters. It fails if a descriptor's hosts or cards cannot be
// told among those of the other side, and on a cluster that a program built wrongly.
func Clusters(before, after *cluster.Cluster) (old, now *Side, err error) {
	if old, err = newSide(before); err != nil {
		return nil, nil, fmt.Errorf("before: %w", err)
	}
	if now, err = newSide(after); err != nil {
		return nil, nil, fmt.Errorf("after: %w", err)
	}
	m := matcher{old, now}
	m.matchHosts()
	if err := m.checkHosts(); err != nil {
		return nil, nil, err
	}
	for _, host := range old.Hosts() {
		if twin, ok := old.HostTwin[host]; ok {
			if err := m.matchChips(host, twin); err != nil {
				return nil, nil, err
			}
		}
	}
	old.learn(now)
	now.learn(old)
	return old, now, nil
}

type matcher struct{ old, now *Side }

func newSide(c *cluster.Cluster) (*Side, error) {
	if c == nil {
		return nil, errors.New("the cluster is nil")
	}
	own := *c
	own.Chips, own.Places = slices.Clone(c.Chips), map[string]cluster.Place{}
	maps.Copy(own.Places, c.Places)
	own.Hostnames = map[string]string{}
	maps.Copy(own.Hostnames, c.Hostnames)
	s := &Side{Cluster: &own, ByID: map[uint64]int{}, ChipsOf: map[string][]int{}, HostTwin: map[string]string{}}
	for i, chip := range c.Chips {
		s.ByID[chip.UniqueID], s.ChipsOf[chip.Host], s.Twin = i, append(s.ChipsOf[chip.Host], i), append(s.Twin, None)
	}
	for i, link := range c.Links {
		if a, b := link.A.Chip, link.B.Chip; min(a, b) < 0 || max(a, b) >= len(c.Chips) {
			return nil, fmt.Errorf("link %d of the cluster joins chips %d and %d, which are not two of its %d chips", i, a, b, len(c.Chips))
		}
	}
	return s, nil
}

// learn takes over the names, places and slots that s lacks.
func (s *Side) learn(other *Side) {
	for host, twin := range s.HostTwin {
		theirs, named := other.Places[twin]
		if !named {
			continue
		}
		own, ownName := s.Places[host]
		if !ownName {
			s.Hostnames[host] = cmp.Or(s.Hostnames[host], other.Hostname(twin))
		}
		if own == (cluster.Place{Hostname: own.Hostname}) {
			s.Places[host] = theirs
		}
	}
	for i, twin := range s.Twin {
		if twin != None {
			s.Chips[i].Slot = cmp.Or(s.Chips[i].Slot, other.Chips[twin].Slot)
		}
	}
}

// Described reports whether a host came from a descriptor, which says nothing of cables that leave the cluster.
func (s *Side) Described(host string) bool { return s.Sources[host] != cluster.Captured }

// Anonymous reports whether a host's unique ids were made up: for a plan, or from its chip ids and its place among the files.
func (s *Side) Anonymous(host string) bool {
	chips := s.ChipsOf[host]
	return s.Sources[host] == cluster.Planned || !slices.ContainsFunc(chips, func(i int) bool {
		id := s.Chips[i].UniqueID
		return id>>32 != uint64(s.Chips[i].ID) || id&(1<<32-1) >= uint64(len(s.ChipsOf))
	})
}
