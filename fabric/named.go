package fabric

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weftfabric/weft/fabric/internal/search"
	"github.com/weftfabric/weft/fabric/mgd"
	"github.com/weftfabric/weft/internal/planner/codes"
)

// blameNamedChips returns a failure if it proves that some connections between named chips cannot hold together, and else nil.
func (m *mapper) blameNamedChips(ctx context.Context) error {
	named := m.namedConnections()
	if len(named) == 0 {
		return nil
	}
	// A rule that the descriptor itself breaks is shown on a placement that keeps the others.
	breaks := func(conflict []int, others rules, why string) error {
		var err error = m.noFit(nil, nil)
		if found := m.firstFit(ctx, []rules{others}); found != nil {
			err = m.failsRules(ctx, found)
		}
		return m.withConflict(err, conflict, why)
	}
	if conflict := m.namedFaces(named); conflict != nil {
		return breaks(conflict, rules{corners: true, ports: true}, "on any cluster, since they give a chip two faces")
	}
	if conflict := m.namedPorts(named); conflict != nil {
		return breaks(conflict, rules{corners: true, faces: true}, "on this cluster, since too few links would get a port")
	}
	problem := m.problemUnder(allRules)
	if conflict := search.OddCycle(problem); conflict != nil {
		return m.withConflict(m.noFit(nil, nil), conflict, "as the cluster is cabled: with the pairs of their meshes they close a cycle of an odd number of chips, and it has none")
	}
	conflict := m.probeConflict(ctx, problem, named)
	if conflict == nil {
		return nil
	}
	// Where the other meshes are many, their nearest placement would be a poor one, and hide the cause.
	const fewMeshes = 8
	var err error = m.noFit(nil, nil)
	if len(m.graph.Meshes)-len(m.part(conflict, false).graph.Meshes) <= fewMeshes || len(m.panel().Faults) > 0 {
		err = m.whyNot(ctx, 0)
	}
	return m.withConflict(err, conflict, asCabled)
}

const asCabled = "as the cluster is cabled, wherever the meshes lie"

// blameAllNamedChips names all connections in place of the cluster's shape, if they all name chips and the meshes fit without them.
func (m *mapper) blameAllNamedChips(ctx context.Context, err error) error {
	e, ok := errors.AsType[*NoFitError](err)
	if !ok || !slices.ContainsFunc(e.Findings, blamesShape) || len(m.graph.Connections) == 0 || len(m.namedConnections()) < len(m.graph.Connections) {
		return err
	}
	alone := m.problem(m.pins)
	if alone.Connections = nil; search.Probe(ctx, alone) != search.Fits {
		return err
	}
	return m.withConflict(err, m.namedConnections(), asCabled)
}

func blamesShape(f Finding) bool { return f.Code == codes.ShapeMismatch || f.Code == codes.NoPlacement }

func (m *mapper) namedConnections() (named []int) {
	for i, c := range m.graph.Connections {
		if c.A.Chip != mgd.AnyChip {
			named = append(named, i)
		}
	}
	return named
}

// probeConflict searches briefly for a few of some connections that rule out every placement of their own meshes.
func (m *mapper) probeConflict(ctx context.Context, whole *search.Problem, named []int) []int {
	if search.Probe(ctx, whole) == search.Fits {
		return nil
	}
	const maxProbes = 24
	probes := 0
	ruledOut := func(connections []int) bool {
		if probes++; probes > maxProbes {
			return false
		}
		part := m.part(connections, true).problemUnder(allRules)
		fused := search.Fuse(part)
		return fused != nil && search.Probe(ctx, fused) == search.NoFit || search.Probe(ctx, part) == search.NoFit
	}
	suspects := m.neighbourhoods(named)
	if at := slices.IndexFunc(suspects[:min(len(suspects), maxProbes/2)], ruledOut); at >= 0 {
		named = suspects[at]
	} else if !ruledOut(named) {
		return nil
	}
	for i := len(named) - 1; i >= 0 && len(named) > 1; i-- {
		if fewer := slices.Delete(slices.Clone(named), i, i+1); ruledOut(fewer) {
			named = fewer
		}
	}
	if search.Probe(ctx, m.part(named, false).problemUnder(allRules)) != search.Fits { // the meshes are at fault
		return nil
	}
	return named
}

