package show

import (
	"bufio"
	"fmt"
	"html"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weftfabric/weft/cmd/weft/internal/atomicfile"
	"github.com/weftfabric/weft/cmd/weft/internal/plan"
	"github.com/weftfabric/weft/fabric"
)

// Load is the bytes that went from one chip to a neighbour.
type Load map[[2]fabric.Node]int64

// SVGFile draws a plan in a file. A load, which may be nil, colours the links.
func SVGFile(path string, p *plan.Plan, load Load) error {
	// If the file name is left out, --svg takes the next argument, which is an input.
	if ext := strings.ToLower(filepath.Ext(path)); slices.Contains([]string{".textproto", ".yaml", ".yml", ".json"}, ext) {
		return fmt.Errorf("--svg %s: will not write a picture to a %s file", path, ext)
	}
	if err := atomicfile.Write(path, func(w io.Writer) error { return SVG(w, p, load) }); err != nil {
		return fmt.Errorf("--svg: %w", err)
	}
	return nil
}

// Sizes in pixels.
const (
	margin     = 24
	headHeight = 104
	lineHeight = 19
	charWidth  = 7 // a generous mean, for text of 12 pixels
	minWidth   = 860
)

const (
	inkColour   = "#1f2933"
	faintColour = "#5f6b76"
	exitColour  = "#2563a8"
)

var (
	stateColours  = [...]string{full: "#9aa5b1", short: "#e07b00", dead: "#d61f2c"}
	statusColours = map[fabric.Status]string{
		fabric.Healthy: "#18794e", fabric.Degraded: stateColours[short], fabric.Failed: stateColours[dead], fabric.Undecided: faintColour,
	}
	// No host is red or orange, which are kept for faults.
	hostColours = []string{"#d6e6fa", "#d5f0dc", "#e6dcf7", "#f6f2c8", "#cdeef0", "#e4e7eb", "#e2efc4", "#cfd6f7"}
	loadColours = []string{"#9fdcc8", "#4fb8c0", "#2b87bd", "#2a4fa2", "#2a1466"}
)

// picture writes the SVG. Its bufio.Writer keeps the first error.
type picture struct {
	*view
	out     *bufio.Writer
	load    Load
	busiest int64
}

// SVG draws the meshes, hosts and links of a plan, and lists its findings. A load, which may be nil, colours the links.
func SVG(w io.Writer, p *plan.Plan, load Load) error {
	pic := &picture{view: newView(p), out: bufio.NewWriter(w), load: load}
	for _, bytes := range load {
		pic.busiest = max(pic.busiest, bytes)
	}
	sections := pic.sections()
	width, hostsTop := max(minWidth, len(pic.headline())*12+2*margin, len(pic.subtitle())*charWidth+2*margin), headHeight+lineHeight
	for _, s := range sections {
		width, hostsTop = max(width, s.width()+2*margin), hostsTop+s.height()
	}
	hostColumns, hostRows := pic.hostGrid(width)
	notes := pic.notes((width - 2*margin) / charWidth)
	notesTop := hostsTop + hostRows*lineHeight + lineHeight/2
	height := notesTop + len(notes)*lineHeight + margin/2

	pic.printf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" font-family="Helvetica, Arial, sans-serif" font-size="12" fill="%s">`, width, height, inkColour)
	pic.printf(`<title>%s</title><rect width="100%%" height="100%%" fill="#fff"/>`, escape(pic.headline()))
	pic.drawHead()
	top := headHeight
	for _, s := range sections {
		pic.printf(`<g transform="translate(%d %d)">`, margin, top)
		s.draw(s.layout)
		pic.printf(`</g>`)
		top += s.height()
	}
	for i, host := range pic.legend() {
		x, y := margin+i/hostRows*((width-2*margin)/hostColumns), hostsTop+i%hostRows*lineHeight
		pic.printf(`<rect x="%d" y="%d" width="18" height="13" rx="3" fill="%s" stroke="%s"/>`, x, y-11, hostColours[i], stateColours[full])
		pic.text(x+24, y, "", fmt.Sprintf("h%d: %s", i, shorten(host, maxHostName)))
	}
	for i, note := range notes {
		pic.text(margin, notesTop+i*lineHeight, fmt.Sprintf(`fill="%s"`, note.colour), note.text)
	}
	pic.printf(`</svg>`)
	return pic.out.Flush()
}

// section is some cards and the joins between them.
type section struct {
	*layout
	draw func(*layout)
}

