package mgd

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/weftfabric/weft/internal/testutil/expect"
)

const (
	meshM = `mesh_descriptors { name: "M" arch: BLACKHOLE device_topology { dims: [2, 4] } host_topology { dims: [1, 1] } channels { count: 2 } }` + "\n"
	rootM = `top_level_instance { mesh { mesh_descriptor: "M" } }` + "\n"
	rootG = `top_level_instance { graph { graph_descriptor: "G" } }` + "\n"
)

// meshWith is a file of one mesh, with old replaced in its descriptor.
func meshWith(old, replacement string) string {
	return strings.Replace(meshM, old, replacement, 1) + rootM
}

func meshRef(id int, more string) string {
	return fmt.Sprintf(`{ mesh { mesh_descriptor: "M" mesh_id: %d %s } }`, id, more)
}

func graphRef(name string, id int, more string) string {
	return fmt.Sprintf(`{ graph { graph_descriptor: %q graph_id: %d %s } }`, name, id, more)
}

func graph(name, kind, body string) string {
	return fmt.Sprintf("graph_descriptors { name: %q type: %q %s }\n", name, kind, body)
}

func instances(n int) (text string) {
	for id := range n {
		text += " instances " + meshRef(id, "")
	}
	return text
}

func connection(a, b, more string) string {
	return fmt.Sprintf("\nconnections { nodes %s nodes %s %s }", a, b, more)
}

// fabricWith is a file of three meshes, with more in their graph.
func fabricWith(more string) string {
	return meshM + graph("G", "FABRIC", instances(3)+" "+more) + rootG
}

func pinning(node, position string) string {
	return fmt.Sprintf("pinnings { logical_fabric_node_id { %s } physical_asic_position { %s } }\n", node, position)
}

func parse(t *testing.T, text string) *Graph {
	t.Helper()
	g, err := Parse("f", []byte(text))
	expect.NoError(t, err)
	return g
}

func equal[T any](t *testing.T, got, want T, opts ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, opts...); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

var exceptWarnings = cmpopts.IgnoreFields(Graph{}, "Warnings")

func TestEverySpellingOfTheSyntaxGivesOneGraph(t *testing.T) {
	plain := strings.ReplaceAll(meshM+rootM, " } ", " }\n")
	utf16 := "\xff\xfe"
	for _, b := range []byte(plain) {
		utf16 += string([]byte{b, 0})
	}
	want := &Graph{File: "f", Arch: "blackhole", Lanes: 2, Meshes: []Mesh{
		{Name: "M", Rows: 2, Cols: 4, HostRows: 1, HostCols: 1, Channels: Channels{2, Strict, true}}}}
	for name, text := range map[string]string{
		"plain":            plain,
		"BOM":              "\ufeff" + plain,
		"CRLF":             strings.ReplaceAll("# é {\n"+plain, "\n", "\r\n"),
		"CR":               strings.ReplaceAll("# note\n"+plain, "\n", "\r"),
		"UTF-16":           utf16,
		"no final newline": strings.TrimSpace(plain) + " # end",
		"rare forms": rootM + `mesh_descriptors: [< name: '' "\x4d"; arch: 2, device_topology: < dims: 0x2 dims: 04 dim_types : [ LINE ] >
			host_topology{dims:[1,1]}channels{count:2}>]`,
	} {
		t.Run(name, func(t *testing.T) { equal(t, parse(t, text), want) })
	}
}

func TestGridPairsAndRanks(t *testing.T) {
	m := parse(t, meshWith("[2, 4] } host_topology { dims: [1, 1]", "[2, 3] dim_types: [RING, RING] } host_topology { dims: [1, 3]")).Meshes[0]
	equal(t, m.Pairs(), []Pair{{0, 1}, {0, 2}, {0, 3}, {1, 2}, {1, 4}, {2, 5}, {3, 4}, {3, 5}, {4, 5}})
	equal(t, []int{m.Rank(0), m.Rank(2), m.Rank(4)}, []int{0, 2, 1})
	tiled := Mesh{Rows: 4, Cols: 4, HostRows: 2, HostCols: 2}
	equal(t, []int{tiled.Rank(5), tiled.Rank(2), tiled.Rank(9), tiled.Rank(15)}, []int{0, 1, 2, 3})
}

