package fabric

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/weftfabric/weft/fabric/mgd"
	"github.com/weftfabric/weft/internal/testutil/expect"
)

func directionsOf(t *testing.T, f *Fabric, from, to Node) (directions string) {
	t.Helper()
	route, err := f.Route(from, to)
	expect.NoError(t, err)
	for _, hop := range route {
		directions += string(hop.Direction)
	}
	return directions
}

// The expected first hops are those that tt-metal's own tests assert.
func TestGalaxyCornerTables(t *testing.T) {
	g, galaxy := corpusDescriptor(t, galaxyMesh), corpusCapture(t, wormholeGalaxy)
	for _, c := range []struct {
		wrapY, wrapX bool
		want         string
	}{
		{false, false, "CESS WCSS NNCE NNWC"},
		{false, true, "CWSS ECSS NNCW NNEC"},
		{true, false, "CENN WCNN SSCE SSWC"},
		{true, true, "CWNN ECNN SSCW SSEC"},
	} {
		g.Meshes[0].WrapY, g.Meshes[0].WrapX = c.wrapY, c.wrapX
		f := mustConfigure(t, mustMap(t, g, galaxy), galaxy)
		got, corners := "", []int{0, 3, 28, 31}
		for _, from := range corners {
			for _, to := range corners {
				hop, err := f.Next(Node{Chip: from}, Node{Chip: to})
				expect.NoError(t, err)
				got += string(hop.Direction)
			}
			got += " "
		}
		if strings.TrimSpace(got) != c.want {
			t.Errorf("wrapY %t, wrapX %t: %s, want %s", c.wrapY, c.wrapX, got, c.want)
		}
	}
}

func TestPlanesAndLinksOfRealSystems(t *testing.T) {
	const t3k = "wormhole/t3k_cluster_desc/t3k_cluster_desc"
	for _, c := range []struct {
		descriptor, capture      string
		planes, inside, crossing int // the last two count each link from both ends, as tt-metal's tests do
	}{
		{"mgd/t3k_mesh_graph_descriptor", t3k, 2, 40, 0},
		{"mgd/t3k_2x2_mesh_graph_descriptor", t3k, 2, 32, 8},
		{"mgd/dual_t3k_mesh_graph_descriptor", "wormhole/t3k_dual_host/t3k_dual_host_cluster_desc_mapping", 2, 80, 16},
		{"mgd/dual_galaxy_mesh_graph_descriptor", "wormhole/6u_dual_host/6u_dual_host_cluster_desc_mapping", 4, 896, 0},
		{"mgd-hard/bh_qb_4x4_strict_reduced_mesh_graph_descriptor", "blackhole/bh_qb_4x4/bh_qb_4x4_cluster_desc_mapping", 2, 128, 0},
	} {
		capture := corpusCapture(t, "clusters/"+c.capture+".yaml")
		f := mustConfigure(t, mustMap(t, corpusDescriptor(t, c.descriptor+".textproto"), capture), capture)
		inside, crossing := 0, 0
		for _, link := range f.Links() {
			if link.From.Mesh == link.To.Mesh {
				inside += 2 * len(link.Lanes)
			} else {
				crossing += 2 * len(link.Lanes)
			}
		}
		if planes := f.Report().Meshes[0].Planes; planes != c.planes || inside != c.inside || crossing != c.crossing {
			t.Errorf("%s: %d planes, %d and %d ends; want %d, %d and %d", c.descriptor, planes, inside, crossing, c.planes, c.inside, c.crossing)
		}
	}
}

func TestDimensionOrder(t *testing.T) {
	express := relaxedGrid(8, 1, false, false)
	express.Express = []mgd.Pair{{A: 0, B: 7}}
	for _, c := range []struct {
		mesh     mgd.Mesh
		from, to int
		want     string
	}{
		{relaxedGrid(2, 4, false, false), 0, 7, "SEEE"},
		{relaxedGrid(4, 4, true, true), 0, 10, "NNEE"}, // ties
		{relaxedGrid(4, 4, true, true), 10, 0, "NNEE"},
		{relaxedGrid(8, 16, true, true), 3, 12, "WWWWWWW"},
		{relaxedGrid(32, 4, true, true), 96, 3, "SSSSSSSSW"},
		{relaxedGrid(3, 3, true, true), 0, 8, "NW"},
		{express, 0, 7, "SSSSSSS"},
	} {
		f := newRouteBed(t, []mgd.Mesh{c.mesh}).configure(t)
		if got := directionsOf(t, f, Node{Chip: c.from}, Node{Chip: c.to}); got != c.want {
			t.Errorf("%dx%d from %d to %d: %s, want %s", c.mesh.Rows, c.mesh.Cols, c.from, c.to, got, c.want)
		}
	}
}

func TestExpressLinkBridgesDeadPair(t *testing.T) {
	line := relaxedGrid(1, 6, false, false)
	line.Express = []mgd.Pair{{A: 1, B: 4}}
	b := newRouteBed(t, []mgd.Mesh{line})
	b.killPair(Node{Chip: 2}, Node{Chip: 3})
	if got := directionsOf(t, b.configure(t), Node{Chip: 2}, Node{Chip: 3}); got != "WZW" {
		t.Errorf("the detour is %s, want WZW", got)
	}
}

