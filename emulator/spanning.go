package emulator

import (
	"cmp"
	"slices"
)

// neighbours is a tree of chips.
type neighbours map[int][]int

// edge is two linked chips.
type edge struct{ a, b, lanes int }

// spanChips sorts some chips, and returns the trees that their collectives share out their data among.
//
// In an all-reduce each edge carries the data once each way, so a chip sends it once for each of its
// neighbours. A tree is therefore a path wherever it can be. On a whole mesh it is the snake: east along
// the first row, west along the next. A torus has two paths that share no link, and so halve each link's load.
func (n *network) spanChips(chips []int) []neighbours {
	slices.SortFunc(chips, func(a, b int) int {
		return cmp.Or(cmp.Compare(n.nodes[a].Mesh, n.nodes[b].Mesh), cmp.Compare(n.alongSnake(a), n.alongSnake(b)))
	})
	edges := n.edgesAmong(chips)
	if paths := n.spanTorus(chips, edges); paths != nil {
		return paths
	}

	f := newForest(chips)
	for _, e := range edges {
		if n.nodes[e.a].Mesh == n.nodes[e.b].Mesh && n.alongSnake(e.b)-n.alongSnake(e.a) == 1 {
			f.join(e.a, e.b)
		}
	}
	// Every edge carries the same bytes, so the widest go first.
	slices.SortStableFunc(edges, func(a, b edge) int { return b.lanes - a.lanes })
	for len(edges) > 0 {
		wide := 1
		for wide < len(edges) && edges[wide].lanes == edges[0].lanes {
			wide++
		}
		f.joinForkingLeast(edges[:wide])
		edges = edges[wide:]
	}
	// What is still apart is joined by longer routes, through chips outside the group.
	for i := 1; i < len(chips); i++ {
		f.join(chips[i-1], chips[i])
	}
	return []neighbours{f.neighbours}
}

// edgesAmong returns the pairs of these chips that are one hop apart, the earlier chip first.
func (n *network) edgesAmong(chips []int) (edges []edge) {
	earlier := map[int]bool{}
	for _, chip := range chips {
		for _, l := range n.links[chip] {
			if earlier[l.to] && n.oneHop(chip, l.to) && n.oneHop(l.to, chip) {
				edges = append(edges, edge{l.to, chip, len(l.lanes)})
			}
		}
		earlier[chip] = true
	}
	return edges
}

// spanTorus returns nil unless the chips are of one torus, and each of its two rings still joins them all.
func (n *network) spanTorus(chips []int, edges []edge) []neighbours {
	mesh := n.mesh(chips[0])
	if !mesh.WrapX || !mesh.WrapY || n.mesh(chips[len(chips)-1]) != mesh || len(chips) < 2 || len(edges) < 2*(len(chips)-1) {
		return nil
	}
	t, rings := newTorus(mesh.Rows, mesh.Cols), [2]forest{newForest(chips), newForest(chips)}
	for _, e := range edges {
		if ring := t.ring(n.nodes[e.a].Chip, n.nodes[e.b].Chip); ring >= 0 {
			rings[ring].join(e.a, e.b)
		}
	}
	for _, f := range rings {
		if slices.ContainsFunc(chips, func(chip int) bool { return f.root(chip) != f.root(chips[0]) }) {
			return nil
		}
	}
	return []neighbours{rings[0].neighbours, rings[1].neighbours}
}

func (n *network) alongSnake(chip int) int {
	row, col := n.position(chip)
	if row%2 == 1 {
		col = n.mesh(chip).Cols - 1 - col
	}
	return row*n.mesh(chip).Cols + col
}

// oneHop reports whether the route between two linked chips takes their link, as it need not an express link.
func (n *network) oneHop(from, to int) bool {
	hop, err := n.fabric.Next(n.nodes[from], n.nodes[to])
	return err == nil && hop.To == n.nodes[to]
}

// forest is a union-find of chips that remembers its edges.
type forest struct {
	roots      map[int]int
	neighbours neighbours
}

func newForest(chips []int) forest {
	f := forest{map[int]int{}, neighbours{}}
	for _, chip := range chips {
		f.roots[chip] = chip
	}
	return f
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

// joinForkingLeast adds edges between the ends of paths first, and only then those that fork. It overwrites edges.
func (f forest) joinForkingLeast(edges []edge) {
	for degree := 2; len(edges) > 0; degree++ {
		edges = slices.DeleteFunc(edges, func(e edge) bool {
			if max(len(f.neighbours[e.a]), len(f.neighbours[e.b])) < degree {
				f.join(e.a, e.b)
			}
			return f.root(e.a) == f.root(e.b)
		})
	}
}
