package fabric

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weftfabric/weft/fabric/internal/cabling"
	"github.com/weftfabric/weft/fabric/internal/search"
	"github.com/weftfabric/weft/fabric/mgd"
	"github.com/weftfabric/weft/internal/planner/codes"
)

// deadPair is a pair or a connection without any link in the nearest placement.
type deadPair struct {
	cabling.Blame
	finding int  // its index in the survey's findings
	ofChips bool // it joins two chips, and not whole meshes
	// missingPart names what the mesh lacks all of, such as the wrap of a ring, if the pair is in that.
	missingPart string
}

// fewCables is how many pairs may be dead before pulled or swapped cables are no longer the first explanation.
const fewCables = 2

// unproven reports whether nothing shows that the pair once had links.
func (d deadPair) unproven() bool { return len(d.Faults) == 0 }

// misfit reports whether no one cable between empty ports could join the pair, which is not in a missing part.
func (d deadPair) misfit() bool {
	return d.unproven() && !d.Unknown && len(d.Enough) == 0 && d.missingPart == ""
}

// impossible reports whether the pair is two chips that have no ports left to join.
func (d deadPair) impossible() bool {
	return d.ofChips && d.unproven() && !d.Unknown && len(d.Candidates[0]) == 0
}

func count(dead []deadPair, is func(deadPair) bool) (n int) {
	for _, d := range dead {
		if is(d) {
			n++
		}
	}
	return n
}

func (s *survey) deadPairs() (dead []deadPair) {
	namer, byMesh := &cableNamer{survey: s}, map[int]map[mgd.Pair]int{}
	for i, f := range s.findings {
		if f.Code != codes.LinksShort || f.Have > 0 {
			continue
		}
		a, b := f.Between[0], f.Between[1]
		from, to := s.chipsAt(a), s.chipsAt(b)
		d := deadPair{Blame: namer.blame(from, to, f.Want), finding: i, ofChips: len(a.Meshes) == 0}
		if d.ofChips && a.Mesh == b.Mesh {
			if byMesh[a.Mesh] == nil {
				byMesh[a.Mesh] = map[mgd.Pair]int{}
			}
			byMesh[a.Mesh][mgd.Pair{A: a.Chip, B: b.Chip}] = len(dead)
		}
		dead = append(dead, d)
	}
	for id, pairs := range byMesh {
		mesh, _ := s.graph.Index(id)
		markMissingParts(&s.graph.Meshes[mesh], pairs, dead)
	}
	return dead
}

const expressPart = "express links"

// markMissingParts finds rings that are open all the way across, and express links that are all absent.
// The placement may have turned a ring, so that it is open anywhere.
func markMissingParts(m *mgd.Mesh, index map[mgd.Pair]int, dead []deadPair) {
	absent := func(pairs []mgd.Pair) bool {
		return len(pairs) > fewCables && !slices.ContainsFunc(pairs, func(pair mgd.Pair) bool {
			i, isDead := index[pair]
			return !isDead || !dead[i].unproven()
		})
	}
	mark := func(part string, pairs []mgd.Pair) {
		for _, pair := range pairs {
			dead[index[pair]].missingPart = part
		}
	}
	ring := func(part string, length, width, along, across int) {
		var open [][]mgd.Pair
		for at := range length {
			seam := make([]mgd.Pair, width)
			for i := range seam {
				a, b := at*along+i*across, (at+1)%length*along+i*across
				seam[i] = mgd.Pair{A: min(a, b), B: max(a, b)}
			}
			if absent(seam) {
				open = append(open, seam)
			}
		}
		if len(open) == 1 { // a ring that is open twice is no line either
			mark(part, open[0])
		}
	}
	if m.WrapY {
		ring(fmt.Sprintf("links that close the rings of %d chips in dimension 0", m.Rows), m.Rows, m.Cols, m.Cols, 1)
	}
	if m.WrapX {
		ring(fmt.Sprintf("links that close the rings of %d chips in dimension 1", m.Cols), m.Cols, m.Rows, 1, m.Cols)
	}
	pairs := m.Pairs()
	if express := pairs[len(pairs)-len(m.Express):]; absent(express) {
		mark(expressPart, express)
	}
}

