package fabric

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/internal/cabling"
)

// wiring indexes the live links of a cluster. Chips are indexes into cluster.Chips.
type wiring struct {
	cluster *cluster.Cluster
	byID    map[uint64]int
	cables  [][]cable // of each chip, by peer and then by its own channel
	// panel is made only if links are missing.
	panel func() *cabling.Panel
	// repairs is set only where Map has looked for them.
	repairs repairs
}

// cable is a live link as one of its two chips sees it.
type cable struct {
	peer      int
	near, far int // the channels at this end and at the peer
}

// newWiring fails only on a cluster that a program built wrongly.
func newWiring(c *cluster.Cluster) (*wiring, error) {
	if c == nil {
		return nil, errors.New("the cluster is nil")
	}
	w := &wiring{c, make(map[uint64]int, len(c.Chips)), make([][]cable, len(c.Chips)), sync.OnceValue(func() *cabling.Panel { return cabling.NewPanel(c) }), repairs{}}
	for i, chip := range c.Chips {
		if other, taken := w.byID[chip.UniqueID]; taken {
			return nil, fmt.Errorf("chips %d and %d of the cluster have the same unique id, %d", other, i, chip.UniqueID)
		}
		w.byID[chip.UniqueID] = i
	}
	for i, link := range c.Links {
		a, b := link.A, link.B
		if min(a.Chip, b.Chip) < 0 || max(a.Chip, b.Chip) >= len(c.Chips) || a.Chip == b.Chip {
			return nil, fmt.Errorf("link %d of the cluster joins chips %d and %d, which are not two of its %d chips", i, a.Chip, b.Chip, len(c.Chips))
		}
		w.cables[a.Chip] = append(w.cables[a.Chip], cable{b.Chip, a.Channel, b.Channel})
		w.cables[b.Chip] = append(w.cables[b.Chip], cable{a.Chip, b.Channel, a.Channel})
	}
	for i, cables := range w.cables {
		slices.SortFunc(cables, func(a, b cable) int {
			return cmp.Or(cmp.Compare(a.peer, b.peer), cmp.Compare(a.near, b.near), cmp.Compare(a.far, b.far))
		})
		w.cables[i] = slices.Compact(cables)
	}
	return w, nil
}

// gone stands for a placed chip that the cluster no longer has.
const gone = -1

// between returns the live links from chip a to chip b, by a's channel. Either may be gone.
func (w *wiring) between(a, b int) []cable {
	if a == gone || b == gone {
		return nil
	}
	cables := w.cables[a]
	first, _ := slices.BinarySearchFunc(cables, b, func(c cable, peer int) int { return cmp.Compare(c.peer, peer) })
	end := first
	for end < len(cables) && cables[end].peer == b {
		end++
	}
	return cables[first:end:end]
}
