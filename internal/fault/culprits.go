package fault

import "slices"

// Edges is whom a rank waits for.
type Edges struct {
	Awaited []int `json:",omitempty"`
	Doubt   Doubt `json:",omitempty"`
}

// Doubt says how far a wait may fail to be what holds its rank up. A rank has the edges of its least doubtful waits.
type Doubt uint8

// The doubts, from least to most.
const (
	Sure Doubt = iota
	// Aside is a message on another goroutine than the rank's own. The rank is most likely waiting for that goroutine.
	Aside
	// Standing is a Recv that is Aside, and is from any rank or has outlasted another call. The rank is as likely stuck elsewhere.
	Standing
)

func (e *Edges) add(other Edges) {
	switch {
	case len(other.Awaited) == 0:
	case len(e.Awaited) == 0 || other.Doubt < e.Doubt:
		*e = Edges{slices.Clone(other.Awaited), other.Doubt}
	case other.Doubt == e.Doubt:
		e.Awaited = append(e.Awaited, other.Awaited...)
	}
}

// graph has the edges of every rank that one, whose wait has stalled, leads to.
type graph struct {
	from  int
	edges map[int]Edges
}

// culprits returns the first of these that there is:
//   - The ranks that wait for nobody, and are reached through no Standing wait.
//   - The first ranks in Standing waits, with those beyond them that wait for nobody. Either may be stuck.
//   - The ranks in Aside waits, if a circle has both those and Sure ones. One of them may not be waiting at all.
//   - The circle, from its lowest rank, each waiting for the next.
func (g graph) culprits() (ranks []int, circle bool) {
	near := g.reach(Aside)
	if ranks = g.idle(near); len(ranks) > 0 {
		return ranks, false
	}
	if ranks = g.others(near, Standing); len(ranks) > 0 {
		return slices.Sorted(slices.Values(append(ranks, g.idle(g.reach(Standing))...))), false
	}
	ranks = g.circle()
	if len(g.others(ranks, Aside)) > 0 && slices.ContainsFunc(ranks, func(rank int) bool { return g.edges[rank].Doubt == Sure }) {
		return g.others(near, Aside), false
	}
	return ranks, len(ranks) > 1
}

// reach returns, in order, the ranks that the stalled wait leads to through waits of at most some doubt.
func (g graph) reach(most Doubt) []int {
	ranks, met := []int{g.from}, map[int]bool{g.from: true}
	for i := 0; i < len(ranks); i++ {
		out := g.edges[ranks[i]]
		for _, next := range out.Awaited {
			if !met[next] && (i == 0 || out.Doubt <= most) {
				met[next], ranks = true, append(ranks, next)
			}
		}
	}
	slices.Sort(ranks)
	return ranks
}

// idle picks the ranks that wait for nobody.
func (g graph) idle(ranks []int) []int {
	return slices.DeleteFunc(slices.Clone(ranks), func(rank int) bool { return len(g.edges[rank].Awaited) > 0 })
}

// others picks the ranks whose waits have a doubt, but for the one that has stalled.
func (g graph) others(ranks []int, doubt Doubt) []int {
	return slices.DeleteFunc(slices.Clone(ranks), func(rank int) bool { return rank == g.from || g.edges[rank].Doubt != doubt })
}

// circle needs every rank that it meets to wait for some other.
func (g graph) circle() (ranks []int) {
	rank := g.from
	for met := map[int]bool{}; !met[rank]; rank = slices.Min(g.edges[rank].Awaited) {
		met[rank], ranks = true, append(ranks, rank)
	}
	ranks = ranks[slices.Index(ranks, rank):]
	lowest := slices.Index(ranks, slices.Min(ranks))
	return slices.Concat(ranks[lowest:], ranks[:lowest])
}
