package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/internal/testutil/sharedtest"
)

const (
	twoChips = "arch: {0: blackhole, 1: blackhole}\n"
	oneLink  = "ethernet_connections: [[{chip: 0, chan: 8}, {chip: 1, chan: 0}]]\n"

	blockCard = `arch:
  1: wormhole_b0
  0: wormhole_b0
chip_unique_ids:
  0: 18446744073709551615
  1: 7
ethernet_connections:
  -
    - chip: 0
      chan: 8
    - chip: 1
      chan: 0
ethernet_connections_to_remote_devices:
  []
chips_with_mmio:
  - 0: 1
boards:
  -
    - board_id: 1
    - board_type: N300
    - chips:
        - 1
        - 0
chip_pci_bdfs:
  0: 0000:41:00.0
`
	flowCard = `# A comment.
arch: { 0: Wormhole, "1": WORMHOLE_B0, }
chip_unique_ids: { 0: 0xFFFFFFFFFFFFFFFF, 1: "7" }
ethernet_connections: [
  [&near {chip: 0, chan: 8}, &far {chan: 0, chip: 1}, {routing_enabled: true}],
  [*far, *near],
]
chips_with_mmio: [ 0 ]
chip_to_bus_id: {0: 0x41, 1: 0x41}
boards: [[{board_id: 1}, {board_type: n300}, {chips: [0, 1]}]]`
)

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func load(t *testing.T, paths ...string) *Cluster {
	t.Helper()
	c, err := Load(paths...)
	expect.NoError(t, err)
	return c
}

func TestEverySpellingGivesOneCluster(t *testing.T) {
	want := &Cluster{
		Chips: []Chip{
			{UniqueID: 1<<64 - 1, Host: "h", Arch: archWormhole, BoardID: 1, BoardType: "n300", PCIe: true, PCIAddress: "0000:41:00.0"},
			{UniqueID: 7, Host: "h", ID: 1, Arch: archWormhole, Location: 1, BoardID: 1, BoardType: "n300"},
		},
		Links: []Link{{Port{0, 8}, Port{1, 0}}},
	}
	for name, text := range map[string]string{
		"block":    blockCard,
		"flow":     flowCard,
		"Windows":  "\ufeff" + strings.ReplaceAll(strings.TrimSpace(blockCard), "\n", "\r\n"),
		"no dash":  strings.Replace(blockCard, "- 0: 1", "0: 1", 1),
		"document": "---\n" + blockCard + "---\n",
	} {
		t.Run(name, func(t *testing.T) {
			c, err := Parse("dir/h.yaml", []byte(text))
			expect.NoError(t, err)
			equal(t, c, want)
		})
	}
}

func TestGalaxyPositions(t *testing.T) {
	for _, c := range [][4]string{
		{"wormhole_b0", "chip_to_boardtype: {0: ubb}", "0x00c5", "1 5 WH"},
		{"wormhole_b0", "boards: [[board_id: 1, board_type: UBB_WORMHOLE, chips: [0]]]", `"0x48"`, "4 8 WH"},
		{"blackhole", "boards: [[board_id: 0x200000000, board_type: ubb_blackhole, chips: [0]]]", "0xc1", "3 1 BH_REV_AB"},
		{"blackhole", "boards: [[board_id: 0x300000000, board_type: ubb_blackhole, chips: [0]]]", "0x42", "2 2 BH_REV_C"},
		{"blackhole", "chip_to_boardtype: {0: ubb_blackhole}", "0x31", "0 0 BH_REV_AB"},
		{"blackhole", "asic_locations: {0: 1}", "0x42", "0 1 "},
	} {
		got, err := Parse("f", fmt.Appendf(nil, "arch: {0: %s}\nethernet_connections: []\n%s\nchip_to_bus_id: {0: %s}", c[0], c[1], c[2]))
		expect.NoError(t, err)
		equal(t, fmt.Sprintf("%d %d %s", got.Chips[0].Tray, got.Chips[0].Location, got.Chips[0].Revision), c[3])
	}
}

func aliasBomb() string {
	text := twoChips + "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	return text
}

