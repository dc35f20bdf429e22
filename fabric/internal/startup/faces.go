package startup

import "iter"

// TwoFaces is a chip with links to two chips of a connected mesh, where start-up aborts under either policy:
// the two are of one host rank, whether or not the links are needed, or both bundles got the same port.
type TwoFaces struct {
	Side    int // of the border: the one that has the chip
	Bundles [2]*Bundle
}

// Faces yields the chips with two faces among the assigned bundles of one border.
func (j *Job) Faces(border int, bundles []Bundle) iter.Seq[TwoFaces] {
	return func(yield func(TwoFaces) bool) {
		meshes := j.Borders[border].Meshes
		for side, mesh := range meshes {
			far := &j.Graph.Meshes[meshes[1-side]]
			for i := range bundles {
				j.chip(mesh, bundles[i].Chips[side]).latest = nil
			}
			for i := range bundles {
				b := &bundles[i]
				c := j.chip(mesh, b.Chips[side])
				b.earlier, c.latest = c.latest, b
				for a := b.earlier; a != nil; a = a.earlier {
					onePort := a.Links > 0 && b.Links > 0 && a.Directions[side] == b.Directions[side]
					if !onePort && far.Rank(a.Chips[1-side]) != far.Rank(b.Chips[1-side]) {
						continue
					}
					if !yield(TwoFaces{side, [2]*Bundle{a, b}}) {
						return
					}
					break
				}
			}
		}
	}
}
