package fabric

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weftfabric/weft/fabric/internal/startup"
	"github.com/weftfabric/weft/fabric/mgd"
	"github.com/weftfabric/weft/internal/planner/codes"
)

// borders is the live links between a placement's connected meshes, with the ports that tt-metal would give them.
type borders struct {
	*startup.Job
	bundles [][]startup.Bundle // by border
}

func (s *survey) assignPorts() *borders {
	b := &borders{Job: startup.NewJob(s.graph)}
	b.bundles = make([][]startup.Bundle, len(b.Borders))
	for i, from := range s.owner {
		for cables := s.cables[i]; from.mesh != gone && len(cables) > 0; {
			to, width := s.owner[cables[0].peer], len(s.between(i, cables[0].peer))
			if border, ok := b.Border(from.mesh, to.mesh); ok {
				b.bundles[border] = append(b.bundles[border], startup.Bundle{Chips: [2]int{from.chip, to.chip}, Width: width})
			}
			cables = cables[width:]
		}
	}
	b.Assign(b.bundles)
	return b
}

// ends returns the two chips of one of a border's bundles.
func (b *borders) ends(border int, bundle *startup.Bundle) [2]slot {
	meshes := b.Borders[border].Meshes
	return [2]slot{{meshes[0], bundle.Chips[0]}, {meshes[1], bundle.Chips[1]}}
}

// checkConnection applies the policy to the links of a connection that get a port.
func (n *cableNamer) checkConnection(findings []Finding, connection int, at stage) []Finding {
	c := n.graph.Connections[connection]
	live := len(n.crossings(c))
	have := live
	if !n.cablesOnly && n.borders().BorderOf[connection] != startup.NoBorder {
		have = startup.Resolved(n.borders().Serving(connection, n.borders().bundles))
	}
	if judge(c.Channels, have, at) == Healthy {
		return findings
	}
	a, b := n.connectionEnds(c)
	findings = append(findings, n.linksShort(a, b, c.Channels, live, have, at))
	if have < live {
		findings = append(findings, n.noPort(connection))
	}
	return findings
}

// noPort says why the bundles of a connection that is short got no port, and names the first.
func (s *survey) noPort(connection int) Finding {
	b := s.borders()
	border := b.BorderOf[connection]
	refused := slices.DeleteFunc(slices.Clone(b.Serving(connection, b.bundles)), func(x startup.Bundle) bool { return x.Links == x.Width })
	first := &refused[max(0, slices.IndexFunc(refused, func(x startup.Bundle) bool { return x.Refusal != startup.NotRefused }))]
	ends := b.ends(border, first)
	from, to := s.chipEnd(ends[0], s.live(ends[0], ends[1])), s.chipEnd(ends[1], s.live(ends[1], ends[0]))
	var why string
	switch first.Refusal {
	case startup.TooWide:
		why = fmt.Sprintf("they are never split, and the ports of both are too narrow: %s has %s and %s has %s, of %s each, which is the count of the first mesh descriptor",
			from.name(), s.listPorts(border, ends[0], false), to.name(), s.listPorts(border, ends[1], false), plural(b.Lanes, "lane"))
	case startup.PortsFull:
		rule := "a port serves one mesh, and a link is Z at both ends or at neither"
		if b.Borders[border].OnlyZ {
			rule = "a port serves one mesh, and assign_z_direction allows only Z"
		}
		why = fmt.Sprintf("%s has %s, and %s has %s; %s", from.name(), s.listPorts(border, ends[0], true), to.name(), s.listPorts(border, ends[1], true), rule)
	case startup.NotRefused:
		why = fmt.Sprintf("tt-metal adds up the counts that name %s, and gave them to its other links first", from.name())
	}
	message := fmt.Sprintf("no port takes %s from %v to %v: %s", plural(first.Width-first.Links, "link"), from, to, why)
	if len(refused) > 1 {
		message += fmt.Sprintf(" (and %s of these meshes)", plural(len(refused)-1, "more pair"))
	}
	return Finding{Severity: SeverityWarning, Code: codes.NoPort, Message: message, Between: []End{from, to}}
}

// listPorts words the ports that a chip could use at a border, as in "ports W (taken by mesh 2) and Z (free)".
func (s *survey) listPorts(border int, x slot, withUse bool) string {
	b := s.borders()
	var words []string
	for d := startup.North; d <= startup.Z; d++ {
		if !b.Ports(x.mesh, x.chip).Has(d) || b.Borders[border].OnlyZ && d != startup.Z {
			continue
		}
		switch peer, inUse := b.Peer(x.mesh, x.chip, d); {
		case !withUse:
			words = append(words, d.String())
		case inUse:
			words = append(words, fmt.Sprintf("%v (taken by mesh %d)", d, s.graph.Meshes[peer].ID))
		default:
			words = append(words, fmt.Sprintf("%v (free)", d))
		}
	}
	switch len(words) {
	case 0:
		return "no such port"
	case 1:
		return "port " + words[0]
	}
	return "ports " + strings.Join(words, ", ")
}

// tooFewPorts names the meshes whose connections take more ports than they have, on any cluster.
func tooFewPorts(g *mgd.Graph) (findings []Finding) {
	if len(g.Connections) == 0 {
		return nil
	}
	job := startup.NewJob(g)
	type need struct{ all, z int }
	needs, byBorder := make([]need, len(g.Meshes)), make([]int, len(job.Borders))
	for i, c := range g.Connections {
		if border := job.BorderOf[i]; border != startup.NoBorder {
			byBorder[border] = max(byBorder[border], job.FewestPorts(c.Channels.Count))
		}
	}
	for border, b := range job.Borders {
		for _, mesh := range b.Meshes {
			needs[mesh].all += byBorder[border]
			if b.OnlyZ {
				needs[mesh].z += byBorder[border]
			}
		}
	}
	for mesh, want := range needs {
		var have need
		for chip := range g.Meshes[mesh].Chips() {
			have.all, have.z = have.all+job.Ports(mesh, chip).Len(), have.z+(job.Ports(mesh, chip)&^startup.Compass).Len()
		}
		f, noun, which := Finding{Severity: SeverityWarning, Code: codes.TooFewPorts, Want: want.all, Have: have.all}, "port", ""
		if want.z > have.z {
			f.Want, f.Have, noun, which = want.z, have.z, "Z port", " with assign_z_direction"
		}
		if f.Want > f.Have {
			f.Message = fmt.Sprintf("mesh %d has %s of %s for other meshes, and its connections%s take %d, so no cluster gives them all their links",
				g.Meshes[mesh].ID, plural(f.Have, noun), plural(job.Lanes, "lane"), which, f.Want)
			findings = append(findings, f)
		}
	}
	return findings
}
