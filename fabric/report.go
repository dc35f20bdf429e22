package fabric

import (
	"maps"
	"slices"

	"github.com/weftfabric/weft/fabric/mgd"
)

const reportVersion = 1

// Report is the stored form of a verdict. As JSON it is the output of weft check --json.
type Report struct {
	Version int    `json:"version"`
	Status  Status `json:"status"`
	// Launchable says whether launch files can be written for this placement, and tt-metal would start it, going by its source.
	Launchable bool `json:"launchable"`
	// Meshes is the placement. After a failure it is the nearest one, or empty.
	Meshes   []MeshReport `json:"meshes"`
	Findings []Finding    `json:"findings"`
	// Hosts is nil where there is no placement.
	Hosts *HostUse `json:"hosts,omitempty"`
}

// HostUse sorts the hosts of the cluster, each given as a [cluster.Chip.Host], by whether a placement has a chip there.
type HostUse struct {
	Used []string `json:"used"`
	Idle []string `json:"idle"`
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
	return &Report{Version: reportVersion, Status: status, Meshes: []MeshReport{}, Findings: append([]Finding{}, findings...)}
}

// withWarnings adds to the verdicts on a placement all else that Map and Configure say of it.
func (s *survey) withWarnings(findings []Finding) []Finding {
	if statusOf(findings) != Failed {
		findings = append(findings, s.wouldNotStart(findings)...)
	}
	findings = slices.Concat(findings, s.launchWarnings(), s.unknownDevices(), s.doubts, inputFindings(s.graph, s.cluster))
	return append(findings, s.otherMissingCables(findings)...)
}

// report describes the surveyed placement; its status follows from the findings.
func (s *survey) report(findings []Finding) *Report {
	r := newReport(statusOf(findings), findings)
	for mesh, m := range s.graph.Meshes {
		sites := make([]Site, m.Chips())
		for chip := range sites {
			sites[chip] = s.site(slot{mesh, chip})
		}
		r.Meshes = append(r.Meshes, MeshReport{m.ID, m.Name, m.Rows, m.Cols, m.Channels.Policy, s.planes(mesh), sites})
	}
	r.Hosts, r.Launchable = s.hostUse(), !slices.ContainsFunc(findings, stopsLaunch)
	return r
}

// WhyNotLaunchable returns the findings that make Launchable false.
func (r *Report) WhyNotLaunchable() []Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return !stopsLaunch(f) })
}

func (s *survey) hostUse() *HostUse {
	use, used := &HostUse{[]string{}, []string{}}, map[string]bool{}
	for i, chip := range s.cluster.Chips {
		used[chip.Host] = used[chip.Host] || s.owner[i].mesh != gone
	}
	for _, host := range slices.Sorted(maps.Keys(used)) {
		if used[host] {
			use.Used = append(use.Used, host)
		} else {
			use.Idle = append(use.Idle, host)
		}
	}
	return use
}
