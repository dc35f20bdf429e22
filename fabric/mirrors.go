package fabric

import (
	"fmt"
	"slices"

	"github.com/weftfabric/weft/fabric/internal/startup"
	"github.com/weftfabric/weft/internal/planner/codes"
)

// failingMirror warns if a placement that starts would not in some mirror image. Launch files fix
// only each rank's chips, so tt-metal may turn a mesh, which changes the order in which links get ports.
func (s *survey) failingMirror() []Finding {
	b := s.borders()
	if len(b.Borders) == 0 {
		return nil
	}
	job := startup.NewJob(s.graph) // b keeps its own ports
	for turned := range job.Mirrored(b.bundles, s.allowedMirrors(job)) {
		for i, c := range s.graph.Connections {
			border := job.BorderOf[i]
			if border == startup.NoBorder {
				continue
			}
			have := startup.Resolved(job.Serving(i, turned))
			what := fmt.Sprintf("get ports for %d of %s", have, plural(c.Channels.Count, "link"))
			if len(slices.Collect(job.Faces(border, turned[border]))) > 0 {
				what = "have a port that faces two chips"
			} else if judge(c.Channels, have, mapping) != Failed {
				continue
			}
			from, to := s.connectionEnds(c)
			return []Finding{{Severity: SeverityWarning, Code: codes.MirrorFails, Between: []End{from, to}, Message: fmt.Sprintf(
				"tt-metal may lay the meshes mirrored on these chips, and %s to %s could then %s; pinnings can fix the orientation", from.name(), to.name(), what)}}
		}
	}
	return nil
}

// allowedMirrors returns the mirrors of each mesh that keep its pinnings.
func (s *survey) allowedMirrors(job *startup.Job) (mirrors [][][]int) {
	kinds, kindIndex := kindsOf(s.cluster.Chips, s.graph.Arch)
	for mesh, pinnings := range pinningsByMesh(s.graph) {
		pins, at := resolvePins(pinnings, kinds), make([]int, len(s.at[mesh]))
		mirrors = append(mirrors, slices.DeleteFunc(job.Mirrors(mesh), func(mirror []int) bool {
			for x, y := range mirror {
				at[y] = s.at[mesh][x]
			}
			return len(s.brokenPins(mesh, at, &pins, kindIndex)) > 0
		}))
	}
	return mirrors
}
