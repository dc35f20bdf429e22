package fabric

import (
	"fmt"
	"slices"

	"github.com/weftfabric/weft/internal/planner/codes"
)

// verify checks a placement against the descriptor and the cluster, and returns all its
// findings. It uses nothing of the search: a fault there must not become a wrong answer.
// The error is for a placement that is not even whole.
func (s *survey) verify() ([]Finding, error) {
	if len(s.at) != len(s.graph.Meshes) {
		return nil, fmt.Errorf("%d of %d meshes are placed", len(s.at), len(s.graph.Meshes))
	}
	for mesh, chips := range s.at {
		m := &s.graph.Meshes[mesh]
		if len(chips) != m.Chips() {
			return nil, fmt.Errorf("%d of the %d chips of mesh %d are placed", len(chips), m.Chips(), m.ID)
		}
		for chip, i := range chips {
			if i == gone || s.owner[i] != (slot{mesh, chip}) {
				return nil, fmt.Errorf("%v has no chip of its own", Node{m.ID, chip})
			}
		}
	}
	findings := append(s.misplacements(), s.shortfalls(mapping)...)
	if !s.cablesOnly {
		findings = append(findings, s.brokenRules(mapping)...)
	}
	return findings, nil
}

// misplacements checks all but links: the architecture, host ranks and pinnings.
// Chips that are gone break none of these.
func (s *survey) misplacements() (findings []Finding) {
	var kinds []chipKind
	var kindIndex map[chipKind]int
	if len(s.graph.Pinnings) > 0 {
		kinds, kindIndex = kindsOf(s.cluster.Chips, s.graph.Arch)
	}
	wrongArch := func(i int) bool { return i != gone && s.cluster.Chips[i].Arch != s.graph.Arch }
	for mesh, pinnings := range pinningsByMesh(s.graph) {
		if chip := slices.IndexFunc(s.at[mesh], wrongArch); chip >= 0 {
			x := slot{mesh, chip}
			findings = append(findings, s.chipError(codes.ArchMismatch, x, "is %s, and the descriptor asks for %s", s.physical(x).Arch, s.graph.Arch))
			continue
		}
		findings = append(findings, s.splitRanks(mesh)...)
		pins := resolvePins(pinnings, kinds)
		// Where chips are gone, their positions may have gone with them.
		if whole := !slices.Contains(s.at[mesh], gone); whole || !pins.vanished() && !pins.alternatives {
			findings = append(findings, s.brokenPins(mesh, s.at[mesh], &pins, kindIndex)...)
			if whole {
				findings = append(findings, pins.absentFindings(s.graph)...)
			}
		}
	}
	return findings
}

func (s *survey) chipError(code string, x slot, format string, args ...any) Finding {
	end := s.chipEnd(x, nil)
	return Finding{Severity: SeverityError, Code: code, Between: []End{end}, Message: fmt.Sprintf("%v %s", end, fmt.Sprintf(format, args...))}
}

func (s *survey) splitRanks(mesh int) (findings []Finding) {
	m := &s.graph.Meshes[mesh]
	hosts, split := map[int]string{}, map[int]bool{}
	for chip, i := range s.at[mesh] {
		if i == gone {
			continue
		}
		rank, host := m.Rank(chip), s.cluster.Chips[i].Host
		if first, known := hosts[rank]; !known {
			hosts[rank] = host
		} else if host != first && !split[rank] {
			split[rank] = true
			findings = append(findings, s.chipError(codes.HostRankSplit, slot{mesh, chip}, "belongs to host rank %d, which also has chips on %s", rank, s.cluster.Hostname(first)))
		}
	}
	return findings
}

// brokenPins checks a mesh that lies on the given chips.
func (s *survey) brokenPins(mesh int, at []int, pins *meshPins, kindIndex map[chipKind]int) (findings []Finding) {
	kindAt := func(i int) int { return kindIndex[kindOf(s.cluster.Chips[i])] }
	anyBinds := false
	for _, p := range pins.binding {
		if pins.alternatives && !slices.ContainsFunc(at, func(i int) bool { return p.listed[kindAt(i)] }) {
			continue
		}
		anyBinds = true
		for _, chip := range p.Chips {
			if i := at[chip]; i != gone && !p.allowed[kindAt(i)] {
				findings = append(findings, s.chipError(codes.PinningUnmet, slot{mesh, chip}, "breaks %s", p.describe(s.graph)))
				break
			}
		}
	}
	if pins.alternatives && !anyBinds {
		findings = append(findings, Finding{Severity: SeverityError, Code: codes.PinningUnmet,
			Message: fmt.Sprintf("mesh %d covers no position that its pinnings name", s.graph.Meshes[mesh].ID)})
	}
	return findings
}
