package show

import (
	"fmt"
	"slices"

	"github.com/weftfabric/weft/fabric"
	"github.com/weftfabric/weft/fabric/mgd"
)

// Sizes in pixels.
const (
	chipWidth, chipHeight = 44, 30
	pitchX, pitchY        = 80, 58
	cardHead, cardPadding = 42, 14
	minCardWidth          = 160
)

type point struct{ x, y int }

type box struct{ x, y, width, height int }

// turned reports whether a mesh is so tall that it is drawn with its rows running left to right.
func (m *meshView) turned() bool { return m.Rows > 8 && m.Rows >= 4*m.Cols }

// gridSize is the room that the chips take, with their wrap links and express arcs.
func (m *meshView) gridSize() (width, height int) {
	across, down, wrapAcross, wrapDown := m.Cols, m.Rows, m.WrapX, m.WrapY
	if m.turned() {
		across, down, wrapAcross, wrapDown = down, across, wrapDown, wrapAcross
	}
	width, height = (across-1)*pitchX+chipWidth, (down-1)*pitchY+chipHeight
	if wrapAcross || len(m.Express) > 0 {
		width += 2 * (pitchX - chipWidth)
	}
	if wrapDown || len(m.Express) > 0 {
		height += 2 * (pitchY - chipHeight)
	}
	return width, height
}

func (m *meshView) cardSize() (width, height int) {
	width, height = m.gridSize()
	return max(minCardWidth, width+2*cardPadding, len(m.subtitle(true))*6+cardPadding), cardHead + height + cardPadding
}

func (m *meshView) subtitle(placed bool) string {
	text := fmt.Sprintf("%s, %s", shape(m.Mesh), m.Channels.Policy)
	if placed {
		text += ", " + plural(m.planes, "plane")
	}
	if m.turned() {
		text += "; rows run left to right"
	}
	return text
}

// centre returns where a chip lies, with the grid in the middle of the card.
func (m *meshView) centre(chip int, card box) point {
	x, y := (2*(chip%m.Cols) - (m.Cols - 1)), (2*(chip/m.Cols) - (m.Rows - 1))
	if m.turned() {
		x, y = y, x
	}
	return point{card.x + (card.width+x*pitchX)/2, card.y + (card.height+cardHead-cardPadding+y*pitchY)/2}
}

func (p *picture) meshSection(meshes []*meshView, joins []*join) section {
	sizes := make([]point, len(meshes))
	for i, m := range meshes {
		sizes[i].x, sizes[i].y = m.cardSize()
	}
	return section{arrange(sizes, joins), func(l *layout) {
		for i, m := range meshes {
			p.drawMesh(m, l.card(i))
		}
		p.drawJoins(l, joins, func(j *join) string {
			return fmt.Sprintf("mesh %d to mesh %d: %s wanted", meshes[j.a].ID, meshes[j.b].ID, plural(j.worst.want, "link"))
		})
	}}
}

// openCard starts a group, which the caller ends, with a frame and a title.
func (p *picture) openCard(class, title string, worst state, card box) {
	border := stroke{colour: "#cbd2d9", width: 1}
	if worst != full {
		border = stroke{colour: stateColours[worst], width: 3}
	}
	p.printf(`<g class="%s"><rect x="%d" y="%d" width="%d" height="%d" rx="8" %s/>`, class, card.x, card.y, card.width, card.height, border)
	p.text(card.x+10, card.y+18, `font-size="13" font-weight="bold"`, shorten(title, (card.width-20)/8))
}

func (p *picture) drawMesh(m *meshView, card box) {
	p.openCard("mesh", fmt.Sprintf("mesh %d: %s", m.ID, m.Name), m.state, card)
	p.text(card.x+10, card.y+33, `font-size="11" fill="`+faintColour+`"`, m.subtitle(p.placed))

	pairs := m.Pairs()
	grid := len(pairs) - len(m.Express)
	for _, drawn := range []state{full, short, dead} { // the worst on top
		for i, pair := range slices.Backward(pairs) {
			if m.supplies[pair].state == drawn {
				p.drawPair(m, pair, i >= grid, card)
			}
		}
	}
	for chip := range m.chips {
		p.drawChip(m, chip, m.centre(chip, card))
	}
	p.printf(`</g>`)
}

