package fabric

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weftfabric/weft/fabric/internal/cabling"
	"github.com/weftfabric/weft/fabric/internal/startup"
	"github.com/weftfabric/weft/internal/planner/codes"
)

// brokenRules names what makes tt-metal abort whatever the policy. That fails mapping,
// and not configuring, since Weft's own fabric runs such a placement.
func (s *survey) brokenRules(at stage) []Finding {
	findings := slices.Concat(s.twoFaces(), s.cornersOff())
	for i := range findings {
		findings[i].Severity = SeverityWarning
		if at == mapping {
			findings[i].Severity = SeverityError
		}
	}
	return findings
}

// twoFaces gives a finding for each border that has such chips, and names the first of them and all cables whose lanes cross.
func (s *survey) twoFaces() (findings []Finding) {
	b := s.borders()
	for border, bundles := range b.bundles {
		all := slices.Collect(b.Faces(border, bundles))
		if len(all) == 0 {
			continue
		}
		side := all[0].Side
		first, second := b.ends(border, all[0].Bundles[0]), b.ends(border, all[0].Bundles[1])
		near, far := s.chipEnd(first[side], nil), [2]End{s.chipEnd(first[1-side], nil), s.chipEnd(second[1-side], nil)}
		why := fmt.Sprintf("both of host rank %d", far[0].HostRank)
		if far[0].HostRank != far[1].HostRank {
			why = fmt.Sprintf("both through port %v", all[0].Bundles[0].Directions[side])
		}
		f := Finding{Code: codes.TwoFaces, Between: []End{near}, Message: fmt.Sprintf(
			"%v has two faces: links to %v and to %v, %s; tt-metal aborts on that under either policy", near, far[0], far[1], why)}
		if len(all) > 1 {
			f.Message += fmt.Sprintf(" (and %d more between these meshes)", len(all)-1)
		}
		for _, cable := range s.crossedCables(border, all) {
			f.Cables = append(f.Cables, s.endsOf(cabling.Fault{Cable: cable})...)
			f.Message += fmt.Sprintf("; the lanes of the cable from %s to %s are crossed", s.describeSocket(cable[0]), s.describeSocket(cable[1]))
		}
		findings = append(findings, s.withPlaces(f))
	}
	return findings
}

// cornersOff gives a finding for each mesh of whole Galaxies that has no pinnings, and a corner elsewhere than tt-metal pins it.
func (s *survey) cornersOff() (findings []Finding) {
	kinds, _ := kindsOf(s.cluster.Chips, s.graph.Arch)
	for mesh, pinnings := range pinningsByMesh(s.graph) {
		off := slices.DeleteFunc(startup.Corners(&s.graph.Meshes[mesh]), func(chip int) bool {
			return s.at[mesh][chip] == gone || kindOf(s.cluster.Chips[s.at[mesh][chip]]).mayBeCorner()
		})
		if len(off) > 0 && len(resolvePins(pinnings, kinds).binding) == 0 {
			findings = append(findings, s.chipError(codes.CornerOff, slot{mesh, off[0]},
				"is a corner, and tt-metal pins the corners of a Galaxy mesh without pinnings to location %d; %d of the 4 are elsewhere", startup.CornerLocation, len(off)))
		}
	}
	return findings
}

// mayBeCorner is false only for a Galaxy's chip that is known to be elsewhere.
func (k chipKind) mayBeCorner() bool {
	return k.revision == "" || k.Location == 0 || k.Location == startup.CornerLocation
}

// wouldNotStart says why tt-metal would not, or might not, start a placement that works and has these findings.
func (s *survey) wouldNotStart(findings []Finding) []Finding {
	reasons := beyondTTMetal(findings)
	if len(reasons) > 0 || slices.ContainsFunc(findings, stopsLaunch) {
		return reasons
	}
	return s.failingMirror()
}

// beyondTTMetal says which of the shortfalls that the policy allows tt-metal would not start with.
func beyondTTMetal(shortfalls []Finding) (findings []Finding) {
	var dead, named, unlinked []string
	for _, f := range shortfalls {
		if f.Code != codes.ChipMissing && f.Code != codes.LinksShort {
			continue
		}
		var ends []string
		for _, end := range f.Between {
			ends = append(ends, end.name())
		}
		switch what := strings.Join(ends, " to "); {
		case f.Code == codes.ChipMissing, f.Have == 0 && f.Between[0].Mesh == f.Between[1].Mesh:
			dead = append(dead, what)
		case f.Between[0].Mesh != f.Between[1].Mesh && len(f.Between[0].Meshes) == 0:
			named = append(named, what)
		case f.Have == 0:
			unlinked = append(unlinked, what)
		}
	}
	for _, kind := range []struct {
		why   string
		parts []string
	}{
		{"it does not route round a dead pair or chip", dead},
		{"it needs every link of a connection that names chips, even under RELAXED", named},
		{"it aborts on a connection without links or, since September 2026, sends nothing over it", unlinked},
	} {
		if len(kind.parts) > 0 {
			findings = append(findings, notLaunchable(fmt.Sprintf("%s (%s)", kind.why, listOf(kind.parts))))
		}
	}
	return findings
}

func notLaunchable(why string) Finding {
	return Finding{Severity: SeverityWarning, Code: codes.NotLaunchable, Message: "tt-metal would not start the job: " + why}
}

// stopsLaunch reports whether a finding rules out a launch.
func stopsLaunch(f Finding) bool {
	return isError(f) || slices.Contains([]string{codes.NotLaunchable, codes.TwoFaces, codes.CornerOff, codes.BeyondTTMetal, codes.DevicesUnknown}, f.Code)
}
