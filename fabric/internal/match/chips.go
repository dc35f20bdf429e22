package match

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/internal/board"
	"github.com/weftfabric/weft/internal/planner/card"
)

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

// matchChips pairs the chips of one host. A capture does not say which slot a card is in, and
// chip ids shift when one goes, so a card's chips match by unique id before slot or chip id.
func (m matcher) matchChips(old, now string) error {
	m.old.findSlots(old, m.now.Motherboards[now])
	m.now.findSlots(now, m.old.Motherboards[old])
	captured := !m.old.Described(old) && !m.now.Described(now)
	realIDs := !m.old.Anonymous(old) && !m.now.Anonymous(now)
	byID := realIDs && (m.old.lacksTrays(old) || m.now.lacksTrays(now))
	oneCard := !captured && m.old.oneCard(old) && m.now.oneCard(now)
	for _, placeOf := range []func(c *cluster.Chip) place{
		func(c *cluster.Chip) place {
			return place{known: c.Tray != 0, tray: c.Tray, location: c.Location, arch: c.Arch}
		},
		func(c *cluster.Chip) place { return place{known: byID, id: c.UniqueID} },
		func(c *cluster.Chip) place {
			return place{known: c.Slot != 0, id: uint64(c.Slot), location: c.Location, arch: c.Arch}
		},
		func(c *cluster.Chip) place { return place{known: oneCard, location: c.Location, arch: c.Arch} },
		func(c *cluster.Chip) place {
			return place{c.Tray == 0 && captured, uint64(c.ID), 0, c.Location, c.Arch, c.BoardType}
		},
		func(c *cluster.Chip) place {
			return place{c.Tray == 0 && realIDs, 0, 0, c.Location, c.Arch, c.BoardType}
		},
	} {
		m.matchBy(placeOf, m.old.ChipsOf[old], m.now.ChipsOf[now])
	}
	return cmp.Or(checkPlan(m.old, m.now, old, now), checkPlan(m.now, m.old, now, old))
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

// hostChips returns a copy of the chips of a host.
func (s *Side) hostChips(host string) (chips []cluster.Chip) {
	for _, i := range s.ChipsOf[host] {
		chips = append(chips, s.Chips[i])
	}
	return chips
}

func (s *Side) oneCard(host string) bool {
	chips := s.hostChips(host)
	return chips[0].Tray == 0 && (len(chips) == 1 || len(chips) == 2 && card.Mates(chips)[0] == 1)
}

// findSlots gives the cards of a captured host their slots, if the buses of the motherboard are known.
func (s *Side) findSlots(host, motherboard string) {
	if s.Described(host) {
		return
	}
	chips := s.hostChips(host)
	buses := make([]int, len(chips))
	for k, chip := range chips {
		if _, err := fmt.Sscanf(chip.PCIAddress, "%x:%x", new(int), &buses[k]); err != nil || chip.Tray != 0 {
			buses[k] = None
		}
	}
	slots := board.SlotBuses(motherboard, buses)
	for k, mate := range card.Mates(chips) {
		chip := &s.Chips[s.ChipsOf[host][k]]
		chip.Slot = cmp.Or(1+slices.Index(slots, buses[k]), 1+slices.Index(slots, buses[mate]), chip.Slot)
	}
}

// checkPlan refuses to compare a planned host where its chips cannot be told among the other side's.
func checkPlan(plan, other *Side, host, twin string) error {
	if plan.Sources[host] != cluster.Planned {
		return nil
	}
	alone := slices.ContainsFunc(plan.ChipsOf[host], func(i int) bool { return plan.Twin[i] == None })
	motherboard := plan.Motherboards[host]
	theirs := other.hostChips(twin)
	for k, mate := range card.Mates(theirs) {
		i, chip := other.ChipsOf[twin][k], &theirs[k]
		if other.Twin[i] != None {
			// The revisions number their trays differently, so nearly every cable would seem to have moved.
			if planned := plan.Chips[other.Twin[i]].Revision; planned != chip.Revision && planned != "" && chip.Revision != "" && other.Sources[twin] != cluster.Planned {
				return fmt.Errorf("%s plans %s with the board revision %s, and the host has %s, whose trays are joined differently", plan.Files[host], plan.Hostname(host), planned, chip.Revision)
			}
			continue
		}
		if !alone || chip.Tray != 0 || chip.Slot != 0 {
			continue
		}
		address := cmp.Or(chip.PCIAddress, theirs[mate].PCIAddress)
		cause := fmt.Sprintf("the motherboard %.40q has no tray at PCI address %s", motherboard, address)
		switch {
		case address == "":
			cause = "its capture has no bus id for it"
		case motherboard == "":
			cause = "the plan names no motherboard"
		case board.SlotBuses(motherboard, nil) == nil:
			cause = fmt.Sprintf("the trays of the motherboard %.40q are not known", motherboard)
		}
		return fmt.Errorf("cannot tell which tray of %s holds chip %d of %s: %s", plan.Files[host], chip.ID, other.Hostname(twin), cause)
	}
	return nil
}
