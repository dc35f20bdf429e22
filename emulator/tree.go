package emulator

import "slices"

// tree spans the ranks of a group. One rank of each chip leads it, and is joined to the leaders of other chips;
// the chip's second rank, if the group has it, is a leaf of the first.
type tree struct {
	branches []branch // by rank
	order    []int    // the ranks, depth first, so that those of any subtree stand together
}

// branch is one rank's place in a tree.
type branch struct {
	parent   *peer // nil at the root
	children []peer
	subtree  span // of tree.order, in which the rank itself is first
	paired   bool // the group has the other core of its chip
}

// newTrees returns one tree, or two that share no link. It fails if no route joins two of the group's chips.
func (g *group) newTrees() ([]*tree, error) {
	ranksOn := map[int][]int{}
	var chips []int
	for rank := range g.members {
		chip := g.members[rank].core.chip
		ranksOn[chip] = append(ranksOn[chip], rank)
		if len(ranksOn[chip]) == 1 {
			chips = append(chips, chip)
		}
	}
	var trees []*tree
	for _, joined := range g.spanChips(chips) {
		// Starting at a leaf makes the first and last ranks of the order the two ends of a path.
		leaf := chips[slices.IndexFunc(chips, func(chip int) bool { return len(joined[chip]) < 2 })]
		b := treeBuilder{&tree{branches: make([]branch, len(g.members))}, g, ranksOn, joined}
		if err := b.grow(ranksOn[leaf][0], -1); err != nil {
			return nil, err
		}
		trees = append(trees, b.tree)
	}
	return trees, nil
}

type treeBuilder struct {
	*tree
	group   *group
	ranksOn map[int][]int // by chip; the first leads
	joined  neighbours
}

// grow adds a rank and its subtree.
func (t treeBuilder) grow(rank, parentChip int) error {
	b, chip := &t.branches[rank], t.group.members[rank].core.chip
	b.subtree.lo, b.paired = len(t.order), len(t.ranksOn[chip]) == coresPerChip
	t.order = append(t.order, rank)
	var children []int
	if chip != parentChip {
		children = slices.Clone(t.ranksOn[chip][1:])
		for _, next := range t.joined[chip] {
			if next != parentChip {
				children = append(children, t.ranksOn[next][0])
			}
		}
	}
	for _, child := range children {
		down, err := t.group.route(chip, t.group.members[child].core.chip)
		if err != nil {
			return err
		}
		up, err := t.group.route(t.group.members[child].core.chip, chip)
		if err != nil {
			return err
		}
		b.children, t.branches[child].parent = append(b.children, peer{child, down}), &peer{rank, up}
		if err := t.grow(child, chip); err != nil {
			return err
		}
	}
	b.subtree.hi = len(t.order)
	return nil
}
