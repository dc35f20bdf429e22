package fabric

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/weftfabric/weft/fabric/internal/search"
	"github.com/weftfabric/weft/internal/planner/card"
	"github.com/weftfabric/weft/internal/planner/codes"
)

// hostRank is the chips that one process gets.
type hostRank struct {
	mesh, rank int
	chips      []int // in the cluster; some may be gone
}

func (s *survey) hostRanks() (ranks []hostRank) {
	for mesh := range s.graph.Meshes {
		m, first := &s.graph.Meshes[mesh], len(ranks)
		for rank := range m.HostRows * m.HostCols {
			ranks = append(ranks, hostRank{mesh: mesh, rank: rank})
		}
		for chip, i := range s.at[mesh] {
			rank := &ranks[first+m.Rank(chip)]
			rank.chips = append(rank.chips, i)
		}
	}
	return ranks
}

// launchWarnings names the host ranks that do not sit as tt-metal would have them.
// Chips that are gone are not held against a rank.
func (s *survey) launchWarnings() (findings []Finding) {
	var sharing []string
	mates := card.Mates(s.cluster.Chips)
	for _, rank := range s.hostRanks() {
		live := slices.DeleteFunc(slices.Clone(rank.chips), func(i int) bool { return i == gone })
		warn := func(code string, chip int, fault string) {
			if fault != "" {
				end := s.chipEnd(s.owner[chip], nil)
				findings = append(findings, Finding{Severity: SeverityWarning, Code: code, Between: []End{end},
					Message: fmt.Sprintf("mesh %d host rank %d, on %s, %s", end.Mesh, rank.rank, end.Hostname, fault)})
			}
		}
		if len(live) > 0 {
			warn(codes.RankOffGroup, live[0], s.offGroup(rank.mesh, live))
			chip, fault := s.splitBoard(rank, live, mates)
			warn(codes.BoardSplit, chip, fault)
			if fault != "" && s.owner[mates[chip]].mesh != gone {
				sharing = append(sharing, fmt.Sprintf("mesh %d host rank %d", s.graph.Meshes[rank.mesh].ID, rank.rank))
			}
		}
	}
	if len(sharing) > 0 {
		findings = append(findings, notLaunchable(fmt.Sprintf("a process gets whole boards, and some ranks share one (%s)", listOf(sharing))))
	}
	return findings
}

// offGroup says how a rank's chips fail tt-metal's layout test, or nothing if they pass.
func (s *survey) offGroup(mesh int, chips []int) string {
	m := &s.graph.Meshes[mesh]
	rules := trayRules[rankShape(m)]
	var set uint32
	for _, i := range chips {
		bit := kindOf(s.cluster.Chips[i]).bit()
		if bit == 0 || rules == nil {
			return ""
		}
		set |= bit
	}
	if slices.ContainsFunc(trayGroups(rules, s.cluster.Chips[chips[0]].Revision), func(group uint32) bool { return set&^group == 0 }) {
		return ""
	}
	var has, wants []string
	most := 0
	for tray := range galaxyTrays {
		if n := bits.OnesCount32(set >> (tray * trayChips) & wholeTray); n > 0 {
			has, most = append(has, fmt.Sprintf("%d in tray %d", n, tray+1)), max(most, n)
		}
	}
	if maySplit(m) {
		if most <= m.Chips()/galaxyTrays {
			return ""
		}
		rules = append(slices.Clone(rules), splitRule)
	}
	for _, rule := range rules {
		wants = append(wants, rule.wording)
	}
	return fmt.Sprintf("fails tt-metal's layout test: a %dx%d rank must be %s, and its chips are %s",
		m.Rows/m.HostRows, m.Cols/m.HostCols, strings.Join(wants, " or "), strings.Join(has, ", "))
}

// splitBoard returns a chip of a rank whose mate is not in the rank, and says why that matters.
// A rank of an odd size cannot help leaving one mate idle.
func (s *survey) splitBoard(rank hostRank, live, mates []int) (chip int, fault string) {
	var halves []int
	for _, i := range live {
		mate, other := s.cluster.Chips[mates[i]], s.owner[mates[i]]
		if other.mesh == gone {
			halves = append(halves, i)
			continue
		}
		if m := &s.graph.Meshes[other.mesh]; other.mesh != rank.mesh || m.Rank(other.chip) != rank.rank {
			return i, fmt.Sprintf("shares the board of chips %d and %d with mesh %d host rank %d; a process gets whole boards, so this cannot be launched",
				s.cluster.Chips[i].ID, mate.ID, m.ID, m.Rank(other.chip))
		}
	}
	if len(halves) > len(rank.chips)%2 {
		return halves[0], fmt.Sprintf("has half of %s; a process gets whole boards, so it will see chips that are not its own", plural(len(halves), "board"))
	}
	return gone, ""
}

// doubts says what the search has not ruled out, for a placement that is degraded.
func doubts(proof search.Proof) []Finding {
	message := `"degraded" is not proven to be the best: the search neither found a healthy placement nor ruled one out`
	switch proof {
	case search.NoneBetter:
		return nil
	case search.NoneHealthy:
		message = "this placement is not proven to be the best: none as launchable is healthy, but one may need fewer hosts or lack fewer links"
	case search.Unproven:
	}
	return []Finding{{Severity: SeverityWarning, Code: codes.NotProvenBest, Message: message}}
}
