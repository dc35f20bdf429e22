package fabric

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weftfabric/weft/fabric/internal/search"
	"github.com/weftfabric/weft/fabric/mgd"
	"github.com/weftfabric/weft/internal/planner/codes"
)

// plainReasons returns why nothing can fit, where counting is enough to tell.
func (m *mapper) plainReasons() (reasons []Finding) {
	g, all := m.graph, m.cluster.Chips
	want, have := g.Chips(), len(m.chips)
	if have == 0 && len(all) > 0 {
		archs := map[string]bool{}
		for _, chip := range all {
			archs[chip.Arch] = true
		}
		return []Finding{{Severity: SeverityError, Code: codes.ArchMismatch, Message: fmt.Sprintf(
			"the descriptor asks for %s chips, and the cluster's are %s", g.Arch, strings.Join(slices.Sorted(maps.Keys(archs)), " and "))}}
	}
	if have < want {
		message := fmt.Sprintf("the descriptor needs %s, and the cluster has %d", plural(want, "chip"), have)
		if have < len(all) {
			message += fmt.Sprintf(" that are %s", g.Arch)
		}
		if excluded := m.excluded(); excluded != "" {
			message += " without " + excluded
		}
		return []Finding{{Severity: SeverityError, Code: codes.TooFewChips, Message: message, Want: want, Have: have}}
	}
	reasons = m.smallHosts()
	for i := range m.pins {
		if m.pins[i].vanished() {
			reasons = append(reasons, m.pins[i].absentFindings(g)...)
		}
	}
	return reasons
}

// smallHosts checks, for each size of host rank, that the hosts hold all ranks of that size or more.
func (m *mapper) smallHosts() []Finding {
	hostSizes := map[int]int{}
	for _, host := range m.hardware.Host {
		hostSizes[host]++
	}
	ranks := map[int]int{}
	for _, mesh := range m.graph.Meshes {
		n := mesh.HostRows * mesh.HostCols
		ranks[mesh.Chips()/n] += n
	}
	want := 0
	for _, size := range slices.Backward(slices.Sorted(maps.Keys(ranks))) {
		want += ranks[size]
		have, largest := 0, 0
		for _, chips := range hostSizes {
			have, largest = have+chips/size, max(largest, chips)
		}
		if have < want {
			room := fmt.Sprint(have)
			if excluded := m.excluded(); excluded != "" {
				room += " without " + excluded
			}
			return []Finding{{Severity: SeverityError, Code: codes.HostTooSmall, Want: want, Have: have, Message: fmt.Sprintf(
				"host_topology makes %s of %d or more chips, each within one host, and the hosts have room for %s; the largest has %s",
				plural(want, "host rank"), size, room, plural(largest, "chip"))}}
		}
	}
	return nil
}

// explain says why a problem has no solution. If ctx ends meanwhile, some reasons are left out.
func (m *mapper) explain(ctx context.Context, problem *search.Problem) error {
	mender := m.newMender(problem)
	if s := m.overFaults(ctx, mender); s != nil {
		return m.noFit(s.findings, s)
	}
	pins := m.blamePins(ctx)
	hints := slices.Concat(m.blameExclusion(ctx), m.blameHosts(ctx))
	s, err := m.nearest(ctx, mender, len(pins) == 0)
	switch {
	case err != nil:
		return err
	case s != nil:
		return m.judgeNearest(ctx, s, pins, hints)
	case len(pins)+len(hints) > 0:
		return m.noFit(asCause(pins, hints), nil)
	}
	message := "no placement has the links needed, and no near one was found"
	if ctx.Err() != nil {
		message += " before the time ran out"
	}
	return m.noFit([]Finding{{Severity: SeverityError, Code: codes.NoPlacement, Message: message}}, nil)
}

// judgeNearest reports the nearest placement only if cables could mend it. One that
// was forced into the wrong place lacks links that never were, and would hide the cause.
func (m *mapper) judgeNearest(ctx context.Context, s *survey, pins, hints []Finding) error {
	dead := s.deadPairs()
	var causes []Finding
	if len(pins)+len(hints) == 0 {
		causes = m.blameShape(ctx, dead)
	} else if unproven := count(dead, deadPair.unproven); unproven > fewCables || slices.ContainsFunc(dead, deadPair.impossible) || unproven > 0 && m.panel().Expected {
		causes = asCause(pins, hints)
	}
	if len(causes) == 0 {
		return m.noFit(slices.Concat(pins, s.blameParts(dead), s.findings, hints), s)
	}
	for _, d := range dead {
		if d.ofChips && !d.unproven() { // a fault wherever the mesh lies
			causes = append(causes, s.findings[d.finding])
		}
	}
	return m.noFit(causes, nil)
}

// asCause makes an error of the first hint, unless pinnings are to blame.
func asCause(pins, hints []Finding) []Finding {
	causes := slices.Concat(pins, hints)
	causes[0].Severity = SeverityError
	return causes
}

