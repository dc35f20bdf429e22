package fabric

import (
	"errors"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/weftfabric/weft/fabric/mgd"
)

func drawRoutedMesh(t *rapid.T, side int) mgd.Mesh {
	size := rapid.IntRange(1, side)
	m := relaxedGrid(size.Draw(t, "rows"), size.Draw(t, "cols"), rapid.Bool().Draw(t, "wrapY"), rapid.Bool().Draw(t, "wrapX"))
	chip := rapid.IntRange(0, m.Chips()-1)
	for range rapid.IntRange(0, 3).Draw(t, "express") {
		if pair := (mgd.Pair{A: chip.Draw(t, "a"), B: chip.Draw(t, "b")}); pair.A < pair.B && !slices.Contains(m.Pairs(), pair) {
			m.Express = append(m.Express, pair)
		}
	}
	return m
}

func (b *routeBed) drawFaults(t *rapid.T) {
	for range rapid.IntRange(0, 1+len(b.nodes)/3).Draw(t, "faults") {
		if len(b.cluster.Links) == 0 {
			return
		}
		i := rapid.IntRange(0, len(b.cluster.Links)-1).Draw(t, "link")
		switch ends := b.ends(b.cluster.Links[i]); rapid.IntRange(0, 4).Draw(t, "kind") {
		case 3:
			b.cluster.Links = slices.Delete(b.cluster.Links, i, i+1)
		case 4:
			b.killChip(ends[i%2])
		default:
			b.killPair(ends[0], ends[1])
		}
	}
}

// isCut reports whether some live chips cannot reach each other: within their mesh if they share one.
func (b *routeBed) isCut() bool {
	live := slices.DeleteFunc(slices.Clone(b.nodes), func(n Node) bool { return b.deadChips[n] })
	ported := b.ported()
	if len(live) == 0 || len(b.hopCounts(live[0], func(e [2]Node) bool { return withinMesh(e) || ported[pairOfNodes(e)] > 0 })) < len(live) {
		return true
	}
	for i := 1; i < len(live); i++ {
		if _, reached := b.hopCounts(live[i-1], withinMesh)[live[i]]; live[i-1].Mesh == live[i].Mesh && !reached {
			return true
		}
	}
	return false
}

// checkRoutes holds a bed whose descriptor joins all its meshes to everything that routes promise.
func (b *routeBed) checkRoutes(t fataler) {
	f, err := Configure(b.placement, b.cluster)
	if _, noFit := errors.AsType[*NoFitError](err); noFit != b.isCut() || !noFit && err != nil {
		t.Fatalf("chips are cut off: %t, but Configure says %v", b.isCut(), err)
	}
	if err != nil {
		return
	}
	if got, want := len(f.Nodes()), len(b.nodes)-len(b.deadChips); got != want {
		t.Fatalf("%d live chips, want %d", got, want)
	}

	type cable struct {
		from, to Node
		lane     Lane
	}
	cables, meshPeers := map[cable]bool{}, map[int][]int{}
	for _, l := range b.cluster.Links {
		x, y := b.nodes[l.A.Chip], b.nodes[l.B.Chip]
		cables[cable{x, y, Lane{From: l.A.Channel, To: l.B.Channel}}] = true
		cables[cable{y, x, Lane{From: l.B.Channel, To: l.A.Channel}}] = true
	}
	ported := b.ported()
	for pair := range ported {
		x, y := pair[0].mesh, pair[1].mesh
		meshPeers[x], meshPeers[y] = append(meshPeers[x], y), append(meshPeers[y], x)
	}

	waits := waitGraph{}
	eachRoute(t, f, func(from, to Node, route []Hop) {
		waits.add(route, ownVC)
		at, visited, crossings := from, map[Node]bool{from: true}, 0
		for _, hop := range route {
			if hop.From != at || visited[hop.To] {
				t.Fatalf("%v to %v jumps or loops: %v", from, to, route)
			}
			at, visited[hop.To] = hop.To, true
			if hop.From.Mesh != hop.To.Mesh {
				crossings++
				if want := ported[pairOfNodes([2]Node{hop.From, hop.To})]; len(hop.Lanes) != want {
					t.Fatalf("%v has not one lane for each of the %d links that get a port", hop, want)
				}
			} else if planes := f.Report().Meshes[at.Mesh].Planes; len(hop.Lanes) != planes {
				t.Fatalf("%v has not one lane for each of %d planes", hop, planes)
			}
			for plane, lane := range hop.Lanes {
				if !cables[cable{hop.From, hop.To, lane}] || slices.Index(hop.Lanes, lane) != plane {
					t.Fatalf("plane %d of %v has no live link of its own", plane, hop)
				}
			}
			if len(hop.Lanes) == 0 || hop.VC < 0 || hop.VC >= 2*(crossings+1) {
				t.Fatalf("%v, after %d crossings, has no lanes or too high a virtual channel", hop, crossings)
			}
		}
		if fewest := breadthFirst(from.Mesh, meshPeers)[to.Mesh]; at != to || crossings != fewest {
			t.Fatalf("%v to %v ends at %v after %d crossings, where %d would do", from, to, at, crossings, fewest)
		}
		if got := followTables(t, f, from, to); from.Mesh == to.Mesh && got != len(route) {
			t.Fatalf("%v to %v takes %d hops by the tables, and %d by Route", from, to, got, len(route))
		}
	})
	if waits.hasCycle() {
		t.Fatalf("the routes can deadlock")
	}
}