func TestExpressPairs(t *testing.T) {
	for shape, want := range map[string][]Pair{
		"[8, 1] dim_types: [RING] } express_links { pattern { start: 2 step: 4 } }":                  {{2, 5}, {1, 6}},
		"[8, 2] dim_types: [RING] } express_links { pattern { start: 2 step: 4 } wrap: LINE }":       {{4, 10}, {5, 11}},
		"[8, 1] } express_links { pattern { start: 2 step: 4 } wrap: RING }":                         {{2, 5}, {1, 6}},
		"[2, 4] } express_links { dim_idx: 1 pattern { step: 4 } }":                                  {{0, 3}, {4, 7}},
		"[8, 1] } skip_links { axis: ROW pattern { start: 2 step: 4 } }":                             {{2, 5}},
		"[2, 4] } express_connections [{ src: 7 dst: 0 }, { src: 0 dst: 7 }, { src: 0 dst: 4 }]":     {{0, 7}},
		"[2, 4] dim_types: [LINE, RING] } express_links { dim_idx: 1 pattern { start: 0 step: 4 } }": nil,
	} {
		t.Run(shape, func(t *testing.T) { equal(t, parse(t, meshWith("[2, 4] }", shape)).Meshes[0].Express, want) })
	}
}

func describeConnections(g *Graph) (all []string) {
	for _, c := range g.Connections {
		all = append(all, fmt.Sprintf("%v-%v %d %s", c.A, c.B, c.Channels.Count, c.Channels.Policy))
	}
	return all
}

func TestConnections(t *testing.T) {
	const two, relaxed = "channels { count: 2 }", "channels { count: 3 policy: RELAXED }"
	m0, m1, d0, d1 := meshRef(0, ""), meshRef(1, ""), meshRef(0, "device_id: 0"), meshRef(1, "device_id: 7")
	for name, c := range map[string]struct {
		body string
		want []string
	}{
		"none":           {"", nil},
		"later wins":     {connection(m0, m1, two) + connection(m1, m0, relaxed), []string{"{[0] -1}-{[1] -1} 3 RELAXED"}},
		"devices add":    {connection(d0, d1, two) + connection(d1, d0, relaxed), []string{"{[0] 0}-{[1] 7} 5 STRICT"}},
		"both kinds":     {connection(d0, d1, two) + connection(m0, m1, relaxed), []string{"{[0] 0}-{[1] 7} 2 STRICT", "{[0] -1}-{[1] -1} 3 RELAXED"}},
		"a ring":         {"graph_topology { layout_type: RING " + two + " }", []string{"{[0] -1}-{[1] -1} 2 STRICT", "{[1] -1}-{[2] -1} 2 STRICT", "{[2] -1}-{[0] -1} 2 STRICT"}},
		"three nodes":    {connection(m0, m1, "nodes "+meshRef(2, "")+two), []string{"{[0] -1}-{[1] -1} 2 STRICT", "{[0] -1}-{[2] -1} 2 STRICT", "{[1] -1}-{[2] -1} 2 STRICT"}},
		"old all-to-all": {"topology: ALL-TO-ALL " + two, []string{"{[0] -1}-{[1] -1} 2 STRICT", "{[0] -1}-{[2] -1} 2 STRICT", "{[1] -1}-{[2] -1} 2 STRICT"}},
	} {
		t.Run(name, func(t *testing.T) { equal(t, describeConnections(parse(t, fabricWith(c.body))), c.want) })
	}
	for n, want := range []int{1: 0, 2: 1, 3: 3, 4: 4}[1:] {
		g := parse(t, meshM+graph("G", "FABRIC", instances(n+1)+" graph_topology { layout_type: RING "+two+" }")+rootG)
		equal(t, len(g.Connections), want)
	}
}

