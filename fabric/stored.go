package fabric

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/internal/input"
	"github.com/weftfabric/weft/fabric/mgd"
)

const (
	maxReportBytes = 1 << 30
	maxHostBytes   = 1 << 10 // a host is named after a file, and findings repeat the name
)

// ReadPlacement returns the placement of g that a JSON [Report] holds, whatever its
// status. Only unique ids tie it to a cluster, so captures may since have been renamed.
func ReadPlacement(report []byte, g *mgd.Graph) (*Placement, error) {
	if err := checkGraph(g); err != nil {
		return nil, err
	}
	meshes, err := decodeReport(report)
	if err != nil {
		return nil, err
	}
	p := &Placement{graph: g, chips: make([][]cluster.Chip, len(g.Meshes))}
	used := map[uint64]Node{}
	for _, stored := range meshes {
		mesh, ok := g.Index(stored.ID)
		if !ok {
			return nil, fmt.Errorf("the report places mesh %d, which the descriptor does not have", stored.ID)
		}
		if p.chips[mesh] != nil {
			return nil, fmt.Errorf("the report places mesh %d twice", stored.ID)
		}
		p.chips[mesh], err = stored.read(&g.Meshes[mesh], g.Arch, used)
		if err != nil {
			return nil, err
		}
	}
	for mesh, chips := range p.chips {
		if chips == nil {
			return nil, fmt.Errorf("the report does not place mesh %d", g.Meshes[mesh].ID)
		}
	}
	return p, nil
}

// storedMesh is a MeshReport in which a missing unique id is told from 0.
type storedMesh struct {
	MeshReport
	Chips []struct {
		Site
		UniqueID *uint64 `json:"unique_id,string"`
	} `json:"chips"`
}

func decodeReport(data []byte) ([]storedMesh, error) {
	text, err := input.Text("the report", data, maxReportBytes)
	if err != nil {
		return nil, err
	}
	var report struct {
		Version int          `json:"version"`
		Status  Status       `json:"status"`
		Meshes  []storedMesh `json:"meshes"`
	}
	var size struct {
		Meshes meshCount `json:"meshes"`
	}
	if err := json.Unmarshal(text, &size); errors.Is(err, errTooManyChips) {
		return nil, err
	}
	err = json.Unmarshal(text, &report)
	switch {
	case report.Version > reportVersion:
		return nil, fmt.Errorf("the report has version %d, and this release reads version %d", report.Version, reportVersion)
	case err != nil:
		return nil, fmt.Errorf("not a report of weft check --json: %s", jsonProblem(err, text))
	case report.Version < 1:
		return nil, errors.New("not a report of weft check --json: it has no version")
	case len(report.Meshes) == 0:
		return nil, fmt.Errorf("the report holds no placement; its status is %.40q", report.Status)
	}
	return report.Meshes, nil
}

var errTooManyChips = fmt.Errorf("the report lists more than the limit of %d meshes or chips", maxChips)

// meshCount measures a report before it is decoded, since two bytes of JSON can stand for a hundred
// of memory. The counts add up where a key is repeated. Other faults are left to the decoder.
type meshCount struct{ meshes, chips itemCount }

func (c *meshCount) UnmarshalJSON(list []byte) error {
	if err := c.meshes.UnmarshalJSON(list); err != nil {
		return err
	}
	var meshes []struct {
		Chips itemCount `json:"chips"`
	}
	if err := json.Unmarshal(list, &meshes); errors.Is(err, errTooManyChips) {
		return err
	}
	for _, mesh := range meshes {
		if err := c.chips.add(int(mesh.Chips)); err != nil {
			return err
		}
	}
	return nil
}

// itemCount counts the items of JSON lists, and keeps none.
type itemCount int

func (c *itemCount) UnmarshalJSON(list []byte) error {
	if list[0] != '[' {
		return nil
	}
	items := json.NewDecoder(bytes.NewReader(list))
	_, err := items.Token()
	for err == nil && items.More() {
		err = cmp.Or(items.Decode(&skipped{}), c.add(1))
	}
	return err
}

func (c *itemCount) add(items int) error {
	*c += itemCount(items)
	if *c > maxChips {
		return errTooManyChips
	}
	return nil
}

type skipped struct{}

func (*skipped) UnmarshalJSON([]byte) error { return nil }

// jsonProblem words a decoder's error with its line, and without Go's types.
func jsonProblem(err error, text []byte) string {
	line := func(offset int64) int { return 1 + bytes.Count(text[:min(offset, int64(len(text)))], []byte("\n")) }
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Sprintf("line %d: %v", line(syntax.Offset), err)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Sprintf("line %d: unexpected %.40s for %q", line(wrong.Offset), wrong.Value, wrong.Field[strings.LastIndexByte(wrong.Field, '.')+1:])
	}
	return fmt.Sprintf("%.200s", err)
}

func (stored *storedMesh) read(m *mgd.Mesh, arch string, used map[uint64]Node) ([]cluster.Chip, error) {
	if len(stored.Chips) != m.Chips() {
		return nil, fmt.Errorf("mesh %d has %s in the report, and %d in the descriptor", m.ID, plural(len(stored.Chips), "chip"), m.Chips())
	}
	if stored.Rows != 0 && (stored.Rows != m.Rows || stored.Cols != m.Cols) {
		return nil, fmt.Errorf("mesh %d is %dx%d in the report, and %dx%d in the descriptor", m.ID, stored.Rows, stored.Cols, m.Rows, m.Cols)
	}
	chips := make([]cluster.Chip, m.Chips())
	placed := make([]bool, m.Chips())
	for _, site := range stored.Chips {
		node := Node{m.ID, site.Chip}
		switch {
		case site.Chip < 0 || site.Chip >= len(chips):
			return nil, fmt.Errorf("the report places %v, which the descriptor does not have", node)
		case placed[site.Chip]:
			return nil, fmt.Errorf("the report places %v twice", node)
		case len(site.Host) > maxHostBytes:
			return nil, fmt.Errorf("the report gives %v a host name of over %d bytes", node, maxHostBytes)
		case site.UniqueID == nil:
			return nil, fmt.Errorf("the report gives no unique_id for %v", node)
		}
		id := *site.UniqueID
		if other, taken := used[id]; taken {
			return nil, fmt.Errorf("the report places both %v and %v on the chip with unique id %d", other, node, id)
		}
		used[id], placed[site.Chip] = node, true
		chips[site.Chip] = cluster.Chip{UniqueID: id, Host: site.Host, ID: site.HostChip, Arch: arch, Tray: site.Tray, Location: site.Location}
	}
	return chips, nil
}