func brokenFiles() map[string]string {
	links := func(entries string) string { return twoChips + "ethernet_connections: [" + entries + "]" }
	return map[string]string{
		"f: the file is empty":         "",
		"empty but for comments":       "# nothing",
		"the arguments may be swapped": "mesh_descriptors {\n  name: \"M\"\n}\n",
		"f:1: YAML syntax error: found character that cannot start any token in \"```yaml\"": "```yaml\n" + twoChips,
		"indent with spaces, not tabs":        "arch:\n\t0: blackhole",
		"f:2: YAML syntax error":              twoChips + "\tboards: 1",
		"f: not a cluster file: expected":     "just words",
		"it has no key by which":              "colour: red",
		"is a mapping file":                   mappingKey + ": {0: a.yaml}",
		"f:2: a second YAML document":         twoChips + "---\n" + twoChips,
		`f:2: "arch" is given twice`:          twoChips + twoChips,
		"arch lists no chips":                 "arch: {}",
		"arch must be a map":                  "arch: [blackhole]",
		"arch lists chip 0 twice":             "arch: {0: blackhole, 00: blackhole}",
		`a chip id in arch is "-1"`:           "arch: {-1: blackhole}",
		`unknown architecture "grayskull"`:    "arch: {0: grayskull}",
		"one host has one architecture":       "arch: {0: blackhole, 1: wormhole_b0}",
		"chip_unique_ids lacks chip 1":        twoChips + "chip_unique_ids: {0: 5}",
		"have the same unique id":             twoChips + "chip_unique_ids: {0: 5, 1: 5}",
		`a unique id is "1.4e+10"`:            twoChips + "chip_unique_ids: {0: 5, 1: 1.4e+10}",
		"must be a list of two ends":          links("[{chip: 0, chan: 0}]"),
		"has three ends":                      links("[{chip: 0, chan: 0}, {chip: 1, chan: 0}, {chip: 1, chan: 1}]"),
		"needs chip and chan":                 links("[{chip: 0, chan: 0}, {chip: 1}]"),
		"chan is given twice":                 links("[{chip: 0, chan: 0, chan: 1}, {chip: 1, chan: 0}]"),
		"f:2: a link names chip 2":            links("[{chip: 0, chan: 0}, {chip: 2, chan: 0}]"),
		"channel 0 is already linked":         links("[{chip: 0, chan: 0}, {chip: 1, chan: 0}], [{chip: 0, chan: 0}, {chip: 1, chan: 1}]"),
		"both on this host":                   twoChips + oneLink + "ethernet_connections_to_remote_devices: [[{chip: 1, chan: 0}, {remote_chip_id: 0, chan: 0}]]",
		"with its aliases expanded":           aliasBomb(),
		"more than the limit of 2097152":      twoChips + "boards: [&a " + strings.Repeat("x", 1<<16) + strings.Repeat(", *a", 1<<12) + "]",
		"the alias *a contains itself":        twoChips + "boards: &a [*a]",
		"nest deeper than the limit of 32":    twoChips + "boards: " + strings.Repeat("[", 40) + strings.Repeat("]", 40),
		"f: the file has more than the limit": twoChips + "boards: " + strings.Repeat("[", maxNodes),
	}
}

func TestBrokenFilesAreRefusedWithTheCause(t *testing.T) {
	for want, text := range brokenFiles() {
		_, err := Parse("f", []byte(text))
		expect.Error(t, err, nil, want)
	}
}

func TestAMisspeltKeyIsAWarning(t *testing.T) {
	c, err := Parse("f", []byte(twoChips+oneLink+"chip_uniqe_ids: {0: 5}"))
	expect.NoError(t, err)
	equal(t, c.Warnings, []Warning{{"unknown-field", "f", 3, `unknown key "chip_uniqe_ids" is ignored; the nearest known name is "chip_unique_ids"`}})
}

// host has the chips id and id+1. Each of remote is a channel of its chip 0, a far id and a far channel.
func host(id int, remote ...[3]int) string {
	text := fmt.Sprintf("%s%schip_unique_ids: {0: %d, 1: %d}\nethernet_connections_to_remote_devices:\n", twoChips, oneLink, id, id+1)
	for _, r := range remote {
		text += fmt.Sprintf("- [{chip: 0, chan: %d}, {remote_chip_id: %d, chan: %d}]\n", r[0], r[1], r[2])
	}
	return text
}

