package search

import (
	"slices"
	"testing"
)

// Each row fails if the heuristics that it names are taken out. Its limits are totals over three
// numberings, so that a lucky one does not decide, and leave about twice the steps that are needed.
func TestEachHeuristicIsNeeded(t *testing.T) {
	solve := (*solver).solve
	for _, c := range []struct {
		heuristic string
		run       func(*solver) Verdict
		verdict   Verdict
		missing   cost  // links, at most
		kiloSteps int64 // at most
		input     input
	}{
		// Counting.
		{"hostsCanJoin: parts", solve, NoFit, 0, 0, input{pod: grid{8, 4, 2, 1}, pods: 3, mesh: grid{3, 2, 0, 1}, meshes: 17, ring: 4}},
		{"hostsCanJoin: bridges", solve, NoFit, 0, 20, input{pod: grid{4, 4, 0, 1}, pods: 7, cables: 1, dead: 6, thin: 8, mesh: grid{2, 1, 0, 1}, meshes: 31, ring: 2, ports: true, seed: 87}},
		{"shapesCanFit", solve, NoFit, 0, 44, input{pod: grid{6, 6, 0, 1}, mesh: grid{12, 1, 1, 1}, meshes: 2, ring: 2, relaxed: true, pins: 2, seed: 4}},
		{"canPack", solve, NoFit, 0, 1_100, input{pod: grid{8, 8, 0, 2}, mesh: grid{3, 3, 0, 1}, meshes: 4, ring: 2}},
		{"peel, and room for the ranks in a zone", solve, NoFit, 0, 190, input{pod: grid{9, 7, 0, 1}, pods: 1, cables: 4, dead: 3, thin: 42, mesh: grid{114, 1, 1, 2}, seed: 76}},
		{"odd cycles", solve, NoFit, 0, 58, input{pod: grid{5, 5, 0, 1}, pods: 1, cables: 1, dead: 6, mesh: grid{21, 1, 1, 1}, seed: 20}},
		{"coloursFit: chips", solve, NoFit, 0, 120, input{pod: grid{9, 7, 0, 1}, mesh: grid{63, 1, 0, 1}, pins: 1, seed: 89}},
		{"coloursFit: pins", solve, NoFit, 0, 54, input{pod: grid{5, 5, 0, 1}, mesh: grid{23, 1, 0, 1}, pins: 3, seed: 38}},
		{"degrees of a zone", solve, NoFit, 0, 120, input{pod: grid{9, 7, 0, 1}, thin: 21, mesh: grid{63, 1, 0, 1}, seed: 93}},

		// The embedder.
		{"pinned root", solve, Fits, 0, 280, input{pod: grid{8, 8, 0, 2}, pods: 3, thin: 2, mesh: grid{64, 1, 1, 2}, pins: 1, seed: 67}},
		{"walking order, and fewest free neighbours first", solve, Fits, 0, 210, input{pod: grid{8, 8, 0, 2}, pods: 1, cables: 8, dead: 3, thin: 2, mesh: grid{64, 1, 0, 2}, relaxed: true, pins: 1, seed: 8}},
		{"sortStarts", solve, Fits, 0, 280, input{pod: grid{16, 4, 2, 2}, dead: 16, thin: 2, mesh: grid{56, 1, 1, 2}, relaxed: true, seed: 75}},
		{"restarts", solve, Fits, 0, 890, input{pod: grid{16, 8, 2, 4}, mesh: grid{112, 1, 1, 4}}},
		{"random ties after a restart", solve, Fits, 0, 2_300, input{pod: grid{6, 6, 0, 1}, pods: 1, cables: 4, mesh: grid{72, 1, 1, 2}, relaxed: true, pins: 1, seed: 90}},
		{"cheapest move first", solve, Fits, 0, 200, input{pod: grid{6, 6, 0, 1}, thin: 2, mesh: grid{8, 1, 0, 1}, meshes: 2, clique: 1, relaxed: true, seed: 12}},
		{"canFinishWalk: room and ranks", solve, Fits, 0, 1_500, input{pod: grid{32, 4, 2, 4}, pods: 1, cables: 4, dead: 32, mesh: grid{248, 1, 0, 8}, seed: 93}},
		{"canFinishWalk: pins", solve, Fits, 0, 35_000, input{pod: grid{16, 4, 2, 2}, dead: 3, mesh: grid{62, 1, 0, 2}, relaxed: true, pins: 2, seed: 55}},
		{"canFinishWalk: way back", solve, Fits, 0, 34_000, input{pod: grid{16, 4, 2, 2}, dead: 6, thin: 2, mesh: grid{12, 1, 1, 1}, meshes: 3, ring: 2, seed: 98}},
		{"polish: widest", solve, Fits, 0, 1_100, input{pod: grid{16, 4, 2, 2}, pods: 1, cables: 16, dead: 3, thin: 16, mesh: grid{64, 1, 0, 2}, relaxed: true, seed: 60}},
		{"polish: improve", solve, Fits, 6, 340, input{pod: grid{8, 4, 0, 1}, pods: 7, cables: 4, dead: 6, thin: 32, mesh: grid{8, 4, 0, 1}, relaxed: true, seed: 63}},

		// The nearest placement.
		{"pair and degree deficits", approximate, Fits, 120, 3_400, input{pod: grid{8, 4, 0, 1}, dead: 6, thin: 4, mesh: grid{8, 4, 2, 1}, relaxed: true, seed: 58}},
		{"greedy passes", approximate, Fits, 48, 6_600, input{pod: grid{9, 7, 0, 1}, pods: 2, cables: 4, dead: 6, mesh: grid{9, 7, 1, 1}, seed: 38}},
		{"lookAhead", approximate, Fits, 52, 21_000, input{pod: grid{8, 4, 2, 1}, cables: 4, mesh: grid{8, 4, 0, 1}, pins: 3, seed: 44}},
		{"closing cycles first", approximate, Fits, 72, 20_000, input{pod: grid{8, 4, 0, 1}, dead: 3, mesh: grid{7, 4, 1, 1}, pins: 1, seed: 24}},
		{"jumps to damaged chips", approximate, Fits, 48, 2_200, input{pod: grid{4, 4, 0, 1}, pods: 1, cables: 16, mesh: grid{4, 4, 2, 1}, pins: 3, seed: 20}},
		{"a quick first answer", approximate, Fits, 272, 50_000, input{pod: grid{6, 6, 0, 1}, pods: 3, cables: 2, mesh: grid{8, 4, 2, 1}, meshes: 1, clique: 2, relaxed: true, pins: 2, seed: 74}},
		{"skeletons", approximate, Fits, 72, 23_000, input{pod: grid{12, 4, 1, 3}, pods: 1, cables: 2, dead: 3, mesh: grid{12, 4, 2, 3}, seed: 42}},
		{"widest first", approximate, Fits, 75, 22_000, input{pod: grid{8, 8, 0, 2}, cables: 4, thin: 64, mesh: grid{56, 1, 0, 2}, seed: 20}},
		{"fill first", approximate, Fits, 518, 35_000, input{pod: grid{8, 4, 2, 1}, pods: 7, cables: 8, mesh: grid{2, 1, 0, 1}, meshes: 63, ring: 6, pins: 2, seed: 30}},
		{"refine last", approximate, Fits, 12, 12_000, input{pod: grid{5, 5, 0, 1}, thin: 2, mesh: grid{3, 2, 0, 1}, meshes: 2, ring: 2, pins: 2, seed: 86}},

		// The selector.
		{"twins: same partners", solve, NoFit, 0, 8_200, input{pod: grid{8, 4, 2, 1}, thin: 8, mesh: grid{3, 2, 0, 1}, meshes: 4, first: grid{3, 2, 0, 1}, seed: 47}},
		{"twins: cliques", solve, NoFit, 0, 3_700, input{pod: grid{4, 4, 0, 1}, pods: 2, dead: 3, mesh: grid{2, 1, 0, 1}, meshes: 4, clique: 1, seed: 9}},
		{"uncovered chips", solve, NoFit, 0, 940, input{pod: grid{8, 4, 0, 1}, thin: 2, mesh: grid{2, 2, 0, 1}, meshes: 6, first: grid{3, 2, 0, 1}, seed: 15}},
		{"roomLeft", solve, Fits, 0, 2_500, input{pod: grid{9, 7, 0, 1}, pods: 1, cables: 1, dead: 6, thin: 2, mesh: grid{2, 1, 0, 1}, meshes: 54, ring: 2, seed: 99}},
		{"steering home", solve, Fits, 0, 3_000, input{pod: grid{5, 5, 0, 1}, pods: 7, cables: 1, dead: 1, mesh: grid{3, 2, 0, 1}, meshes: 15, ring: 2, seed: 8}},
		{"too far from home", solve, NoFit, 0, 3_500, input{pod: grid{8, 4, 0, 1}, mesh: grid{1, 1, 0, 1}, meshes: 4, ring: 2}},
		{"keepsLinks", solve, NoFit, 0, 1_900, input{pod: grid{6, 6, 0, 1}, mesh: grid{2, 1, 0, 1}, meshes: 12, ring: 4}},
		{"fewest free links first", solve, Fits, 0, 670, input{pod: grid{8, 4, 2, 1}, cables: 4, mesh: grid{1, 1, 0, 1}, meshes: 31, ring: 2, pins: 2, seed: 95}},
		{"most failures first", solve, NoFit, 0, 1_500, input{pod: grid{8, 4, 0, 1}, mesh: grid{2, 2, 0, 1}, meshes: 6, ring: 2, odd: 10}},
		{"new attempts", solve, Fits, 0, 2_600, input{pod: grid{8, 4, 2, 1}, dead: 1, mesh: grid{2, 1, 0, 1}, meshes: 15, ring: 2, ports: true, seed: 94}},
		{"polish: full candidates", solve, Fits, 0, 4_900, input{pod: grid{32, 4, 2, 4}, cables: 4, thin: 2, mesh: grid{2, 1, 0, 1}, meshes: 47, ring: 4, relaxed: true, seed: 83}},

		// The annealer.
		{"greedy fill, with the fewest free links", solve, Fits, 0, 390, input{pod: grid{6, 6, 0, 1}, mesh: grid{12, 1, 1, 1}, meshes: 2, clique: 1}},
		{"fill beside a partner, and skipping floors", anneal, Fits, 0, 1_300, input{pod: grid{16, 4, 2, 2}, pods: 1, cables: 16, thin: 8, mesh: grid{4, 2, 0, 1}, meshes: 11, ring: 2, relaxed: true, seed: 84}},
		{"turns with the selector, whose sample rules nothing out", solve, Fits, 0, 65_000, input{pod: grid{16, 4, 2, 2}, dead: 1, mesh: grid{16, 1, 0, 1}, meshes: 2, ring: 2, seed: 82}},
		{"resuming the last turn", solve, Fits, 0, 180_000, input{pod: grid{16, 4, 2, 2}, dead: 1, mesh: grid{8, 1, 0, 1}, meshes: 6, ring: 2, ports: true, seed: 3}},
		{"polish: refine", solve, Fits, 0, 31_000, input{pod: grid{16, 4, 2, 2}, cables: 4, dead: 6, thin: 8, mesh: grid{12, 1, 1, 1}, meshes: 3, ring: 2, relaxed: true, seed: 27}},
		{"retile", anneal, Fits, 0, 290, input{pod: grid{6, 6, 0, 1}, mesh: grid{4, 1, 0, 1}, meshes: 8, ring: 2}},
		{"swap, reversing chains, and pickConflict", anneal, Fits, 0, 970, input{pod: grid{8, 4, 0, 1}, mesh: grid{1, 1, 0, 1}, meshes: 31, ring: 2, relaxed: true}},
		{"slide, and not trying hopeless swaps", anneal, Fits, 0, 2_900, input{pod: grid{12, 4, 1, 3}, cables: 4, dead: 3, thin: 2, mesh: grid{1, 1, 0, 1}, meshes: 41, ring: 2, relaxed: true, seed: 94}},
		{"uphill moves", anneal, Fits, 0, 2_600, input{pod: grid{6, 6, 0, 1}, dead: 3, thin: 2, mesh: grid{1, 1, 0, 1}, meshes: 35, ring: 2, seed: 83}},
	} {
		var missing cost
		var steps int64
		for numbering := range uint64(3) {
			s := newSolver(t.Context(), c.input.problem(numbering), 1)
			s.shortBudget /= 10 // so that small inputs reach every part of the search
			if got := c.run(s); got != c.verdict {
				t.Errorf("%s, numbering %d: verdict %d, want %d", c.heuristic, numbering, got, c.verdict)
			} else if got == Fits {
				missing += s.total/unacceptable + s.total%unacceptable
			}
			steps += s.steps
		}
		if missing > c.missing || steps > 1000*c.kiloSteps {
			t.Errorf("%s: %d links missing after %d thousand steps, want at most %d and %d", c.heuristic, missing, steps/1000, c.missing, c.kiloSteps)
		}
	}
}

