package fabric

import (
	"context"
	"slices"

	"github.com/weftfabric/weft/fabric/internal/cabling"
	"github.com/weftfabric/weft/fabric/internal/search"
)

// repairs are the cables between empty ports of which any one would make a descriptor fit.
type repairs struct {
	cables   []cabling.Cable
	complete bool // all others were ruled out
}

// mender asks whether a problem would have a solution if the cluster had more cables.
// The search knows no ports, and the nearest placement that it finds may lack links where no cable ever was.
type mender struct {
	index     []int           // the problem's number for each chip of the cluster, or gone
	problem   *search.Problem // with the links that are certainly missing
	undecided int
}

func (m *mapper) newMender(problem *search.Problem) *mender {
	d := &mender{index: slices.Repeat([]int{gone}, len(m.cluster.Chips)), problem: problem}
	for i, chip := range m.chips {
		d.index[chip] = i
	}
	var lost []cabling.Vacancy
	for _, fault := range m.panel().Faults {
		for _, link := range fault.Lost {
			lost = append(lost, cabling.Vacancy{Chips: [2]int{link.A.Chip, link.B.Chip}, Lanes: 1})
		}
	}
	d.problem = d.with(lost...)
	return d
}

// with returns the problem with one cable more in each of some vacancies.
func (d *mender) with(cables ...cabling.Vacancy) *search.Problem {
	p := *d.problem
	p.Edges = slices.Clone(p.Edges)
	for _, cable := range cables {
		a, b := d.index[cable.Chips[0]], d.index[cable.Chips[1]]
		if a != gone && b != gone {
			p.Edges[a], p.Edges[b] = withLinks(p.Edges[a], b, cable.Lanes), withLinks(p.Edges[b], a, cable.Lanes)
		}
	}
	return &p
}

func withLinks(edges []search.Edge, to, links int) []search.Edge {
	edges = slices.Clone(edges)
	i, found := slices.BinarySearchFunc(edges, to, func(e search.Edge, to int) int { return e.To - to })
	if !found {
		edges = slices.Insert(edges, i, search.Edge{To: to})
	}
	edges[i].Links += links
	return edges
}

// verdict stops searching once a few searches have given up, since each of those is slow.
func (d *mender) verdict(ctx context.Context, cables ...cabling.Vacancy) search.Verdict {
	const maxUndecided = 4
	if d.undecided >= maxUndecided {
		return search.Undecided
	}
	verdict := search.Probe(ctx, d.with(cables...))
	if verdict == search.Undecided {
		d.undecided++
	}
	return verdict
}

// place returns a placement on the cluster with some cables more, or nil.
func (d *mender) place(ctx context.Context, cables ...cabling.Vacancy) search.Placement {
	if d.verdict(ctx, cables...) != search.Fits {
		return nil
	}
	found, _ := search.Solve(ctx, d.with(cables...))
	return found.Placement
}

// singles returns the vacancies in which one cable would be enough. It reports whether it could rule out all the others.
func (d *mender) singles(ctx context.Context, vacancies []cabling.Vacancy) (enough []cabling.Vacancy, proven bool) {
	proven = true
	for _, v := range vacancies {
		switch d.verdict(ctx, v) {
		case search.Fits:
			enough = append(enough, v)
		case search.Undecided:
			proven = false
		case search.NoFit:
		}
	}
	return enough, proven
}

// fewest drops each of some vacancies that the problem fits without.
func (d *mender) fewest(ctx context.Context, vacancies []cabling.Vacancy) []cabling.Vacancy {
	for i := len(vacancies) - 1; i >= 0; i-- {
		if fewer := slices.Delete(slices.Clone(vacancies), i, i+1); d.verdict(ctx, fewer...) == search.Fits {
			vacancies = fewer
		}
	}
	return vacancies
}
