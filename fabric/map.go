package fabric

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/internal/search"
	"github.com/weftfabric/weft/fabric/mgd"
)

// Map gives every logical chip of g a chip of c, so that host ranks and pinnings
// are kept and every pair and connection has the links that its policy needs.
// It keeps tt-metal's start-up rules: a link between meshes counts only if it gets a port, no chip
// faces two chips of one rank of a connected mesh, and a Galaxy mesh has its corners at location 1.
//
// It prefers, in this order: every host rank where tt-metal would put it, in a group of
// trays and on whole boards; no link missing; the fewest hosts; the fewest missing links.
// [Placement.Findings] names the ranks that sit elsewhere, and says if a degraded
// placement is not proven to be the best.
//
// If no such placement exists, the error is a [*NoFitError]. If the search runs out
// of steps or ctx ends first, it matches [ErrUndecided], and then ctx's error too.
//
// The same chips and links give the same placement, whatever the names and the order
// of the hosts. The placement refers to g, which must not change afterwards.
func Map(ctx context.Context, g *mgd.Graph, c *cluster.Cluster) (*Placement, error) {
	if err := checkGraph(g); err != nil {
		return nil, err
	}
	w, err := newWiring(c)
	if err != nil {
		return nil, err
	}
	if err := checkPinMarks(g, c); err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUndecided, err)
	}
	m := newMapper(g, w)
	if reasons := m.plainReasons(); len(reasons) > 0 {
		return nil, m.noFit(reasons, nil)
	}
	if err := m.blameNamedChips(ctx); err != nil {
		return nil, err
	}
	found, err := search.Solve(ctx, m.problemUnder(allRules))
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrUndecided, err)
	case found.Verdict == search.NoFit:
		return nil, m.blameAllNamedChips(ctx, m.whyNot(ctx, found.Steps))
	case found.Verdict == search.Undecided:
		return nil, fmt.Errorf("%w within the search's limit of steps", ErrUndecided)
	}
	s, err := m.surveyed(found.Placement, false)
	if err != nil {
		return nil, err
	}
	if statusOf(s.findings) == Degraded {
		if m.repairs = m.repairsToHealth(ctx); len(m.repairs.cables) > 0 { // word the findings again
			if s, err = m.surveyed(found.Placement, false); err != nil {
				return nil, err
			}
		}
		s.doubts, s.toHealth = doubts(found.Proof), m.repairs
	}
	s.findings = s.withWarnings(s.findings)
	return s.Placement, nil
}

// verified is surveyed for the answer to a problem without start-up rules.
func (m *mapper) verified(found search.Placement, excused ...string) (*survey, error) {
	return m.surveyed(found, true, excused...)
}

// surveyed turns the search's answer into a placement on the cluster, with the verifier's
// findings. An error among them is a fault of the search, unless its code is excused.
func (m *mapper) surveyed(found search.Placement, cablesOnly bool, excused ...string) (*survey, error) {
	p := &Placement{graph: m.graph, chips: make([][]cluster.Chip, len(found))}
	for mesh, image := range found {
		p.chips[mesh] = make([]cluster.Chip, len(image))
		for logical, chip := range image {
			p.chips[mesh][logical] = m.cluster.Chips[m.chips[chip]]
		}
	}
	s := newSurvey(p, m.wiring)
	s.cablesOnly = cablesOnly
	findings, err := s.verify()
	if err != nil {
		return nil, searchFault(err)
	}
	for _, f := range findings {
		if isError(f) && !slices.Contains(excused, f.Code) {
			return nil, searchFault(errors.New(f.Message))
		}
	}
	s.findings = findings
	return s, nil
}

func searchFault(err error) error {
	return fmt.Errorf("%w: the verifier refused the search's answer, which is a bug in Weft: %w", ErrUndecided, err)
}
