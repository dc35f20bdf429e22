package search

import (
	"context"
	"slices"
)

const seatedBudgets = 8 // the short budgets after which a seating is given up

// Solve looks for a valid placement. It prefers, in this order, one whose shapes are seated, that lacks no link,
// that takes the fewest hosts, and that lacks the fewest links. The error is the context's, if that ended first.
func Solve(ctx context.Context, p *Problem) (Answer, error) {
	root := newSolver(ctx, p, solveBudgets)
	s, verdict := root, Undecided
	for _, meshes := range root.seatings() {
		s = root.variant(&Problem{p.Hardware, meshes, p.Connections, p.Rules}, root.shortBudget, seatedBudgets)
		verdict = s.place()
		if verdict == Fits {
			break
		}
	}
	if verdict != Fits {
		s, root.limit = root, root.after(solveBudgets*root.shortBudget)
		verdict = s.place()
	}
	answer := Answer{Verdict: verdict, Proof: s.proof}
	if verdict == Fits {
		answer.Placement = s.placement()
	}
	if s.err != nil {
		return Answer{}, s.err
	}
	answer.Steps = s.steps
	return answer, nil
}

// seatings returns the ways to seat the meshes, best first: each shape as well as it can be when alone,
// then as loosely, and then only those that have no pins. None leaves every mesh as it is.
func (s *solver) seatings() (seatings [][]*Shape) {
	type choices [3]*Shape
	byShape, deadline := map[*Shape]choices{}, s.after(2*s.shortBudget)
	for _, shape := range s.Meshes {
		if _, known := byShape[shape]; known {
			continue
		}
		c := choices{shape, shape, shape}
		possible := slices.DeleteFunc(slices.Clone(shape.Seated), func(seated *Shape) bool {
			if s.past(deadline) {
				return false
			}
			_, result := s.embedder.exact(s.patternOf(seated), s.everything, shape.Need, s.shortBudget/4)
			return result == exhausted
		})
		if len(possible) > 0 {
			c[0], c[1] = possible[0], possible[len(possible)-1]
		}
		if shape.Allowed == nil && shape.Layouts == nil {
			c[2] = c[1]
		}
		byShape[shape] = c
	}
	for i := range len(choices{}) {
		meshes := make([]*Shape, len(s.Meshes))
		for mesh, shape := range s.Meshes {
			meshes[mesh] = byShape[shape][i]
		}
		if !slices.Equal(meshes, s.Meshes) {
			seatings = append(seatings, meshes)
		}
	}
	return slices.CompactFunc(seatings, slices.Equal)
}
