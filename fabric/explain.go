package fabric

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weftfabric/weft/fabric/internal/search"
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
		return []Finding{{Severity: SeverityError, Code: codeArchMismatch, Message: fmt.Sprintf(
			"the descriptor asks for %s chips, and the cluster's are %s", g.Arch, strings.Join(slices.Sorted(maps.Keys(archs)), " and "))}}
	}
	if have < want {
		message := fmt.Sprintf("the descriptor needs %s, and the cluster has %d", plural(want, "chip"), have)
		if have < len(all) {
			message += fmt.Sprintf(" that are %s", g.Arch)
		}
		return []Finding{{Severity: SeverityError, Code: codeTooFewChips, Message: message, Want: want, Have: have}}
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
			return []Finding{{Severity: SeverityError, Code: codeHostTooSmall, Want: want, Have: have, Message: fmt.Sprintf(
				"host_topology makes %s of %d or more chips, each within one host, and the hosts have room for %d; the largest has %s",
				plural(want, "host rank"), size, have, plural(largest, "chip"))}}
		}
	}
	return nil
}

// explain says why a problem has no solution. If ctx ends meanwhile, some reasons are left out.
func (m *mapper) explain(ctx context.Context, problem *search.Problem) error {
	reasons := m.blamePins(ctx)
	hints := m.blameHosts(ctx)
	m.addSkeletons(problem)
	found, valid := search.Nearest(ctx, problem)
	if valid {
		return searchFault(errors.New("a placement was ruled out, and then found"))
	}
	excused := []string{CodeLinksShort}
	if found == nil && len(reasons) == 0 && len(m.graph.Pinnings) > 0 {
		excused = append(excused, codePinning)
		problem = m.problem(make([]meshPins, len(m.pins)))
		m.addSkeletons(problem)
		found, _ = search.Nearest(ctx, problem)
	}
	if found == nil {
		if len(reasons) == 0 {
			message := "no placement has the links needed, and no near one was found"
			if ctx.Err() != nil {
				message += " before the time ran out"
			}
			reasons = []Finding{{Severity: SeverityError, Code: codeNoPlacement, Message: message}}
		}
		return m.noFit(append(reasons, hints...), nil)
	}
	s, err := m.verified(found, excused...)
	if err != nil {
		return err
	}
	return m.noFit(slices.Concat(reasons, s.findings, hints), s)
}

// blameHosts says so if the links are all there, but not on the hosts that host_topology wants.
func (m *mapper) blameHosts(ctx context.Context) []Finding {
	if slices.Max(m.hardware.Host) == 0 {
		return nil
	}
	oneHost := m.problem(m.pins)
	oneHost.Host = make([]int, len(oneHost.Host))
	if search.Probe(ctx, oneHost) != search.Fits {
		return nil
	}
	return []Finding{{Severity: SeverityWarning, Code: codeHostTopology,
		Message: "the descriptor would fit if a host rank could span hosts; check that host_topology cuts each mesh as the hosts do"}}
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
		reasons = append(reasons, Finding{Severity: SeverityError, Code: codePinning,
			Message: fmt.Sprintf("%s cannot be met%s; without pinnings the descriptor fits", p.describe(m.graph), company)})
	}
	return reasons
}

// noFit puts errors first, and adds the warnings about the inputs. There may be no nearest placement.
func (m *mapper) noFit(findings []Finding, nearest *survey) *NoFitError {
	reasons, warnings := splitErrors(findings)
	e := &NoFitError{Findings: slices.Concat(reasons, warnings, inputFindings(m.graph, m.cluster))}
	if nearest != nil {
		nearest.findings = e.Findings
		e.Nearest, e.report = nearest.Placement, nearest.report(e.Findings)
	}
	return e
}
