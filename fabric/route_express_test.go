package fabric

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weftfabric/weft/fabric/mgd"
	"github.com/weftfabric/weft/internal/testutil/expect"
)

// expressMesh takes the type of dimension 0, and patterns such as "start: 2 step: 4 }", which may go on with a wrap.
func expressMesh(rows, cols int, kind string, patterns ...string) (mgd.Mesh, error) {
	text := fmt.Sprintf(`mesh_descriptors { name: "M" arch: BLACKHOLE device_topology { dims: [%d, %d] dim_types: [%s, RING] }
		host_topology { dims: [1, 1] } channels { count: 2 policy: RELAXED }`, rows, cols, kind)
	for _, p := range patterns {
		text += " express_links { pattern { " + p + " }"
	}
	g, err := mgd.Parse("f", []byte(text+`} top_level_instance { mesh { mesh_descriptor: "M" } }`))
	if err != nil {
		return mgd.Mesh{}, err
	}
	return g.Meshes[0], nil
}

const everyFour, everyEight = "start: 2 step: 4 }", "start: 0 step: 8 }"

func pathOf(t *testing.T, f *Fabric, from, to int) []int {
	t.Helper()
	route, err := f.Route(Node{Chip: from}, Node{Chip: to})
	expect.NoError(t, err)
	path := []int{from}
	for _, hop := range route {
		path = append(path, hop.To.Chip)
	}
	return path
}

func checkPaths(t *testing.T, f *Fabric, paths ...[]int) {
	t.Helper()
	for _, want := range paths {
		if got := pathOf(t, f, want[0], want[len(want)-1]); !slices.Equal(got, want) {
			t.Errorf("the route is %v, want %v", got, want)
		}
	}
}

func TestExpressRoutesOfTheCorpus(t *testing.T) {
	for name, paths := range map[string][][]int{
		"express_links_8x4_mesh":                {{0, 4, 8, 20}, {0, 4, 8, 20, 21}, {20, 8, 12}, {8, 20}},
		"skip_links_8x4_mesh":                   {{8, 12, 16, 20}}, // one pattern closes no ring on a line
		"2_quad_bh_galaxy_2x32x4_express_torus": {{0, 28}, {0, 4, 8}, {8, 4, 0}, {0, 28, 32, 60, 56, 52}, {4, 8, 20, 24, 36, 40, 52, 56, 60}},
	} {
		m := corpusDescriptor(t, "mgd/"+name+"_graph_descriptor.textproto").Meshes[0]
		checkPaths(t, newRouteBed(t, []mgd.Mesh{m}).configure(t), paths...)
	}
}

// The rings, and the first hops of the paths, are those that tt-metal's test_express_ring_topology.cpp asserts.
func TestExpressRings(t *testing.T) {
	for _, c := range []struct {
		rows     int
		kind     string
		patterns []string
		rings    string
		paths    [][]int
	}{
		{8, "RING", []string{everyFour + " wrap: LINE"}, "[[0 1 2 5 6 7]]", [][]int{{1, 2, 5, 6}, {2, 5}, {5, 2, 3}, {3, 4}, {3, 2, 5, 6}, {0, 1, 2, 5, 4}}},
		{16, "LINE", []string{everyFour, everyEight}, "[[0 1 2 5 6 9 10 13 14 15 8 7]]", [][]int{{1, 2}, {1, 0, 7, 8, 15, 14}, {5, 2, 3}}},
		{32, "RING", []string{everyEight, everyFour}, "[[1 2 5 6 9 10 13 14 17 18 21 22 25 26 29 30] [0 7 8 15 16 23 24 31]]", [][]int{{0, 7}, {0, 1, 2}, {2, 1, 0}, {3, 4}}},
		{32, "RING", []string{everyEight}, "[[0 7 8 15 16 23 24 31]]", [][]int{{1, 2, 3}, {6, 5, 4}, {3, 2, 1, 0, 7, 6, 5, 4}}},
		{16, "LINE", []string{everyFour, "start: 2 step: 8 }"}, "none", [][]int{{2, 3, 4, 5}}},
	} {
		m, err := expressMesh(c.rows, 1, c.kind, c.patterns...)
		expect.NoError(t, err)
		f, got := newRouteBed(t, []mgd.Mesh{m}).configure(t), "none"
		if e := f.meshes[0].express; e != nil {
			got = fmt.Sprint(e.rings)
		}
		if got != c.rings {
			t.Errorf("%d rows with %v: the rings are %s, want %s", c.rows, c.patterns, got, c.rings)
		}
		checkPaths(t, f, c.paths...)
	}
}

