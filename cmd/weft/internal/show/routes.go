package show

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/weftfabric/weft/cmd/weft/internal/plan"
	"github.com/weftfabric/weft/fabric"
)

// Route writes a route that was found, with a line for each hop.
func Route(w io.Writer, r *plan.Route) error {
	table := newTable(w)
	fmt.Fprintf(table, "%s: %s\n", strings.Join(r.Path, " -> "), plural(len(r.Hops), "hop"))
	if len(r.Hops) > 0 {
		fmt.Fprintln(table, "\nfrom\tto\tway\tvc\tchannels by plane\tarrives at")
	}
	for _, hop := range r.Hops {
		site := printable(hop.Arrival.String())
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%s\t%s\n", hop.From, hop.To, hop.Direction, hop.VC, channels(hop.Port), site)
	}
	return table.Flush()
}

func channels(port plan.Port) string {
	lanes := make([]string, len(port.Channels))
	for i, lane := range port.Channels {
		lanes[i] = fmt.Sprintf("%d>%d", lane[0], lane[1])
	}
	return strings.Join(lanes, " ")
}

// Tables writes, for each mesh, the first hop from every chip to every chip and mesh, and the channels behind them.
func Tables(w io.Writer, t *plan.Tables) error {
	out := bufio.NewWriter(w)
	meshNames := make([]string, len(t.Meshes))
	for i, m := range t.Meshes {
		meshNames[i] = fmt.Sprint("M", m.ID)
	}
	byMesh := map[int][]plan.Table{}
	for _, table := range t.Tables {
		byMesh[table.Mesh] = append(byMesh[table.Mesh], table)
	}
	for _, m := range t.Meshes {
		rows := byMesh[m.ID]
		fmt.Fprintf(out, "mesh %d: %dx%d, %s\n", m.ID, m.Rows, m.Cols, plural(m.Planes, "plane"))
		if len(rows) == 0 {
			fmt.Fprint(out, "all its chips are gone\n\n")
			continue
		}
		chipNames := make([]string, len(m.Chips))
		for chip := range chipNames {
			chipNames[chip] = strconv.Itoa(chip)
		}
		writeGrid(out, "to chip", chipNames, rows, func(t plan.Table) string { return t.ToChips })
		if len(t.Meshes) > 1 {
			writeGrid(out, "to mesh", meshNames, rows, func(t plan.Table) string { return t.ToMeshes })
		}
		writePorts(out, rows)
	}
	fmt.Fprintln(out, "N, S: row before, after.  W, E: column before, after.  Z: express link.")
	fmt.Fprintln(out, "X: link to another mesh.  C: here.  -: no route.  6>14: channel 6 to the peer's 14.")
	return out.Flush()
}

func nodeOf(t plan.Table) string { return fabric.Node{Mesh: t.Mesh, Chip: t.Chip}.String() }

// writeGrid pads by hand, since a tabwriter would hold every cell of a large mesh in memory.
func writeGrid(out *bufio.Writer, corner string, columns []string, rows []plan.Table, entries func(plan.Table) string) {
	first, width := max(len(corner), len(nodeOf(rows[len(rows)-1]))), widest(columns)
	for _, row := range rows {
		for _, port := range row.Ports {
			width = max(width, len(port.Direction))
		}
	}
	padding := strings.Repeat(" ", width+1)
	writeRow := func(name string, cells []string) {
		fmt.Fprintf(out, "\n%-*s ", first, name)
		for _, cell := range cells {
			_, _ = out.WriteString(padding[len(cell):]) // Flush reports a failure
			_, _ = out.WriteString(cell)
		}
	}
	writeRow(corner, columns)
	for _, row := range rows {
		writeRow(nodeOf(row), strings.Fields(entries(row)))
	}
	fmt.Fprintln(out)
}

func writePorts(out *bufio.Writer, rows []plan.Table) {
	table := newTable(out)
	fmt.Fprintln(table, "\nfrom\tway\tto\tchannels by plane")
	for _, row := range rows {
		name := nodeOf(row)
		for _, port := range row.Ports {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", name, port.Direction, port.To, channels(port))
			name = ""
		}
	}
	fmt.Fprintln(table)
	_ = table.Flush() // out keeps the error
}
