package fabric

import "slices"

// gridHop returns the next hop of dimension-order routing, for a route that began at start.
// Each ring has a dateline: a route changes to virtual channel 1 once it has passed the wrap link.
func (m *liveMesh) gridHop(start, chip, target int) (p port, vc int) {
	next, wrapped := m.gridStep(start, chip, target)
	if wrapped {
		vc = 1
	}
	return m.portTo(chip, next), vc
}

func (m *liveMesh) portTo(chip, next int) port {
	ports := m.ports[chip]
	return ports[slices.IndexFunc(ports, func(p port) bool { return p.to.chip == next })]
}

func (m *liveMesh) gridStep(start, chip, target int) (next int, wrapped bool) {
	row, col := chip/m.Cols, chip%m.Cols
	if row != target/m.Cols {
		step := ringStep(row, target/m.Cols, m.Rows, m.WrapY, -1)
		return (row+step+m.Rows)%m.Rows*m.Cols + col, (row-start/m.Cols)*step < 0
	}
	step := ringStep(col, target%m.Cols, m.Cols, m.WrapX, +1)
	return row*m.Cols + (col+step+m.Cols)%m.Cols, (col-start%m.Cols)*step < 0
}

// ringStep returns +1 or -1, whichever is the shorter way along a line or ring.
func ringStep(from, to, size int, wraps bool, tie int) int {
	forward := (to - from + size) % size
	switch {
	case wraps && 2*forward == size:
		return tie
	case wraps && 2*forward < size, !wraps && to > from:
		return +1
	}
	return -1
}

// direction names the way from a chip to one that it is paired with.
func (m *liveMesh) direction(from, to int) Direction {
	down, across := to/m.Cols-from/m.Cols, to%m.Cols-from%m.Cols
	switch {
	case across == 0 && (down == 1 || m.WrapY && down == 1-m.Rows):
		return South
	case across == 0 && (down == -1 || m.WrapY && down == m.Rows-1):
		return North
	case down == 0 && (across == 1 || m.WrapX && across == 1-m.Cols):
		return East
	case down == 0 && (across == -1 || m.WrapX && across == m.Cols-1):
		return West
	}
	return Express
}

// gridDistance is rows plus columns, with wrap links ignored.
func (m *liveMesh) gridDistance(a, b int) int {
	return distance(a/m.Cols, b/m.Cols) + distance(a%m.Cols, b%m.Cols)
}

func distance(a, b int) int { return max(a-b, b-a) }
