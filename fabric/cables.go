package fabric

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/internal/cabling"
	"github.com/weftfabric/weft/fabric/mgd"
	"github.com/weftfabric/weft/internal/planner/codes"
)

// cableNamer adds the cables to the findings of one survey.
type cableNamer struct {
	*survey
	wanted  map[[2]int]bool // pairs of chips that the placement uses, the lesser first; made on demand
	namedBy map[cabling.Cable]string
}

// blame finds the cables that some links between two sets of chips would need.
func (n *cableNamer) blame(a, b []int, missing int) cabling.Blame {
	return n.panel().Blame(cabling.Gap{A: a, B: b, Missing: missing, Used: n.uses})
}

func (n *cableNamer) uses(a, b int) bool {
	if n.wanted == nil {
		n.wanted = map[[2]int]bool{}
		add := func(x, y slot) {
			a, b := n.at[x.mesh][x.chip], n.at[y.mesh][y.chip]
			n.wanted[[2]int{min(a, b), max(a, b)}] = true
		}
		for mesh := range n.graph.Meshes {
			for _, pair := range n.graph.Meshes[mesh].Pairs() {
				add(slot{mesh, pair.A}, slot{mesh, pair.B})
			}
		}
		for _, c := range n.graph.Connections {
			for _, link := range n.crossings(c) {
				add(link.from, link.to)
			}
		}
	}
	return n.wanted[[2]int{min(a, b), max(a, b)}]
}

// chipsAt returns the cluster's chips that an end of a finding stands for.
func (s *survey) chipsAt(e End) (chips []int) {
	if len(e.Meshes) == 0 {
		mesh, _ := s.graph.Index(e.Mesh)
		chips = append(chips, s.at[mesh][e.Chip])
	}
	for _, id := range e.Meshes {
		mesh, _ := s.graph.Index(id)
		chips = append(chips, s.at[mesh]...)
	}
	return slices.DeleteFunc(chips, func(i int) bool { return i == gone })
}

// linksShort makes the finding for two ends that lack links. Of their live links, they have those that get a port.
func (n *cableNamer) linksShort(a, b End, want mgd.Channels, live, have int, at stage) Finding {
	found := fmt.Sprintf("%d found", live)
	if have < live {
		found += fmt.Sprintf(", %d with a port", have)
	}
	f := Finding{
		Severity: severityOf(judge(want, have, at)), Code: codes.LinksShort, Want: want.Count, Have: have, Between: []End{a, b}, Cables: []cluster.CableEnd{},
		Message: fmt.Sprintf("%s to %s: %s wanted, %s (%s)", n.describeEnd(a), n.describeEnd(b), plural(want.Count, "link"), found, want.Policy),
	}
	from, to := n.chipsAt(a), n.chipsAt(b)
	if live >= want.Count || len(from) == 0 || len(to) == 0 {
		return f
	}
	blame := n.blame(from, to, want.Count-live)
	if n.proves(blame) {
		only := cabling.Fault{Cable: cabling.Cable{blame.Candidates[0][0], blame.Candidates[1][0]}}
		blame = cabling.Blame{Faults: append(blame.Faults, only)}
	}
	clauses := []string{f.Message}
	for _, fault := range blame.Faults {
		f.Cables = append(f.Cables, n.endsOf(fault)...)
		clauses = append(clauses, n.describeOnce(fault, a.name()+" to "+b.name()))
	}
	switch {
	case blame.Open == 0:
	case n.panel().Expected:
		clauses = append(clauses, fmt.Sprintf("the expected cluster lacks %s there too", plural(blame.Open, "link")))
	case len(blame.Candidates[0]) > 0:
		clauses = append(clauses, n.addCandidates(&f, blame)...)
	case !blame.Unknown && live > 0 && len(blame.Faults) == 0:
		clauses = append(clauses, "none of their links is down and no connectors are free, so the descriptor asks for more than is cabled")
	}
	f.Message = strings.Join(clauses, "; ")
	return n.withPlaces(f)
}