// neighbourhoods returns the connections of each two meshes, and then those of each mesh. Of those that are alike it keeps the first.
func (m *mapper) neighbourhoods(connections []int) (distinct [][]int) {
	var sets [][]int
	index := map[[2]int]int{}
	for _, ofOne := range []bool{false, true} {
		for _, i := range connections {
			a, b := m.graph.Connections[i].A.Meshes[0], m.graph.Connections[i].B.Meshes[0]
			keys := [][2]int{{min(a, b), max(a, b)}}
			if ofOne {
				keys = [][2]int{{a, a}, {b, b}}
			}
			for _, key := range keys {
				if _, known := index[key]; !known {
					index[key], sets = len(sets), append(sets, nil)
				}
				sets[index[key]] = append(sets[index[key]], i)
			}
		}
	}
	seen := map[string]bool{}
	for _, set := range sets {
		g := m.part(set, true).graph
		key := fmt.Sprint(g.Connections)
		for _, mesh := range g.Meshes {
			key += mesh.Name + " "
		}
		if !seen[key] {
			seen[key], distinct = true, append(distinct, set)
		}
	}
	return distinct
}

// part returns a mapper for just the meshes that some connections between named chips join, with or without those connections.
func (m *mapper) part(connections []int, joined bool) *mapper {
	var meshes []int
	for _, i := range connections {
		meshes = append(meshes, m.graph.Connections[i].A.Meshes[0], m.graph.Connections[i].B.Meshes[0])
	}
	slices.Sort(meshes)
	meshes = slices.Compact(meshes)
	// Other connections may lend a chip their allowance, so a port's lanes set no limit here.
	part := *m
	part.graph, part.pins = &mgd.Graph{Arch: m.graph.Arch, Lanes: maxCount}, nil
	for _, mesh := range meshes {
		part.graph.Meshes, part.pins = append(part.graph.Meshes, m.graph.Meshes[mesh]), append(part.pins, m.pins[mesh])
	}
	for _, i := range connections {
		c := m.graph.Connections[i]
		for _, end := range []*mgd.End{&c.A, &c.B} {
			mesh, _ := slices.BinarySearch(meshes, end.Meshes[0])
			end.Meshes = []int{mesh}
		}
		if joined {
			part.graph.Connections = append(part.graph.Connections, c)
		}
	}
	return &part
}

// withConflict adds a conflict of connections to the reasons for a failure: first, unless the findings have cables that may be the cause.
func (m *mapper) withConflict(err error, conflict []int, why string) error {
	e, ok := errors.AsType[*NoFitError](err)
	if !ok || e.Nearest != nil && len(conflict) == 1 && !slices.ContainsFunc(e.Findings, blamesShape) { // a finding names that one already
		return err
	}
	var names []string
	for _, i := range conflict {
		c := m.graph.Connections[i]
		names = append(names, fmt.Sprintf("%v to %v", Node{m.graph.Meshes[c.A.Meshes[0]].ID, c.A.Chip}, Node{m.graph.Meshes[c.B.Meshes[0]].ID, c.B.Chip}))
	}
	if shown := 32; len(names) > shown {
		names = append(names[:shown], fmt.Sprintf("and %d more", len(names)-shown))
	}
	var what string
	switch len(names) {
	case 1:
		what = fmt.Sprintf("the connection %s cannot hold", names[0])
	case 2:
		what = fmt.Sprintf("the connections %s cannot both hold", strings.Join(names, " and "))
	default:
		what = fmt.Sprintf("the connections %s cannot all hold", strings.Join(names, ", "))
	}
	findings := slices.DeleteFunc(slices.Clone(e.Findings), blamesShape)
	at := 0
	if errs, _ := splitErrors(findings); slices.ContainsFunc(errs, func(f Finding) bool { return len(f.Cables) > 0 }) {
		at = len(errs)
	}
	e.Findings = slices.Insert(findings, at, Finding{
		Severity: SeverityError, Code: codes.ConnectionUnmet, Message: what + " " + why})
	if e.Nearest != nil {
		e.Nearest.findings, e.report.Findings = e.Findings, e.Findings
	}
	return e
}