// writeTree returns a function that gives the path of a file in the tree.
func writeTree(t *testing.T, files map[string]string) func(string) string {
	root := t.TempDir()
	at := func(name string) string { return filepath.Join(root, filepath.FromSlash(name)) }
	for name, text := range files {
		expect.NoError(t, os.MkdirAll(filepath.Dir(at(name)), 0o700))
		expect.NoError(t, os.WriteFile(at(name), []byte(text), 0o600))
	}
	return at
}

func TestHostsJoinHoweverTheyAreNamed(t *testing.T) {
	at := writeTree(t, map[string]string{
		"repo/hosts/a.yaml":        host(10, [3]int{1, 20, 2}, [3]int{3, 20, 4}, [3]int{5, 99, 5}),
		"repo/hosts/b.yml":         host(20, [3]int{2, 10, 1}),
		"repo/hosts/notes.txt":     "not YAML: [",
		"repo/hosts/bare.yaml":     mappingKey + ": {1: b.yml, 0: ./a.yaml}",
		"repo/maps/deep/real.yaml": mappingKey + ":\n  '2': tt_metal/third_party/tt-cluster-descriptors/hosts/b.yml\n  0: \"tt_metal/third_party/tt-cluster-descriptors/hosts/a.yaml\"\n  1: ../../hosts/a.yaml # again",
	})
	for _, paths := range [][]string{
		{at("repo/hosts/a.yaml"), at("repo/hosts/b.yml"), at("repo/hosts/a.yaml")},
		{at("repo/hosts")}, {at("repo/hosts/bare.yaml")}, {at("repo/maps/deep/real.yaml")}, {at("repo/maps/deep")},
	} {
		c := load(t, paths...)
		equal(t, c.Hosts(), []string{"a", "b"})
		equal(t, c.Links, []Link{{Port{0, 8}, Port{1, 0}}, {Port{2, 8}, Port{3, 0}}, {Port{0, 1}, Port{2, 2}}})
		if len(c.Warnings) != 1 || c.Warnings[0].Code != "one-sided-link" || c.Warnings[0].Line != 6 {
			t.Errorf("%v: want one warning, of the link at line 6: %v", paths, c.Warnings)
		}
	}
}

func TestHostsWithOneNameOrNoIDsStayApart(t *testing.T) {
	at := writeTree(t, map[string]string{"x/h.yaml": twoChips + oneLink, "y/h.yaml": twoChips + oneLink})
	c := load(t, at("x"), at("y"))
	equal(t, c.Hosts(), []string{"h_0", "h_1"})
	equal(t, []uint64{c.Chips[1].UniqueID, c.Chips[3].UniqueID}, []uint64{1 << 32, 1<<32 + 1})
}

func TestLoadFailures(t *testing.T) {
	at := writeTree(t, map[string]string{
		"twice/a.yaml": host(1), "twice/b.yaml": host(1), "none/readme": "", "bad/a.yaml": "arch: {}", "bad/b.yaml": "",
		"maps/lost.yaml": mappingKey + ": {0: x/absent.yaml}", "maps/loop.yaml": mappingKey + ": {0: loop.yaml}",
		"maps/rank.yaml": mappingKey + ": {0: ../twice/a.yaml, '0': ../twice/b.yaml}", "maps/empty.yaml": mappingKey + ":",
	})
	for name, want := range map[string]string{
		"twice": "two captures of one machine", "none": "holds no .yaml files", "maps": "name one of them", "absent.yaml": "absent.yaml: ",
		"bad":            "architecture\n" + at("bad/b.yaml") + ": the file is empty",
		"maps/lost.yaml": `lost.yaml:1: rank 0: cannot find "x/absent.yaml"`, "maps/loop.yaml": "is a mapping file, not the capture",
		"maps/rank.yaml": "rank 0 is given twice", "maps/empty.yaml": "lists no ranks",
	} {
		_, err := Load(at(name))
		expect.Error(t, err, nil, want)
	}
}

