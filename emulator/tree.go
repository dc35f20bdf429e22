package emulator

import (
	"cmp"
	"slices"
)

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

// newTree fails if no route joins two of the group's chips.
func (g *group) newTree() (*tree, error) {
	ranksOn := map[int][]int{}
	var chips []int
	for rank := range g.members {
		chip := g.members[rank].core.chip
		if ranksOn[chip] = append(ranksOn[chip], rank); len(ranksOn[chip]) == 1 {
			chips = append(chips, chip)
		}
	}
	joined := g.spanChips(chips)
	t := &tree{branches: make([]branch, len(g.members))}

	var grow func(rank, parentChip int) error
	grow = func(rank, parentChip int) error {
		b, chip := &t.branches[rank], g.members[rank].core.chip
		b.subtree.lo, b.paired = len(t.order), len(ranksOn[chip]) == coresPerChip
		t.order = append(t.order, rank)
		var children []int
		if chip != parentChip {
			children = slices.Clone(ranksOn[chip][1:])
			for _, next := range joined[chip] {
				if next != parentChip {
					children = append(children, ranksOn[next][0])
				}
			}
		}
		for _, child := range children {
			down, err := g.route(chip, g.members[child].core.chip)
			if err != nil {
				return err
			}
			up, err := g.route(g.members[child].core.chip, chip)
			if err != nil {
				return err
			}
			b.children, t.branches[child].parent = append(b.children, peer{child, down}), &peer{rank, up}
			if err := grow(child, chip); err != nil {
				return err
			}
		}
		b.subtree.hi = len(t.order)
		return nil
	}
	return t, grow(0, -1)
}

// spanChips sorts some chips, and returns the neighbours of each in a tree that spans them.
//
// In an all-reduce a chip sends one tile to each of its neighbours, so the tree is a path wherever
// it can be. On a whole mesh it is the snake: east along the first row, west along the next.
func (n *network) spanChips(chips []int) map[int][]int {
	slices.SortFunc(chips, func(a, b int) int {
		return cmp.Or(cmp.Compare(n.nodes[a].Mesh, n.nodes[b].Mesh), cmp.Compare(n.alongSnake(a), n.alongSnake(b)))
	})
	f := forest{roots: map[int]int{}, neighbours: map[int][]int{}}
	for _, chip := range chips {
		f.roots[chip] = chip
	}

	type edge struct{ a, b, lanes int }
	var edges []edge
	for i, chip := range chips {
		for _, l := range n.links[chip] {
			if _, member := f.roots[l.to]; !member || !n.oneHop(chip, l.to) || !n.oneHop(l.to, chip) {
				continue
			}
			if i > 0 && l.to == chips[i-1] && n.nodes[l.to].Mesh == n.nodes[chip].Mesh {
				f.join(l.to, chip)
			} else if chip < l.to {
				edges = append(edges, edge{chip, l.to, len(l.lanes)})
			}
		}
	}

	// Every edge carries the same bytes, so the widest go first; of those, the ones that fork least.
	slices.SortStableFunc(edges, func(a, b edge) int { return b.lanes - a.lanes })
	for len(edges) > 0 {
		wide := 1
		for wide < len(edges) && edges[wide].lanes == edges[0].lanes {
			wide++
		}
		for degree, left := 2, edges[:wide]; len(left) > 0; degree++ {
			left = slices.DeleteFunc(left, func(e edge) bool {
				if max(len(f.neighbours[e.a]), len(f.neighbours[e.b])) < degree {
					f.join(e.a, e.b)
				}
				return f.root(e.a) == f.root(e.b)
			})
		}
		edges = edges[wide:]
	}

	// What is still apart is joined by longer routes, through chips outside the group.
	for i := 1; i < len(chips); i++ {
		f.join(chips[i-1], chips[i])
	}
	return f.neighbours
}

func (n *network) alongSnake(chip int) int {
	row, col := n.position(chip)
	if row%2 == 1 {
		col = n.columns(chip) - 1 - col
	}
	return row*n.columns(chip) + col
}

// oneHop reports whether the route between two linked chips takes their link, as it need not an express link.
func (n *network) oneHop(from, to int) bool {
	hop, err := n.fabric.Next(n.nodes[from], n.nodes[to])
	return err == nil && hop.To == n.nodes[to]
}

// forest is a union-find of chips that remembers its edges.
type forest struct {
	roots      map[int]int
	neighbours map[int][]int
}

func (f forest) root(chip int) int {
	for f.roots[chip] != chip {
		f.roots[chip] = f.roots[f.roots[chip]]
		chip = f.roots[chip]
	}
	return chip
}

// join adds an edge, unless it would close a cycle.
func (f forest) join(a, b int) {
	if rootA, rootB := f.root(a), f.root(b); rootA != rootB {
		f.roots[rootB] = rootA
		f.neighbours[a], f.neighbours[b] = append(f.neighbours[a], b), append(f.neighbours[b], a)
	}
}