func TestChannelOrderFollowsLargerUniqueID(t *testing.T) {
	for arch, want := range map[string][]int{"blackhole": {0, 1, 2, 3, 4, 5, 6, 7}, "wormhole_b0": {1, 3, 5, 7, 6, 4, 2, 0}} {
		pair := relaxedGrid(1, 2, false, false)
		pair.Channels.Count = 8
		b := newRouteBed(t, []mgd.Mesh{pair})
		b.graph.Arch, b.cluster.Chips[0].Arch, b.cluster.Chips[1].Arch = arch, arch, arch
		for i := range b.cluster.Links {
			b.cluster.Links[i].A.Channel = 15 - b.cluster.Links[i].B.Channel // chip 1, at end B, has the larger id
		}
		lanes := b.configure(t).Links()[0].Lanes
		for plane, channel := range want {
			if lanes[plane] != (Lane{From: 15 - channel, To: channel}) {
				t.Errorf("%s: plane %d has %v, want channel %d at chip 1", arch, plane, lanes[plane], channel)
			}
		}
	}
}

func TestHealthyTorusNeedsTwoVirtualChannels(t *testing.T) {
	for _, shape := range [][2]int{{8, 4}, {1, 5}, {7, 6}} {
		two, one := waitGraph{}, waitGraph{}
		f := newRouteBed(t, []mgd.Mesh{relaxedGrid(shape[0], shape[1], true, true)}).configure(t)
		eachRoute(t, f, func(_, _ Node, route []Hop) {
			two.add(route, func(h Hop) int { return min(h.VC, 1) })
			one.add(route, func(Hop) int { return 0 })
		})
		if two.hasCycle() || !one.hasCycle() {
			t.Errorf("%v can deadlock on two virtual channels: %t; on one: %t", shape, two.hasCycle(), one.hasCycle())
		}
	}
}

func TestVirtualChannelsBetweenMeshes(t *testing.T) {
	const count = 13
	layouts := map[string][]mgd.Connection{}
	for i := range count {
		if i > 0 {
			layouts["line"] = append(layouts["line"], meshLevel(i-1, i))
		}
		layouts["ring"] = append(layouts["ring"], meshLevel(i*5%count, (i+1)*5%count)) // not in the order of ids
		for j := range i {
			layouts["all to all"] = append(layouts["all to all"], meshLevel(j, i))
		}
	}
	for name, limit := range map[string]int{"line": 4, "all to all": 4, "ring": 8} {
		torus := slices.Repeat([]mgd.Mesh{relaxedGrid(7, 1, true, false)}, count)
		waits, needed := waitGraph{}, 0
		eachRoute(t, newRouteBed(t, torus, layouts[name]...).configure(t), func(_, _ Node, route []Hop) {
			waits.add(route, ownVC)
			for _, hop := range route {
				needed = max(needed, hop.VC+1)
			}
		})
		if needed > limit || waits.hasCycle() {
			t.Errorf("%s: %d virtual channels, want at most %d; can deadlock: %t", name, needed, limit, waits.hasCycle())
		}
	}
}

func TestNearestExitIgnoresWrapLinks(t *testing.T) {
	meshes := []mgd.Mesh{relaxedGrid(1, 8, false, true), relaxedGrid(1, 1, false, false)}
	f := newRouteBed(t, meshes, chipLevel(0, 3, 1, 0), chipLevel(0, 7, 1, 0)).configure(t)
	for from, want := range map[int]string{0: "EEEX", 3: "X", 6: "EX"} {
		if got := directionsOf(t, f, Node{Chip: from}, Node{Mesh: 1}); got != want {
			t.Errorf("from chip %d: %s, want %s", from, got, want)
		}
	}
}

func TestSpareLinksBetweenMeshesIdleUntilNeeded(t *testing.T) {
	wide := meshLevel(0, 1)
	wide.Channels.Count = 4
	b := newRouteBed(t, slices.Repeat([]mgd.Mesh{relaxedGrid(2, 1, false, false)}, 2), wide)
	b.graph.Connections[0].Channels.Count = 2
	for _, want := range []string{"NXS", "X"} {
		f := b.configure(t)
		if got := directionsOf(t, f, Node{Chip: 1}, Node{Mesh: 1, Chip: 1}); got != want || f.Report().Status != Healthy {
			t.Errorf("%s and %s, want %s and healthy", got, f.Report().Status, want)
		}
		b.killPair(Node{}, Node{Mesh: 1})
	}
}

func TestRouteErrors(t *testing.T) {
	b := newRouteBed(t, slices.Repeat([]mgd.Mesh{relaxedGrid(2, 2, false, false)}, 2))
	b.killChip(Node{Chip: 3})
	f := b.configure(t)
	for to, want := range map[Node]string{
		{Mesh: 1}:  "no route from M0D0 to M1D0: no connections lead from mesh 0 to mesh 1",
		{Chip: 3}:  "no route from M0D0 to M0D3: M0D3 is gone",
		{Chip: 4}:  "the descriptor has no chip M0D4",
		{Chip: -1}: "the descriptor has no chip M0D-1",
		{Mesh: 2}:  "the descriptor has no chip M2D0",
	} {
		_, err := f.Route(Node{}, to)
		if fmt.Sprint(err) != want || errors.Is(err, ErrNoRoute) != strings.HasPrefix(want, "no route") {
			t.Errorf("to %v: %v, want %s", to, err, want)
		}
	}
}

func TestGoroutinesShareFabric(t *testing.T) {
	b := newRouteBed(t, slices.Repeat([]mgd.Mesh{relaxedGrid(4, 4, true, true)}, 2), meshLevel(0, 1))
	b.killChip(Node{Chip: 5})
	alone, shared := b.configure(t), b.configure(t)
	var group sync.WaitGroup
	for _, from := range shared.Nodes() {
		want, _ := alone.Route(from, Node{Chip: 10})
		group.Go(func() {
			if got, err := shared.Route(from, Node{Chip: 10}); err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
				t.Errorf("from %v: %v, %v; want %v", from, got, err, want)
			}
		})
	}
	group.Wait()
}
