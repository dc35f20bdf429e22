package emulator

import "testing"

func TestEveryTorusSplitsIntoTwoRings(t *testing.T) {
	for _, rows := range []int{3, 4, 5, 6, 7, 8, 9, 16, 31, 32} {
		for _, cols := range []int{3, 4, 5, 6, 7, 8, 9, 16} {
			torus := newTorus(rows, cols)
			for ring := range 2 {
				if steps := walkRing(torus, rows, cols, ring); steps != rows*cols {
					t.Errorf("%dx%d: ring %d has %d chips", rows, cols, ring, steps)
				}
			}
		}
	}
}

// walkRing returns how many steps lead from chip 0 back to it, or -1 if the way ends or forks.
func walkRing(t *torus, rows, cols, ring int) int {
	for steps, previous, chip := 1, -1, 0; steps <= rows*cols; steps++ {
		row, col := chip/cols, chip%cols
		var ways []int
		for _, next := range []int{
			(row+1)%rows*cols + col, (row+rows-1)%rows*cols + col, row*cols + (col+1)%cols, row*cols + (col+cols-1)%cols,
		} {
			if t.ring(chip, next) == ring {
				ways = append(ways, next)
			}
		}
		if len(ways) != 2 {
			return -1
		}
		if ways[0] == previous {
			ways = ways[1:]
		}
		previous, chip = chip, ways[0]
		if chip == 0 {
			return steps
		}
	}
	return -1
}
