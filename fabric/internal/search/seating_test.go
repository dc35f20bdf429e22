package search

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// seatedAtRandom gives the chips of a small problem three kinds. The first two are groups, and the third is in none.
func seatedAtRandom(p *Problem, seed uint64) *Problem {
	r := rand.New(rand.NewPCG(seed, 7))
	for chip := range p.Kind {
		p.Kind[chip] = r.IntN(5) / 2
	}
	for _, shape := range p.Meshes {
		seated := *shape
		seated.Groups, seated.Seated = []uint64{1, 2, 0}, nil
		shape.Seated = []*Shape{&seated}
	}
	return p
}

func ranksOffGroup(p *Problem, placed Placement) (off int) {
	for mesh, chips := range placed {
		shape := p.Meshes[mesh]
		for rank := range slices.Chunk(chips, len(chips)/shape.Ranks) {
			if kind := p.Kind[rank[0]]; shape.Seated != nil && (kind == 2 || kind != p.Kind[rank[len(rank)-1]]) {
				off++
			}
		}
	}
	return off
}

func TestSmallRingsHaveTheFewestRanksOff(t *testing.T) {
	cases, off := uint64(200), uint64(0)
	if testing.Short() {
		cases /= 8
	}
	for seed := range cases {
		p := seatedAtRandom(smallRing(seed), seed)
		want := bestMerit(p, nil, 0)
		if want == nil {
			continue
		}
		off += uint64(min(want[0], 1))
		if got, _ := Solve(t.Context(), p); got.Verdict != Fits || !slices.Equal(merit(p, got.Placement), want) {
			t.Errorf("seed %d: got %+v of merit %v, want %v", seed, got, merit(p, got.Placement), want)
		}
	}
	if off < cases/4 {
		t.Errorf("only %d cases have ranks off", off)
	}
}

func TestMeshesThatAreNoChainHaveTheFewestRanksOff(t *testing.T) {
	cases, off := uint64(60), uint64(0)
	if testing.Short() {
		cases /= 6
	}
	for seed := range cases {
		p := seatedAtRandom(smallRing(seed), seed)
		p.Connections = p.Connections[:len(p.Meshes)-2] // which leaves the last mesh alone
		want := bestMerit(p, nil, 0)
		if want == nil {
			continue
		}
		off += uint64(min(want[0], 1))
		if got, _ := Solve(t.Context(), p); got.Verdict != Fits || !slices.Equal(merit(p, got.Placement)[:2], want[:2]) {
			t.Errorf("seed %d: got %+v of merit %v, want %v", seed, got, merit(p, got.Placement), want)
		}
	}
	if off < cases/5 {
		t.Errorf("only %d cases have ranks off", off)
	}
}