func nestedWith(descend string) string {
	inner := func(id int) string { return fmt.Sprintf(descend, meshRef(id, "device_id: 3")) }
	return meshM + graph("P", "POD", instances(2)+connection(meshRef(0, ""), meshRef(1, ""), "channels { count: 1 }")) +
		graph("G", "CLUSTER", "instances "+graphRef("P", 5, "")+" instances "+graphRef("P", 2, "")+
			" graph_topology { layout_type: RING channels { count: 4 } }"+
			connection(graphRef("P", 5, inner(1)), graphRef("P", 2, inner(0)), "channels { count: 2 }")) + rootG
}

func TestNestedGraphsAreNumberedDepthFirst(t *testing.T) {
	g := parse(t, nestedWith("sub_ref %s"))
	equal(t, []int{len(g.Meshes), g.Meshes[3].ID, g.Chips()}, []int{4, 3, 32})
	equal(t, describeConnections(g), []string{
		"{[0] -1}-{[1] -1} 1 STRICT", "{[2] -1}-{[3] -1} 1 STRICT", "{[1] 3}-{[2] 3} 2 STRICT", "{[0 1] -1}-{[2 3] -1} 4 STRICT"})
}

func TestIDsThatDoNotRepeatAreKept(t *testing.T) {
	const sw = `{ switch { switch_descriptor: "S" switch_id: 3 } }`
	g := parse(t, meshM+`switch_descriptors { name: "S" arch: BLACKHOLE device_topology { dims: [1, 2] } channels { count: 1 } }`+
		graph("G", "FABRIC", "instances "+meshRef(7, "")+" instances "+sw+connection(meshRef(7, ""), sw, "channels { count: 1 }"))+rootG)
	equal(t, fmt.Sprint(g.Meshes[0].ID, g.Meshes[0].Switch, g.Meshes[1].ID), "3 true 7")
	equal(t, describeConnections(g), []string{"{[1] -1}-{[0] -1} 1 STRICT"})
}

func TestOlderSpellingsMeanTheSame(t *testing.T) {
	oldNested := strings.NewReplacer("<{ mesh", "mesh", "} }>", "}").Replace(nestedWith("<%s>"))
	layout := fabricWith("graph_topology { layout_type: RING channels { count: 2 } }")
	for old, today := range map[string]string{
		meshWith("[2, 4]", "[2, 4] types: [LINE, RING]"):                       meshWith("[2, 4]", "[2, 4] dim_types: [LINE, RING]"),
		fabricWith("graph_topology: RING channels { count: 2 }"):               layout,
		strings.NewReplacer("name:", "id:", "mesh_id:", "id:").Replace(layout): layout,
		oldNested: nestedWith("sub_ref %s"),
	} {
		g := parse(t, old)
		equal(t, g, parse(t, today), exceptWarnings)
		if !strings.Contains(fmt.Sprint(g.Warnings), "older spelling") {
			t.Errorf("no warning in %v for\n%s", g.Warnings, old)
		}
	}
}

func TestPinnings(t *testing.T) {
	g := parse(t, fabricWith("")+
		pinning(`mesh_id_regex: "[0-9]*[02468]" chip_id_regex: " 0, 5-6 "`, `tray_id_regex: "1|12" asic_location_regex: "3-4"`)+
		strings.Replace(pinning("mesh_id: 1", "tray_id: 2 asic_location: 8"), "} }", "} board_revision: BH_REV_C }", 1))
	positions := []Position{{1, 3}, {1, 4}, {12, 3}, {12, 4}}
	equal(t, g.Pinnings, []Pinning{
		{0, []int{0, 5, 6}, positions, "", 4}, {2, []int{0, 5, 6}, positions, "", 4}, {1, []int{0}, []Position{{2, 8}}, "BH_REV_C", 5}})
}

