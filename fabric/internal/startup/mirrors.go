package startup

import (
	"iter"
	"math/rand/v2"
	"slices"

	"github.com/weftfabric/weft/fabric/mgd"
)

// MirrorTrials is how many combinations [Job.Mirrored] tries. Each tries all borders at once.
const MirrorTrials = 128

// Mirrored yields some bundles with their ports assigned anew, for a fixed sample of the ways
// to mirror the meshes. Each mesh stays as it is, or takes one of its mirrors.
func (j *Job) Mirrored(bundles [][]Bundle, mirrors [][][]int) iter.Seq[[][]Bundle] {
	return func(yield func([][]Bundle) bool) {
		random, choice, turned := rand.NewPCG(1, 2), make([]int, len(mirrors)), make([][]Bundle, len(bundles))
		for range MirrorTrials {
			for mesh := range choice {
				choice[mesh] = int(random.Uint64() % uint64(1+len(mirrors[mesh])))
			}
			for border, all := range bundles {
				turned[border] = append(turned[border][:0], all...)
				for side, mesh := range j.Borders[border].Meshes {
					for i := 0; i < len(all) && choice[mesh] > 0; i++ {
						turned[border][i].Chips[side] = mirrors[mesh][choice[mesh]-1][all[i].Chips[side]]
					}
				}
			}
			if j.Assign(turned); !yield(turned) {
				return
			}
		}
	}
}

// Mirrors returns the other ways in which tt-metal may lay a mesh on its chips, pinnings aside.
// Each gives every chip another id. Launch files fix only a chip's host rank. Those that move
// a chip that a connection names are left out: they are as bad for every placement.
func (j *Job) Mirrors(mesh int) (mirrors [][]int) {
	m := &j.Graph.Meshes[mesh]
	express := map[mgd.Pair]bool{}
	for _, pair := range m.Express {
		express[pair] = true
	}
	const rows, cols, transpose = 1, 2, 4
	for turn := 1; turn <= rows|cols|transpose; turn++ {
		if turn&rows != 0 && m.Rows == 1 || turn&cols != 0 && m.Cols == 1 ||
			turn&transpose != 0 && (m.Rows != m.Cols || m.Rows == 1 || m.WrapY != m.WrapX) {
			continue
		}
		mirror, keeps := make([]int, m.Chips()), true
		for chip := range mirror {
			row, col := chip/m.Cols, chip%m.Cols
			if turn&rows != 0 {
				row = m.Rows - 1 - row
			}
			if turn&cols != 0 {
				col = m.Cols - 1 - col
			}
			if turn&transpose != 0 {
				row, col = col, row
			}
			mirror[chip] = row*m.Cols + col
			keeps = keeps && m.Rank(mirror[chip]) == m.Rank(chip) && (mirror[chip] == chip || !j.chip(mesh, chip).named)
		}
		if keeps && !slices.ContainsFunc(m.Express, func(p mgd.Pair) bool {
			return !express[mgd.Pair{A: min(mirror[p.A], mirror[p.B]), B: max(mirror[p.A], mirror[p.B])}]
		}) {
			mirrors = append(mirrors, mirror)
		}
	}
	return mirrors
}
