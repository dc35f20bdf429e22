package diff

import (
	"fmt"
	"maps"
	"slices"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/internal/cabling"
	"github.com/weftfabric/weft/fabric/internal/match"
)

func (d *differ) unmatchedHosts(s *side, kind Kind, what string) {
	hint := ""
	if d.planned && len(d.old.HostTwin) < min(len(d.old.ChipsOf), len(d.now.ChipsOf)) {
		hint = "; or else the two sides have different names for it"
	}
	for _, host := range slices.Sorted(maps.Keys(s.ChipsOf)) {
		if _, matched := s.HostTwin[host]; !matched {
			chips := s.ChipsOf[host]
			links := s.linksOf(chips)
			d.add(kind, links, []cluster.CableEnd{{Host: host}}, "%s %s, with %s and %s%s", s.Label(host), what, plural(len(chips), "chip"), plural(links, "link"), hint)
		}
	}
}

func (s *side) linksOf(chips []int) (links int) {
	for _, chip := range chips {
		links += s.unmatchedLinks[chip]
	}
	return links
}

// boards returns the chips of each tray and card of the hosts that both sides have.
func (s *side) boards() [][]int {
	chips := map[cabling.Socket][]int{}
	for i := range s.Chips {
		if _, matched := s.HostTwin[s.Chips[i].Host]; matched {
			board := cabling.Socket{Board: s.layout.Board(i)}
			chips[board] = append(chips[board], i)
		}
	}
	var boards [][]int
	for _, board := range slices.SortedFunc(maps.Keys(chips), cabling.Socket.Compare) {
		boards = append(boards, chips[board])
	}
	return boards
}

func (s *side) boardEnd(chip int) cluster.CableEnd {
	return cabling.Socket{Board: s.layout.Board(chip)}.End()
}

func (s *side) describeBoard(chip int) string {
	if b := s.layout.Board(chip); b.Tray == 0 && b.Slot != 0 {
		return fmt.Sprintf("%s tray %d", s.Label(b.Host), b.Slot)
	} else if b.Tray == 0 && b.BoardID != 0 {
		return fmt.Sprintf("%s board %#x (PCIe chip %d)", s.Label(b.Host), b.BoardID, b.HostChip)
	}
	return cabling.Describe(s.Cluster, s.boardEnd(chip))
}

func (d *differ) replacedBoards() {
	for _, chips := range d.now.boards() {
		host := d.now.Chips[chips[0]].Host
		others := slices.DeleteFunc(slices.Clone(chips), func(i int) bool {
			return d.now.Twin[i] == match.None || d.old.Chips[d.now.Twin[i]].UniqueID == d.now.Chips[i].UniqueID
		})
		if len(others) == 0 || d.now.Anonymous(host) || d.old.Anonymous(d.now.HostTwin[host]) {
			continue
		}
		origin := plural(len(others), "new chip")
		if was, known := d.old.ByID[d.now.Chips[others[0]].UniqueID]; known {
			origin = plural(len(others), "chip") + " from " + d.old.describeBoard(was)
		}
		d.add(BoardReplaced, 0, []cluster.CableEnd{d.now.boardEnd(chips[0])}, "%s was replaced, and has %s; map again", d.now.describeBoard(chips[0]), origin)
	}
}

// unmatchedChips gives one change for a board that has no twin at all, and else one for each chip.
func (d *differ) unmatchedChips(s *side, kind Kind, what string) {
	add := func(chips []int, end cluster.CableEnd, name, with string) {
		if s == d.old {
			end.Host = s.HostTwin[end.Host]
		}
		links := s.linksOf(chips)
		d.add(kind, links, []cluster.CableEnd{end}, "%s %s, with %s%s", name, what, with, plural(links, "link"))
	}
	for _, chips := range s.boards() {
		alone := slices.DeleteFunc(slices.Clone(chips), func(i int) bool { return s.Twin[i] != match.None })
		if len(alone) == len(chips) && len(chips) > 1 {
			add(chips, s.boardEnd(chips[0]), s.describeBoard(chips[0]), plural(len(chips), "chip")+" and ")
			continue
		}
		for _, chip := range alone {
			end := s.layout.Chip(chip).End()
			add([]int{chip}, end, cabling.Describe(s.Cluster, end), "")
		}
	}
}
