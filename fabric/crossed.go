package fabric

import (
	"slices"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/internal/cabling"
	"github.com/weftfabric/weft/fabric/internal/startup"
)

// crossedCables returns the cables whose crossed lanes give chips two faces. Some ports carry
// a lane of each of two chips, and a cable should join first to first and second to second.
func (s *survey) crossedCables(border int, all []startup.TwoFaces) (crossed []cabling.Cable) {
	layout := s.panel().Layout
	for _, faces := range all {
		for i, bundle := range faces.Bundles {
			ends, other := s.borders().ends(border, bundle), s.borders().ends(border, faces.Bundles[1-i])[1-faces.Side]
			near, far := ends[faces.Side], ends[1-faces.Side]
			for _, link := range s.live(near, far) {
				from := cluster.Port{Chip: s.at[near.mesh][near.chip], Channel: link.near}
				to, straight := cluster.Port{Chip: link.peer, Channel: link.far}, cluster.Port{Chip: s.at[other.mesh][other.chip], Channel: link.far}
				cable := layout.Cable(cluster.Link{A: from, B: to}).Sorted()
				// Were its lanes straight, the link would reach the other face.
				if lane := layout.Lane(from); lane >= 0 && lane == layout.Lane(straight) && layout.Socket(straight) == layout.Socket(to) && !slices.Contains(crossed, cable) {
					crossed = append(crossed, cable)
				}
			}
		}
	}
	return crossed
}