func (p *picture) drawPair(m *meshView, pair mgd.Pair, express bool, card box) {
	from, to := fabric.Node{Mesh: m.ID, Chip: pair.A}, fabric.Node{Mesh: m.ID, Chip: pair.B}
	s, a, b := m.supplies[pair], m.centre(pair.A, card), m.centre(pair.B, card)
	draw := func(at point, path string) {
		description := fmt.Sprintf("%v to %v: %s wanted", from, to, plural(s.want, "link"))
		if p.placed {
			description += fmt.Sprintf(", %d found", s.have)
		}
		p.drawLine(line{path, at, s, p.carried(from, to), description, express})
	}
	const stubX, stubY = pitchX - chipWidth/2, pitchY - chipHeight/2
	switch middle := (point{(a.x + b.x) / 2, (a.y + b.y) / 2}); {
	case express:
		// The arc bows out into the lane beside the chips that it passes.
		bow := point{0, pitchY / 2 * 4 / 3}
		if a.y != b.y {
			bow = point{pitchX / 2 * 4 / 3, 0}
		}
		draw(point{middle.x + bow.x*3/4, middle.y + bow.y*3/4},
			fmt.Sprintf("M%d %dC%d %d %d %d %d %d", a.x, a.y, a.x+bow.x, a.y+bow.y, b.x+bow.x, b.y+bow.y, b.x, b.y))
	case b.x-a.x > pitchX: // a wrap link leaves by one edge and comes back by the other
		draw(point{b.x + pitchX/2, b.y}, fmt.Sprintf("M%d %dh%dM%d %dh%d", a.x, a.y, -stubX, b.x, b.y, stubX))
	case b.y-a.y > pitchY:
		draw(point{b.x, b.y + pitchY/2}, fmt.Sprintf("M%d %dv%dM%d %dv%d", a.x, a.y, -stubY, b.x, b.y, stubY))
	default:
		draw(middle, fmt.Sprintf("M%d %dL%d %d", a.x, a.y, b.x, b.y))
	}
}

func (p *picture) drawChip(m *meshView, chip int, at point) {
	c, host := m.chips[chip], p.hostOf[m.chips[chip].Host]
	description := fabric.Node{Mesh: m.ID, Chip: chip}.String()
	fill, ink, border := "#fff", inkColour, stroke{colour: stateColours[full], width: 1}
	if p.placed {
		description += ": " + c.String()
	}
	if p.placed && !p.byHost() {
		fill = hostColours[host]
	}
	switch {
	case c.gone:
		description += "; gone"
		fill, ink, border.colour = stateColours[dead], "#fff", stateColours[dead]
	case c.exit:
		border = stroke{colour: exitColour, width: 2}
	}
	p.printf(`<g class="chip" text-anchor="middle" fill="%s"><title>%s</title>`, ink, escape(description))
	p.printf(`<rect x="%d" y="%d" width="%d" height="%d" rx="5" fill="%s" stroke="%s" stroke-width="%d"/>`,
		at.x-chipWidth/2, at.y-chipHeight/2, chipWidth, chipHeight, fill, border.colour, border.width)
	if p.placed {
		p.text(at.x, at.y-1, `font-weight="bold"`, fmt.Sprint("D", chip))
		p.text(at.x, at.y+11, `font-size="10"`, fmt.Sprintf("h%d:%d", host, c.HostChip))
	} else {
		p.text(at.x, at.y+4, `font-weight="bold"`, fmt.Sprint("D", chip))
	}
	p.printf(`</g>`)
}
