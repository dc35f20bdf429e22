package fabric

import (
	"slices"

	"github.com/weftfabric/weft/fabric/cluster"
)

// Configure lays a placement over a cluster, applies the descriptor's policy to the
// links that are live there, and sets up routes.
//
// The cluster may be a later and poorer state of the one that was mapped: chips match
// by unique id. A RELAXED mesh or connection then routes round dead pairs and dead
// chips. Configure fails with a [*NoFitError] if a STRICT one lacks a link or a chip,
// or if live chips are cut off. Whatever maps on a cluster also configures on it.
//
// A link between meshes counts only if tt-metal would give it a port. tt-metal's other
// start-up rules do not fail a placement here: they make [Report.Launchable] false.
func Configure(p *Placement, c *cluster.Cluster) (*Fabric, error) {
	s, err := p.survey(c)
	if err != nil {
		return nil, err
	}
	if err := checkPinMarks(p.graph, c); err != nil {
		return nil, err
	}
	f := &Fabric{graph: p.graph, meshes: make([]liveMesh, len(p.graph.Meshes))}
	for mesh := range f.meshes {
		f.meshes[mesh] = s.liveMesh(mesh)
	}
	f.joinMeshes(s)

	errs, warnings := splitErrors(slices.Concat(s.replacedTrays(), s.misplacements(), s.shortfalls(configuring), f.cutOffs(s)))
	f.report = s.report(s.withWarnings(slices.Concat(errs, warnings, s.brokenRules(configuring))))
	if f.report.Status == Failed {
		return nil, &NoFitError{Findings: f.report.Findings, Nearest: p, report: f.report}
	}
	return f, nil
}