// excluded names the hosts and chips that were taken out of the cluster, or is "".
func (m *mapper) excluded() string {
	whole := m.cluster.Whole
	if whole == nil {
		return ""
	}
	left := map[string]bool{}
	for _, chip := range m.cluster.Chips {
		left[chip.Host] = true
	}
	var names []string
	for _, chip := range whole.Chips {
		if _, kept := m.byID[chip.UniqueID]; kept {
			continue
		}
		name := m.cluster.Hostname(chip.Host)
		if left[chip.Host] {
			name += fmt.Sprintf(":%d", chip.ID)
		}
		names = append(names, name)
	}
	if len(names) == 0 {
		return ""
	}
	slices.Sort(names)
	return "the excluded " + listOf(slices.Compact(names))
}

// blameExclusion says so if the descriptor fits the cluster as it was captured.
func (m *mapper) blameExclusion(ctx context.Context) []Finding {
	excluded := m.excluded()
	if excluded == "" {
		return nil
	}
	w, err := newWiring(m.cluster.Whole)
	if err != nil {
		return nil
	}
	whole := newMapper(m.graph, w)
	if len(whole.plainReasons()) > 0 || search.Probe(ctx, whole.problem(whole.pins)) != search.Fits {
		return nil
	}
	return []Finding{{Severity: SeverityWarning, Code: codes.HostExcluded, Message: "the descriptor fits the whole cluster, but not without " + excluded}}
}

// blameHosts says so if the links are all there, but not on the hosts that host_topology wants.
func (m *mapper) blameHosts(ctx context.Context) []Finding {
	if slices.Max(m.hardware.Host) == 0 || search.Probe(ctx, onOneHost(m.problem(m.pins))) != search.Fits {
		return nil
	}
	message := "the descriptor would fit if a host rank could span hosts; check that host_topology cuts each mesh as the hosts do"
	if mesh := m.graph.Meshes[0]; len(m.graph.Meshes) == 1 && len(m.graph.Pinnings) == 0 {
		ranks := mesh.HostRows * mesh.HostCols
		for rows, probes := ranks, 3; rows > 0 && probes > 0; rows-- {
			other := mesh
			other.HostRows, other.HostCols = rows, ranks/rows
			if ranks%rows != 0 || rows == mesh.HostRows || mesh.Rows%rows != 0 || mesh.Cols%other.HostCols != 0 {
				continue
			}
			probes--
			if search.Probe(ctx, m.problemOf(other)) == search.Fits {
				message += fmt.Sprintf(": dims [%d, %d] fits, and [%d, %d] does not", rows, other.HostCols, mesh.HostRows, mesh.HostCols)
				break
			}
		}
	}
	return []Finding{{Severity: SeverityWarning, Code: codes.HostTopology, Message: message}}
}

// problemOf states a descriptor of one mesh on the same cluster.
func (m *mapper) problemOf(mesh mgd.Mesh) *search.Problem {
	other := newMapper(&mgd.Graph{Arch: m.graph.Arch, Meshes: []mgd.Mesh{mesh}}, m.wiring)
	return other.problem(other.pins)
}

func onOneHost(p *search.Problem) *search.Problem {
	p.Host = make([]int, len(p.Host))
	return p
}

// blamePins names pinnings that no placement can keep, if the descriptor fits without any.
func (m *mapper) blamePins(ctx context.Context) (reasons []Finding) {
	var suspects []pin
	for i := range m.pins {
		suspects = append(suspects, m.pins[i].binding...)
	}
	verdictWith := func(kept []pin) search.Verdict {
		pins := make([]meshPins, len(m.pins))
		for _, p := range kept {
			pins[p.Mesh].bind(p)
		}
		return search.Probe(ctx, m.problem(pins))
	}
	if len(suspects) == 0 || verdictWith(nil) != search.Fits {
		return nil
	}
	// Drop each pinning that the failure does not need. Alternative layouts are kept or dropped as one.
	const maxProbes, maxUndecided = 32, 2
	undecided := 0
	for i, probes := len(suspects)-1, 0; i >= 0 && probes < maxProbes && undecided < maxUndecided && len(suspects) > 1; i, probes = i-1, probes+1 {
		if m.pins[suspects[i].Mesh].alternatives {
			continue
		}
		fewer := slices.Delete(slices.Clone(suspects), i, i+1)
		switch verdictWith(fewer) {
		case search.Fits: // this pinning is part of the conflict
		case search.NoFit:
			suspects = fewer
		case search.Undecided:
			undecided++
		}
	}
	company := ""
	if len(suspects) > 1 {
		company = " together with the " + plural(len(suspects)-1, "other") + " named"
	}
	for _, p := range suspects {
		reasons = append(reasons, Finding{Severity: SeverityError, Code: codes.PinningUnmet,
			Message: fmt.Sprintf("%s cannot be met%s; without pinnings the descriptor fits", p.describe(m.graph), company)})
	}
	return reasons
}

// noFit puts errors first, and adds the warnings about the inputs. There may be no nearest placement.
func (m *mapper) noFit(findings []Finding, nearest *survey) *NoFitError {
	reasons, warnings := splitErrors(findings)
	e := &NoFitError{Findings: slices.Concat(reasons, warnings, m.otherMissingCables(findings), inputFindings(m.graph, m.cluster))}
	if nearest != nil {
		nearest.findings = e.Findings
		e.Nearest, e.report = nearest.Placement, nearest.report(e.Findings)
	}
	return e
}
