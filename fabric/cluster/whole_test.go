package cluster

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weftfabric/weft/internal/planner/codes"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/internal/testutil/sharedtest"
)

// captures reads the corpus's captures, by path.
func captures(t *testing.T) map[string][]byte {
	all := map[string][]byte{}
	expect.NoError(t, filepath.WalkDir(sharedtest.Path(t, "corpus"), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".yaml" {
			return err
		}
		text, err := os.ReadFile(path)
		if !bytes.Contains(text, []byte(mappingKey)) {
			all[path] = text
		}
		return err
	}))
	return all
}

func TestWholeCapturesDrawNoWarning(t *testing.T) {
	all := captures(t)
	if len(all) < 100 {
		t.Fatalf("only %d captures", len(all))
	}
	for path, text := range all {
		c, err := Parse(path, text)
		expect.NoError(t, err)
		equal(t, c.Warnings, nil)
	}
}

// The strides are in bytes, so that cuts fall within lines as well as between them.
func TestACutIsAnErrorOrLosesNoLink(t *testing.T) {
	for path, stride := range map[string]int{
		"clusters/wormhole/n300_cluster_desc/n300_cluster_desc.yaml":                                        1,
		"umd-examples/wormhole_N300_pci_bdf.yaml":                                                           1,
		"umd-examples/wormhole_N300.yaml":                                                                   1,
		"clusters/wormhole/t3k_dual_host/t3k_dual_host_cluster_desc/t3k_dual_host_cluster_desc_rank_0.yaml": 13,
		"clusters/blackhole/bh_6u_cluster_desc/bh_6u_cluster_desc.yaml":                                     397,
	} {
		text, err := os.ReadFile(sharedtest.Path(t, "corpus", path))
		expect.NoError(t, err)
		whole, err := Parse("f", text)
		expect.NoError(t, err)
		for n := 0; n < len(text); n += stride {
			if c, err := Parse("f", text[:n]); err == nil && (!cmp.Equal(c.Links, whole.Links) || !cmp.Equal(c.Loose, whole.Loose) || !cmp.Equal(c.Chips, whole.Chips)) {
				t.Errorf("the first %d bytes of %s load as another cluster", n, path)
			}
		}
	}
}

func TestAGalaxyWithoutBusIDsIsAWarning(t *testing.T) {
	c, err := Parse("f", []byte(twoChips+oneLink+"chip_to_boardtype: {0: ubb_blackhole, 1: ubb_blackhole}"))
	expect.NoError(t, err)
	equal(t, c.Warnings, []Warning{{codes.CaptureNote, "f", 0, "chip_to_bus_id is missing, so the chips of this Galaxy have no tray for a pinning to name"}})
}
