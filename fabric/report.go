package fabric

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/internal/input"
	"github.com/weftfabric/weft/fabric/mgd"
)

const (
	reportVersion  = 1
	maxReportBytes = 1 << 30
)

// Report is the stored form of a verdict. As JSON it is the output of weft check --json.
type Report struct {
	Version int    `json:"version"`
	Status  Status `json:"status"`
	// Meshes is the placement. After a failure it is the nearest one, or empty.
	Meshes   []MeshReport `json:"meshes"`
	Findings []Finding    `json:"findings"`
}

// MeshReport says where one mesh or switch lies.
type MeshReport struct {
	ID     int        `json:"id"`
	Name   string     `json:"name"`
	Rows   int        `json:"rows"`
	Cols   int        `json:"cols"`
	Policy mgd.Policy `json:"policy"`
	Planes int        `json:"planes"`
	Chips  []Site     `json:"chips"`
}

// newReport makes a report that has no placement.
func newReport(status Status, findings []Finding) *Report {
	return &Report{reportVersion, status, []MeshReport{}, append([]Finding{}, findings...)}
}

// report describes the surveyed placement; its status follows from the findings.
func (s *survey) report(findings []Finding) *Report {
	r := newReport(statusOf(findings), findings)
	for mesh, m := range s.graph.Meshes {
		sites := make([]Site, m.Chips())
		for chip := range sites {
			sites[chip] = siteOf(chip, s.physical(slot{mesh, chip}))
		}
		r.Meshes = append(r.Meshes, MeshReport{m.ID, m.Name, m.Rows, m.Cols, m.Channels.Policy, s.planes(mesh), sites})
	}
	return r
}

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
	err = json.Unmarshal(text, &report)
	switch {
	case report.Version > reportVersion:
		return nil, fmt.Errorf("the report has version %d, and this release reads version %d", report.Version, reportVersion)
	case err != nil:
		return nil, fmt.Errorf("not a report of weft check --json: %s", jsonProblem(err, text))
	case report.Version < 1:
		return nil, errors.New("not a report of weft check --json: it has no version")
	case len(report.Meshes) == 0:
		return nil, fmt.Errorf("the report holds no placement; its status is %q", report.Status)
	}
	return report.Meshes, nil
}

// jsonProblem words a decoder's error with its line, and without Go's types.
func jsonProblem(err error, text []byte) string {
	line := func(offset int64) int { return 1 + bytes.Count(text[:min(offset, int64(len(text)))], []byte("\n")) }
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Sprintf("line %d: %v", line(syntax.Offset), err)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Sprintf("line %d: unexpected %s for %q", line(wrong.Offset), wrong.Value, wrong.Field[strings.LastIndexByte(wrong.Field, '.')+1:])
	}
	return err.Error()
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
