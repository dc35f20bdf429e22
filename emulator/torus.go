package emulator

// torus splits the links of a torus between two rings, each of which visits every chip.
// It starts with the rows as one set of rings and the columns as the other. Swapping the two sets'
// sides of a square merges the rings on opposite sides, so one swap below each row is enough.
type torus struct {
	rows, cols int
	transposed bool     // so that rows is at least cols
	rings      [][2]int // of each chip's link to the east, and to the south
}

const east, south = 0, 1

// newTorus takes at least three rows and three columns.
func newTorus(rows, cols int) *torus {
	t := &torus{rows: max(rows, cols), cols: min(rows, cols), transposed: rows < cols, rings: make([][2]int, rows*cols)}
	for chip := range t.rings {
		t.rings[chip][south] = 1
	}
	for row, count := 0, rows+cols; row < t.rows && count > 2; row++ {
		best, fewest := -1, count+1
		for col := 0; col < t.cols && fewest > count-2; col++ {
			if swapped := t.swap(row, col); swapped {
				if n := t.count(); n < fewest {
					best, fewest = col, n
				}
				t.swap(row, col)
			}
		}
		if best >= 0 {
			t.swap(row, best)
			count = fewest
		}
	}
	return t
}

func (t *torus) chip(row, col int) int { return (row+t.rows)%t.rows*t.cols + (col+t.cols)%t.cols }

// swap changes the ring of each side of the square south-east of a chip, if its sides alternate.
func (t *torus) swap(row, col int) bool {
	top, bottom := &t.rings[t.chip(row, col)][east], &t.rings[t.chip(row+1, col)][east]
	left, right := &t.rings[t.chip(row, col)][south], &t.rings[t.chip(row, col+1)][south]
	if *top != *bottom || *left != *right || *top == *left {
		return false
	}
	*top, *bottom, *left, *right = *left, *left, *top, *top
	return true
}

// count returns how many rings there are in the two sets.
func (t *torus) count() (count int) {
	for ring := range 2 {
		seen := make([]bool, len(t.rings))
		for first := range seen {
			if !seen[first] {
				count++
			}
			for chip := first; !seen[chip]; {
				seen[chip] = true
				for _, next := range t.neighbours(chip) {
					if next.ring == ring && !seen[next.chip] {
						chip = next.chip
						break
					}
				}
			}
		}
	}
	return count
}

type torusNeighbour struct{ chip, ring int }

func (t *torus) neighbours(chip int) [4]torusNeighbour {
	row, col := chip/t.cols, chip%t.cols
	west, north := t.chip(row, col-1), t.chip(row-1, col)
	return [4]torusNeighbour{
		{t.chip(row, col+1), t.rings[chip][east]}, {t.chip(row+1, col), t.rings[chip][south]},
		{west, t.rings[west][east]}, {north, t.rings[north][south]},
	}
}

// ring returns the ring, 0 or 1, that joins two chips of the mesh, or -1 if its grid does not.
func (t *torus) ring(a, b int) int {
	if t.transposed {
		a, b = t.chip(a%t.rows, a/t.rows), t.chip(b%t.rows, b/t.rows)
	}
	for _, next := range t.neighbours(a) {
		if next.chip == b {
			return next.ring
		}
	}
	return -1
}
