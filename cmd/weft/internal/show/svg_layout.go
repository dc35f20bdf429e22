package show

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/weftfabric/weft/fabric"
)

// Sizes in pixels. Connections between cards that are not side by side run in lanes of the gutters.
const (
	gutter    = 56
	laneWidth = 6
	lanes     = 7
)

// layout is a grid of cards, one for each mesh or host.
type layout struct {
	cells []point // the column and row of each card
	// xs and ys are where each column and row starts, and then where one more would.
	xs, ys []int
	used   map[track]int
}

// track is a gutter, or the bottom or top edge of a card, that connections share.
type track struct {
	kind  byte
	index int
}

// arrange lays cards of these sizes out back and forth in the order of their joins, so that a chain or ring of them stays one line.
func arrange(sizes []point, joins []*join) *layout {
	area, widths := 0.0, 0.0
	for _, size := range sizes {
		area, widths = area+float64(size.x+gutter)*float64(size.y+gutter), widths+float64(size.x+gutter)
	}
	const aspect = 1.5
	count := len(sizes)
	columns := min(max(1, int(math.Round(math.Sqrt(area*aspect)/(widths/float64(count))))), count)
	rows := (count + columns - 1) / columns
	columns = (count + rows - 1) / rows

	l := &layout{make([]point, count), make([]int, columns+1), make([]int, rows+1), map[track]int{}}
	for i, card := range chainOrder(count, joins) {
		cell := point{i % columns, i / columns}
		if cell.y%2 == 1 {
			cell.x = columns - 1 - cell.x
		}
		l.cells[card], l.xs[cell.x+1], l.ys[cell.y+1] = cell, max(l.xs[cell.x+1], sizes[card].x+gutter), max(l.ys[cell.y+1], sizes[card].y+gutter)
	}
	for _, starts := range [][]int{l.xs, l.ys} {
		for i := 1; i < len(starts); i++ {
			starts[i] += starts[i-1]
		}
	}
	return l
}

// chainOrder returns the cards depth first.
func chainOrder(count int, joins []*join) (order []int) {
	neighbours := make([][]int, count)
	for _, j := range joins {
		neighbours[j.a], neighbours[j.b] = append(neighbours[j.a], j.b), append(neighbours[j.b], j.a)
	}
	seen := make([]bool, count)
	var visit func(card int)
	visit = func(card int) {
		if !seen[card] {
			seen[card], order = true, append(order, card)
			for _, next := range neighbours[card] {
				visit(next)
			}
		}
	}
	for card := range count {
		visit(card)
	}
	return order
}

func (l *layout) width() int { return l.xs[len(l.xs)-1] - gutter }

// height includes the last gutter if connections might run there.
func (l *layout) height() int {
	if len(l.cells) > 2 {
		return l.ys[len(l.ys)-1]
	}
	return l.ys[len(l.ys)-1] - gutter + lineHeight/2
}

func (l *layout) card(index int) box {
	cell := l.cells[index]
	return box{l.xs[cell.x], l.ys[cell.y], l.xs[cell.x+1] - l.xs[cell.x] - gutter, l.ys[cell.y+1] - l.ys[cell.y] - gutter}
}

// lane returns the offset of the next free lane of a track, from its middle outwards.
func (l *layout) lane(kind byte, index int) int {
	n := l.used[track{kind, index}] % lanes
	l.used[track{kind, index}]++
	return (n + 1) / 2 * (1 - n%2*2) * laneWidth
}

// connect returns a path from one card to another that crosses no third, and a place for its label.
func (l *layout) connect(upper, lower int) (path string, label point) {
	if p, q := l.cells[upper], l.cells[lower]; cmp.Or(cmp.Compare(p.y, q.y), cmp.Compare(p.x, q.x)) > 0 {
		upper, lower = lower, upper
	}
	p, q, from, to := l.cells[upper], l.cells[lower], l.card(upper), l.card(lower)
	bottom := from.y + from.height
	switch {
	case p.y == q.y && q.x == p.x+1:
		y := from.y + from.height/2
		return fmt.Sprintf("M%d %dH%d", from.x+from.width, y, to.x), point{to.x - gutter/2, y}
	case p.x == q.x && q.y == p.y+1:
		x := from.x + from.width/2
		return fmt.Sprintf("M%d %dV%d", x, bottom, to.y), point{x, to.y - gutter/2}
	}

	// Ends keep to the side that faces the other card, clear of the straight line in the middle.
	// Those on a top edge lie further out than those on the bottom edge above it.
	startX, side := from.x+from.width*3/4, -1
	if q.x < p.x {
		startX, side = from.x+from.width/4, +1
	}
	startX += l.lane('b', upper) * 2
	y := bottom + gutter/2 + l.lane('h', p.y)
	path, label = fmt.Sprintf("M%d %dV%d", startX, bottom, y), point{startX, bottom + 9}
	if q.y == p.y {
		return path + fmt.Sprintf("H%dV%d", to.x+to.width*(2+side)/4+l.lane('b', lower)*2, bottom), label
	}
	if q.y > p.y+1 {
		column := max(q.x, 1) // whose left gutter is taken
		x := l.xs[column] - gutter/2 + laneWidth*2 + l.lane('v', column)/2
		if len(l.xs) == 2 {
			x = -margin/2 + l.lane('v', 0)/2
		}
		path += fmt.Sprintf("H%dV%d", x, to.y-gutter/2+l.lane('h', q.y-1))
	}
	return path + fmt.Sprintf("H%dV%d", to.x+to.width*(4+3*side)/8+l.lane('t', lower), to.y), label
}

func (p *picture) drawJoins(l *layout, joins []*join, title func(*join) string) {
	joins = slices.SortedStableFunc(slices.Values(joins), func(x, y *join) int { return cmp.Compare(x.worst.state, y.worst.state) })
	for _, j := range joins {
		description := title(j)
		var bytes int64
		for _, pair := range slices.SortedFunc(maps.Keys(j.pairs), func(x, y [2]fabric.Node) int {
			return cmp.Or(cmp.Compare(x[0].Mesh, y[0].Mesh), cmp.Compare(x[0].Chip, y[0].Chip), cmp.Compare(x[1].Mesh, y[1].Mesh), cmp.Compare(x[1].Chip, y[1].Chip))
		}) {
			description += fmt.Sprintf("; %v to %v: %d", pair[0], pair[1], j.pairs[pair])
			bytes = max(bytes, p.carried(pair[0], pair[1]))
		}
		path, label := l.connect(j.a, j.b)
		p.drawLine(line{path, label, j.shown(), bytes, description, false})
	}
}
