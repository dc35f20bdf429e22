package emulator

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/weftfabric/weft/fabric"
	"github.com/weftfabric/weft/fabric/mgd"
)

// network is the fabric's live chips, numbered in order, and the links between them.
type network struct {
	fabric *fabric.Fabric
	nodes  []fabric.Node
	chips  map[fabric.Node]int
	links  [][]*link // those that leave each chip, by ascending far end
}

// link is one direction of a pair of neighbours.
type link struct {
	to    int
	lanes []lane
}

// lane is one direction of one Ethernet link.
type lane struct {
	channels fabric.Lane
	bytes    atomic.Int64
}

// route is the links from one chip to another. It is empty within a chip.
type route []*link

func newNetwork(f *fabric.Fabric) *network {
	n := &network{fabric: f, nodes: f.Nodes(), chips: map[fabric.Node]int{}}
	for chip, node := range n.nodes {
		n.chips[node] = chip
	}
	n.links = make([][]*link, len(n.nodes))
	for _, l := range f.Links() {
		from, to := n.chips[l.From], n.chips[l.To]
		out, back := &link{to, make([]lane, len(l.Lanes))}, &link{from, make([]lane, len(l.Lanes))}
		for i, channels := range l.Lanes {
			out.lanes[i].channels, back.lanes[i].channels = channels, fabric.Lane{From: channels.To, To: channels.From}
		}
		n.links[from], n.links[to] = append(n.links[from], out), append(n.links[to], back)
	}
	for _, links := range n.links {
		slices.SortFunc(links, func(a, b *link) int { return a.to - b.to })
	}
	return n
}

func (n *network) mesh(chip int) *mgd.Mesh {
	g := n.fabric.Graph()
	mesh, _ := g.Index(n.nodes[chip].Mesh)
	return &g.Meshes[mesh]
}

// position returns where a chip is in its mesh.
func (n *network) position(chip int) (row, col int) {
	cols := n.mesh(chip).Cols
	return n.nodes[chip].Chip / cols, n.nodes[chip].Chip % cols
}

// route returns the fabric's route between two chips.
func (n *network) route(from, to int) (route, error) {
	hops, err := n.fabric.Route(n.nodes[from], n.nodes[to])
	if err != nil {
		return nil, err
	}
	r := make(route, len(hops))
	for i, at := 0, from; i < len(hops); i, at = i+1, r[i].to {
		port := slices.IndexFunc(n.links[at], func(l *link) bool { return n.nodes[l.to] == hops[i].To })
		if port < 0 {
			return nil, fmt.Errorf("the route from %v to %v steps from %v to %v, which no live link joins",
				n.nodes[from], n.nodes[to], n.nodes[at], hops[i].To)
		}
		r[i] = n.links[at][port]
	}
	return r, nil
}

// carry copies src to the far chip's dst, an equal stripe on each lane. Nothing else moves data between chips.
func (l *link) carry(dst, src []byte) {
	for i, start := 0, 0; i < len(l.lanes); i++ {
		end := start + (len(src)-start)/(len(l.lanes)-i)
		l.lanes[i].bytes.Add(int64(copy(dst[start:end], src[start:end])))
		start = end
	}
}

// carry stores and forwards data at every chip on the way, and returns the packet that reaches the last.
func (r route) carry(data []byte) *packet {
	arrived := newPacket(len(data))
	if len(r) == 0 {
		copy(arrived.data, data)
		return arrived
	}
	r[0].carry(arrived.data, data)
	if len(r) > 1 {
		spare := newPacket(len(data))
		for _, l := range r[1:] {
			l.carry(spare.data, arrived.data)
			arrived, spare = spare, arrived
		}
		spare.free()
	}
	return arrived
}
