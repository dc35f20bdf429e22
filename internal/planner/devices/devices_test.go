package devices_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/internal/planner/devices"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/internal/testutil/sharedtest"
)

// boxes returns the hosts "a" and "b", each with an N300 at every address. A card's second chip has the lower id.
// Unique ids are chip ids, plus 100 on b.
func boxes(addresses ...string) *cluster.Cluster {
	c := &cluster.Cluster{Files: map[string]string{"a": "a.yaml", "b": "b.yaml"}}
	for h, host := range []string{"a", "b"} {
		for id := range 2 * len(addresses) {
			chip := cluster.Chip{UniqueID: uint64(100*h + id), Host: host, ID: id, Arch: "wormhole_b0", BoardID: uint64(1 + id/2), PCIe: id%2 == 1}
			if chip.PCIe {
				chip.PCIAddress = addresses[id/2]
			}
			c.Chips = append(c.Chips, chip)
		}
	}
	return c
}

func TestOf(t *testing.T) {
	shuffled := boxes("0001:01:00.0", "0000:ca:00.0", "0000:31:00.0")
	excluded, err := shuffled.Exclude("a:4", "a:5", "a:3")
	expect.NoError(t, err)
	noPCIe := boxes("")
	noPCIe.Chips[1].PCIe = false
	planned := boxes("", "")
	planned.Sources = map[string]cluster.Source{"a": cluster.Planned}
	for name, test := range map[string]struct {
		cluster        *cluster.Cluster
		chips          []uint64
		hardware, mock []int
		refusal        string
	}{
		"one card":                    {cluster: shuffled, chips: []uint64{0, 1}, hardware: []int{2}, mock: []int{1}},
		"second chips":                {cluster: shuffled, chips: []uint64{2, 4}, hardware: []int{0, 1}, mock: []int{3, 5}},
		"excluded chips count":        {cluster: excluded, chips: []uint64{2}, hardware: []int{1}, mock: []int{3}},
		"no addresses, all devices":   {cluster: boxes("", ""), chips: []uint64{0, 3}, hardware: []int{0, 1}, mock: []int{1, 3}},
		"no addresses, some devices":  {cluster: boxes("", ""), chips: []uint64{0, 1}, refusal: "1 of the host's 2 PCIe devices"},
		"another card has no address": {cluster: boxes("0000:31:00.0", ""), chips: []uint64{0, 1}, refusal: "a.yaml does not give each an address"},
		"planned cards":               {cluster: planned, chips: []uint64{0, 1}, refusal: "check a capture"},
		"no chip on PCIe":             {cluster: noPCIe, chips: []uint64{0, 1}, refusal: "how chip 0 is reached"},
		"a chip of another host":      {cluster: shuffled, chips: []uint64{0, 100}, refusal: "no chip with the unique id 100"},
	} {
		got, err := devices.New(test.cluster).Of("a", test.chips)
		if !reflect.DeepEqual(got, devices.Visible{Hardware: test.hardware, Mock: test.mock}) ||
			(err == nil) != (test.refusal == "") || err != nil && !strings.Contains(err.Error(), test.refusal) {
			t.Errorf("%s: got %v and %v, want %v, %v and %q", name, got, err, test.hardware, test.mock, test.refusal)
		}
	}
}

func TestPlannedGalaxiesAreNumberedAsCapturedOnes(t *testing.T) {
	numbers := func(path string) map[[2]int][]int {
		c, err := cluster.Load(path)
		expect.NoError(t, err)
		table, byPosition := devices.New(c), map[[2]int][]int{}
		for _, chip := range c.Chips {
			v, err := table.Of(chip.Host, []uint64{chip.UniqueID})
			expect.NoError(t, err)
			byPosition[[2]int{chip.Tray, chip.Location}] = v.Hardware
		}
		return byPosition
	}
	for node, capture := range map[string]string{"WH_GALAXY": "wormhole/6u_cluster_desc", "BH_GALAXY_REV_AB": "blackhole/bh_6u_cluster_desc"} {
		dir := t.TempDir()
		expect.NoError(t, os.WriteFile(filepath.Join(dir, "deployment.textproto"), []byte(`hosts { host: "h" }`), 0o666))
		expect.NoError(t, os.WriteFile(filepath.Join(dir, "cabling.textproto"), []byte(`
			graph_templates { key: "one" value { children { name: "n" node_ref { node_descriptor: "`+node+`" } } } }
			root_instance { template_name: "one" child_mappings { key: "n" value { host_id: 0 } } }`), 0o666))
		got, want := numbers(dir), numbers(sharedtest.Path(t, "corpus", "clusters", capture, filepath.Base(capture)+".yaml"))
		if len(want) != 32 || !reflect.DeepEqual(got, want) {
			t.Errorf("%s, by tray and location: got %v, want %v", node, got, want)
		}
	}
}

// TestCaptures counts the real captures in which a chip's number on hardware is not the one on a mock.
func TestCaptures(t *testing.T) {
	if testing.Short() {
		t.Skip("reads every capture")
	}
	var alike, differ, unknown int
	err := filepath.WalkDir(sharedtest.Path(t, "corpus", "clusters"), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".yaml" || strings.HasSuffix(path, "mapping.yaml") {
			return err
		}
		c, err := cluster.Load(path)
		if err != nil {
			return err
		}
		table, count := devices.New(c), &alike
		for _, chip := range c.Chips {
			if v, err := table.Of(chip.Host, []uint64{chip.UniqueID}); err != nil {
				count = &unknown
				break
			} else if !slices.Equal(v.Hardware, v.Mock) {
				count = &differ
			}
		}
		*count++
		return nil
	})
	if got, want := [3]int{alike, differ, unknown}, [3]int{112, 46, 3}; err != nil || got != want {
		t.Errorf("alike, different and unknown: got %v and %v, want %v", got, err, want)
	}
}
