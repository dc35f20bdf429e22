package show

import (
	"fmt"

	"github.com/weftfabric/weft/fabric"
)

// stroke is the look of a link.
type stroke struct {
	colour string
	width  int
	dashed bool
}

var strokes = [...]stroke{
	full:  {stateColours[full], 2, false},
	short: {stateColours[short], 5, false},
	dead:  {stateColours[dead], 5, true},
}

// String returns the stroke as attributes.
func (s stroke) String() string {
	text := fmt.Sprintf(`fill="none" stroke="%s" stroke-width="%d"`, s.colour, s.width)
	if s.dashed {
		text += ` stroke-dasharray="5 3"`
	}
	return text
}

// strokeFor lets the load decide where there is one; the label then still shows a shortfall.
func (p *picture) strokeFor(s state, bytes int64) stroke {
	if bytes <= 0 {
		return strokes[s]
	}
	step := min(int(float64(bytes)/float64(p.busiest)*float64(len(loadColours))), len(loadColours)-1)
	return stroke{loadColours[step], 3 + step, false}
}

// carried returns the load of a pair in its busier direction.
func (p *picture) carried(a, b fabric.Node) int64 {
	return max(p.load[[2]fabric.Node{a, b}], p.load[[2]fabric.Node{b, a}])
}

// line is a pair or a join, ready to draw.
type line struct {
	path        string
	label       point
	supply      supply
	bytes       int64
	description string // shown under the pointer
	quiet       bool   // thin and unlabelled unless it is short or loaded
}

func (p *picture) drawLine(l line) {
	s, at, look := l.supply, l.label, p.strokeFor(l.supply.state, l.bytes)
	if l.bytes > 0 {
		l.description += fmt.Sprintf("; %d bytes one way", l.bytes)
	}
	quiet := l.quiet && look == strokes[full]
	if quiet {
		look = stroke{colour: "#b7a6e0", width: 1}
	}
	p.printf(`<g class="%s"><title>%s</title><path d="%s" %s/>`, [...]string{"link", "link short", "link dead"}[s.state], escape(l.description), l.path, look)
	defer p.printf(`</g>`)
	if quiet {
		return
	}
	label, fill, style := s.String(), "#fff", `fill="`+faintColour+`"`
	if s.state != full {
		fill, style = stateColours[s.state], `fill="#fff" font-weight="bold"`
	}
	width := 6*len(label) + 5
	p.printf(`<rect x="%d" y="%d" width="%d" height="13" rx="4" fill="%s"/>`, at.x-width/2, at.y-7, width, fill)
	p.text(at.x, at.y+3, `font-size="10" text-anchor="middle" `+style, label)
}