func TestExclude(t *testing.T) {
	c := load(t, writeTree(t, map[string]string{"rack-u02.yaml": host(10, [3]int{1, 20, 2}), "rack-u08.yaml": host(20, [3]int{2, 10, 1})})(""))
	rest, err := c.Exclude("rack-u02:1", "u08:1")
	expect.NoError(t, err)
	equal(t, rest, &Cluster{Chips: []Chip{c.Chips[0], c.Chips[2]}, Links: []Link{{Port{0, 1}, Port{1, 2}}},
		Files: c.Files, Loose: []LooseLink{{10, 11, 8, 0}, {20, 21, 8, 0}}, Whole: c})
	rest, err = c.Exclude("rack-u02", "rack-u02:0")
	expect.NoError(t, err)
	equal(t, rest.Hosts(), []string{"rack-u08"})
	equal(t, len(c.Chips), 4)
	for name, want := range map[string]string{
		"rack": "2 hosts have", "rak-u08": `the nearest name is "rack-u08"`, "u02:5": "has no chip 5", "u02:x": "not a chip id", "u02:-1": "not a chip id", "": "no host",
	} {
		_, err := c.Exclude(name)
		expect.Error(t, err, nil, want)
	}
}

func TestRealSystems(t *testing.T) {
	for path, want := range map[string][3]int{ // chips, links, one-sided links
		"wormhole/t3k_cluster_desc/t3k_2x4_big_mesh_cluster_desc_mapping.yaml": {8, 20, 0},
		"wormhole/6u_dual_host":               {64, 416 + 32, 0},
		"blackhole/bh_qb_4x4":                 {16, 32 + 32, 0},
		"superclusters/wormhole/wh_closetbox": {128, 320 + 60, 0},
		"superclusters/blackhole/SC16_32x4_revC_aisleC/SC16_32x4_revC_aisleC_cluster_desc": {512, 1920 + 294, 23},
	} {
		c := load(t, sharedtest.Path(t, "corpus", "clusters", path))
		equal(t, [3]int{len(c.Chips), len(c.Links), len(c.Warnings)}, want)
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range brokenFiles() {
		if len(text) < 2000 {
			f.Add(text)
		}
	}
	f.Add(blockCard)
	f.Add(flowCard)
	f.Add(factory)
	f.Add(global)
	f.Add(twoBoxes)
	f.Add(oneNode("N300_LB"))
	f.Add(host(1, [3]int{1, 9, 2}) + "chip_to_boardtype: {0: ubb}\nchip_to_bus_id: {0: 0x41}\nasic_locations: {1: 1}")
	f.Fuzz(func(t *testing.T, text string) {
		c, err := Parse("f", []byte(text))
		if err != nil {
			if !strings.HasPrefix(err.Error(), "f:") {
				t.Fatalf("the error names no file: %v", err)
			}
			return
		}
		type use struct {
			Port
			betweenHosts bool
		}
		ids, ports := map[uint64]bool{}, map[use]bool{}
		for _, chip := range c.Chips {
			ids[chip.UniqueID] = true
		}
		for _, l := range c.Links {
			between := c.Chips[l.A.Chip].Host != c.Chips[l.B.Chip].Host
			ports[use{l.A, between}], ports[use{l.B, between}] = true, true
			if c.Chips[l.A.Chip] == c.Chips[l.B.Chip] {
				t.Fatalf("link %v is a loop", l)
			}
		}
		if len(ids) == 0 || len(ids) != len(c.Chips) || len(ports) != 2*len(c.Links) {
			t.Fatalf("ids or ports repeat in %+v", c)
		}
	})
}

func TestAnOverriddenHostnameOutlivesExclude(t *testing.T) {
	c := &Cluster{Chips: []Chip{{Host: "a"}, {Host: "b"}, {Host: "s_cluster_desc_c"}}, Hostnames: map[string]string{"b": "node"}}
	rest, err := c.Exclude("a")
	if err != nil || rest.Hostname("b") != "node" || rest.Hostname("s_cluster_desc_c") != "c" {
		t.Errorf("got %+v, %v", rest, err)
	}
	if rest, err := c.Exclude("node"); err != nil || !slices.Equal(rest.Hosts(), []string{"a", "s_cluster_desc_c"}) {
		t.Errorf("excluding by the new name: got %+v, %v", rest, err)
	}
}
