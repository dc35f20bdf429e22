package fabric

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/internal/cabling"
	"github.com/weftfabric/weft/fabric/mgd"
	"github.com/weftfabric/weft/internal/planner/codes"
)

// survey lays a placement over a cluster, which may be a later and poorer one.
// Meshes are indexes into graph.Meshes.
type survey struct {
	*Placement
	*wiring
	at    [][]int // the cluster's chip for each mesh and logical chip, or gone
	owner []slot  // the reverse; an idle chip has mesh gone

	borders func() *borders
	// cablesOnly leaves out tt-metal's start-up rules, for a placement that only shows which cables are missing.
	cablesOnly bool
}

// slot is a logical chip by the index of its mesh.
type slot struct{ mesh, chip int }

// crossing is a live link between two meshes.
type crossing struct{ from, to slot }

func (p *Placement) survey(c *cluster.Cluster) (*survey, error) {
	if p == nil || p.graph == nil {
		return nil, errors.New("there is no placement to configure")
	}
	w, err := newWiring(c)
	if err != nil {
		return nil, err
	}
	if p.toHealth.on == c {
		w.repairs = p.toHealth
	}
	return newSurvey(p, w), nil
}

func newSurvey(p *Placement, w *wiring) *survey {
	s := &survey{Placement: p, wiring: w, at: make([][]int, len(p.chips)), owner: slices.Repeat([]slot{{gone, gone}}, len(w.cables))}
	s.borders = sync.OnceValue(s.assignPorts)
	for mesh, chips := range p.chips {
		s.at[mesh] = make([]int, len(chips))
		for logical, chip := range chips {
			s.at[mesh][logical] = gone
			if i, ok := w.byID[chip.UniqueID]; ok {
				s.at[mesh][logical], s.owner[i] = i, slot{mesh, logical}
			}
		}
	}
	return s
}

// live returns the links from one logical chip to another.
func (s *survey) live(a, b slot) []cable {
	return s.between(s.at[a.mesh][a.chip], s.at[b.mesh][b.chip])
}

// physical returns a chip as the surveyed cluster names it or, if it is gone, as it was placed.
func (s *survey) physical(x slot) cluster.Chip {
	if i := s.at[x.mesh][x.chip]; i != gone {
		return s.cluster.Chips[i]
	}
	return s.chips[x.mesh][x.chip]
}

// crossings returns the live links that count for a connection, from its end A to its end B.
func (s *survey) crossings(c mgd.Connection) (found []crossing) {
	inB := make(map[int]bool, len(c.B.Meshes))
	for _, mesh := range c.B.Meshes {
		inB[mesh] = true
	}
	for _, mesh := range c.A.Meshes {
		first, chips := 0, s.at[mesh]
		if c.A.Chip != mgd.AnyChip {
			first, chips = c.A.Chip, chips[c.A.Chip:c.A.Chip+1]
		}
		for offset, i := range chips {
			if i == gone {
				continue
			}
			for _, link := range s.cables[i] {
				if to := s.owner[link.peer]; inB[to.mesh] && (c.B.Chip == mgd.AnyChip || c.B.Chip == to.chip) {
					found = append(found, crossing{slot{mesh, first + offset}, to})
				}
			}
		}
	}
	return found
}

// planes returns the fewest links on any live pair of a mesh, or 0 if it has no such pair.
func (s *survey) planes(mesh int) (planes int) {
	for _, pair := range s.graph.Meshes[mesh].Pairs() {
		if have := len(s.live(slot{mesh, pair.A}, slot{mesh, pair.B})); have > 0 && (planes == 0 || have < planes) {
			planes = have
		}
	}
	return planes
}

// shortfalls applies the policy to every chip, pair and connection.
// A chip that is gone is one finding, and not one more for each of its pairs.
func (s *survey) shortfalls(at stage) (findings []Finding) {
	var defaulted []int
	namer := &cableNamer{survey: s, namedBy: map[cabling.Cable]string{}}
	for mesh := range s.graph.Meshes {
		m, before := &s.graph.Meshes[mesh], len(findings)
		for chip, i := range s.at[mesh] {
			if i == gone {
				end := s.chipEnd(slot{mesh, chip}, nil)
				findings = append(findings, Finding{
					Severity: severityOf(judge(m.Channels, 0, at)), Code: codes.ChipMissing, Between: []End{end},
					Message: fmt.Sprintf("%v is gone (%s)", end, m.Channels.Policy),
				})
			}
		}
		for _, pair := range m.Pairs() {
			if s.at[mesh][pair.A] != gone && s.at[mesh][pair.B] != gone {
				findings = namer.checkPair(findings, slot{mesh, pair.A}, slot{mesh, pair.B}, m.Channels, at)
			}
		}
		if m.Channels.Defaulted && !m.Switch && len(findings) > before {
			defaulted = append(defaulted, m.ID)
		}
	}
	for connection := range s.graph.Connections {
		findings = namer.checkConnection(findings, connection, at)
	}
	if len(defaulted) > 0 {
		findings = append(findings, Finding{Severity: SeverityWarning, Code: codes.DefaultPolicy, Message: fmt.Sprintf(
			"no channels.policy is given for mesh %s, so it is STRICT; recent tt-metal would assume RELAXED", listOf(defaulted))})
	}
	return findings
}

func (n *cableNamer) checkPair(findings []Finding, a, b slot, want mgd.Channels, at stage) []Finding {
	cables := n.live(a, b)
	if judge(want, len(cables), at) == Healthy {
		return findings
	}
	return append(findings, n.linksShort(n.chipEnd(a, cables), n.chipEnd(b, n.live(b, a)), want, len(cables), len(cables), at))
}

// describeEnd is [End.String] with the names that the cluster has for its hosts.
func (s *survey) describeEnd(e End) string { return e.describe(s.cluster.Hostname) }

func (s *survey) chipEnd(x slot, cables []cable) End {
	end := End{Mesh: s.graph.Meshes[x.mesh].ID, Site: s.site(x), LiveChannels: []int{}}
	for _, c := range cables {
		end.LiveChannels = append(end.LiveChannels, c.near)
	}
	return end
}

func (s *survey) connectionEnds(c mgd.Connection) (from, to End) {
	if c.A.Chip == mgd.AnyChip {
		return s.meshEnd(c.A), s.meshEnd(c.B)
	}
	a, b := slot{c.A.Meshes[0], c.A.Chip}, slot{c.B.Meshes[0], c.B.Chip}
	return s.chipEnd(a, s.live(a, b)), s.chipEnd(b, s.live(b, a))
}

func (s *survey) meshEnd(e mgd.End) End {
	end := End{Mesh: s.graph.Meshes[e.Meshes[0]].ID}
	for _, mesh := range e.Meshes {
		end.Meshes = append(end.Meshes, s.graph.Meshes[mesh].ID)
		for chip := range s.at[mesh] {
			end.Hosts = append(end.Hosts, s.physical(slot{mesh, chip}).Host)
		}
	}
	slices.Sort(end.Hosts)
	end.Hosts = slices.Clone(slices.Compact(end.Hosts))
	return end
}
