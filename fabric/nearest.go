package fabric

import (
	"context"
	"errors"
	"slices"

	"github.com/weftfabric/weft/fabric/internal/cabling"
	"github.com/weftfabric/weft/fabric/internal/search"
	"github.com/weftfabric/weft/internal/planner/codes"
)

// overFaults returns a failed placement that lacks only links which are certainly missing, or nil.
func (m *mapper) overFaults(ctx context.Context, mender *mender) *survey {
	if len(m.panel().Faults) == 0 {
		return nil
	}
	if found := mender.place(ctx); found != nil {
		if s, err := m.shortOfLinks(found); err == nil {
			return s
		}
	}
	return nil
}

// whereExpected returns the job where it would start on the expected cluster, if it lacks links there, and else nil.
func (m *mapper) whereExpected(ctx context.Context) *survey {
	if m.cluster.Expected == nil {
		return nil
	}
	return m.overFaults(ctx, m.newMender(m.problemUnder(allRules)))
}

// cablesBehindRules warns of the links that a job lacks where it would keep the start-up rules, if they are
// proven to be down or, for the corners, few. The findings are those of the placement that breaks the rules.
func (m *mapper) cablesBehindRules(ctx context.Context, findings []Finding) (behind []Finding) {
	if m.cluster.Expected != nil {
		return nil
	}
	s := m.overFaults(ctx, m.newMender(m.problemUnder(allRules)))
	if s == nil && slices.ContainsFunc(findings, func(f Finding) bool { return f.Code == codes.CornerOff }) {
		s, _ = m.nearest(ctx, m.newMender(m.problemUnder(rules{corners: true})), false)
		if s != nil && (len(s.deadPairs()) > fewCables || slices.ContainsFunc(s.deadPairs(), deadPair.impossible)) {
			return nil
		}
	}
	if s == nil {
		return nil
	}
	for _, f := range s.findings {
		if f.Code == codes.LinksShort && isError(f) {
			behind = append(behind, Finding{Severity: SeverityWarning, Code: codes.CableMissing, Cables: f.Cables,
				Message: "another placement lacks only links: " + f.Message})
		}
	}
	return behind
}

// nearest returns a placement that lacks few links, or nil. It prefers one that cables
// in empty ports could mend. As a last resort it may drop the pinnings.
func (m *mapper) nearest(ctx context.Context, mender *mender, mayUnpin bool) (*survey, error) {
	var enough []cabling.Vacancy
	if enough, m.repairs = mender.singles(ctx); len(enough) > 0 {
		if found := mender.place(ctx, enough[0]); found != nil {
			return m.shortOfLinks(found)
		}
	}
	m.addSkeletons(mender.problem)
	found, _ := search.Nearest(ctx, mender.problem)
	var s *survey
	if found != nil {
		var err error
		if s, err = m.shortOfLinks(found); err != nil {
			return nil, err
		}
	}
	if several := mender.several(ctx, s); several != nil {
		if mended := mender.place(ctx, several...); mended != nil {
			m.repairs = mender.substitutes(ctx, several)
			return m.shortOfLinks(mended)
		}
	}
	if s == nil && mayUnpin && len(m.graph.Pinnings) > 0 {
		unpinned := m.problem(make([]meshPins, len(m.pins)))
		m.addSkeletons(unpinned)
		if found, _ := search.Nearest(ctx, unpinned); found != nil {
			return m.verified(found, codes.LinksShort, codes.PinningUnmet)
		}
	}
	return s, nil
}

// shortOfLinks surveys a placement for a problem that has no solution even without the start-up rules.
func (m *mapper) shortOfLinks(found search.Placement) (*survey, error) {
	return mustFail(m.verified(found, codes.LinksShort))
}

// mustFail passes on the survey of a placement for a problem that has no solution. One that works is a fault of the search.
func mustFail(s *survey, err error) (*survey, error) {
	if err == nil && statusOf(s.findings) != Failed {
		return nil, searchFault(errors.New("a placement was ruled out, and then found"))
	}
	return s, err
}
