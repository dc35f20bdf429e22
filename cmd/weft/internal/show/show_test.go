package show

import (
	"encoding/xml"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/weftfabric/weft/cmd/weft/internal/plan"
	"github.com/weftfabric/weft/fabric"
	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/mgd"
	"github.com/weftfabric/weft/internal/testutil/expect"
)

// ring returns count tori in a ring.
func ring(count, rows, cols int) *mgd.Graph {
	g, two := &mgd.Graph{File: "ring.textproto", Arch: "blackhole"}, mgd.Channels{Count: 2, Policy: mgd.Relaxed}
	for id := range count {
		g.Meshes = append(g.Meshes, mgd.Mesh{ID: id, Name: "M", Rows: rows, Cols: cols, WrapY: rows > 2, WrapX: cols > 2, HostRows: 1, HostCols: 1, Channels: two})
		if count > 2 {
			a, b := mgd.End{Meshes: []int{id}, Chip: 0}, mgd.End{Meshes: []int{(id + 1) % count}, Chip: rows*cols - 1}
			g.Connections = append(g.Connections, mgd.Connection{A: a, B: b, Channels: two})
		}
	}
	return g
}

func planOf(t *testing.T, g *mgd.Graph, c *cluster.Cluster, down ...string) *plan.Plan {
	t.Helper()
	p, err := plan.New(t.Context(), g, c, plan.Options{Down: down})
	expect.NoError(t, err)
	return p
}

func textOf(t *testing.T, p *plan.Plan) string {
	t.Helper()
	var text strings.Builder
	expect.NoError(t, Text(&text, p))
	return text.String()
}

// drawing is a parsed SVG: how often each element, class and stroke colour occurs, and all its text.
type drawing struct {
	count map[string]int
	text  string
}

func drawingOf(t *testing.T, p *plan.Plan, load Load) drawing {
	t.Helper()
	var svg, text strings.Builder
	expect.NoError(t, SVG(&svg, p, load))
	count := map[string]int{}
	for decoder := xml.NewDecoder(strings.NewReader(svg.String())); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return drawing{count, text.String()}
		}
		expect.NoError(t, err)
		switch token := token.(type) {
		case xml.CharData:
			text.Write(token)
		case xml.StartElement:
			count[token.Name.Local]++
			for _, attribute := range token.Attr {
				if attribute.Name.Local == "class" || attribute.Name.Local == "stroke" {
					count[attribute.Value]++
				}
			}
		}
	}
}

func TestHealthyReportFitsAScreen(t *testing.T) {
	for _, g := range []*mgd.Graph{ring(1, 1, 2), ring(1, 8, 4), ring(3, 8, 2), ring(1, 32, 4), ring(1, 1, 32), ring(80, 4, 2)} {
		text := textOf(t, planOf(t, g, nil))
		if lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n"); len(lines) > 24 || widest(lines) > screenWidth {
			t.Errorf("%d lines of up to %d characters:\n%s", len(lines), widest(lines), text)
		}
	}
}

func TestSketchShowsOnlyFaultyMeshesOfMany(t *testing.T) {
	const want = `
mesh 7
D0 -1/2- D1 --2-- D2 --2--
|2       :0/2     |2
`
	text := textOf(t, planOf(t, ring(20, 2, 3), nil, "M7D0-M7D1:1", "M7D1-M7D4"))
	if !strings.Contains(text, want) || strings.Contains(text, "mesh 8") {
		t.Errorf("want mesh 7 alone, as%s\ngot\n%s", want, text)
	}
}

func TestLongListsAreCounted(t *testing.T) {
	g := ring(1, 1, 2)
	for range 10 {
		g.Warnings = append(g.Warnings, mgd.Warning{Code: "odd", Message: "odd thing"})
	}
	if text := textOf(t, planOf(t, g, nil)); strings.Count(text, "odd thing") != 3 || !strings.Contains(text, "and 7 more") {
		t.Error(text)
	}
}

func TestSVGDrawsEverythingOnce(t *testing.T) {
	d := drawingOf(t, planOf(t, ring(6, 3, 3), nil, "M0D4", "M1D0-M1D2:1", "M2D0-M3D8", "M4D0-M5D8:1"), nil)
	for class, want := range map[string]int{"mesh": 6, "chip": 54, "link dead": 4 + 1, "link short": 2, "link": 6*18 + 6 - 7} {
		if d.count[class] != want {
			t.Errorf("%d of class %q, want %d", d.count[class], class, want)
		}
	}
}

func TestSVGWithoutPlacementShowsWhatIsWanted(t *testing.T) {
	small := planOf(t, ring(1, 1, 2), nil).Cluster
	d := drawingOf(t, planOf(t, ring(3, 2, 2), small), nil)
	if d.count["chip"] != 12 || d.count["link"] != 15 || !strings.Contains(d.text, "needs 12 chips") {
		t.Errorf("%v\n%s", d.count, d.text)
	}
}

func TestSVGColoursByLoad(t *testing.T) {
	load := Load{{fabric.Node{Chip: 1}, fabric.Node{Chip: 0}}: 1000, {fabric.Node{Chip: 0}, fabric.Node{Chip: 2}}: 500}
	d := drawingOf(t, planOf(t, ring(1, 2, 2), nil), load)
	if d.count[loadColours[4]] != 2 || d.count[loadColours[2]] != 1 { // the key shows the heaviest too
		t.Errorf("%v", d.count)
	}
}

func TestNamesStayText(t *testing.T) {
	const name = `<script a="&">`
	g := ring(1, 8, 8)
	g.File, g.Meshes[0].Name = name+"file\x1b[2J", name+"mesh\x00\xff\uffff"
	c := planOf(t, g, nil).Cluster
	for i := range c.Chips {
		c.Chips[i].Host = name + "host\x1b[2J\n"
	}
	p := planOf(t, g, c, "M0D0")
	d := drawingOf(t, p, nil)
	for _, kind := range []string{"file", "mesh", "host"} {
		if d.count["script"] != 0 || !strings.Contains(d.text, name+kind) {
			t.Errorf("the name of the %s is not text in the SVG", kind)
		}
	}
	if text := textOf(t, p); strings.Contains(text, "\x1b") {
		t.Errorf("an escape reaches the terminal: %q", text)
	}
}
