package show

import (
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/weftfabric/weft/cmd/weft/internal/plan"
	"github.com/weftfabric/weft/fabric"
	"github.com/weftfabric/weft/internal/planner/codes"
)

// Text writes the verdict, the meshes and the findings. For a healthy system that is one screen.
func Text(w io.Writer, p *plan.Plan) error {
	v := newView(p)
	var text strings.Builder
	fmt.Fprintln(&text, v.headline()+replacedTrays(p.Report)+launchVerdict(p))
	fmt.Fprintf(&text, "descriptor  %s (%s)\n", printable(filepath.Base(p.Graph.File)), p.Graph.Arch)
	fmt.Fprintf(&text, "cluster     %s\n", v.describeCluster())
	if v.placed {
		if p.Nearest() {
			fmt.Fprintln(&text, "placement   the nearest one found")
		}
		if hosts := p.Report.Hosts; !p.Ideal && len(hosts.Used)+len(hosts.Idle) > 1 {
			text.WriteString(v.hostList("hosts used", hosts.Used) + v.hostList("hosts idle", hosts.Idle))
		}
		text.WriteString("\n" + v.meshTable())
		if sketch := v.sketches(screenHeight - 1 - strings.Count(text.String(), "\n")); sketch != "" {
			text.WriteString("\n" + sketch)
		}
	}
	if lines := findingLines(p.Report.Findings); len(lines) > 0 {
		text.WriteString("\n" + strings.Join(lines, "\n") + "\n")
	}
	if p.ConfiguresAnyway() {
		text.WriteString("\nWeft's own fabric can run this placement, though tt-metal would not start it.\nFor that, save this report with --json and pass it to --placement.\n")
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// replacedTrays ends a headline whose chips are gone because their tray is new.
func replacedTrays(r *fabric.Report) string {
	trays := 0
	for _, f := range r.Findings {
		if f.Code == codes.TrayReplaced {
			trays++
		}
	}
	if trays == 0 {
		return ""
	}
	return fmt.Sprintf("; %s, so map again", plural(trays, "new tray"))
}

// launchVerdict ends the headline of a fabric that works in Weft, and cannot be launched.
func launchVerdict(p *plan.Plan) string {
	switch {
	case p.Fabric == nil || p.Report.Launchable:
		return ""
	case slices.ContainsFunc(p.Report.WhyNotLaunchable(), func(f fabric.Finding) bool { return f.Code != codes.DevicesUnknown }):
		return "; tt-metal would not start the job"
	}
	return "; no launch files can be written"
}

// hostList names hosts after a label, in lines that fit the screen.
func (v *view) hostList(label string, hosts []string) string {
	const maxHosts, indent = 40, 11
	var words []string
	for _, host := range hosts {
		words = append(words, printable(v.Cluster.Hostname(host)))
	}
	slices.Sort(words)
	switch {
	case len(words) == 0:
		words = []string{"none"}
	case len(words) > maxHosts:
		words = append(words[:maxHosts], fmt.Sprintf("and %d more; --json lists them all", len(words)-maxHosts))
	}
	text, line := "", fmt.Sprintf("%-*s", indent, label)
	for _, word := range words {
		if len(line) > indent && len(line)+1+len(word) > screenWidth {
			text, line = text+line+"\n", strings.Repeat(" ", indent)
		}
		line += " " + word
	}
	return text + line + "\n"
}

// Findings writes a report's findings alone, for a command whose result is something else.
func Findings(w io.Writer, r *fabric.Report) {
	for _, line := range findingLines(r.Findings) {
		fmt.Fprintln(w, line)
	}
}

// findingLines gives a line to each finding, but only counts those of a kind that there are very many of.
func findingLines(findings []fabric.Finding) (lines []string) {
	var order []string
	count := map[string]int{}
	uncabled := lacksShape(findings)
	shown := func(code string) int {
		if uncabled && code == codes.LinksShort { // the cause is said already
			return 4
		}
		return shownPerCode(code)
	}
	for _, f := range findings {
		count[f.Code]++
		if count[f.Code] <= shown(f.Code) {
			lines = append(lines, fmt.Sprintf("%s: %s", f.Severity, printable(f.Message)))
		} else if !slices.Contains(order, f.Code) {
			order = append(order, f.Code)
		}
	}
	for _, code := range order {
		lines = append(lines, fmt.Sprintf("and %d more of the kind %s; --json lists them all", count[code]-shown(code), code))
	}
	return lines
}

func shownPerCode(code string) int {
	switch code {
	case codes.RankOffGroup, codes.BoardSplit: // each names a rank
		return 64
	case codes.LinksShort, codes.NoPort, codes.TwoFaces, codes.CableMissing, codes.ChipMissing, codes.TrayReplaced, codes.UnknownField: // each is something to go and mend
		return 64
	}
	return 3
}

// meshTable has a row for each set of meshes that are alike.
func (v *view) meshTable() string {
	const maxRows = 12
	type row struct {
		cells string
		ids   []int
		hosts map[string]string // their names
	}
	var rows []*row
	byCells := map[string]*row{}
	for i := range v.meshes {
		m := &v.meshes[i]
		cells := fmt.Sprintf("%s\t%s\t%d\t%d", shape(m.Mesh), m.Channels.Policy, m.Channels.Count, m.planes)
		key := fmt.Sprint(cells, m.state)
		if byCells[key] == nil {
			byCells[key] = &row{cells: cells, hosts: map[string]string{}}
			rows = append(rows, byCells[key])
		}
		r := byCells[key]
		r.ids = append(r.ids, m.ID)
		for _, chip := range m.chips {
			r.hosts[chip.Host] = chip.Hostname
		}
	}

	var text strings.Builder
	table := newTable(&text)
	fmt.Fprintln(table, "mesh\tshape\tpolicy\tcount\tplanes\thosts")
	for _, r := range rows[:min(len(rows), maxRows)] {
		hosts := plural(len(r.hosts), "host")
		if len(r.hosts) == 1 {
			hosts = shorten(printable(slices.Collect(maps.Values(r.hosts))[0]), 32)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", ranges(r.ids), r.cells, hosts)
	}
	_ = table.Flush() // a Builder takes every write
	if len(rows) > maxRows {
		fmt.Fprintf(&text, "and %s of mesh; --json lists them all\n", plural(len(rows)-maxRows, "more kind"))
	}
	if len(v.joins) > 0 {
		links := 0
		for _, j := range v.joins {
			links += j.links()
		}
		fmt.Fprintf(&text, "between meshes: %s, %s\n", plural(len(v.Graph.Connections), "connection"), plural(links, "live link"))
	}
	return text.String()
}

func newTable(w io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(w, 0, 0, 2, ' ', 0) }
