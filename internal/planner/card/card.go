// Package card tells which chips of a cluster share a card.
package card

import "github.com/weftfabric/weft/fabric/cluster"

// Mates returns, for each chip, the index of the other chip on its card, or its own if it has none.
// A process opens a card such as an N300 as a whole, and the chips of a Galaxy one by one.
func Mates(chips []cluster.Chip) []int {
	type board struct {
		host string
		id   uint64
		slot int
	}
	mates, cards := make([]int, len(chips)), map[board][]int{}
	for i, chip := range chips {
		mates[i] = i
		if key := (board{chip.Host, chip.BoardID, chip.Slot}); chip.Revision == "" && (chip.BoardID != 0 || chip.Slot != 0) {
			cards[key] = append(cards[key], i)
		}
	}
	for _, on := range cards {
		if len(on) == 2 { // no card has more, so a larger board is an id that a mock repeats
			mates[on[0]], mates[on[1]] = on[1], on[0]
		}
	}
	return mates
}
