package fabric

import (
	"context"
	"slices"

	"github.com/weftfabric/weft/fabric/internal/search"
	"github.com/weftfabric/weft/fabric/internal/startup"
	"github.com/weftfabric/weft/internal/planner/codes"
)

// rules says which of tt-metal's start-up rules a search keeps.
type rules struct{ corners, faces, ports bool }

var allRules = rules{corners: true, faces: true, ports: true}

// problemUnder states the descriptor with its pinnings, and with some of the start-up rules.
func (m *mapper) problemUnder(r rules) *search.Problem {
	p := m.problemWith(m.pins, r.corners)
	if (r.faces || r.ports) && len(p.Connections) > 0 {
		p.Rules = search.Rules{Job: startup.NewJob(m.graph), Ports: r.ports, Faces: r.faces}
	}
	return p
}

// relaxations lists the rules to keep in search of the nearest placement, most first. The last keeps none.
// Those that keep the ports come first, since Configure takes their placements.
func (m *mapper) relaxations() (distinct []rules) {
	hasBorders := len(m.graph.Connections) > 0
	hasCorners := false
	for i := range m.graph.Meshes {
		hasCorners = hasCorners || len(m.pins[i].binding) == 0 && m.cornerKinds(&m.graph.Meshes[i]) != nil
	}
	for _, r := range []rules{
		allRules,
		{faces: true, ports: true},
		{corners: true, ports: true},
		{ports: true},
		{corners: true, faces: true},
		{},
	} {
		r = rules{r.corners && hasCorners, r.faces && hasBorders, r.ports && hasBorders}
		if !slices.Contains(distinct, r) {
			distinct = append(distinct, r)
		}
	}
	return distinct[1:]
}

// whyNot explains a descriptor that has no placement under all the rules. If it has none without them either, links or chips are lacking,
// and showing that takes about as many steps as the first proof did.
func (m *mapper) whyNot(ctx context.Context, proofSteps int64) error {
	relaxations := m.relaxations()
	if len(relaxations) == 0 {
		return m.explain(ctx, m.problem(m.pins))
	}
	if s := m.whereExpected(ctx); s != nil {
		return m.noFit(s.findings, s)
	}
	found, verdict := search.SolveBriefly(ctx, m.problem(m.pins), proofSteps)
	if verdict == search.NoFit {
		return m.explain(ctx, m.problem(m.pins))
	}
	if nearer := m.firstFit(ctx, relaxations[:len(relaxations)-1]); nearer != nil {
		found = nearer
	} else if verdict != search.Fits {
		problem := m.problemUnder(allRules)
		m.addSkeletons(problem)
		if found, _ = search.Nearest(ctx, problem); found == nil {
			return m.noFit([]Finding{{Severity: SeverityError, Code: codes.NoPlacement,
				Message: "no placement has the links needed and keeps tt-metal's rules for ports, faces and corners, and no near one was found"}}, nil)
		}
	}
	return m.failsRules(ctx, found)
}

// firstFit returns a placement under the first rules that a brief search can keep, or nil.
func (m *mapper) firstFit(ctx context.Context, relaxations []rules) search.Placement {
	for _, r := range relaxations {
		if found, verdict := search.SolveBriefly(ctx, m.problemUnder(r), 0); verdict == search.Fits {
			return found
		}
	}
	return nil
}

// failsRules returns the failure of a descriptor that has no placement under all the rules, given the nearest.
func (m *mapper) failsRules(ctx context.Context, found search.Placement) error {
	s, err := mustFail(m.surveyed(found, false, codes.LinksShort, codes.TwoFaces, codes.CornerOff))
	if err != nil {
		return err
	}
	return m.noFit(append(s.findings, m.cablesBehindRules(ctx, s.findings)...), s)
}
