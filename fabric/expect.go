package fabric

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/internal/cabling"
	"github.com/weftfabric/weft/fabric/internal/match"
	"github.com/weftfabric/weft/internal/planner/codes"
)

// Expect returns a copy of c that knows how it should be cabled: as in a plan, or in an earlier capture.
// [Map] and [Configure] then name the cables that are expected and not live, and infer none. Hosts gain
// the names and places that a descriptor gives them. Call it before [cluster.Cluster.Exclude].
//
// It fails if the two clusters have no host in common.
func Expect(c, expected *cluster.Cluster) (*cluster.Cluster, error) {
	want, have, err := match.Clusters(expected, c)
	if err != nil {
		return nil, err
	}
	if len(have.HostTwin) == 0 {
		return nil, fmt.Errorf("none of the expected hosts (%s) is in the cluster (%s), by its chips or by name", hostnames(expected), hostnames(c))
	}
	if !slices.ContainsFunc(have.Twin, func(twin int) bool { return twin != match.None }) {
		return nil, errors.New("the expected hosts have other kinds of boards than the cluster's of the same names")
	}
	known := have.Cluster
	known.Expected = []cluster.LooseLink{}
	for _, link := range want.Links {
		if a, b := want.Twin[link.A.Chip], want.Twin[link.B.Chip]; a != match.None && b != match.None {
			known.Expected = append(known.Expected, cluster.LooseLink{
				Chip: known.Chips[a].UniqueID, Channel: link.A.Channel, FarChip: known.Chips[b].UniqueID, FarChannel: link.B.Channel})
		}
	}
	// A misspelt field of the plan may hold cables, which would then go unchecked.
	skipped := slices.DeleteFunc(slices.Clone(expected.Warnings), func(w cluster.Warning) bool { return w.Code != codes.UnknownField })
	known.Warnings = slices.Concat(c.Warnings, skipped,
		unmatched(want, "expected and not in the cluster"), unmatched(have, "in the cluster and not expected"))
	return known, nil
}

func hostnames(c *cluster.Cluster) string {
	hosts := c.Hosts()
	for i, host := range hosts {
		hosts[i] = c.Hostname(host)
	}
	return listOf(hosts)
}

// unmatched warns of each host that has chips which the other side lacks.
func unmatched(s *match.Side, what string) (warnings []cluster.Warning) {
	for _, host := range s.Hosts() {
		lone := slices.DeleteFunc(slices.Clone(s.ChipsOf[host]), func(chip int) bool { return s.Twin[chip] != match.None })
		if len(lone) == 0 {
			continue
		}
		subject := s.Label(host)
		if len(lone) < len(s.ChipsOf[host]) {
			layout, chips := cabling.NewLayout(s.Cluster), make([]string, len(lone))
			for i, chip := range lone {
				chips[i] = cabling.OnHost(layout.Chip(chip).End())
			}
			subject += " " + listOf(chips)
		}
		warnings = append(warnings, cluster.Warning{Code: codes.NotCompared, File: s.Files[host],
			Message: fmt.Sprintf("%s: %s, so no cable there is checked", subject, what)})
	}
	return warnings
}

// MissingCables warns of each cable that lacks links which [Expect] has given c. It needs no
// placement, and so serves where [Map] is undecided. Map and [Configure] name these cables themselves.
func MissingCables(c *cluster.Cluster) ([]Finding, error) {
	w, err := newWiring(c)
	if err != nil {
		return nil, err
	}
	return w.otherMissingCables(nil), nil
}

// otherMissingCables warns of the expected cables that lack links, and that none of some findings names.
func (w *wiring) otherMissingCables(findings []Finding) (others []Finding) {
	if w.cluster.Expected == nil {
		return nil
	}
	named := map[cabling.Cable]bool{}
	for _, f := range findings {
		for i := 0; f.Code == codes.LinksShort && i+1 < len(f.Cables); i += 2 {
			named[cabling.Cable{cabling.SocketOf(f.Cables[i]), cabling.SocketOf(f.Cables[i+1])}.Sorted()] = true
		}
	}
	for _, fault := range w.panel().Faults {
		if !named[fault.Sorted()] {
			others = append(others, w.withPlaces(Finding{Severity: SeverityWarning, Code: codes.CableMissing, Cables: w.endsOf(fault),
				Message: fmt.Sprintf("%s missing: %s", plural(len(fault.Lost), "expected link"), w.describeFault(fault))}))
		}
	}
	return others
}
