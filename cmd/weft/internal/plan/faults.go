package plan

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weftfabric/weft/fabric"
	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/mgd"
)

// fault is one --down: a chip if a and b are the same, and else links of a pair.
type fault struct {
	text  string
	a, b  fabric.Node
	links int // 0 for all
}

func parseFault(text string, g *mgd.Graph) (f fault, err error) {
	f.text = text
	chips, count, counted := strings.Cut(text, ":")
	first, second, isPair := strings.Cut(chips, "-")
	f.a, err = Node(first, g)
	if err != nil {
		return f, err
	}
	if !isPair && counted {
		return f, errors.New("a number of links needs a pair of chips, as in M0D0-M0D1:1")
	}
	if !isPair {
		return fault{text: text, a: f.a, b: f.a}, nil
	}
	f.b, err = Node(second, g)
	if err != nil {
		return f, err
	}
	if f.a == f.b {
		return f, fmt.Errorf("a pair needs two chips; %v alone takes the chip down", f.a)
	}
	if counted {
		f.links, err = strconv.Atoi(count)
		if err != nil || f.links < 1 {
			return f, fmt.Errorf("%q is not a number of links from 1 up", count)
		}
	}
	return f, nil
}

// applyFaults returns a copy of c without the chips and links that faults name. Their order does not matter.
func applyFaults(faults []fault, g *mgd.Graph, p *fabric.Placement, c *cluster.Cluster) (*cluster.Cluster, error) {
	type chipPair [2]uint64
	pairOf := func(a, b uint64) chipPair { return chipPair{min(a, b), max(a, b)} }
	links := map[chipPair][]int{}
	for i, link := range c.Links {
		pair := pairOf(c.Chips[link.A.Chip].UniqueID, c.Chips[link.B.Chip].UniqueID)
		links[pair] = append(links[pair], i)
	}

	deadChips, deadLinks, taken := map[uint64]bool{}, make([]bool, len(c.Links)), map[chipPair]int{}
	for _, f := range faults {
		a, _ := p.Chip(f.a)
		b, _ := p.Chip(f.b)
		if f.a == f.b {
			deadChips[a.UniqueID] = true
			continue
		}
		pair := pairOf(a.UniqueID, b.UniqueID)
		live := links[pair]
		if len(live) == 0 && !areNeighbours(g, f.a, f.b) {
			return nil, fmt.Errorf("--down %q: no link joins %v and %v", f.text, f.a, f.b)
		}
		taken[pair] += f.links
		if taken[pair] > len(live) {
			return nil, fmt.Errorf("--down %q: cannot take down %d links between %v and %v, which have %d", f.text, taken[pair], f.a, f.b, len(live))
		}
		if f.links > 0 {
			live = live[len(live)-taken[pair]:]
		}
		for _, i := range live {
			deadLinks[i] = true
		}
	}
	return without(c, deadChips, deadLinks), nil
}

func areNeighbours(g *mgd.Graph, a, b fabric.Node) bool {
	mesh, _ := g.Index(a.Mesh)
	return a.Mesh == b.Mesh && slices.Contains(g.Meshes[mesh].Pairs(), mgd.Pair{A: min(a.Chip, b.Chip), B: max(a.Chip, b.Chip)})
}

// without leaves the dead links listed at one end, so that findings know their cables.
func without(c *cluster.Cluster, deadChips map[uint64]bool, deadLinks []bool) *cluster.Cluster {
	rest := *c
	rest.Chips, rest.Links, rest.Loose = nil, nil, slices.Clone(c.Loose)
	index := slices.Repeat([]int{-1}, len(c.Chips))
	for i, chip := range c.Chips {
		if !deadChips[chip.UniqueID] {
			index[i], rest.Chips = len(rest.Chips), append(rest.Chips, chip)
		}
	}
	for i, link := range c.Links {
		a, b := link.A, link.B
		link.A.Chip, link.B.Chip = index[a.Chip], index[b.Chip]
		switch {
		case link.A.Chip < 0 || link.B.Chip < 0:
		case deadLinks[i]:
			rest.Loose = append(rest.Loose, cluster.LooseLink{Chip: c.Chips[a.Chip].UniqueID, Channel: a.Channel, FarChip: c.Chips[b.Chip].UniqueID, FarChannel: b.Channel})
		default:
			rest.Links = append(rest.Links, link)
		}
	}
	return &rest
}