func approximate(s *solver) Verdict {
	if s.approximate() {
		return Fits
	}
	return Undecided
}

// anneal leaves out the selector, which would hide a weaker annealer.
func anneal(s *solver) Verdict {
	a := s.newAnnealer()
	a.fill(s.limit)
	a.run(s.limit, 0)
	if a.valid() {
		return Fits
	}
	return Undecided
}

func TestChipsThatAreInOrderStaySo(t *testing.T) {
	shape := grid{4, 4, 2, 1}.shape(Demand{1, 1})
	p := &Problem{Hardware: Hardware{Host: make([]int, 16), Kind: make([]int, 16), Edges: make([][]Edge, 16)}, Meshes: []*Shape{shape}}
	for chip, neighbours := range shape.Neighbours {
		for _, to := range slices.Backward(neighbours) {
			p.Edges[chip] = append(p.Edges[chip], Edge{to, 1})
		}
	}
	if found, _ := Solve(t.Context(), p); found.Verdict != Fits || !slices.IsSorted(found.Placement[0]) {
		t.Errorf("got %+v", found)
	}
}

func TestRanksShareAHostWhereTheyCan(t *testing.T) {
	p := input{pod: grid{8, 8, 2, 2}, mesh: grid{20, 1, 0, 20}}.problem(0)
	answer, _ := Solve(t.Context(), p)
	found := answer.Placement
	if slices.ContainsFunc(found[0], func(chip int) bool { return p.Host[chip] != p.Host[found[0][0]] }) {
		t.Errorf("the chips %v are on both hosts", found)
	}
}

func TestLinesThatAreTooManyToListAreSampled(t *testing.T) {
	const steps = 10_000_000
	s := newSolver(t.Context(), input{pod: grid{8, 8, 0, 1}, mesh: grid{9, 1, 0, 1}, meshes: 1}.problem(0), 1)
	if c, _ := s.listCandidates(steps); c != nil || s.steps > steps*3/4 {
		t.Fatalf("listing went on for %d of %d steps", s.steps, steps)
	}
	c := s.sampleCandidates(steps)
	if c.complete {
		t.Error("a sample is marked complete, so a search of it would rule out placements that exist")
	}
	squares := 0
	for _, found := range c.candidates {
		places := make([]int, len(found.image))
		for i, chip := range found.image {
			places[i] = s.Kind[chip]
		}
		slices.Sort(places)
		if places[8]-places[0] == 2*8+2 && places[2]-places[0] == 2 && places[8]-places[6] == 2 {
			squares++
		}
	}
	if squares < 30 {
		t.Errorf("the sample has only %d of the 36 squares, which are the most compact", squares)
	}
}
