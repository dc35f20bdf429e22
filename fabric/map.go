package fabric

import (
	"context"
	"fmt"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/mgd"
)

// Map gives every logical chip of g a chip of c. It fails with a [*NoFitError] or [ErrUndecided].
func Map(ctx context.Context, g *mgd.Graph, c *cluster.Cluster) (*Placement, error) {
	if err := checkGraph(g); err != nil {
		return nil, err
	}
	w, err := newWiring(c)
	if err != nil {
		return nil, err
	}
	p := &Placement{graph: g}
	var slots []slot
	var earlier [][]int
	for mesh, m := range g.Meshes {
		p.chips = append(p.chips, make([]cluster.Chip, m.Chips()))
		first := len(slots)
		for chip := range m.Chips() {
			slots, earlier = append(slots, slot{mesh, chip}), append(earlier, nil)
		}
		for _, pair := range m.Pairs() {
			earlier[first+pair.B] = append(earlier[first+pair.B], first+pair.A)
		}
	}
	at, used, steps := make([]int, len(slots)), make([]bool, len(c.Chips)), 200_000_000
	var place func(k int) bool
	place = func(k int) bool {
		if k == len(slots) {
			p.findings = append(newSurvey(p, w).shortfalls(mapping), inputFindings(g, c)...)
			steps -= 1000
			return statusOf(p.findings) != Failed
		}
		x := slots[k]
		m := &g.Meshes[x.mesh]
	candidates:
		for n := range c.Chips {
			i := (n + k) % len(c.Chips)
			if steps--; steps < 0 || used[i] || c.Chips[i].Arch != g.Arch {
				continue
			}
			for _, e := range earlier[k] {
				if judge(m.Channels, len(w.between(i, at[e])), mapping) == Failed ||
					m.Rank(slots[e].chip) == m.Rank(x.chip) && c.Chips[at[e]].Host != c.Chips[i].Host {
					continue candidates
				}
			}
			at[k], used[i], p.chips[x.mesh][x.chip] = i, true, c.Chips[i]
			if ctx.Err() == nil && place(k+1) {
				return true
			}
			used[i] = false
		}
		return false
	}
	if place(0) {
		return p, nil
	}
	if steps < 0 || ctx.Err() != nil {
		return nil, ErrUndecided
	}
	return nil, &NoFitError{Findings: []Finding{{Severity: SeverityError, Code: codeNoPlacement, Message: fmt.Sprintf("no placement of %d chips exists", len(slots))}}}
}
