package fabric

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/mgd"
	"github.com/weftfabric/weft/internal/planner/codes"
	"github.com/weftfabric/weft/internal/planner/hostname"
)

// Severity is "error" for a finding that fails the fabric, and else "warning".
type Severity string

// The severities.
const (
	SeverityWarning Severity = "warning"
	SeverityError   Severity = "error"
)

// Finding is one thing that an operator should know.
type Finding struct {
	Severity Severity `json:"severity"`
	Code     string   `json:"code"` // stable, such as "links-short"; docs/planner-reference.md lists them
	Message  string   `json:"message"`
	// Want and Have count links or chips. Both are 0 where nothing is counted.
	Want int `json:"want"`
	Have int `json:"have"`
	// Between holds the two ends of missing links, or the one chip that the finding is about.
	Between []End `json:"between,omitempty"`
	// Cables says where the links of a "links-short" finding are missing: the two ends of each cable
	// or trace in turn, and then any candidates. It is empty if the captures do not tell.
	Cables []cluster.CableEnd `json:"cables,omitzero"`
}

// MarshalJSON leaves out want and have where nothing is counted.
func (f Finding) MarshalJSON() ([]byte, error) {
	type plain Finding
	if f.Want != 0 {
		return json.Marshal(plain(f))
	}
	return json.Marshal(struct {
		plain
		Want int `json:"want,omitempty"`
		Have int `json:"have,omitempty"`
	}{plain: plain(f)})
}

// Site is a logical chip of some mesh, and the physical chip that it is placed on.
type Site struct {
	Chip     int    `json:"chip"`
	Host     string `json:"host"`
	HostChip int    `json:"host_chip"`
	UniqueID uint64 `json:"unique_id,string"`
	Tray     int    `json:"tray,omitempty"`
	Location int    `json:"location,omitempty"`
	HostRank int    `json:"host_rank"` // within the mesh
	Hostname string `json:"hostname"`  // as [cluster.Cluster.Hostname] gives it
}

func (s *survey) site(x slot) Site {
	chip := s.physical(x)
	return Site{x.chip, chip.Host, chip.ID, chip.UniqueID, chip.Tray, chip.Location, s.graph.Meshes[x.mesh].Rank(x.chip), s.cluster.Hostname(chip.Host)}
}

// String describes the physical chip.
func (s Site) String() string {
	host := cmp.Or(s.Hostname, s.Host)
	if s.Tray == 0 {
		return fmt.Sprintf("%s chip %d", host, s.HostChip)
	}
	return fmt.Sprintf("%s chip %d, tray %d location %d", host, s.HostChip, s.Tray, s.Location)
}

// End is one side of a finding: a chip or, if Meshes is set, whole meshes.
type End struct {
	Mesh int `json:"mesh"` // an id; the first of Meshes where that is set
	Site
	// LiveChannels are this chip's channels that still lead to the other end.
	LiveChannels []int `json:"live_channels"`
	// Meshes and Hosts replace Site and LiveChannels where a connection names no chips.
	Meshes []int    `json:"meshes,omitempty"`
	Hosts  []string `json:"hosts,omitempty"`
}

// MarshalJSON leaves out the keys of a chip where the end is whole meshes.
func (e End) MarshalJSON() ([]byte, error) {
	type plain End
	if len(e.Meshes) == 0 {
		e.LiveChannels = append([]int{}, e.LiveChannels...)
		return json.Marshal(plain(e))
	}
	return json.Marshal(struct {
		Mesh   int      `json:"mesh"`
		Meshes []int    `json:"meshes"`
		Hosts  []string `json:"hosts"`
	}{e.Mesh, e.Meshes, e.Hosts})
}

// String names the end in logical and in physical terms.
func (e End) String() string { return e.describe(hostname.Of) }

func (e End) describe(machine func(host string) string) string {
	if len(e.Meshes) == 0 {
		return fmt.Sprintf("%s (%v)", e.name(), e.Site)
	}
	hosts := make([]string, len(e.Hosts))
	for i, host := range e.Hosts {
		hosts[i] = machine(host)
	}
	return fmt.Sprintf("%s (%s)", e.name(), listOf(hosts))
}

func (e End) name() string {
	switch len(e.Meshes) {
	case 0:
		return Node{e.Mesh, e.Chip}.String()
	case 1:
		return fmt.Sprintf("mesh %d", e.Mesh)
	}
	return "meshes " + listOf(e.Meshes)
}

// listOf joins the first few items with commas.
func listOf[T any](items []T) string {
	const shown = 4
	if len(items) > shown+1 {
		return fmt.Sprintf("%s and %d more", listOf(items[:shown]), len(items)-shown)
	}
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = fmt.Sprint(item)
	}
	return strings.Join(words, ", ")
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func isError(f Finding) bool { return f.Severity == SeverityError }

func splitErrors(findings []Finding) (errs, warnings []Finding) {
	errs = slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return !isError(f) })
	return errs, slices.DeleteFunc(slices.Clone(findings), isError)
}

// statusOf returns the verdict that findings amount to.
func statusOf(findings []Finding) Status {
	status := Healthy
	for _, f := range findings {
		if isError(f) {
			return Failed
		}
		if f.Code == codes.LinksShort || f.Code == codes.ChipMissing {
			status = Degraded
		}
	}
	return status
}

func severityOf(s Status) Severity {
	if s == Failed {
		return SeverityError
	}
	return SeverityWarning
}

// inputFindings returns the warnings that hold for any placement. Most are those of the two readers.
func inputFindings(g *mgd.Graph, c *cluster.Cluster) []Finding {
	findings := tooFewPorts(g)
	for _, w := range g.Warnings {
		findings = append(findings, Finding{Severity: SeverityWarning, Code: w.Code, Message: w.String()})
	}
	var byPort []string
	if slices.ContainsFunc(c.Warnings, func(w cluster.Warning) bool { return w.Code == codes.OneSidedLink }) {
		byPort = oneSidedLinks(c)
	}
	for _, w := range c.Warnings {
		message := w.String()
		if w.Code == codes.OneSidedLink && len(byPort) > 0 {
			message, byPort = byPort[0], byPort[1:]
		}
		findings = append(findings, Finding{Severity: SeverityWarning, Code: w.Code, Message: message})
	}
	return findings
}
