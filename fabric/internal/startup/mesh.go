package startup

import (
	"math/bits"

	"github.com/weftfabric/weft/fabric/mgd"
)

// Direction names one of a chip's ports. It is only a label: any channel may get any direction.
type Direction uint8

// The directions, in the order in which they are tried.
const (
	North Direction = iota
	East
	South
	West
	Z
	directions
)

func (d Direction) String() string { return "NESWZ"[d : d+1] }

// Directions is a set.
type Directions uint8

// Compass is all directions but Z.
const Compass Directions = 1<<Z - 1

// Has reports whether d is in the set.
func (s Directions) Has(d Direction) bool { return s>>d&1 != 0 }

// Len returns the size of the set.
func (s Directions) Len() int { return bits.OnesCount8(uint8(s)) }

// portsOf returns each chip's ports: those that point out of the grid, and Z.
// Whether a chip with an express link still offers Z is not known, so it is taken not to.
func portsOf(m *mgd.Mesh) []Directions {
	ports := make([]Directions, m.Chips())
	for chip := range ports {
		row, col := chip/m.Cols, chip%m.Cols
		for d, has := range [directions]bool{
			North: row == 0 && !m.WrapY, South: row == m.Rows-1 && !m.WrapY,
			West: col == 0 && !m.WrapX, East: col == m.Cols-1 && !m.WrapX, Z: true,
		} {
			if has {
				ports[chip] |= 1 << d
			}
		}
	}
	for _, pair := range m.Express {
		ports[pair.A] &= Compass
		ports[pair.B] &= Compass
	}
	return ports
}

// CornerLocation is where in a Galaxy's tray the chips of [Corners] must be.
const CornerLocation = 1

// Corners returns the chips that tt-metal pins in a mesh of whole Galaxies that has no pinnings of its own.
func Corners(m *mgd.Mesh) []int {
	const galaxyChips = 32
	n := m.Chips()
	if min(m.Rows, m.Cols) == 1 || n%galaxyChips != 0 {
		return nil
	}
	return []int{0, m.Cols - 1, n - m.Cols, n - 1}
}