// byHost reports whether there are more hosts than tints to tell them by.
func (v *view) byHost() bool { return len(v.hosts) > len(hostColours) }

// sections draws every mesh or, by host, the hosts and then the first meshes that have faults.
func (p *picture) sections() []section {
	var meshes []*meshView
	for i := range p.meshes {
		meshes = append(meshes, &p.meshes[i])
	}
	if !p.byHost() {
		return []section{p.meshSection(meshes, p.joins)}
	}
	if p.busiest > 0 { // most of a load is within hosts
		return []section{p.hostSection(), p.meshSection(meshes, p.joins)}
	}
	const shown = 8
	meshes = slices.DeleteFunc(meshes, func(m *meshView) bool { return m.state == full })
	if len(meshes) == 0 {
		return []section{p.hostSection()}
	}
	return []section{p.hostSection(), p.meshSection(meshes[:min(len(meshes), shown)], nil)}
}

// legend returns the names of the hosts that tints stand for.
func (p *picture) legend() (names []string) {
	if p.byHost() {
		return nil
	}
	for _, host := range p.hosts {
		names = append(names, p.Cluster.Hostname(host))
	}
	return names
}

func (p *picture) subtitle() string {
	subtitle := fmt.Sprintf("%s; cluster: %s", shorten(filepath.Base(p.Graph.File), 56), p.describeCluster())
	if p.Nearest() {
		subtitle += "; the nearest placement"
	}
	return subtitle
}

func (p *picture) drawHead() {
	p.text(margin, 36, fmt.Sprintf(`font-size="20" font-weight="bold" fill="%s"`, statusColours[p.Report.Status]), p.headline())
	p.text(margin, 58, `fill="`+faintColour+`"`, p.subtitle())

	x, y := margin, 82
	key := func(look stroke, meaning string) {
		p.printf(`<path d="M%d %dh26" %s/>`, x, y-4, look)
		p.text(x+32, y, "", meaning)
		x += 50 + len(meaning)*13/2
	}
	switch {
	case !p.placed:
		key(strokes[full], "links wanted")
		return
	case p.busiest > 0:
		key(p.strokeFor(full, 1), "light load")
		key(p.strokeFor(full, p.busiest), fmt.Sprintf("%d bytes one way", p.busiest))
	default:
		key(strokes[full], "live links")
	}
	key(strokes[short], "short: found/wanted")
	key(strokes[dead], "dead")
	if p.byHost() {
		p.text(x, y, "", "a cell is a chip, with its mesh's id; blank if idle")
		return
	}
	if len(p.joins) > 0 {
		p.printf(`<rect x="%d" y="%d" width="18" height="13" rx="3" fill="none" stroke="%s" stroke-width="2"/>`, x, y-11, exitColour)
		p.text(x+24, y, "", "exit chip")
		x += 96
	}
	p.text(x, y, "", "h0:5 is host 0, chip 5")
}

const maxHostName = 90

func (p *picture) hostGrid(width int) (columns, rows int) {
	longest, names := 0, p.legend()
	for _, host := range names {
		longest = max(longest, min(len(host), maxHostName))
	}
	columns = max(1, (width-2*margin)/((longest+10)*charWidth))
	return columns, (len(names) + columns - 1) / columns
}

type note struct{ text, colour string }

// notes returns the first findings, wrapped to a width in characters.
func (p *picture) notes(width int) (notes []note) {
	const shown = 12
	for i, f := range p.Report.Findings {
		if i == shown {
			return append(notes, note{fmt.Sprintf("and %d more", len(p.Report.Findings)-shown), faintColour})
		}
		line := note{string(f.Severity) + ":", inkColour}
		if f.Severity == fabric.SeverityError {
			line.colour = stateColours[dead]
		}
		for word := range strings.FieldsSeq(f.Message) {
			word = shorten(word, width)
			if len(line.text)+len(word) >= width {
				notes, line.text = append(notes, line), word
			} else {
				line.text += " " + word
			}
		}
		notes = append(notes, line)
	}
	return notes
}

func (p *picture) text(x, y int, attributes, text string) {
	p.printf(`<text x="%d" y="%d" %s>%s</text>`, x, y, attributes, escape(text))
}

func (p *picture) printf(format string, args ...any) { fmt.Fprintf(p.out, format+"\n", args...) }

// escape keeps a name from a file as text, whatever it holds.
func escape(text string) string { return html.EscapeString(printable(text)) }
