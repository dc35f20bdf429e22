package plan

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weftfabric/weft/fabric"
	"github.com/weftfabric/weft/fabric/mgd"
	"github.com/weftfabric/weft/internal/testutil/expect"
)

func grid(rows, cols int, express ...mgd.Pair) *mgd.Graph {
	return &mgd.Graph{Arch: "blackhole", Meshes: []mgd.Mesh{{
		ID: 3, Rows: rows, Cols: cols, HostRows: 1, HostCols: 1, Express: express, Channels: mgd.Channels{Count: 3, Policy: mgd.Relaxed},
	}}}
}

func TestDown(t *testing.T) {
	for down, want := range map[string]string{
		"":                        "6 chips, 21 links, 3 planes",
		"M3D0-M3D1":               "6 chips, 18 links, 3 planes",
		"M3D0-M3D1 M3D1-M3D0":     "6 chips, 18 links, 3 planes",
		"M3D0-M3D1:1":             "6 chips, 20 links, 2 planes",
		"M3D0-M3D1:1 m3d1-m3d0:1": "6 chips, 19 links, 1 planes",
		"M3D0-M3D1:3":             "6 chips, 18 links, 3 planes",
		"M3D0 M3D0 M3D0-M3D1:1":   "5 chips, 15 links, 3 planes",
		"M3D0-M3D1:2 M3D0-M3D1:2": `--down "M3D0-M3D1:2": cannot take down 4 links between M3D0 and M3D1, which have 3`,
		"M3D0-M3D5":               "no link joins M3D0 and M3D5",
		"M3D0-M3D0":               "a pair needs two chips",
		"M3D0:1":                  "needs a pair of chips",
		"M3D0-M3D1:0":             `"0" is not a number of links`,
		"M3D0-M3D1:":              `"" is not a number of links`,
		"M3D0-":                   `"" does not name a chip`,
		"M3D6":                    "mesh 3 ends at chip 5",
		"M0D0":                    "has no mesh 0",
	} {
		p, err := New(t.Context(), grid(2, 3), nil, Options{Down: strings.Fields(down)})
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("%d chips, %d links, %d planes", len(p.Fabric.Nodes()), len(p.Cluster.Links), p.Report.Meshes[0].Planes)
		}
		if !strings.Contains(got, want) {
			t.Errorf("--down %s: %s, want %s", down, got, want)
		}
		if err == nil && down != "" && p.BeforeDown().Report().Status != fabric.Healthy {
			t.Errorf("--down %s also damaged the fabric before it", down)
		}
	}
}

func TestTablesTellExpressLinksApart(t *testing.T) {
	p, err := New(t.Context(), grid(1, 5, mgd.Pair{A: 0, B: 2}, mgd.Pair{A: 0, B: 4}), nil, Options{Down: []string{"M3D3"}})
	expect.NoError(t, err)
	tables, err := p.Tables()
	expect.NoError(t, err)
	if first := tables.Tables[0]; first.ToChips != "C E Z - Z2" || first.Ports[2].Direction != "Z2" || first.Ports[2].To != "M3D4" {
		t.Errorf("the table of chip 0 is %+v", first)
	}
}

func TestTablesHaveALimit(t *testing.T) {
	_, err := (&Plan{Graph: grid(256, 256)}).Tables()
	expect.Error(t, err, nil, "--from and --to")
}
