package show

import (
	"fmt"
	"maps"
	"slices"

	"github.com/weftfabric/weft/fabric"
)

// Sizes in pixels. A tray is two rows of four cells.
const (
	cellWidth, cellHeight = 22, 16
	trayHead, trayGap     = 14, 8
	hostHead              = 24
)

// hostView is a host's card.
type hostView struct {
	cells map[place]cell
	state state // the worst of its chips, and of the links between them
}

// place is where a chip is in its host: a tray and a location or, outside a Galaxy, its id.
type place struct{ tray, at int }

func placeOf(tray, location, id int) place {
	if tray == 0 {
		return place{0, id}
	}
	return place{tray, location}
}

// cell is a chip. It is idle if mesh is nil.
type cell struct {
	mesh  *meshView
	chip  int
	state state
}

// hostViews returns the hosts of the placement, and the links that it uses between them.
func (v *view) hostViews() ([]hostView, []*join) {
	hosts, joins := make([]hostView, len(v.hosts)), joinSet{}
	for i := range hosts {
		hosts[i].cells = map[place]cell{}
	}
	for _, chip := range v.Cluster.Chips {
		if host, used := v.hostOf[chip.Host]; used {
			hosts[host].cells[placeOf(chip.Tray, chip.Location, chip.ID)] = cell{}
		}
	}
	mark := func(m *meshView, chip int, s state) (host int) {
		site := m.chips[chip].Site
		host, at := v.hostOf[site.Host], placeOf(site.Tray, site.Location, site.HostChip)
		hosts[host].cells[at] = cell{m, chip, max(s, hosts[host].cells[at].state)}
		return host
	}
	link := func(m, n *meshView, from, to, links int, s supply) {
		if a, b := mark(m, from, s.state), mark(n, to, s.state); a == b {
			hosts[a].state = max(hosts[a].state, s.state)
		} else {
			joins.note(a, b, s).pairs[[2]fabric.Node{{Mesh: m.ID, Chip: from}, {Mesh: n.ID, Chip: to}}] = links
		}
	}
	for i := range v.meshes {
		m := &v.meshes[i]
		for chip, c := range m.chips {
			if host := mark(m, chip, full); c.gone {
				hosts[host].state = dead
				mark(m, chip, dead)
			}
		}
		for _, pair := range m.Pairs() {
			link(m, m, pair.A, pair.B, m.supplies[pair].have, m.supplies[pair])
		}
	}
	for _, j := range v.joins {
		m, n := &v.meshes[j.a], &v.meshes[j.b]
		for pair, links := range j.pairs {
			if pair[0].Mesh != m.ID {
				slices.Reverse(pair[:])
			}
			link(m, n, pair[0].Chip, pair[1].Chip, links, j.worst)
		}
		if a, b := v.hostOf[m.chips[0].Host], v.hostOf[n.chips[0].Host]; len(j.pairs) == 0 && a == b {
			hosts[a].state = dead
		} else if len(j.pairs) == 0 {
			joins.note(a, b, j.worst)
		}
	}
	return hosts, joins.sorted()
}

// corners returns the top left of each cell within the card, in order.
func (h hostView) corners() (places []place, corners []point) {
	const trayWidth, trayHeight = 4*cellWidth + trayGap, trayHead + 2*cellHeight
	places = slices.SortedFunc(maps.Keys(h.cells), func(x, y place) int { return slices.Compare([]int{x.tray, x.at}, []int{y.tray, y.at}) })
	top := hostHead
	for i, at := range places {
		if at.tray == 0 {
			corners = append(corners, point{10 + i%8*cellWidth, hostHead + 4 + i/8*cellHeight})
			top = corners[i].y + cellHeight
			continue
		}
		// The masks keep odd numbers from a stored report on the card.
		tray, location := (at.tray-1)&3, (at.at-1)&15
		corners = append(corners, point{10 + tray%2*trayWidth + location%4*cellWidth, top + tray/2*trayHeight + trayHead + location/4*cellHeight})
	}
	return places, corners
}

func (p *picture) hostSection() section {
	hosts, joins := p.hostViews()
	title := func(host int) string { return fmt.Sprintf("h%d: %s", host, p.Cluster.Hostname(p.hosts[host])) }
	sizes := make([]point, len(hosts))
	for i, h := range hosts {
		sizes[i].x = 20 + 8*min(len(title(i)), maxHostName)
		_, corners := h.corners()
		for _, corner := range corners {
			sizes[i] = point{max(sizes[i].x, corner.x+cellWidth+10), max(sizes[i].y, corner.y+cellHeight+10)}
		}
	}
	return section{arrange(sizes, joins), func(l *layout) {
		for i, h := range hosts {
			p.openCard("host", title(i), h.state, l.card(i))
			p.drawCells(h, l.card(i))
			p.printf(`</g>`)
		}
		p.drawJoins(l, joins, func(j *join) string { return title(j.a) + " to " + title(j.b) })
	}}
}

// drawCells tints the meshes of one host apart. Their ids tell them from those of other hosts.
func (p *picture) drawCells(h hostView, card box) {
	tints, tray := map[*meshView]string{}, 0
	if len(p.meshes) <= len(hostColours) { // then each keeps its tint from host to host
		for i := range p.meshes {
			tints[&p.meshes[i]] = hostColours[i]
		}
	}
	places, corners := h.corners()
	for i, at := range places {
		c, x, y := h.cells[at], card.x+corners[i].x, card.y+corners[i].y
		if at.tray != tray {
			tray = at.tray
			p.text(x, y-3, `font-size="10" fill="`+faintColour+`"`, fmt.Sprint("tray ", tray))
		}
		rect := fmt.Sprintf(`<rect x="%d" y="%d" width="%d" height="%d" stroke="#cbd2d9"`, x, y, cellWidth, cellHeight)
		if c.mesh == nil {
			p.printf(`%s fill="#fff"/>`, rect)
			continue
		}
		if tints[c.mesh] == "" {
			tints[c.mesh] = hostColours[len(tints)%len(hostColours)]
		}
		fill, ink := tints[c.mesh], inkColour
		if c.state != full {
			fill, ink = stateColours[c.state], "#fff"
		}
		description := fmt.Sprintf("%v: %v", fabric.Node{Mesh: c.mesh.ID, Chip: c.chip}, c.mesh.chips[c.chip].Site)
		p.printf(`<g class="chip"><title>%s</title>%s fill="%s"/>`, escape(description), rect, fill)
		p.text(x+cellWidth/2, y+12, `font-size="10" text-anchor="middle" fill="`+ink+`"`, fmt.Sprint(c.mesh.ID))
		p.printf(`</g>`)
	}
}
