package startup

import (
	"cmp"
	"slices"

	"github.com/weftfabric/weft/fabric/mgd"
)

// Refusal says why a bundle got no port.
type Refusal uint8

// The refusals.
const (
	NotRefused Refusal = iota // it got a port, or no allowance was left for it
	TooWide                   // for any port, and a bundle is never split
	PortsFull                 // its chips have no free ports that go together
)

// Assign sorts the bundles of each border and gives them ports, greedily. Nothing is ever undone.
// The result depends on the chips' logical ids, and so on how each mesh is turned.
func (j *Job) Assign(bundles [][]Bundle) {
	j.enqueue(bundles)
	for _, pass := range [...]struct {
		onlyZ bool
		tried Directions
	}{{true, 1 << Z}, {false, Compass}, {false, 1 << Z}} {
		for _, b := range j.queue {
			if b.Links == 0 && j.Borders[b.border].OnlyZ == pass.onlyZ {
				j.try(b, pass.tried)
			}
		}
	}
}

func compareChips(b Bundle, chips [2]int) int {
	return cmp.Or(b.Chips[0]-chips[0], b.Chips[1]-chips[1])
}

// enqueue frees all ports, and lists the bundles in the order in which they are served: borders
// that name chips one after another, and the others in rounds of one bundle each.
func (j *Job) enqueue(bundles [][]Bundle) {
	j.queue = j.queue[:0]
	waiting := j.waiting[:0]
	for border, all := range bundles {
		slices.SortFunc(all, func(a, b Bundle) int { return compareChips(a, b.Chips) })
		at := &j.Borders[border]
		j.left[border] = at.Count
		for i := range all {
			b := &all[i]
			*b = Bundle{Chips: b.Chips, Width: b.Width, border: border}
			for side, mesh := range at.Meshes {
				c := j.chip(mesh, b.Chips[side])
				c.used, c.left = [directions]int32{}, c.allowance
			}
			if at.Count == 0 && at.names(b) {
				j.queue = append(j.queue, b)
			}
		}
		if at.Count > 0 && len(all) > 0 {
			waiting = append(waiting, border)
		}
	}
	j.waiting = waiting
	for round := 0; len(waiting) > 0; round++ {
		waiting = slices.DeleteFunc(waiting, func(border int) bool {
			j.queue = append(j.queue, &bundles[border][round])
			return round+1 == len(bundles[border])
		})
	}
}

// names reports whether both chips of a bundle are named. They need not be named together.
func (at *Border) names(b *Bundle) bool {
	_, low := slices.BinarySearch(at.named[0], b.Chips[0])
	_, high := slices.BinarySearch(at.named[1], b.Chips[1])
	return low && high
}

func (j *Job) try(b *Bundle, tried Directions) {
	at := &j.Borders[b.border]
	low, high := j.chip(at.Meshes[0], b.Chips[0]), j.chip(at.Meshes[1], b.Chips[1])
	// tt-metal runs no file with both kinds of allowance. Here either will do.
	allowance, named := j.left[b.border], at.names(b)
	if named {
		allowance = max(allowance, low.left)
	}
	links := min(b.Width, allowance)
	if links <= 0 {
		return
	}
	if links > j.Lanes {
		b.Refusal = TooWide
		return
	}
	from, hasFrom := j.freePort(low, tried, at.Meshes[1], links)
	to, hasTo := j.freePort(high, tried, at.Meshes[0], links)
	if !hasFrom || !hasTo {
		b.Refusal = PortsFull
		return
	}
	b.Links, b.Directions, b.Refusal = links, [2]Direction{from, to}, NotRefused
	low.peers[from], high.peers[to] = int32(at.Meshes[1]), int32(at.Meshes[0])
	low.used[from] += int32(links)
	high.used[to] += int32(links)
	j.left[b.border] -= links
	if named {
		low.left -= links
	}
}

// freePort returns the first port of a chip that has lanes for some links, and serves no other mesh.
func (j *Job) freePort(c *chip, tried Directions, peer, links int) (Direction, bool) {
	for d := range directions {
		if (c.ports & tried).Has(d) && (c.used[d] == 0 || int(c.peers[d]) == peer) && int(c.used[d])+links <= j.Lanes {
			return d, true
		}
	}
	return 0, false
}

// Peer returns the mesh that a port serves after [Job.Assign], for a chip that has a bundle.
func (j *Job) Peer(mesh, logical int, d Direction) (peer int, inUse bool) {
	c := j.chip(mesh, logical)
	return int(c.peers[d]), c.used[d] > 0
}

// Serving returns those of the assigned bundles that count for a connection that has a border.
func (j *Job) Serving(connection int, bundles [][]Bundle) []Bundle {
	all := bundles[j.BorderOf[connection]]
	if j.Graph.Connections[connection].A.Chip == mgd.AnyChip {
		return all
	}
	_, chips := j.ends(connection)
	if i, found := slices.BinarySearchFunc(all, chips, compareChips); found {
		return all[i : i+1]
	}
	return nil
}

// Resolved returns how many links of some bundles got a port.
func Resolved(bundles []Bundle) (links int) {
	for i := range bundles {
		links += bundles[i].Links
	}
	return links
}
