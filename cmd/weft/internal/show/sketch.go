package show

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weftfabric/weft/fabric/mgd"
)

const (
	screenWidth   = 80
	screenHeight  = 24
	maxSketchRows = 8
	sketchGap     = 5
)

// sketches draws all the meshes side by side if they fit in some lines, and else the small ones with faults.
func (v *view) sketches(room int) string {
	lines, all := v.sketchRow(func(*meshView) bool { return true })
	if !all || len(lines) > room {
		lines, _ = v.sketchRow(func(m *meshView) bool { return m.state != full })
	}
	text := ""
	for _, line := range lines {
		text += strings.TrimRight(line, " ") + "\n"
	}
	if strings.Contains(text, "/") {
		text += "(live links of each pair; found/wanted where they are short)\n"
	}
	return text
}

func (v *view) sketchRow(wanted func(*meshView) bool) (lines []string, all bool) {
	width := 0
	all = true
	for i := range v.meshes {
		m := &v.meshes[i]
		if !wanted(m) {
			continue
		}
		var sketch []string
		if m.Rows <= maxSketchRows && m.Cols <= screenWidth {
			sketch = v.sketch(m)
		}
		if sketch == nil || width+widest(sketch) > screenWidth {
			all = false
			continue
		}
		for row, line := range sketch {
			if row == len(lines) {
				lines = append(lines, "")
			}
			lines[row] = fmt.Sprintf("%-*s%s", width, lines[row], line)
		}
		width += widest(sketch) + sketchGap
	}
	return lines, all
}

func widest(lines []string) int {
	return len(slices.MaxFunc(lines, func(a, b string) int { return len(a) - len(b) }))
}

// sketch draws a mesh with the live links of each pair. Wrap links hang off the right and the bottom.
//
//	D0 --2-- D1
//	|1/2     |2
//	D2 -0/2- D3
func (v *view) sketch(m *meshView) (lines []string) {
	names, nameWidth, linkWidth := make([]string, m.Chips()), 0, 0
	for chip, c := range m.chips {
		names[chip] = fmt.Sprint("D", chip)
		if c.gone {
			names[chip] = "gone"
		}
		nameWidth = max(nameWidth, len(names[chip]))
	}
	for _, s := range m.supplies {
		linkWidth = max(linkWidth, len(s.String()))
	}
	label := func(a, b int) (string, state) {
		s := m.supplies[mgd.Pair{A: min(a, b), B: max(a, b)}]
		return s.String(), s.state
	}

	if len(v.meshes) > 1 {
		lines = append(lines, fmt.Sprint("mesh ", m.ID))
	}
	pitch := nameWidth + linkWidth + 4
	for row := range m.Rows {
		var across, down strings.Builder
		for col := range m.Cols {
			chip := row*m.Cols + col
			across.WriteString(names[chip])
			if col+1 < m.Cols || m.WrapX {
				text, state := label(chip, row*m.Cols+(col+1)%m.Cols)
				stroke, room := "--."[state:state+1], pitch-len(names[chip])-len(text)-2
				across.WriteString(" " + strings.Repeat(stroke, room/2) + text + strings.Repeat(stroke, room-room/2) + " ")
			}
			if row+1 < m.Rows || m.WrapY {
				text, state := label(chip, (chip+m.Cols)%m.Chips())
				fmt.Fprintf(&down, "%-*s", pitch, "||:"[state:state+1]+text)
			}
		}
		lines = append(lines, strings.TrimRight(across.String(), " "))
		if down.Len() > 0 {
			lines = append(lines, strings.TrimRight(down.String(), " "))
		}
	}
	return lines
}
