package search

import (
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"
)

// smallRing draws a chain or ring of meshes of one or two chips, on three to five small hosts.
func smallRing(seed uint64) *Problem {
	r := rand.New(rand.NewPCG(seed, 6))
	p := &Problem{}
	for host := range 3 + r.IntN(3) {
		for range 2 + r.IntN(2) {
			p.Host, p.Kind, p.Edges = append(p.Host, host), append(p.Kind, 0), append(p.Edges, nil)
		}
	}
	for a := range p.Host {
		for b := range a {
			if roll := r.IntN(10); roll < 2 || roll < 8 && p.Host[a] == p.Host[b] {
				links := 1 + r.IntN(3)
				p.Edges[a], p.Edges[b] = append(p.Edges[a], Edge{b, links}), append(p.Edges[b], Edge{a, links})
			}
		}
	}
	shapes := []*Shape{grid{1, 1, 0, 1}.shape(Demand{2, 1}), grid{2, 1, 0, 1}.shape(Demand{2, 1}), grid{2, 1, 0, 2}.shape(Demand{1, 1})}
	n, kinds, want := 2+r.IntN(4), 1+r.IntN(3), 1+r.IntN(3)
	for range n {
		p.Meshes = append(p.Meshes, shapes[r.IntN(kinds)])
	}
	for mesh := range n - r.IntN(3)/2 {
		c := Connection{Demand{want, 1}, End{[]int{mesh}, AnyChip}, End{[]int{(mesh + 1) % n}, AnyChip}}
		switch r.IntN(10) {
		case 0:
			c.Demand = Demand{2, 2}
		case 1:
			c.Want = 1 + r.IntN(4)
		case 2:
			c.A.Chip, c.B.Chip = 0, 0
		}
		p.Connections = append(p.Connections, c)
	}
	return p
}

// merit returns what orders placements, lowest first, or nil if the first meshes already make one invalid.
func merit(p *Problem, placed Placement) []int {
	missing, valid, hosts := 0, true, uint(0)
	demand := func(d Demand, from, to []int) {
		have := 0
		for _, a := range from {
			for _, b := range to {
				have += p.links(a, b)
			}
		}
		missing, valid = missing+max(0, d.Want-have), valid && have >= d.Need
	}
	for mesh, chips := range placed {
		hosts |= 1<<p.Host[chips[0]] | 1<<p.Host[chips[len(chips)-1]]
		if len(chips) == 2 {
			demand(p.Meshes[mesh].Demand, chips[:1], chips[1:])
			valid = valid && (p.Meshes[mesh].Ranks == 2 || p.Host[chips[0]] == p.Host[chips[1]])
		}
	}
	for _, c := range p.Connections {
		if a, b := c.A.Meshes[0], c.B.Meshes[0]; max(a, b) < len(placed) && c.A.Chip == AnyChip {
			demand(c.Demand, placed[a], placed[b])
		} else if max(a, b) < len(placed) {
			demand(c.Demand, placed[a][:1], placed[b][:1])
		}
	}
	if !valid {
		return nil
	}
	return []int{ranksOffGroup(p, placed), min(missing, 1), bits.OnesCount(hosts), missing}
}

// bestMerit tries every way to place the meshes that are left.
func bestMerit(p *Problem, placed Placement, taken uint) (best []int) {
	if m := merit(p, placed); m == nil || len(placed) == len(p.Meshes) {
		return m
	}
	try := func(chips ...int) {
		more := uint(1)<<chips[0] | 1<<chips[len(chips)-1]
		if taken&more != 0 {
			return
		}
		if m := bestMerit(p, append(placed, chips), taken|more); m != nil && (best == nil || slices.Compare(m, best) < 0) {
			best = m
		}
	}
	for chip, edges := range p.Edges {
		if p.Meshes[len(placed)].size() == 1 {
			try(chip)
			continue
		}
		for _, edge := range edges {
			try(chip, edge.To)
		}
	}
	return best
}

// A bound that is too high would lose the best placement, and still claim a proof.
func TestSmallRingsGetTheBestOfAllPlacements(t *testing.T) {
	cases, degraded := uint64(300), uint64(0)
	if testing.Short() {
		cases /= 4
	}
	for seed := range cases {
		p := smallRing(seed)
		want := bestMerit(p, nil, 0)
		got, _ := Solve(t.Context(), p)
		if want == nil {
			if got.Verdict != NoFit {
				t.Errorf("seed %d: nothing fits, but got %+v", seed, got)
			}
			continue
		}
		degraded += uint64(want[1])
		if got.Verdict != Fits || !slices.Equal(merit(p, got.Placement), want) || want[1] > 0 && got.Proof != NoneBetter {
			t.Errorf("seed %d: got %+v of merit %v, want %v", seed, got, merit(p, got.Placement), want)
		}
	}
	if degraded < cases/5 {
		t.Errorf("only %d cases lack links", degraded)
	}
}

func TestMeshesThatAreNoChainAreGathered(t *testing.T) {
	p := input{pod: grid{16, 4, 2, 4}, dead: 12, mesh: grid{2, 2, 0, 1}, meshes: 5, seed: 2}.problem(0)
	first, gathered := newSolver(t.Context(), p, 1), newSolver(t.Context(), p, 1)
	first.solve()
	gathered.optimise()
	if before, after := first.ranked().hosts, gathered.ranked().hosts; before <= 2 || after != 2 || gathered.absent > 0 || gathered.total > 0 {
		t.Errorf("on %d hosts at first, and then on %d at a cost of %d; two hold them", before, after, gathered.total)
	}
}