// followTables asks every chip on the way afresh, and returns the number of hops.
func followTables(t fataler, f *Fabric, from, to Node) (hops int) {
	for at := from; at != to; hops++ {
		hop, err := f.Next(at, to)
		if err != nil || hops > f.Graph().Chips() {
			t.Fatalf("the tables lose %v to %v at %v after %d hops: %v", from, to, at, hops, err)
		}
		at = hop.To
	}
	return hops
}

func TestRoutesWithinFaultyMesh(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := newRouteBed(t, []mgd.Mesh{drawRoutedMesh(t, 8)})
		b.drawFaults(t)
		b.checkRoutes(t)
	})
}

func TestRoutesBetweenFaultyMeshes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		meshes := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) mgd.Mesh { return drawRoutedMesh(t, 4) }), 2, 7).Draw(t, "meshes")
		joined := map[[2]int]bool{}
		for b := 1; b < len(meshes); b++ {
			for range rapid.IntRange(1, 2).Draw(t, "connections") {
				joined[[2]int{rapid.IntRange(0, b-1).Draw(t, "peer"), b}] = true
			}
		}
		var connections []mgd.Connection
		for _, pair := range slices.SortedFunc(maps.Keys(joined), func(x, y [2]int) int { return slices.Compare(x[:], y[:]) }) {
			c := meshLevel(pair[0], pair[1])
			c.Channels.Count = rapid.IntRange(1, 6).Draw(t, "count")
			if rapid.Bool().Draw(t, "named") {
				c.A.Chip = rapid.IntRange(0, meshes[pair[0]].Chips()-1).Draw(t, "exit")
				c.B.Chip = rapid.IntRange(0, meshes[pair[1]].Chips()-1).Draw(t, "entry")
			}
			connections = append(connections, c)
		}
		b := newRouteBed(t, meshes, connections...)
		b.drawFaults(t)
		b.checkRoutes(t)
	})
}

// On a torus the nearest exit, which ignores wrap links, may change on the way. The tables must still arrive.
func TestTablesLeaveTorusByAnyExits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.IntRange(3, 12)
		torus := relaxedGrid(size.Draw(t, "rows"), size.Draw(t, "cols"), true, true)
		var connections []mgd.Connection
		for _, exit := range rapid.SliceOfNDistinct(rapid.IntRange(0, torus.Chips()-1), 1, 5, rapid.ID).Draw(t, "exits") {
			connections = append(connections, chipLevel(0, exit, 1, 0))
		}
		b := newRouteBed(t, []mgd.Mesh{torus, relaxedGrid(1, 1, false, false)}, connections...)
		if rapid.Bool().Draw(t, "faulty") {
			b.drawFaults(t)
		}
		if b.deadChips[Node{Mesh: 1}] || b.isCut() {
			return
		}
		f := b.configure(t)
		for _, from := range f.Nodes() {
			followTables(t, f, from, Node{Mesh: 1})
		}
	})
}
