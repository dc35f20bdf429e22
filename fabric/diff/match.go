package diff

import (
	"cmp"
	"maps"
	"slices"

	"github.com/weftfabric/weft/fabric/cluster"
)

// matchHosts pairs the hosts that share the most chips, and then those that share a name.
func (d *differ) matchHosts() {
	pair := func(old, now string) {
		_, oldTaken := d.old.hostTwin[old]
		_, nowTaken := d.now.hostTwin[now]
		if !oldTaken && !nowTaken {
			d.old.hostTwin[old], d.now.hostTwin[now] = now, old
		}
	}
	byChips := func(trusted func(old, now string) bool) {
		shared := map[[2]string]int{}
		for _, chip := range d.old.Chips {
			if i, ok := d.now.byID[chip.UniqueID]; ok {
				hosts := [2]string{chip.Host, d.now.Chips[i].Host}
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
	byName := func(name func(s *side, host string) string) {
		named := map[string][]string{}
		for _, host := range d.now.Hosts() {
			named[name(d.now, host)] = append(named[name(d.now, host)], host)
		}
		for _, old := range d.old.Hosts() {
			for _, now := range named[name(d.old, old)] {
				pair(old, now)
			}
		}
	}
	byChips(func(old, now string) bool { return !d.old.anonymous(old) && !d.now.anonymous(now) })
	byName(func(_ *side, host string) string { return host })
	byName((*side).Hostname)
	if len(d.old.chipsOf) == 1 && len(d.now.chipsOf) == 1 { // a lone host's made-up ids are the same each time
		byChips(func(_, _ string) bool { return true })
	}
}

// anonymous reports whether a host's unique ids were made up from its chip ids and its place among the files.
func (s *side) anonymous(host string) bool {
	chips := s.chipsOf[host]
	return !slices.ContainsFunc(chips, func(i int) bool {
		id := s.Chips[i].UniqueID
		return id>>32 != uint64(s.Chips[i].ID) || id&(1<<32-1) >= uint64(len(s.chipsOf))
	})
}

// lacksTrays is true of cards, and of a Galaxy whose capture has no bus ids.
func (s *side) lacksTrays(host string) bool {
	return slices.ContainsFunc(s.chipsOf[host], func(i int) bool { return s.Chips[i].Tray == 0 })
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
func (d *differ) matchChips() {
	for old, now := range d.old.hostTwin {
		realIDs := !d.old.anonymous(old) && !d.now.anonymous(now)
		byID := realIDs && (d.old.lacksTrays(old) || d.now.lacksTrays(now))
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
			d.matchBy(placeOf, d.old.chipsOf[old], d.now.chipsOf[now])
		}
	}
}

func (d *differ) matchBy(placeOf func(*cluster.Chip) place, old, now []int) {
	free := map[place][]int{}
	for _, i := range now {
		if at := placeOf(&d.now.Chips[i]); at.known && d.now.twin[i] == none {
			free[at] = append(free[at], i)
		}
	}
	for _, i := range old {
		if at := placeOf(&d.old.Chips[i]); d.old.twin[i] == none && len(free[at]) > 0 {
			d.old.twin[i], d.now.twin[free[at][0]] = free[at][0], i
			free[at] = free[at][1:]
		}
	}
}
