package plan

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weftfabric/weft/fabric"
)

// Route is the output of weft route --json with both ends.
type Route struct {
	*fabric.Report
	Path []string `json:"path"` // empty if there is no route
	Hops []Hop    `json:"hops"`
}

// Hop is a step of a [Route].
type Hop struct {
	From string `json:"from"`
	Port
	VC      int         `json:"vc"`
	Arrival fabric.Site `json:"-"` // where To is placed
}

// Port is a way out of a chip.
type Port struct {
	// Direction is a [fabric.Direction]. In a table, a chip's second Z or X is Z2 or X2, and so on.
	Direction string `json:"direction"`
	To        string `json:"to"`
	// Channels holds, for each plane, the channel at this chip and at the next.
	Channels [][2]int `json:"channels"`
}

func portOf(hop fabric.Hop) Port {
	port := Port{Direction: string(hop.Direction), To: hop.To.String()}
	for _, lane := range hop.Lanes {
		port.Channels = append(port.Channels, [2]int{lane.From, lane.To})
	}
	return port
}

// Route finds the way between two chips of a plan that has a Fabric.
// Where there is none, it returns an empty route as well as the error.
func (p *Plan) Route(from, to fabric.Node) (*Route, error) {
	route := &Route{p.Report, []string{}, []Hop{}}
	hops, err := p.Fabric.Route(from, to)
	if err != nil {
		return route, err
	}
	route.Path = append(route.Path, from.String())
	for _, hop := range hops {
		mesh, _ := p.Graph.Index(hop.To.Mesh)
		route.Path = append(route.Path, hop.To.String())
		route.Hops = append(route.Hops, Hop{hop.From.String(), portOf(hop), hop.VC, p.Report.Meshes[mesh].Chips[hop.To.Chip]})
	}
	return route, nil
}

// Tables is the output of weft route --json with neither end.
type Tables struct {
	*fabric.Report
	Tables []Table `json:"tables"`
}

// Table is the routing table of one live chip.
type Table struct {
	Mesh int `json:"mesh"`
	Chip int `json:"chip"`
	// ToChips has an entry for each chip of the mesh, and ToMeshes one for each mesh, with spaces
	// between. An entry is the Direction of one of Ports, "C" for here, or "-" for no route.
	ToChips  string `json:"to_chips"`
	ToMeshes string `json:"to_meshes"`
	Ports    []Port `json:"ports"`
}

// maxTableEntries is the tables of a 64x64 mesh, and as much again.
const maxTableEntries = 1 << 25

// Tables works out all the routing tables of a plan that has a Fabric.
func (p *Plan) Tables() (*Tables, error) {
	var entries int64
	for _, m := range p.Graph.Meshes {
		entries += int64(m.Chips()) * int64(m.Chips()+len(p.Graph.Meshes))
	}
	if entries > maxTableEntries {
		return nil, fmt.Errorf("the tables would have %d entries, more than the limit of %d; ask for one route with --from and --to", entries, maxTableEntries)
	}

	nodes := p.Fabric.Nodes()
	rows := make([]tableRow, len(nodes))
	members := map[int][]*tableRow{}
	for i, n := range nodes {
		rows[i].from = n
		members[n.Mesh] = append(members[n.Mesh], &rows[i])
	}
	// One destination at a time, as the fabric works its routes out.
	for _, m := range p.Graph.Meshes {
		for chip := range m.Chips() {
			for _, row := range members[m.ID] {
				row.add(&row.toChips, p.Fabric, fabric.Node{Mesh: m.ID, Chip: chip})
			}
		}
		anyChip := fabric.Node{Mesh: m.ID}
		if live := members[m.ID]; len(live) > 0 {
			anyChip = live[0].from
		}
		for i := range rows {
			row, to := &rows[i], anyChip
			if row.from.Mesh == m.ID {
				to = row.from
			}
			row.add(&row.toMeshes, p.Fabric, to)
		}
	}

	tables := &Tables{p.Report, make([]Table, len(rows))}
	for i := range rows {
		row := &rows[i]
		ports := append([]Port{}, row.ports...)
		slices.SortStableFunc(ports, func(a, b Port) int {
			return strings.IndexByte("NESWZX", a.Direction[0]) - strings.IndexByte("NESWZX", b.Direction[0])
		})
		tables.Tables[i] = Table{row.from.Mesh, row.from.Chip, row.toChips.String(), row.toMeshes.String(), ports}
	}
	return tables, nil
}

type tableRow struct {
	from              fabric.Node
	toChips, toMeshes strings.Builder
	ports             []Port
	peers             []fabric.Node // of ports
}

func (r *tableRow) add(entries *strings.Builder, f *fabric.Fabric, to fabric.Node) {
	if entries.Len() > 0 {
		entries.WriteByte(' ')
	}
	switch hop, err := f.Next(r.from, to); {
	case errors.Is(err, fabric.ErrNoRoute):
		entries.WriteByte('-')
	case hop.Direction == fabric.Here:
		entries.WriteString(string(fabric.Here))
	default:
		entries.WriteString(r.port(hop).Direction)
	}
}

func (r *tableRow) port(hop fabric.Hop) Port {
	if i := slices.Index(r.peers, hop.To); i >= 0 {
		return r.ports[i]
	}
	port, alike := portOf(hop), 1
	for _, other := range r.ports {
		if other.Direction[0] == port.Direction[0] {
			alike++
		}
	}
	if alike > 1 {
		port.Direction += strconv.Itoa(alike)
	}
	r.ports, r.peers = append(r.ports, port), append(r.peers, hop.To)
	return port
}
