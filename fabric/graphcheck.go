package fabric

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weftfabric/weft/fabric/mgd"
)

const (
	maxChips = 1 << 18
	maxCount = 1 << 16
)

// checkGraph refuses a graph that a program built or edited wrongly. Whatever package mgd returns passes.
func checkGraph(g *mgd.Graph) error {
	if g == nil || len(g.Meshes) == 0 {
		return errors.New("the descriptor has no meshes")
	}
	if g.Lanes < 0 || g.Lanes > maxCount {
		return fmt.Errorf("the descriptor has %d lanes in a port; give 0 to %d", g.Lanes, maxCount)
	}
	total := 0
	for i := range g.Meshes {
		m := &g.Meshes[i]
		if i > 0 && m.ID <= g.Meshes[i-1].ID {
			return fmt.Errorf("mesh %d follows mesh %d; ids must ascend", m.ID, g.Meshes[i-1].ID)
		}
		if err := checkMesh(m); err != nil {
			return fmt.Errorf("mesh %d: %w", m.ID, err)
		}
		total += m.Chips()
		if total > maxChips {
			return fmt.Errorf("the descriptor has more than the limit of %d chips", maxChips)
		}
	}
	hasChip := func(mesh, chip int) bool {
		return mesh >= 0 && mesh < len(g.Meshes) && chip >= 0 && chip < g.Meshes[mesh].Chips()
	}
	namedBy := make([]int, len(g.Meshes))
	for i, c := range g.Connections {
		valid := validChannels(c.Channels) && (c.A.Chip == mgd.AnyChip) == (c.B.Chip == mgd.AnyChip)
		for _, end := range []mgd.End{c.A, c.B} {
			valid = valid && len(end.Meshes) > 0 && (end.Chip == mgd.AnyChip || len(end.Meshes) == 1 && hasChip(end.Meshes[0], end.Chip))
			for _, mesh := range end.Meshes {
				valid = valid && hasChip(mesh, 0) && namedBy[mesh] != i+1
				if valid {
					namedBy[mesh] = i + 1
				}
			}
		}
		if !valid {
			return fmt.Errorf("connection %d needs valid channels, and two ends of one kind that exist and share no mesh", i)
		}
	}
	for i, pin := range g.Pinnings {
		if len(pin.Chips) == 0 || slices.ContainsFunc(pin.Chips, func(chip int) bool { return !hasChip(pin.Mesh, chip) }) {
			return fmt.Errorf("pinning %d must name chips that exist", i)
		}
	}
	return nil
}

func checkMesh(m *mgd.Mesh) error {
	switch {
	case min(m.Rows, m.Cols) < 1 || m.Rows > maxChips/m.Cols:
		return fmt.Errorf("%dx%d is not a size from 1 to %d chips", m.Rows, m.Cols, maxChips)
	case min(m.HostRows, m.HostCols) < 1 || m.Rows%m.HostRows != 0 || m.Cols%m.HostCols != 0:
		return fmt.Errorf("%dx%d hosts do not divide %dx%d chips", m.HostRows, m.HostCols, m.Rows, m.Cols)
	case m.WrapY && m.Rows < 3 || m.WrapX && m.Cols < 3:
		return errors.New("only a dimension of 3 or more chips can wrap")
	case !validChannels(m.Channels):
		return errors.New("channels needs a positive count, and the policy STRICT or RELAXED")
	case len(m.Express) == 0:
		return nil
	}
	seen := map[mgd.Pair]bool{}
	for _, pair := range m.Pairs() {
		if pair.A < 0 || pair.A >= pair.B || pair.B >= m.Chips() || seen[pair] {
			return fmt.Errorf("the express pair %v is out of order, out of range or linked already", pair)
		}
		seen[pair] = true
	}
	return nil
}

func validChannels(c mgd.Channels) bool {
	return c.Count > 0 && c.Count <= maxCount && (c.Policy == mgd.Strict || c.Policy == mgd.Relaxed)
}