// blameParts says so if meshes lack whole parts of their shape.
func (s *survey) blameParts(dead []deadPair) []Finding {
	parts, meshes := map[string]bool{}, map[int]bool{}
	for _, d := range dead {
		if d.missingPart != "" {
			parts[d.missingPart], meshes[s.findings[d.finding].Between[0].Mesh] = true, true
		}
	}
	if len(parts) == 0 {
		return nil
	}
	var remedies []string
	if !parts[expressPart] || len(parts) > 1 {
		remedies = append(remedies, "write LINE for RING in dim_types")
	}
	if parts[expressPart] {
		remedies = append(remedies, "drop express_connections")
	}
	return []Finding{{Severity: SeverityError, Code: codes.ShapeMismatch, Message: fmt.Sprintf(
		"the cluster is not cabled in the shape of mesh %s: it has none of the %s; %s, or cable them",
		listOf(slices.Sorted(maps.Keys(meshes))), strings.Join(slices.Sorted(maps.Keys(parts)), ", nor the "), strings.Join(remedies, " and "))}}
}

// blameShape returns the cause if the nearest placement needs links where there never were any, and else nothing.
func (m *mapper) blameShape(ctx context.Context, dead []deadPair) []Finding {
	cause := func(code, message string) []Finding {
		return []Finding{{Severity: SeverityError, Code: code, Message: message}}
	}
	const mismatch = "the cluster is not cabled in the descriptor's shape"
	doubtful := slices.DeleteFunc(slices.Clone(dead), func(d deadPair) bool { return !d.ofChips || !d.unproven() || d.Unknown || d.missingPart != "" })
	if count(doubtful, deadPair.misfit) <= 2*fewCables && !slices.ContainsFunc(doubtful, deadPair.impossible) {
		return nil
	}
	if len(doubtful) <= fewCables && !m.panel().Expected && !m.repairs.complete {
		return cause(codes.NoPlacement, "no placement has the links needed, and the captures do not tell whether a cable is missing or the shape is another")
	}
	if shape := m.otherShape(ctx); shape != "" {
		return cause(codes.ShapeMismatch, mismatch+"; "+shape)
	}
	for _, d := range doubtful {
		for _, diversion := range d.Elsewhere {
			if diversion.To.Far == cabling.Outside {
				return cause(codes.ShapeMismatch, mismatch+", or a host is left out: "+m.describeDiversion(diversion))
			}
		}
	}
	return cause(codes.ShapeMismatch, mismatch+": the nearest placement needs links between chips that no cable joins")
}

// otherShape looks for a grid of as many chips that fits, for a descriptor of one mesh.
func (m *mapper) otherShape(ctx context.Context) string {
	if len(m.graph.Meshes) != 1 {
		return ""
	}
	wanted, probes := m.graph.Meshes[0], 2
	var narrow []int
	for cols := 2; cols*cols <= wanted.Chips(); cols++ {
		if wanted.Chips()%cols == 0 && cols != min(wanted.Rows, wanted.Cols) {
			narrow = append(narrow, cols)
		}
	}
	for _, cols := range slices.Backward(narrow[max(0, len(narrow)-probes):]) {
		other := wanted
		other.Rows, other.Cols, other.HostRows, other.HostCols, other.Express = wanted.Chips()/cols, cols, 1, 1, nil
		other.WrapY, other.WrapX = wanted.WrapY && other.Rows > 2, wanted.WrapX && cols > 2
		if search.Probe(ctx, onOneHost(m.problemOf(other))) == search.Fits {
			return fmt.Sprintf("it has the links for a mesh of %dx%d, but not of %dx%d", other.Rows, other.Cols, wanted.Rows, wanted.Cols)
		}
	}
	return ""
}