// proves reports whether the one candidate for some links must be the cable. Empty ports are no proof
// in themselves: they may have been empty all along, and the meshes may belong elsewhere.
func (n *cableNamer) proves(b cabling.Blame) bool {
	if !b.Only || n.panel().Expected {
		return false
	}
	return b.Plugged || n.repairs.complete && len(n.repairs.cables) == 1 &&
		n.repairs.cables[0].Sorted() == cabling.Cable{b.Candidates[0][0], b.Candidates[1][0]}.Sorted()
}

// addCandidates lists in f the ports that could hold a missing cable, and words them.
func (n *cableNamer) addCandidates(f *Finding, b cabling.Blame) (clauses []string) {
	sockets := slices.Concat(b.Candidates[:]...)
	var others []cabling.Socket
	for _, cable := range n.repairs.cables {
		for _, socket := range cable {
			if !slices.Contains(sockets, socket) {
				sockets, others = append(sockets, socket), append(others, socket)
			}
		}
	}
	for _, socket := range sockets {
		end := n.cluster.Placed(socket.End())
		end.Candidate = true
		f.Cables = append(f.Cables, end)
	}
	clauses = append(clauses, fmt.Sprintf("the candidates for a cable are %s at one end, and %s at the other", n.describeSockets(b.Candidates[0]), n.describeSockets(b.Candidates[1])))
	if len(f.Between[0].Meshes) == 0 && len(b.Enough) == 1 && len(b.Candidates[0])+len(b.Candidates[1]) > 2 {
		clauses = append(clauses, fmt.Sprintf("one from port %d to port %d would be enough", b.Enough[0][0].Port, b.Enough[0][1].Port))
	}
	if len(others) > 0 {
		clauses = append(clauses, "if the meshes belong elsewhere, also "+n.describeSockets(others))
	}
	const shown = 4
	for _, d := range b.Elsewhere[:min(len(b.Elsewhere), shown)] {
		clauses = append(clauses, n.describeDiversion(d))
	}
	return clauses
}

// withPlaces says once in a finding's message where each of its hosts stands, as far as that is known.
func (w *wiring) withPlaces(f Finding) Finding {
	var hosts, unsaid []string
	for _, end := range f.Between {
		hosts = append(append(hosts, end.Host), end.Hosts...)
	}
	for _, end := range f.Cables {
		hosts = append(hosts, end.Host)
	}
	for _, host := range slices.Compact(slices.Sorted(slices.Values(hosts))) {
		label, name := w.cluster.Label(host), w.cluster.Hostname(host)
		if label == name {
			continue
		}
		if before, after, said := strings.Cut(f.Message, label); said {
			f.Message = before + label + strings.ReplaceAll(after, label, name)
		} else {
			unsaid = append(unsaid, label)
		}
	}
	if len(unsaid) > 0 {
		f.Message += "; at " + listOf(unsaid)
	}
	return f
}

// describeOnce names a cable once. Some carry links of two pairs, and the second refers to the first.
func (n *cableNamer) describeOnce(fault cabling.Fault, user string) string {
	if first, named := n.namedBy[fault.Sorted()]; named {
		return fmt.Sprintf("on the same %s as %s", fault.Noun(), first)
	}
	n.namedBy[fault.Sorted()] = user
	return n.describeFault(fault)
}

func (w *wiring) endsOf(fault cabling.Fault) []cluster.CableEnd {
	ends := fault.Ends()
	return []cluster.CableEnd{w.cluster.Placed(ends[0]), w.cluster.Placed(ends[1])}
}

