package fabric

import (
	"context"
	"slices"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/internal/cabling"
	"github.com/weftfabric/weft/fabric/internal/search"
)

// repairs are the cables between empty ports that could give a descriptor the links it lacks, however its meshes are placed.
type repairs struct {
	cables []cabling.Cable
	// complete is set if any one of them is enough, and no other is.
	complete bool
	on       *cluster.Cluster // that they hold for
}

// mender asks whether a problem would have a solution if the cluster had more cables.
// The search knows no ports, and the nearest placement that it finds may lack links where no cable ever was.
type mender struct {
	index     []int           // the problem's number for each chip of the cluster, or gone
	problem   *search.Problem // with the links that are certainly missing
	vacancies []cabling.Vacancy
	listed    bool // the vacancies are all there are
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
	const maxEmptyPorts = 32 // each two are a search
	d.vacancies, d.listed = m.panel().Vacancies(maxEmptyPorts)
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

// singles returns the vacancies in which one cable would be enough, besides some others.
func (d *mender) singles(ctx context.Context, besides ...cabling.Vacancy) (enough []cabling.Vacancy, r repairs) {
	r.complete = d.listed
	for _, v := range d.vacancies {
		switch d.verdict(ctx, append(slices.Clip(besides), v)...) {
		case search.Fits:
			enough, r.cables = append(enough, v), append(r.cables, v.Cables...)
		case search.Undecided:
			r.complete = false
		case search.NoFit:
		}
	}
	return enough, r
}

// several returns vacancies that would be enough together and are all needed, or nil.
// It keeps to the candidates of the nearest placement, if there is one that they could mend.
func (d *mender) several(ctx context.Context, nearest *survey) []cabling.Vacancy {
	needed := d.vacancies
	if nearest != nil && !slices.ContainsFunc(nearest.deadPairs(), deadPair.misfit) {
		needed = slices.DeleteFunc(slices.Clone(needed), func(v cabling.Vacancy) bool {
			return !slices.ContainsFunc(nearest.findings, func(f Finding) bool { return f.lists(v.Cables[0][0]) && f.lists(v.Cables[0][1]) })
		})
	}
	if len(needed) == 0 || d.verdict(ctx, needed...) != search.Fits {
		return nil
	}
	for i := len(needed) - 1; i >= 0; i-- {
		if fewer := slices.Delete(slices.Clone(needed), i, i+1); d.verdict(ctx, fewer...) == search.Fits {
			needed = fewer
		}
	}
	return d.shortened(ctx, needed)
}

// shortened replaces two of a few needed cables with one, as long as it can.
func (d *mender) shortened(ctx context.Context, needed []cabling.Vacancy) []cabling.Vacancy {
	if len(needed) <= fewCables || len(needed) > 2*fewCables {
		return needed
	}
	for i := range needed {
		for k := range i {
			rest := slices.Concat(needed[:k], needed[k+1:i], needed[i+1:])
			if enough, _ := d.singles(ctx, rest...); len(enough) > 0 {
				return d.shortened(ctx, append(rest, enough[0]))
			}
		}
	}
	return needed
}

func (f Finding) lists(s cabling.Socket) bool {
	return slices.ContainsFunc(f.Cables, func(end cluster.CableEnd) bool { return cabling.SocketOf(end) == s })
}

// substitutes returns the cables that could stand in for one of a few that are needed.
func (d *mender) substitutes(ctx context.Context, needed []cabling.Vacancy) (all repairs) {
	if len(needed) > fewCables {
		return all
	}
	for i, v := range needed {
		enough, _ := d.singles(ctx, slices.Delete(slices.Clone(needed), i, i+1)...)
		for _, other := range enough {
			if other.Chips != v.Chips {
				all.cables = append(all.cables, other.Cables...)
			}
		}
	}
	return all
}

// repairsToHealth returns the single cables that would bring all the links which a descriptor wants.
func (m *mapper) repairsToHealth(ctx context.Context) repairs {
	problem := m.problem(m.pins)
	for _, shape := range problem.Meshes {
		shape.Need = shape.Want
	}
	for i := range problem.Connections {
		problem.Connections[i].Need = problem.Connections[i].Want
	}
	mender := m.newMender(problem)
	if len(mender.vacancies) == 0 || mender.verdict(ctx) != search.NoFit {
		return repairs{}
	}
	_, r := mender.singles(ctx)
	r.on = m.cluster
	return r
}
