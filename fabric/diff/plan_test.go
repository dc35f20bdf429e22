package diff

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/internal/testutil/sharedtest"
)

func parse(t *testing.T, text string) *cluster.Cluster {
	t.Helper()
	c, err := cluster.Parse("plan", []byte(text))
	expect.NoError(t, err)
	return c
}

// oneNode plans one host, of a built-in type or else of the type "own".
func oneNode(t *testing.T, nodeType, own string) *cluster.Cluster {
	return parse(t, fmt.Sprintf(`graph_templates { key: "t" value { children { name: "n" node_ref { node_descriptor: %q } } } }
root_instance { template_name: "t" child_mappings { key: "n" value { host_id: 0 } } }
node_descriptors { key: "own" value { %s } }`, nodeType, own))
}

const loudBox = "wormhole/t3k_dual_host/t3k_dual_host_cluster_desc/t3k_dual_host_cluster_desc_rank_0.yaml"

func TestNodeTypesAreTheRealMachines(t *testing.T) {
	for nodeType, path := range map[string]string{"WH_GALAXY_XY_TORUS": galaxy, "BH_GALAXY_REV_AB": "blackhole/bh_6u_cluster_desc", "N300_LB_DEFAULT": loudBox} {
		check(t, oneNode(t, nodeType, ""), load(t, path))
		check(t, load(t, path), oneNode(t, nodeType, ""))
	}
	p300, err := cluster.Load(sharedtest.Path(t, "corpus", "umd-examples", "blackhole_P300_second_mmio.yaml"))
	expect.NoError(t, err)
	plan := oneNode(t, "own", `boards { board { tray_id: 1 board_type: "P300" } }`)
	check(t, plan, p300)
	p300.Links[0].A.Channel = 5 // a plan is not sure of channels
	check(t, plan, p300)
	says(t, check(t, plan, without(p300, 1), LanesLost)[0], 1, "lost 1 of its 2 links")
}

func TestARealPlanAgainstItsCaptures(t *testing.T) {
	plan, err := cluster.Load(sharedtest.Path(t, "cabling", "16_n300_lb_cluster.textproto"), sharedtest.Path(t, "cabling", "16_lb_deployment.textproto"))
	expect.NoError(t, err)
	captures := load(t, "superclusters/wormhole/wh_closetbox")
	// Of 126 cables and 64 traces, 9 cables differ, at hosts whose captures list some ports twice.
	changes := check(t, plan, captures, slices.Concat(slices.Repeat([]Kind{CableMoved}, 5), slices.Repeat([]Kind{CableLost}, 4), slices.Repeat([]Kind{CableAdded}, 4))...)
	if len(plan.Links) != 2*(126+64) {
		t.Errorf("the plan has %d links", len(plan.Links))
	}
	says(t, changes[0], 2, "from metal-wh-18 (hall SC_Floor_5, aisle A, rack 1, shelf 32) tray 4 QSFP_DD port 2 to metal-wh-18 tray 2 QSFP_DD port 2")
	if end := changes[0].Ends[0]; end.Place != (cluster.Place{Hostname: "metal-wh-01", Hall: "SC_Floor_5", Aisle: "A", Rack: 1, Shelf: 22}) || end.Slot != 4 {
		t.Errorf("the first end is %+v", end)
	}

	// The cables to a host without a capture are part of its loss.
	one, err := cluster.Load(captures.Files[captures.Chips[0].Host])
	expect.NoError(t, err)
	check(t, plan, one, slices.Repeat([]Kind{HostLost}, 15)...)
}

// factoryOf writes the factory system descriptor of some Blackhole Galaxies.
func factoryOf(c *cluster.Cluster) string {
	var hosts, boards, links strings.Builder
	names := c.Hosts()
	for id, host := range names {
		fmt.Fprintf(&hosts, "hosts { hostname: %q }\n", c.Hostname(host))
		for tray := range 4 {
			fmt.Fprintf(&boards, "board_locations { host_id: %d tray_id: %d board_type: 'UBB_BLACKHOLE' }\n", id, tray+1)
		}
	}
	end := func(p cluster.Port) string {
		chip := c.Chips[p.Chip]
		return fmt.Sprintf("{ host_id: %d tray_id: %d asic_location: %d chan_id: %d }", slices.Index(names, chip.Host), chip.Tray, chip.Location, p.Channel)
	}
	for _, link := range c.Links {
		fmt.Fprintf(&links, "connection { endpoint_a %s endpoint_b %s }\n", end(link.A), end(link.B))
	}
	return fmt.Sprintf("%sboard_types {%s}\neth_connections {%s}", &hosts, &boards, &links)
}