func TestWarnings(t *testing.T) {
	m0, m1 := meshRef(0, ""), meshRef(1, "")
	for text, want := range map[string]string{
		meshWith("count: 2", "count: 2\n\npolcy: RELAXED"):                                                                                `unknown-field f:3: unknown field "polcy" in Channels is ignored; the nearest known name is "policy"`,
		meshM + rootM + `pinings { a: [1, -2] b { c: "}" "x" } [x.y]: 1 }`:                                                                `unknown-field f:3: unknown field "pinings" in MeshGraphDescriptor is ignored; the nearest known name is "pinnings"`,
		meshWith("BLACKHOLE device_topology { dims: [2, 4]", "WORMHOLE_B0 device_topology { dims: [3, 3]"):                                "beyond-tt-metal f:1: tt-metal's runtime refuses a Wormhole mesh",
		meshWith("channels", "express_connections { dst: 7 } channels"):                                                                   "beyond-tt-metal f:1: tt-metal's runtime refuses express_connections",
		meshM + "top_level_instance " + m1:                                                                                                "beyond-tt-metal f: tt-metal's runtime needs mesh and switch ids that run from 0",
		meshM + rootM + pinning(`mesh_id_regex: "9"`, ""):                                                                                 "descriptor-note f:3: this pinning matches no chip",
		fabricWith(connection(m0, m1, "channels { count: 1 }") + connection(m0, m1, "channels { count: 2 }")):                             "descriptor-note f:4: this replaces the connection of line 3",
		fabricWith(connection(m0, m1, "channels { count: 1 }") + connection(m0, meshRef(2, ""), "channels { count: 2 policy: RELAXED }")): "beyond-tt-metal f:4: tt-metal's runtime refuses STRICT and RELAXED",
	} {
		if got := parse(t, text).Warnings; len(got) != 1 || !strings.HasPrefix(got[0].Code+" "+got[0].String(), want) {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

// doubling is a system of 2^depth meshes in a few lines.
func doubling(depth, copies int) string {
	text := meshM + graph("L0", "T0", instances(copies))
	for level := 1; level < depth; level++ {
		body := ""
		for id := range copies {
			body += " instances " + graphRef(fmt.Sprint("L", level-1), id, "")
		}
		text += graph(fmt.Sprint("L", level), fmt.Sprint("T", level), body)
	}
	return text + "top_level_instance " + graphRef(fmt.Sprint("L", depth-1), 0, "")
}

func brokenFiles() map[string]string {
	const two = "channels { count: 2 }"
	m0, m1 := meshRef(0, ""), meshRef(1, "")
	pod := graph("P", "POD", instances(1))
	express := func(body string) string { return meshWith("channels", "express_links { "+body+" } channels") }
	return map[string]string{
		"f: the file is empty": " \n",
		"f: not a text file":   "a\x00b",
		"f: is a capture of a host, not a mesh graph descriptor; the arguments may be swapped": "arch:\n  0: blackhole\nethernet_connections:\n  []\n",
		"f:2: syntax error: the file ends too early":                                           meshM + "top_level_instance {\n",
		"f:2: syntax error":                                        meshM + "// a comment\n" + rootM,
		"f:1: syntax error: invalid value for enum":                meshWith("count: 2", "count: 2 policy: relaxed"),
		`non-repeated field "count" is repeated`:                   meshWith("count: 2", "count: 2 count: 3"),
		"f: the file has no mesh_descriptors":                      "# nothing\n",
		"f: top_level_instance is missing":                         meshM,
		"f:1: a mesh descriptor has no name":                       meshWith(`name: "M"`, ""),
		`f:2: mesh "M" is defined twice`:                           meshM + meshM + rootM,
		`f:1: mesh "M": channels is missing`:                       meshWith(two, ""),
		`f:1: warning: unknown field "chanels"`:                    meshWith("channels", "chanels"),
		"channels.count is 0":                                      meshWith("count: 2", ""),
		"channels.policy is 7":                                     meshWith("count: 2", "count: 2 policy: 7"),
		"arch must be":                                             meshWith("arch: BLACKHOLE", ""),
		"one file has one architecture":                            meshM + strings.NewReplacer(`"M" arch: BLACKHOLE`, `"N" arch: QUASAR`).Replace(meshM) + rootM,
		"needs 2 dims, [rows, columns], and has 3":                 meshWith("[2, 4]", "[2, 4, 2]"),
		"dims [-2 4] must be positive":                             meshWith("[2, 4]", "[-2, 4]"),
		"3 dim_types for 2 dims":                                   meshWith("[2, 4]", "[2, 4] dim_types: [LINE, LINE, RING]"),
		"dim_types holds INVALID_TYPE":                             meshWith("[2, 4]", "[2, 4] dim_types: [0]"),
		"host_topology is missing":                                 meshWith("host_topology { dims: [1, 1] }", ""),
		"host_topology dims [0 1] must be positive":                meshWith("[1, 1]", "[0, 1]"),
		"do not divide":                                            meshWith("[1, 1]", "[1, 3]"),
		"chip ids run from 0 to 7":                                 meshWith("channels", "express_connections { dst: 8 } channels"),
		"joins chip 0 to itself":                                   meshWith("channels", "express_connections { } channels"),
		"has dim_idx 2":                                            express("dim_idx: 2 pattern { step: 2 }"),
		"has step 0":                                               express(""),
		"has step 3":                                               express("dim_idx: 1 pattern { step: 3 }"),
		"has start -1":                                             express("pattern { start: -1 step: 2 }"),
		"joins no chips":                                           express("dim_idx: 1 pattern { start: 1 step: 4 }"),
		`no mesh descriptor is named "m"; the nearest name is "M"`: meshM + strings.Replace(rootM, `"M"`, `"m"`, 1),
		"f:2: the reference is empty":                              meshM + "top_level_instance { }",
		"mesh_id is -1":                                            meshM + "top_level_instance " + meshRef(-1, ""),
		`type "MESH" is reserved`:                                  meshM + graph("G", "MESH", instances(1)) + rootG,
		"type is missing":                                          meshM + graph("G", "", instances(1)) + rootG,
		`graph "unused" has no instances`:                          meshM + graph("unused", "POD", "") + rootM,
		"two instances with id 1":                                  fabricWith("instances " + m1),
		`graph "G" contains itself`:                                fabricWith("instances " + graphRef("G", 9, "")),
		`graph "A" contains itself`:                                meshM + graph("A", "X", "instances "+graphRef("G", 0, "")) + graph("G", "Y", "instances "+graphRef("A", 0, "")) + rootG,
		"a graph of its own type":                                  meshM + pod + graph("G", "POD", "instances "+graphRef("P", 0, "")) + rootG,
		"graphs of two types":                                      pod + graph("Q", "RACK", instances(1)) + fabricWith("instances "+graphRef("P", 8, "")+" instances "+graphRef("Q", 9, "")),
		"needs 2 nodes and has 1":                                  fabricWith("connections { nodes " + m0 + two + " }"),
		`f:3: a connection of graph "G": channels is missing`:      fabricWith(connection(m0, m1, "")),
		"no instance with id 5":                                    fabricWith(connection(m0, meshRef(5, ""), two)),
		`is mesh "M", not graph "M"`:                               fabricWith(connection(m0, graphRef("M", 1, ""), two)),
		"device_id is 8":                                           fabricWith(connection(meshRef(0, "device_id: 8"), meshRef(1, "device_id: 0"), two)),
		"connects a whole mesh or switch to a device":              fabricWith(connection(m0, meshRef(1, "device_id: 0"), two)),
		"connects an instance to itself":                           fabricWith(connection(m0, m0, two)),
		"directional: true is not supported":                       fabricWith(connection(m0, m1, two+" directional: true")),
		"layout_type must be":                                      fabricWith("graph_topology { " + two + " }"),
		"has no physical_asic_position":                            meshM + rootM + "pinnings { logical_fabric_node_id { } }",
		"both chip_id and chip_id_regex":                           meshM + rootM + pinning(`chip_id: 0 chip_id_regex: "0"`, ""),
		"mixes nodes":                                              meshM + rootM + pinning(`chip_id: 0 } logical_fabric_node_id { chip_id_regex: "1"`, ""),
		"mixes positions":                                          meshM + rootM + pinning("", `tray_id: 1 } physical_asic_position { tray_id_regex: "2"`),
		"the pattern is blank":                                     meshM + rootM + pinning(`chip_id_regex: " "`, ""),
		`"" is neither an id nor a range`:                          meshM + rootM + pinning(`chip_id_regex: "1,,2"`, ""),
		"runs backwards":                                           meshM + rootM + pinning(`chip_id_regex: "3-1"`, ""),
		"error parsing regexp":                                     meshM + rootM + pinning(`chip_id_regex: "(1"`, ""),
		"names mesh 4, which does not exist":                       meshM + rootM + pinning("mesh_id: 4", ""),
		"names chip 8":                                             meshM + rootM + pinning("chip_id: 8", ""),

		"dims [1000000 1000000] make more than the limit of 262144 chips": meshWith("[2, 4]", "[1000000, 1000000]"),
		"the system has more than the limit of 262144 chips":              doubling(16, 16),
		"graphs nest deeper than the limit of 16":                         doubling(17, 1),
		"messages nest deeper than the limit of 64":                       strings.Repeat("a{", 100_000),
		"more than the limit of 262144 connections":                       meshM + graph("G", "FABRIC", instances(800)+" graph_topology { layout_type: ALL_TO_ALL "+two+" }") + rootG,
		"expand to more than the limit":                                   strings.Replace(meshM, "[2, 4]", "[512, 512]", 1) + rootM + pinning(`chip_id_regex: "`+strings.Repeat("1|", 999)+`1"`, ""),
	}
}

func TestBrokenFilesAreRefusedWithTheCause(t *testing.T) {
	for want, text := range brokenFiles() {
		_, err := Parse("f", []byte(text))
		expect.Error(t, err, nil, want)
	}
}

func TestAllErrorsComeTogetherInLineOrder(t *testing.T) {
	_, err := Parse("f", []byte(pinning(`chip_id_regex: "2-1"`, "")+strings.Replace(meshM, "count: 2", "count: -1", 1)+graph("G", "", instances(1))))
	equal(t, fmt.Sprint(err), `f: top_level_instance is missing
f:1: chip_id_regex "2-1": the range "2-1" runs backwards
f:2: mesh "M": channels.count is -1; it must be from 1 to 65536
f:3: graph "G": type is missing`)
}

func TestLoadNamesTheFile(t *testing.T) {
	dir := t.TempDir()
	huge := filepath.Join(dir, "huge")
	expect.NoError(t, os.WriteFile(huge, make([]byte, maxFileBytes+1), 0o600))
	for path, want := range map[string]string{dir: "may be swapped", huge: "limit of 8 MiB", filepath.Join(dir, "absent"): ""} {
		if _, err := Load(path); err == nil || !strings.HasPrefix(err.Error(), path+": ") || !strings.Contains(err.Error(), want) {
			t.Errorf("Load(%s): got %v, want %q", path, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range brokenFiles() {
		if len(text) < 2000 {
			f.Add(text)
		}
	}
	f.Add(nestedWith("sub_ref %s") + pinning(`mesh_id_regex: ".*" chip_id_regex: "0-2"`, `tray_id_regex: "1-4"`))
	f.Add(fabricWith("topology: ALL-TO-ALL channels < count: 1; x: [{}, {}] >"))
	f.Fuzz(func(t *testing.T, text string) {
		g, err := Parse("f", []byte(text))
		if err != nil {
			if !strings.HasPrefix(err.Error(), "f:") {
				t.Fatalf("the error names no file: %v", err)
			}
			return
		}
		for _, m := range g.Meshes {
			for _, p := range m.Pairs() {
				if p.A < 0 || p.A >= p.B || p.B >= m.Chips() || m.Rank(p.B) >= m.HostRows*m.HostCols {
					t.Fatalf("pair %v of %+v", p, m)
				}
			}
		}
		for _, c := range g.Connections {
			if c.Channels.Count < 1 || c.A.Chip >= g.Meshes[c.A.Meshes[0]].Chips() || c.A.Meshes[0] == c.B.Meshes[0] {
				t.Fatalf("connection %+v", c)
			}
		}
		// If the outline lost its place, a misspelt field after that would pass in silence.
		later, err := Parse("f", []byte(text+"\nzzz: 1"))
		if err == nil && len(g.Warnings) < maxWarnings && text[0] < 0xfe && len(later.Warnings) != len(g.Warnings)+1 {
			t.Fatalf("an unknown field at the end drew no warning: %v", later.Warnings)
		}
	})
}
