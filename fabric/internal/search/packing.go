package search

// canPack reports whether each class could place all its meshes if nothing else mattered.
// Candidates fall into groups that share no chip, such as hosts, and each is packed alone:
// the search over meshes would instead repeat one host's failure for every filling of the others.
func (s *selector) canPack(steps int64) bool {
	for id, class := range s.classes {
		if class.meshes == 1 {
			continue
		}
		s.seenChips.reset()
		s.seenCandidates.reset()
		room := 0
		deadline := s.after(steps / int64(len(s.classes)))
		for _, seed := range class.candidates {
			if room < class.meshes && !s.seenCandidates.has(seed) {
				chips := s.groupOf(seed)
				p := packer{selector: s, class: id, size: class.pattern.size(), chips: chips, taken: map[int]bool{}}
				p.deadline = min(deadline, s.after(steps/16))
				room += p.most(class.meshes - room)
			}
		}
		if room < class.meshes {
			return false
		}
	}
	return true
}

// groupOf returns the chips of all candidates of a class that overlapping joins to one.
func (s *selector) groupOf(seed int) (chips []int) {
	add := func(id int) {
		s.spend(1)
		if s.candidates[id].class == s.candidates[seed].class && s.seenCandidates.add(id) {
			for _, chip := range s.candidates[id].image {
				if s.seenChips.add(chip) {
					chips = append(chips, chip)
				}
			}
		}
	}
	add(seed)
	for i := 0; i < len(chips); i++ {
		for _, id := range s.onChip[chips[i]] {
			add(id)
		}
	}
	return chips
}

type packer struct {
	*selector
	class, size int
	chips       []int
	taken       map[int]bool
	deadline    int64
}

// most returns an upper bound, up to enough, on the disjoint candidates among p.chips.
func (p *packer) most(enough int) int {
	n := min(enough, len(p.chips)/p.size)
	for !p.fits(0, n, len(p.chips)-n*p.size) {
		n--
	}
	return n
}

// fits reports whether n candidates may fit from the i-th chip on, leaving out at most spare chips.
func (p *packer) fits(i, n, spare int) bool {
	if n == 0 || p.past(p.deadline) {
		return true
	}
	for p.taken[p.chips[i]] {
		i++
	}
	mark := func(chips []int, taken bool) {
		p.spend(8 * len(chips))
		for _, chip := range chips {
			p.taken[chip] = taken
		}
	}
	attempt := func(chips []int, n, spare int) bool {
		for _, chip := range chips {
			p.spend(4)
			if p.taken[chip] {
				return false
			}
		}
		mark(chips, true)
		defer mark(chips, false)
		return p.fits(i+1, n, spare)
	}
	for _, id := range p.onChip[p.chips[i]] {
		if p.candidates[id].class == p.class && attempt(p.candidates[id].image, n-1, spare) {
			return true
		}
	}
	return spare > 0 && attempt(p.chips[i:i+1], n, spare-1)
}
