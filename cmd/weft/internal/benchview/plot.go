package benchview

import (
	"errors"
	"fmt"
	"image/color"
	"io"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/weftfabric/weft/bench"
	"github.com/weftfabric/weft/internal/names"
)

const (
	plotWidth   vg.Length = 860
	panelHeight vg.Length = 300
	margin      vg.Length = 14
	lineHeight  vg.Length = 15
	legendWidth vg.Length = 277
	swatchWidth vg.Length = 30
)

var (
	// Okabe and Ito's colours, which stay apart for the colour-blind.
	palette = []color.RGBA{{0, 114, 178, 255}, {213, 94, 0, 255}, {0, 158, 115, 255}, {204, 121, 167, 255}, {230, 159, 0, 255}, {86, 180, 233, 255}, {0, 0, 0, 255}}
	solid   = []draw.GlyphDrawer{draw.CircleGlyph{}, draw.BoxGlyph{}, draw.PyramidGlyph{}, draw.CrossGlyph{}}
	hollow  = []draw.GlyphDrawer{draw.RingGlyph{}, draw.SquareGlyph{}, draw.TriangleGlyph{}, draw.PlusGlyph{}}
)

func seriesName(r bench.Result) string { return strings.TrimSpace(r.Call + " " + r.Type + " " + r.Op) }

// CheckPlot reports why these results, measured or not yet, cannot be drawn.
func CheckPlot(results []bench.Result) error {
	names := map[string]bool{}
	for _, r := range results {
		if r.Size > 0 {
			names[seriesName(r)] = true
		}
	}
	if len(names) == 0 {
		return errors.New("there is nothing to plot: no result has a size above zero")
	}
	if most := len(palette) * len(solid); len(names) > most {
		return fmt.Errorf("a plot holds %d lines, and this sweep has %d: ask for fewer calls, types or operations", most, len(names))
	}
	return nil
}

// series is one line: sizes against nanoseconds.
type series struct {
	name   string
	points plotter.XYs
	line   draw.LineStyle
	glyph  draw.GlyphStyle
}

func (d *Document) series() []series {
	var ours, theirs []series
	for _, r := range d.Rows {
		if r.Size == 0 || r.TimeNs == 0 {
			continue
		}
		name := seriesName(r.Result)
		i := slices.IndexFunc(ours, func(s series) bool { return s.name == name })
		if i < 0 {
			i = len(ours)
			ink, shape := palette[i%len(palette)], i%len(solid)
			s := series{name: name, line: draw.LineStyle{Color: ink, Width: 1.5}, glyph: draw.GlyphStyle{Color: ink, Radius: 2.5, Shape: solid[shape]}}
			ours = append(ours, s)
			s.line.Width, s.line.Dashes, s.glyph.Shape, s.glyph.Radius = 1, []vg.Length{4, 3}, hollow[shape], 3
			theirs = append(theirs, s)
		}
		ours[i].points = append(ours[i].points, plotter.XY{X: float64(r.Size), Y: r.TimeNs})
		if r.BaselineNs > 0 {
			what := seriesName(bench.Result{Call: r.theirs.Call, Type: r.theirs.Type, Op: r.theirs.Op})
			theirs[i].name = oneLine(fmt.Sprintf("%.18s %s", d.Baseline.Name, what))
			theirs[i].points = append(theirs[i].points, plotter.XY{X: float64(r.Size), Y: r.BaselineNs})
		}
	}
	return append(ours, slices.DeleteFunc(theirs, func(s series) bool { return len(s.points) == 0 })...)
}

// WriteSVG draws time and bandwidth against size, with a legend and a caption.
func (d *Document) WriteSVG(w io.Writer) error {
	all := d.series()
	if len(all) == 0 {
		return errors.New("there is nothing to plot: no result took a measurable time")
	}
	notes := slices.Concat([]string{d.machineLine()}, d.setupLines(), d.creditLines())
	if d.Wrong() > 0 {
		notes = append(notes, fmt.Sprintf("FAILED: %d elements were wrong", d.Wrong()))
	}
	small, normal := style(9), style(10.5)
	small.Color = color.Gray{80}
	caption := wrap(notes, small, 0.82*plotWidth) // with room for a viewer whose font is wider
	const perRow = 3
	legendHeight := lineHeight * vg.Length((len(all)+perRow-1)/perRow)
	captionHeight := small.Font.Size * 1.35 * vg.Length(len(caption))
	height := panelHeight + legendHeight + captionHeight + 4*margin
	svg := vgsvg.New(plotWidth, height)
	canvas := draw.New(svg)
	canvas.SetColor(color.White)
	canvas.Fill(canvas.Path())

	timePanel, err := panel("Time, lower is better", all, func(p plotter.XY) float64 { return p.Y }, logarithmic(timeLabel))
	if err != nil {
		return err
	}
	scale := fromZero
	if d.has(func(r Row) bool {
		return r.BaselineNs > 0 && (r.BaselineNs > 10*r.TimeNs || r.TimeNs > 10*r.BaselineNs)
	}) {
		scale = logarithmic(plainLabel) // or one side would lie flat on the axis
	}
	bandwidthPanel, err := panel("Size over time (algbw) in GB/s, higher is better", all, func(p plotter.XY) float64 { return p.X / p.Y }, scale)
	if err != nil {
		return err
	}
	top := draw.Crop(canvas, margin, -margin, height-margin-panelHeight, -margin)
	tiles := draw.Tiles{Rows: 1, Cols: 2, PadX: 2 * margin}
	timePanel.Draw(tiles.At(top, 0, 0))
	bandwidthPanel.Draw(tiles.At(top, 1, 0))

	for i, s := range all {
		x, y := margin+legendWidth*vg.Length(i%perRow), top.Min.Y-margin-lineHeight*(vg.Length(i/perRow)+0.5)
		canvas.StrokeLine2(s.line, x, y, x+swatchWidth, y)
		canvas.DrawGlyph(s.glyph, vg.Point{X: x + swatchWidth/2, Y: y})
		canvas.FillText(normal, vg.Point{X: x + swatchWidth + 6, Y: y}, s.name)
	}
	for i, line := range caption {
		canvas.FillText(small, vg.Point{X: margin, Y: margin + captionHeight - small.Font.Size*1.35*(vg.Length(i)+0.5)}, line)
	}
	var image strings.Builder
	if _, err := svg.WriteTo(&image); err != nil {
		return err
	}
	// The text was measured in Liberation Sans, whose widths Arial and Helvetica share.
	_, err = io.WriteString(w, strings.ReplaceAll(image.String(), "font-family:Liberation Sans;", "font-family:Liberation Sans,Arial,Helvetica,sans-serif;"))
	return err
}

