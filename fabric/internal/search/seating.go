package search

import (
	"context"
	"slices"
)

const seatedBudgets = 8 // the short budgets after which a seating is given up

// Solve looks for a valid placement. It prefers, in this order, one with the fewest ranks off their seats,
// that lacks no link, that takes the fewest hosts, and that lacks the fewest links.
// The error is the context's, if that ended first.
func Solve(ctx context.Context, p *Problem) (Answer, error) {
	root := newSolver(ctx, p, solveBudgets)
	root.seating = true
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
// and then as loosely. None leaves every mesh as it is.
func (s *solver) seatings() (seatings [][]*Shape) {
	type choices [2]*Shape
	byShape, deadline := map[*Shape]choices{}, s.after(2*s.shortBudget)
	for _, shape := range s.Meshes {
		if _, known := byShape[shape]; known {
			continue
		}
		c := choices{shape, shape}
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

// seat returns the loosest of a shape's seated shapes: a rank that it refuses is off its seat.
func (s *Shape) seat() *Shape { return s.Seated[len(s.Seated)-1] }

// ranksOff counts the ranks of a placed mesh that keep to none of its shape's seats.
func (s *solver) ranksOff(shape *Shape, image []int) (off int) {
	if !s.seating || len(shape.Seated) == 0 {
		return 0
	}
	seat := shape.seat()
	ranks := make([]rankState, shape.Ranks)
	s.spend(10 + 4*len(image))
	for x, chip := range image {
		rank := &ranks[shape.Rank[x]]
		if seat.Groups != nil {
			rank.barred |= ^seat.Groups[s.Kind[chip]]
		}
		if !seat.WholeCards {
			continue
		}
		s.spend(len(image) / 4)
		if y := slices.Index(image, s.Cards[chip].Mate); y < 0 || shape.Rank[y] != shape.Rank[x] {
			rank.halves++
			if s.Cards[chip].Second {
				rank.seconds++
			}
		}
	}
	for _, rank := range ranks {
		if ^rank.barred == 0 || rank.seconds > 0 || rank.halves > shape.size()/shape.Ranks%2 {
			off++
		}
	}
	return off
}