func TestADeadExpressPairLeavesTheGridsRoutes(t *testing.T) {
	m, err := expressMesh(8, 4, "RING", everyFour+" wrap: LINE")
	expect.NoError(t, err)
	b := newRouteBed(t, []mgd.Mesh{m})
	b.killPair(Node{Chip: 9}, Node{Chip: 21})
	checkPaths(t, b.configure(t), []int{9, 13, 17, 21}, []int{0, 28, 24, 20})
}

// ringedMeshes returns a column for every one or two patterns that make rings, on a few numbers of rows.
func ringedMeshes(t *testing.T, sizes ...int) (meshes []mgd.Mesh) {
	for _, rows := range sizes {
		var patterns []string
		for step := 3; step <= rows; step++ {
			for start := 0; start < step && rows%step == 0; start++ {
				patterns = append(patterns, fmt.Sprintf("start: %d step: %d }", start, step))
			}
		}
		for i, a := range patterns {
			for _, b := range patterns[i:] {
				for _, kind := range []string{"RING", "LINE", "RING wrap: LINE"} {
					kind, wrap, _ := strings.Cut(kind, " ")
					if m, err := expressMesh(rows, 1, kind, a+wrap, b); err == nil && newExpressRings(&m) != nil {
						meshes = append(meshes, m)
					}
				}
			}
		}
	}
	if len(meshes) < 20 {
		t.Fatalf("only %d meshes have rings", len(meshes))
	}
	return meshes
}

func TestEveryExpressPatternIsFreeOfDeadlock(t *testing.T) {
	needTwo, sizes := 0, []int{8, 9, 12}
	if testing.Short() {
		sizes = sizes[:2]
	}
	for _, m := range ringedMeshes(t, sizes...) {
		b := newRouteBed(t, []mgd.Mesh{m})
		b.checkRoutes(t)
		one := waitGraph{}
		eachRoute(t, b.configure(t), func(_, _ Node, route []Hop) { one.add(route, func(Hop) int { return 0 }) })
		if one.hasCycle() {
			needTwo++
		}
	}
	if needTwo == 0 {
		t.Error("no pattern needs its datelines")
	}
}

func TestExpressMeshesJoinedAndFaulty(t *testing.T) {
	var meshes []mgd.Mesh
	for _, c := range []struct {
		rows, cols int
		kind       string
		patterns   []string
	}{
		{8, 3, "RING", []string{everyFour + " wrap: LINE"}},
		{16, 1, "LINE", []string{everyFour, everyEight}},
		{16, 1, "RING", []string{everyEight}},
		{32, 1, "RING", []string{everyFour, everyEight}},
	} {
		m, err := expressMesh(c.rows, c.cols, c.kind, c.patterns...)
		expect.NoError(t, err)
		meshes = append(meshes, m)
	}
	rapid.Check(t, func(t *rapid.T) {
		m := rapid.SampledFrom(meshes).Draw(t, "mesh")
		var connections []mgd.Connection
		for _, exit := range rapid.SliceOfNDistinct(rapid.IntRange(0, m.Chips()-1), 1, 4, rapid.ID).Draw(t, "exits") {
			connections = append(connections, chipLevel(0, exit, 1, 0))
		}
		b := newRouteBed(t, []mgd.Mesh{m, relaxedGrid(1, 1, false, false)}, connections...)
		if rapid.Bool().Draw(t, "faulty") {
			b.drawFaults(t)
		}
		b.checkRoutes(t)
	})
}

func TestExitsOfExpressMeshes(t *testing.T) {
	exitOf := func(m mgd.Mesh, from, a, b int) int {
		bed := newRouteBed(t, []mgd.Mesh{m, relaxedGrid(1, 1, false, false)}, chipLevel(0, a, 1, 0), chipLevel(0, b, 1, 0))
		bed.checkRoutes(t)
		route, err := bed.configure(t).Route(Node{Chip: from}, Node{Mesh: 1})
		expect.NoError(t, err)
		return route[len(route)-1].From.Chip
	}
	torus, err := expressMesh(8, 4, "RING", everyFour+" wrap: LINE")
	expect.NoError(t, err)
	if got := exitOf(torus, 8, 0, 20); got != 0 {
		t.Errorf("the exit is chip %d, want chip 0: two rows away, though chip 20 is one hop", got)
	}
	// By rows plus columns, the tables would circle here.
	line, err := expressMesh(16, 4, "LINE", everyFour, everyEight)
	expect.NoError(t, err)
	line.WrapX = false // so that chip 28 has a port beside its express link
	if got := exitOf(line, 0, 18, 28); got != 28 {
		t.Errorf("the exit is chip %d, want chip 28, one hop away", got)
	}
}
