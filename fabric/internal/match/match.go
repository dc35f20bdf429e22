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
	// Cluster is a copy, which has gained the places of hosts and the slots of cards that only the other side knows.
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
	m.matchChips()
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

// learn takes over the places and slots that s lacks.
func (s *Side) learn(other *Side) {
	for host, twin := range s.HostTwin {
		if theirs, ok := other.Places[twin]; ok && s.Places[host] == (cluster.Place{Hostname: s.Places[host].Hostname}) {
			s.Places[host] = theirs
		}
	}
	for i, twin := range s.Twin {
		if twin != None {
			s.Chips[i].Slot = cmp.Or(s.Chips[i].Slot, other.Chips[twin].Slot)
		}
	}
}

// matchHosts pairs the hosts that share the most chips, and then those that share a name.
func (m matcher) matchHosts() {
	pair := func(old, now string) {
		_, oldTaken := m.old.HostTwin[old]
		_, nowTaken := m.now.HostTwin[now]
		if !oldTaken && !nowTaken {
			m.old.HostTwin[old], m.now.HostTwin[now] = now, old
		}
	}
	byChips := func(trusted func(old, now string) bool) {
		shared := map[[2]string]int{}
		for _, chip := range m.old.Chips {
			if i, ok := m.now.ByID[chip.UniqueID]; ok {
				hosts := [2]string{chip.Host, m.now.Chips[i].Host}
				shared[hosts] += 2
				if hosts[0] == hosts[1] { // the name breaks a tie
					shared[hosts] |= 1
				}
			}
		}
		for _, hosts := range slices.SortedFunc(maps.Keys(shared), func(x, y [2]string) int {
			return cmp.Or(shared[y]-shared[x], slices.Compare(x[:], y[:]))
		}) {
			if trusted(hosts[0], hosts[1]) {
				pair(hosts[0], hosts[1])
			}
		}
	}
	byName := func(name func(s *Side, host string) string) {
		named := map[string][]string{}
		for _, host := range m.now.Hosts() {
			named[name(m.now, host)] = append(named[name(m.now, host)], host)
		}
		for _, old := range m.old.Hosts() {
			for _, now := range named[name(m.old, old)] {
				pair(old, now)
			}
		}
	}
	byChips(func(old, now string) bool { return !m.old.Anonymous(old) && !m.now.Anonymous(now) })
	byName(func(_ *Side, host string) string { return host })
	byName((*Side).Hostname)
	if len(m.old.ChipsOf) == 1 && len(m.now.ChipsOf) == 1 { // a lone host's made-up ids are the same each time
		byChips(func(_, _ string) bool { return true })
	}
}

// Anonymous reports whether a host's unique ids were made up: for a plan, or from its chip ids and its place among the files.
func (s *Side) Anonymous(host string) bool {
	chips := s.ChipsOf[host]
	return s.Sources[host] == cluster.Planned || !slices.ContainsFunc(chips, func(i int) bool {
		id := s.Chips[i].UniqueID
		return id>>32 != uint64(s.Chips[i].ID) || id&(1<<32-1) >= uint64(len(s.ChipsOf))
	})
}

// lacksTrays is true of cards, and of a Galaxy whose capture has no bus ids.
func (s *Side) lacksTrays(host string) bool {
	return slices.ContainsFunc(s.ChipsOf[host], func(i int) bool { return s.Chips[i].Tray == 0 })
}

// place is how a chip is recognised within its host. The zero place matches nothing.
type place struct {
	known           bool
	id              uint64
	tray, location  int
	arch, boardType string
}

// matchChips pairs the chips of each pair of hosts. A capture does not say which slot a card is
// in, and chip ids shift when one goes, so a card's chips match by unique id before chip id.
func (m matcher) matchChips() {
	for old, now := range m.old.HostTwin {
		realIDs := !m.old.Anonymous(old) && !m.now.Anonymous(now)
		byID := realIDs && (m.old.lacksTrays(old) || m.now.lacksTrays(now))
		for _, placeOf := range []func(c *cluster.Chip) place{
			func(c *cluster.Chip) place {
				return place{known: c.Tray != 0, tray: c.Tray, location: c.Location, arch: c.Arch}
			},
			func(c *cluster.Chip) place { return place{known: byID, id: c.UniqueID} },
			func(c *cluster.Chip) place {
				return place{c.Tray == 0, uint64(c.ID), 0, c.Location, c.Arch, c.BoardType}
			},
			func(c *cluster.Chip) place {
				return place{c.Tray == 0 && realIDs, 0, 0, c.Location, c.Arch, c.BoardType}
			},
		} {
			m.matchBy(placeOf, m.old.ChipsOf[old], m.now.ChipsOf[now])
		}
	}
}

func (m matcher) matchBy(placeOf func(*cluster.Chip) place, old, now []int) {
	free := map[place][]int{}
	for _, i := range now {
		if at := placeOf(&m.now.Chips[i]); at.known && m.now.Twin[i] == None {
			free[at] = append(free[at], i)
		}
	}
	for _, i := range old {
		if at := placeOf(&m.old.Chips[i]); m.old.Twin[i] == None && len(free[at]) > 0 {
			m.old.Twin[i], m.now.Twin[free[at][0]] = free[at][0], i
			free[at] = free[at][1:]
		}
	}
}
