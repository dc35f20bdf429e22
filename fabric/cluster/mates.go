package cluster

// Mates returns, for each chip, the index of the other chip on its card, or its own if it has none.
// A process opens a card such as an N300 as a whole, and the chips of a Galaxy one by one.
func (c *Cluster) Mates() []int {
	type board struct {
		host string
		id   uint64
	}
	mates, cards := make([]int, len(c.Chips)), map[board][]int{}
	for i, chip := range c.Chips {
		mates[i] = i
		if key := (board{chip.Host, chip.BoardID}); chip.Revision == "" && chip.BoardID != 0 {
			cards[key] = append(cards[key], i)
		}
	}
	for _, chips := range cards {
		if len(chips) == 2 { // no card has more, so a larger board is an id that a mock repeats
			mates[chips[0]], mates[chips[1]] = chips[1], chips[0]
		}
	}
	return mates
}