func TestAFactoryDescriptorOfEitherRevision(t *testing.T) {
	for _, path := range []string{pod, subtorusPod} {
		captures := load(t, path)
		plan := parse(t, factoryOf(captures))
		if got, want := plan.Chips[0].Revision, captures.Chips[0].Revision; got != want {
			t.Errorf("%s: the revision is %s, not %s", path, got, want)
		}
		check(t, plan, captures)
		cables := qsfpCables(captures)
		name := slices.Min(slices.Collect(maps.Keys(cables)))
		if got := endsOf(check(t, plan, without(captures, cables[name]...), CableLost)[0].Ends); got != name {
			t.Errorf("pulled %s, got %s", name, got)
		}

		renamed := clone(captures)
		renamed.Hostnames = map[string]string{captures.Chips[0].Host: "other"}
		says(t, check(t, plan, renamed, HostLost, HostAdded)[1], len(slices.DeleteFunc(slices.Clone(captures.Links), func(l cluster.Link) bool {
			return min(l.A.Chip, l.B.Chip) >= 32
		})), "different names")
	}
}

func TestAGlobalDescriptorKnowsItsChips(t *testing.T) {
	text, err := os.ReadFile(sharedtest.Path(t, "cabling", "gsd_4x_bh_qb_p150.yaml"))
	expect.NoError(t, err)
	found := parse(t, string(text))
	captures := clone(found)
	for i := range captures.Chips {
		captures.Chips[i].Host, captures.Chips[i].Slot = fmt.Sprint("rank", i/4), 0
	}
	says(t, check(t, found, without(captures, 0), LanesLost)[0], 1, "from tt-quietbox-3 tray 1 QSFP_DD port 2 to tt-quietbox-3 tray 3 QSFP_DD port 2")
	other := parse(t, strings.Replace(string(text), fmt.Sprint(found.Chips[1].UniqueID), "5", 1))
	says(t, check(t, found, other, BoardReplaced)[0], 0, "tt-quietbox-3 tray 2 was replaced")
}

func TestCardsMatchByBus(t *testing.T) {
	plan := oneNode(t, "P150_QB_AE_DEFAULT", "")
	for _, buses := range [][]int{{0xc1, 0x01, 0x41, 0x42}, {0xc1, 0x01, 0x43, 0x41}} {
		captured := clone(plan)
		for i := range captured.Chips {
			captured.Chips[i] = cluster.Chip{UniqueID: uint64(100 + i), Host: "h", ID: (i + 2) % 4, Arch: "blackhole", BoardType: "p150a", PCIe: true, PCIAddress: fmt.Sprintf("0000:%02x:00.0", buses[i])}
		}
		for i := 0; i < len(captured.Links); i += 2 { // the lanes of each cable cross
			captured.Links[i].B, captured.Links[i+1].B = captured.Links[i+1].B, captured.Links[i].B
		}
		check(t, plan, captured)
		rest, err := captured.Exclude("h:0")
		expect.NoError(t, err)
		if buses[2] == 0x41 {
			says(t, check(t, plan, rest, ChipLost)[0], 8, "tray 3")
		}
	}
}

func TestAPlanThatCannotBeMatched(t *testing.T) {
	const twoCards = `boards { board { tray_id: 1 board_type: "N300" } board { tray_id: 2 board_type: "N300" } }`
	for want, c := range map[string][2]*cluster.Cluster{
		"no host of plan is in the other cluster": {parse(t, factoryOf(load(t, pod))), load(t, galaxy)},
		"give its deployment descriptor":          {oneNode(t, "WH_GALAXY", ""), load(t, "wormhole/6u_dual_host")},
		"and the host has BH_REV_AB":              {oneNode(t, "BH_GALAXY_REV_C", ""), load(t, "blackhole/bh_6u_cluster_desc")},
		"its capture has no bus id":               {oneNode(t, "N300_LB", ""), load(t, "wormhole/t3k_cluster_desc/t3k_cluster_desc.yaml")},
		"has no tray at PCI address 0000:ca:00.0": {oneNode(t, "N300_QB", ""), load(t, loudBox)},
		"the plan names no motherboard":           {oneNode(t, "own", twoCards), load(t, loudBox)},
		`the motherboard "Z" are not known`:       {oneNode(t, "own", `motherboard: "Z"`+twoCards), load(t, loudBox)},
	} {
		_, err := Changes(c[0], c[1])
		expect.Error(t, err, nil, want)
		_, err = Changes(c[1], c[0])
		expect.Error(t, err, nil, want)
	}
}