func (w *wiring) describeFault(fault cabling.Fault) string {
	ends := fault.Ends()
	from, to := cabling.Describe(w.cluster, ends[0]), cabling.Describe(w.cluster, ends[1])
	if fault.IsTrace() {
		return fmt.Sprintf("the link from %s to %s is a trace in the board, which nobody can reseat", from, to)
	}
	text := fmt.Sprintf("check the %s from %s to %s", fault.Noun(), from, to)
	for _, stray := range fault.Instead {
		text += fmt.Sprintf("; %s is plugged into %s", w.describeSocket(stray[0]), w.describeSocket(stray[1]))
	}
	if host := w.panel().Misreported(fault); host != "" {
		text += fmt.Sprintf("; but %s lists some channels twice, so the cable may be right and its capture wrong", w.cluster.Hostname(host))
	}
	return text
}

func (w *wiring) describeSocket(s cabling.Socket) string { return cabling.Describe(w.cluster, s.End()) }

// describeSockets lists ports by board, as in "c01u02 tray 1 QSFP_DD port 3 or 7-14, tray 2 QSFP_DD port 7".
// For too many boards it names their hosts.
func (w *wiring) describeSockets(sockets []cabling.Socket) string {
	const maxBoards = 8
	sockets = slices.SortedFunc(slices.Values(sockets), cabling.Socket.Compare)
	var boards, hosts []string
	follows := func(i int) bool {
		return i > 0 && i < len(sockets) && sockets[i].Board == sockets[i-1].Board && sockets[i].Connector == sockets[i-1].Connector
	}
	adjoins := func(i int) bool { return follows(i) && sockets[i].Port == sockets[i-1].Port+1 }
	for i, s := range sockets {
		switch {
		case i == 0 || s.Host != sockets[i-1].Host:
			boards, hosts = append(boards, w.describeSocket(s)), append(hosts, w.cluster.Label(s.Host))
		case !follows(i):
			boards = append(boards, cabling.OnHost(s.End()))
		case adjoins(i) && adjoins(i+1):
		case adjoins(i) && adjoins(i-1):
			boards[len(boards)-1] += fmt.Sprintf("-%d", s.Port)
		default:
			boards[len(boards)-1] += fmt.Sprintf(" or %d", s.Port)
		}
	}
	if len(boards) > maxBoards {
		return fmt.Sprintf("%d ports of %s", len(sockets), listOf(hosts))
	}
	return strings.Join(boards, ", ")
}

func (w *wiring) describeDiversion(d cabling.Diversion) string {
	to := "a chip that is in none of the captures"
	if d.To.Far != cabling.Outside {
		to = w.describeSocket(d.To.FarSocket)
	} else if chip, ok := w.excludedChip(d.To.FarID); ok {
		to = "an excluded chip of " + w.cluster.Hostname(chip.Host)
	}
	return fmt.Sprintf("%s is plugged into %s", w.describeSocket(d.From), to)
}

func (w *wiring) excludedChip(id uint64) (cluster.Chip, bool) {
	all := cmp.Or(w.cluster.Whole, w.cluster).Chips
	if i := slices.IndexFunc(all, func(chip cluster.Chip) bool { return chip.UniqueID == id }); i >= 0 {
		return all[i], true
	}
	return cluster.Chip{}, false
}

// oneSidedLinks words the reader's warnings of that kind by port. It returns nil unless c has their links.
func oneSidedLinks(c *cluster.Cluster) (messages []string) {
	whole := cmp.Or(c.Whole, c)
	layout, byID := cabling.NewLayout(whole), make(map[uint64]int, len(whole.Chips))
	for i, chip := range whole.Chips {
		byID[chip.UniqueID] = i
	}
	for _, loose := range whole.Loose {
		near, hasNear := byID[loose.Chip]
		if far, hasFar := byID[loose.FarChip]; hasNear && hasFar {
			ends := layout.Cable(cluster.Link{A: cluster.Port{Chip: near, Channel: loose.Channel}, B: cluster.Port{Chip: far, Channel: loose.FarChannel}})
			messages = append(messages, fmt.Sprintf("%s lists a link to %s, which that host does not list; it counts as down (chip %d channel %d)",
				cabling.Describe(c, ends[0].End()), cabling.Describe(c, ends[1].End(loose.FarChannel)), whole.Chips[near].ID, loose.Channel))
		}
	}
	return messages
}
