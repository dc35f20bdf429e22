package fabric

import (
	"github.com/weftfabric/weft/fabric/internal/startup"
	"github.com/weftfabric/weft/fabric/mgd"
)

// exitPicker hands out the chips of a perfect cluster to connections, so that tt-metal would give every bundle a port.
type exitPicker struct {
	*idealBuilder
	job    *startup.Job
	free   []startup.Directions // by chip
	facing map[face]bool
	next   []int // by mesh: the place in exitOrder to try first
}

// face is a chip, and a host rank of a mesh that it has links to. The rank may be anyRank.
type face struct{ chip, mesh, rank int }

const anyRank = -1

// withoutPort is the kind of the links that are left when the ports have run out. They are cabled, so that the report says why they do not count.
const withoutPort startup.Directions = 0

// connectMeshes adds the links between meshes. Those that have the least choice of ports go first.
func (b *idealBuilder) connectMeshes() {
	if len(b.graph.Connections) == 0 {
		return
	}
	p := &exitPicker{idealBuilder: b, job: startup.NewJob(b.graph), facing: map[face]bool{}, next: make([]int, len(b.first))}
	for mesh := range b.first {
		for chip := range b.graph.Meshes[mesh].Chips() {
			p.free = append(p.free, p.job.Ports(mesh, chip))
		}
	}
	var turns [4][]int
	for i, c := range b.graph.Connections {
		turn := 2
		switch {
		case p.job.BorderOf[i] == startup.NoBorder:
			turn = 3
		case c.A.Chip != mgd.AnyChip:
			turn = 0
		case p.job.Borders[p.job.BorderOf[i]].OnlyZ:
			turn = 1
		}
		turns[turn] = append(turns[turn], i)
	}
	for turn, connect := range []func(int){p.connectChips, p.connectWhole, p.connectWhole, p.connectGroups} {
		for _, connection := range turns[turn] {
			connect(connection)
		}
	}
}

// choices returns the kinds of port that a connection may take, in tt-metal's order.
func (p *exitPicker) choices(connection int) []startup.Directions {
	if p.job.Borders[p.job.BorderOf[connection]].OnlyZ {
		return []startup.Directions{1 << startup.Z}
	}
	return []startup.Directions{startup.Compass, 1 << startup.Z}
}

func (p *exitPicker) connectChips(connection int) {
	c := p.graph.Connections[connection]
	from, to := p.first[c.A.Meshes[0]]+c.A.Chip, p.first[c.B.Meshes[0]]+c.B.Chip
	p.link(from, to, c.Channels.Count)
	for _, kind := range p.choices(connection) {
		if p.free[from]&kind != 0 && p.free[to]&kind != 0 {
			p.take(from, c.B.Meshes[0], to, kind)
			p.take(to, c.A.Meshes[0], from, kind)
			return
		}
	}
}

// connectWhole spreads a connection over the meshes' chips, in bundles as wide as a port.
func (p *exitPicker) connectWhole(connection int) {
	c := p.graph.Connections[connection]
	a, b, left := c.A.Meshes[0], c.B.Meshes[0], c.Channels.Count
	for _, kind := range append(p.choices(connection), withoutPort) {
		for ; left > 0; left -= p.job.Lanes {
			from, to := p.find(a, b, kind), p.find(b, a, kind)
			if from == gone || to == gone {
				from, to = p.findAcrossRanks(a, b, kind)
			}
			if from == gone {
				break
			}
			p.link(from, to, min(left, p.job.Lanes))
			p.take(from, b, to, kind)
			p.take(to, a, from, kind)
			p.next[a]++
			p.next[b]++
		}
	}
}

// connectGroups spreads a connection over the members of its ends. No rule applies to it.
func (p *exitPicker) connectGroups(connection int) {
	c := p.graph.Connections[connection]
	exit := func(mesh int) int {
		p.next[mesh]++
		return p.exitOrder(mesh, p.next[mesh]-1)
	}
	for i, left := 0, c.Channels.Count; left > 0; i, left = i+1, left-p.job.Lanes {
		p.link(exit(c.A.Meshes[i%len(c.A.Meshes)]), exit(c.B.Meshes[i%len(c.B.Meshes)]), min(left, p.job.Lanes))
	}
}

// find returns the next chip of a mesh that has a free port of some kind and no links to the peer, or gone.
func (p *exitPicker) find(mesh, peer int, kind startup.Directions) int {
	for range p.graph.Meshes[mesh].Chips() {
		if chip := p.exitOrder(mesh, p.next[mesh]); p.has(chip, kind) && !p.facing[face{chip, peer, anyRank}] {
			return chip
		}
		p.next[mesh]++
	}
	return gone
}

// findAcrossRanks is for small meshes that have run out of chips: one may face a mesh again, in another of its ranks.
func (p *exitPicker) findAcrossRanks(a, b int, kind startup.Directions) (from, to int) {
	const maxPairs = 1 << 10
	n, m := p.graph.Meshes[a].Chips(), p.graph.Meshes[b].Chips()
	for i := 0; n <= maxPairs/m && i < n*m; i++ {
		from, to = p.first[a]+i/m, p.first[b]+i%m
		if p.has(from, kind) && p.has(to, kind) && !p.facing[p.faceOf(from, b, to)] && !p.facing[p.faceOf(to, a, from)] {
			return from, to
		}
	}
	return gone, gone
}

func (p *exitPicker) has(chip int, kind startup.Directions) bool {
	return kind == withoutPort || p.free[chip]&kind != 0
}

func (p *exitPicker) faceOf(chip, peer, far int) face {
	return face{chip, peer, p.graph.Meshes[peer].Rank(far - p.first[peer])}
}

// take gives a chip's first free port of some kind to its links with a far chip of the peer.
func (p *exitPicker) take(chip, peer, far int, kind startup.Directions) {
	ports := p.free[chip] & kind
	p.free[chip] &^= ports & -ports
	p.facing[face{chip, peer, anyRank}], p.facing[p.faceOf(chip, peer, far)] = true, true
}

// exitOrder returns the n-th chip down the first column of a mesh, then down the last, and then down the others.
func (p *exitPicker) exitOrder(mesh, n int) int {
	m := &p.graph.Meshes[mesh]
	row, col := n%m.Rows, n/m.Rows%m.Cols
	if m.Rows > 1 && col > 0 {
		col = m.Cols - col
	}
	return p.first[mesh] + row*m.Cols + col
}
