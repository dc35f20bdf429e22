package search

// Problem is what to place, and where.
type Problem struct {
	Hardware
	Meshes      []*Shape // equal meshes should share a Shape: the search exploits that
	Connections []Connection
	Rules
}

// Hardware is the physical graph. Chips, hosts and kinds are numbered from 0 without gaps.
type Hardware struct {
	Host  []int
	Kind  []int    // pins cannot tell two chips of one kind apart
	Edges [][]Edge // listed from both ends
	Cards []Card   // by chip; nil if no shape asks for whole cards
}

// Card says how a chip shares a card with one other.
type Card struct {
	Mate   int  // the chip itself if it is alone
	Second bool // true of one chip of the two
}

// Edge is all the links to one neighbour.
type Edge struct{ To, Links int }

// Demand asks for Want links, and accepts no fewer than Need, which is at least 1.
type Demand struct{ Want, Need int }

// Shape is a connected graph of logical chips.
type Shape struct {
	Demand             // of each pair
	Neighbours [][]int // listed from both ends
	Rank       []int   // the chips of a rank share a host; all ranks are of one size
	Ranks      int

	// Allowed says which kinds each logical chip may take. Nil, at either level, allows all.
	Allowed [][]bool
	// Layouts, if any, are alternative pins. Each binds if the mesh covers a kind
	// that it lists, and at least one must bind.
	Layouts []Layout
	// Groups has, by kind, a bit for each group that the kind is in. If set, a rank must lie within one group.
	Groups []uint64
	// WholeCards holds a rank to whole cards. An odd chip must be its card's first, so no two ranks share one.
	WholeCards bool

	// Seated holds this shape with Groups or WholeCards, best first. [Solve] prefers them to all else.
	Seated []*Shape
	// Preferred holds this shape with more pins, best first, to be used where that costs nothing.
	Preferred []*Shape
	// Skeletons holds this shape without classes of pairs that hardware often lacks as a whole.
	Skeletons []*Shape
}

// Layout holds some logical chips to some kinds.
type Layout struct {
	Chips   []int  // ascending
	Listed  []bool // by kind
	Allowed []bool // by kind: the listed ones, and those that the pin does not speak of
}

// AnyChip is the Chip of an End whose links may land anywhere.
const AnyChip = -1

// End is one chip of one mesh, or some whole meshes.
type End struct {
	Meshes []int
	Chip   int
}

// Connection asks for links, in total, between two ends.
type Connection struct {
	Demand
	A, B End
}

// cost ranks placements. It counts missing links, and one that a Demand does
// not accept outweighs any number of those that it does.
type cost int64

const (
	unacceptable cost = 1 << 31
	unlimited    cost = 1 << 62
	maxMissing        = 1 << 9 // of one pair, so that no sum overflows
)

func (d Demand) price(have int) cost {
	missing := cost(min(max(d.Want-have, 0), maxMissing))
	if have < d.Need {
		return missing * unacceptable
	}
	return missing
}

// least returns the fewest links that will do, or that cost nothing if full.
func (d Demand) least(full bool) int {
	if full {
		return d.Want
	}
	return d.Need
}

// spareChips returns how many more chips there are than the meshes take.
func (p *Problem) spareChips() int {
	spare := len(p.Host)
	for _, shape := range p.Meshes {
		spare -= shape.size()
	}
	return spare
}

func (h *Hardware) links(a, b int) int {
	for _, e := range h.Edges[a] {
		if e.To == b {
			return e.Links
		}
	}
	return 0
}

// priceOf returns the cost of the pairs within one placed mesh.
func (h *Hardware) priceOf(s *Shape, image []int) (total cost) {
	for x, neighbours := range s.Neighbours {
		for _, y := range neighbours {
			if x < y {
				total += s.price(h.links(image[x], image[y]))
			}
		}
	}
	return total
}

func (s *Shape) size() int { return len(s.Neighbours) }

func (s *Shape) isPinned(x int) bool { return s.Allowed != nil && s.Allowed[x] != nil }

func (s *Shape) allows(x, kind int) bool { return !s.isPinned(x) || s.Allowed[x][kind] }

// outcome is how a bounded search ended.
type outcome int

const (
	exhausted outcome = iota // everything was tried
	satisfied                // the caller has what it wanted
	cutShort                 // the steps ran out
)