func style(size vg.Length) text.Style {
	return text.Style{
		Color: color.Black, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}, YAlign: draw.YCenter, Handler: plot.DefaultTextHandler,
	}
}

func wrap(paragraphs []string, s text.Style, width vg.Length) []string {
	var lines []string
	for _, paragraph := range paragraphs {
		line := ""
		for word := range strings.FieldsSeq(paragraph) {
			if line != "" && s.Width(line+word) > width {
				lines, line = append(lines, line), ""
			}
			line += word + " "
		}
		lines = append(lines, line)
	}
	return lines
}

func panel(title string, all []series, y func(plotter.XY) float64, scale func(*plot.Axis)) (*plot.Plot, error) {
	p := plot.New()
	p.Title.Text, p.Title.TextStyle.Font, p.Title.Padding = title, style(12).Font, 8
	p.X.Label.Text, p.X.Label.TextStyle.Font = "Bytes per rank", style(10.5).Font
	p.X.Tick.Label.Font, p.Y.Tick.Label.Font = style(9.5).Font, style(9.5).Font
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{228}, color.Gray{228}
	p.Add(grid)
	for _, s := range all {
		points := make(plotter.XYs, len(s.points))
		for i, point := range s.points {
			points[i] = plotter.XY{X: point.X, Y: y(point)}
		}
		line, marks, err := plotter.NewLinePoints(points)
		if err != nil {
			return nil, err
		}
		line.LineStyle, marks.GlyphStyle = s.line, s.glyph
		p.Add(line, marks)
	}
	p.X.Min, p.X.Max = enclose(p.X.Min, p.X.Max, 2)
	p.X.Scale, p.X.Tick.Marker = plot.LogScale{}, plot.TickerFunc(sizeTicks)
	scale(&p.Y)
	return p, nil
}

// enclose widens a range to powers of base, at least one apart.
func enclose(low, high, base float64) (float64, float64) {
	const slack = 1e-9
	first, last := math.Floor(math.Log(low)/math.Log(base)+slack), math.Ceil(math.Log(high)/math.Log(base)-slack)
	if first >= last {
		first, last = first-1, last+1
	}
	return math.Pow(base, first), math.Pow(base, last)
}

func logarithmic(label func(float64) string) func(*plot.Axis) {
	return func(axis *plot.Axis) {
		axis.Min, axis.Max = enclose(axis.Min, axis.Max, 10)
		axis.Scale, axis.Tick.Marker = plot.LogScale{}, plot.TickerFunc(func(low, high float64) (ticks []plot.Tick) {
			for decade := low; decade < 1.01*high; decade *= 10 {
				ticks = append(ticks, plot.Tick{Value: min(decade, high), Label: label(decade)})
				for multiple := 2.0; multiple < 10 && multiple*decade < high; multiple++ {
					ticks = append(ticks, plot.Tick{Value: multiple * decade})
				}
			}
			return ticks
		})
	}
}

func fromZero(axis *plot.Axis) {
	axis.Min, axis.Max = 0, 1.05*axis.Max
	axis.Tick.Marker = plot.TickerFunc(func(_, high float64) (ticks []plot.Tick) {
		step := math.Pow(10, math.Floor(math.Log10(high/8)))
		for _, multiple := range []float64{1, 2, 5, 10} {
			if high/(step*multiple) <= 8 {
				step *= multiple
				break
			}
		}
		for i := 0.0; i*step <= high; i++ {
			ticks = append(ticks, plot.Tick{Value: i * step, Label: plainLabel(i * step)})
		}
		return ticks
	})
}

func sizeTicks(low, high float64) (ticks []plot.Tick) {
	every := int(math.Log2(high/low))/8 + 1
	for i, size := 0, low; size <= high; i, size = i+1, size*2 {
		tick := plot.Tick{Value: size}
		if i%every == 0 && size >= 1 {
			tick.Label = names.FormatBytes(int64(size))
		}
		ticks = append(ticks, tick)
	}
	return ticks
}

// gap separates a label from its tick.
const gap = "\u00a0\u00a0"

func plainLabel(value float64) string { return fmt.Sprintf("%.6g%s", value, gap) }

func timeLabel(ns float64) string {
	value, unit := ns, "ns"
	for _, next := range []string{"µs", "ms", "s"} {
		if value > 999 {
			value, unit = value/1000, next
		}
	}
	return fmt.Sprintf("%.4g %s%s", value, unit, gap)
}
