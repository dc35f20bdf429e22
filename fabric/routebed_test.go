package fabric

import (
	"slices"
	"strconv"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/mgd"
)

// fataler is a test, a benchmark or a property.
type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

// routeBed is a descriptor placed in order on a perfect cluster, which a test then damages.
type routeBed struct {
	graph     *mgd.Graph
	placement *Placement
	cluster   *cluster.Cluster
	nodes     []Node // by chip of the cluster
	deadChips map[Node]bool
}

var twoRelaxed = mgd.Channels{Count: 2, Policy: mgd.Relaxed}

func relaxedGrid(rows, cols int, wrapY, wrapX bool) mgd.Mesh {
	return mgd.Mesh{Rows: rows, Cols: cols, WrapY: wrapY && rows > 2, WrapX: wrapX && cols > 2, HostRows: 1, HostCols: 1, Channels: twoRelaxed}
}

func meshLevel(a, b int) mgd.Connection {
	return chipLevel(a, mgd.AnyChip, b, mgd.AnyChip)
}

func chipLevel(a, chipA, b, chipB int) mgd.Connection {
	return mgd.Connection{A: mgd.End{Meshes: []int{a}, Chip: chipA}, B: mgd.End{Meshes: []int{b}, Chip: chipB}, Channels: twoRelaxed}
}

func newRouteBed(t fataler, meshes []mgd.Mesh, connections ...mgd.Connection) *routeBed {
	t.Helper()
	b := &routeBed{graph: &mgd.Graph{Arch: "blackhole", Meshes: slices.Clone(meshes), Connections: connections}, deadChips: map[Node]bool{}}
	for i := range meshes {
		b.graph.Meshes[i].ID, b.graph.Meshes[i].Name = i, strconv.Itoa(i)
	}
	c, err := Ideal(b.graph)
	if err != nil {
		t.Fatalf("Ideal: %v", err)
	}
	b.cluster, b.placement = c, &Placement{graph: b.graph}
	for i, m := range meshes {
		b.placement.chips = append(b.placement.chips, slices.Clone(c.Chips[len(b.nodes):][:m.Chips()]))
		for chip := range m.Chips() {
			b.nodes = append(b.nodes, Node{i, chip})
		}
	}
	return b
}

func (b *routeBed) ends(l cluster.Link) [2]Node {
	return [2]Node{b.nodes[l.A.Chip], b.nodes[l.B.Chip]}
}

func (b *routeBed) killPair(x, y Node) {
	b.cluster.Links = slices.DeleteFunc(b.cluster.Links, func(l cluster.Link) bool {
		return b.ends(l) == [2]Node{x, y} || b.ends(l) == [2]Node{y, x}
	})
}

// killChip swaps a chip for a stranger with no links.
func (b *routeBed) killChip(n Node) {
	b.deadChips[n] = true
	b.cluster.Chips[slices.Index(b.nodes, n)].UniqueID |= 1 << 40
	b.cluster.Links = slices.DeleteFunc(b.cluster.Links, func(l cluster.Link) bool { return b.ends(l)[0] == n || b.ends(l)[1] == n })
}

func (b *routeBed) configure(t fataler) *Fabric {
	t.Helper()
	return mustConfigure(t, b.placement, b.cluster)
}

// ported returns the links between meshes that get a port.
func (b *routeBed) ported() pairLinks {
	live := pairLinks{}
	for _, l := range b.cluster.Links {
		if e := b.ends(l); !withinMesh(e) {
			live[pairOfNodes(e)]++
		}
	}
	return modelPorts(b.graph, live).got
}

func pairOfNodes(e [2]Node) [2]slot {
	return lowFirst(slot{e[0].Mesh, e[0].Chip}, slot{e[1].Mesh, e[1].Chip})
}

// hopCounts returns the fewest hops from a node to all that it reaches over the links that pass.
func (b *routeBed) hopCounts(from Node, pass func(ends [2]Node) bool) map[Node]int {
	peers := map[Node][]Node{}
	for _, l := range b.cluster.Links {
		if e := b.ends(l); pass(e) {
			peers[e[0]], peers[e[1]] = append(peers[e[0]], e[1]), append(peers[e[1]], e[0])
		}
	}
	return breadthFirst(from, peers)
}

func withinMesh(ends [2]Node) bool { return ends[0].Mesh == ends[1].Mesh }

func breadthFirst[T comparable](from T, peers map[T][]T) map[T]int {
	distance := map[T]int{from: 0}
	for queue := []T{from}; len(queue) > 0; queue = queue[1:] {
		for _, peer := range peers[queue[0]] {
			if _, seen := distance[peer]; !seen {
				distance[peer], queue = distance[queue[0]]+1, append(queue, peer)
			}
		}
	}
	return distance
}

// waitGraph holds which buffers a packet may wait for while it holds another. A cycle is a possible deadlock.
type waitGraph map[virtualLink]map[virtualLink]bool

type virtualLink struct {
	from, to Node
	vc       int
}

func (g waitGraph) add(route []Hop, vcOf func(Hop) int) {
	for i := 1; i < len(route); i++ {
		held := virtualLink{route[i-1].From, route[i-1].To, vcOf(route[i-1])}
		if g[held] == nil {
			g[held] = map[virtualLink]bool{}
		}
		g[held][virtualLink{route[i].From, route[i].To, vcOf(route[i])}] = true
	}
}

func ownVC(h Hop) int { return h.VC }

func (g waitGraph) hasCycle() bool {
	open, done := map[virtualLink]bool{}, map[virtualLink]bool{}
	var visit func(l virtualLink) bool
	visit = func(l virtualLink) bool {
		if done[l] || open[l] {
			return !done[l]
		}
		open[l] = true
		for next := range g[l] {
			if visit(next) {
				return true
			}
		}
		done[l] = true
		return false
	}
	for l := range g {
		if visit(l) {
			return true
		}
	}
	return false
}

// eachRoute visits the route of every two live chips.
func eachRoute(t fataler, f *Fabric, visit func(from, to Node, route []Hop)) {
	t.Helper()
	nodes := f.Nodes()
	for _, to := range nodes {
		for _, from := range nodes {
			route, err := f.Route(from, to)
			if err != nil {
				t.Fatalf("Route: %v", err)
			}
			visit(from, to, route)
		}
	}
}
