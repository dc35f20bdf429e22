//go:build linux && amd64 && cgo

package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
)

// plot draws each contender's time as a multiple of Weft's, near unless most rounds were far.
func (r results) plot(file string, threshold float64) error {
	place, part := "near", r.where(false, threshold)
	if far := r.where(true, threshold); len(slices.Concat(far.rounds...)) > 3*len(slices.Concat(part.rounds...)) {
		place, part = "far", far
	}
	p := plot.New()
	p.Title.Text = "Two ranks sum float32, " + place + " cores (lower is faster)"
	p.X.Label.Text, p.Y.Label.Text = "Size", "Time, against Weft with Alloc"
	p.X.Scale = plot.LogScale{}
	// Text runs away from the marks, with room to spare, since a viewer may substitute a wider font.
	p.Legend.Top, p.Legend.Left, p.Legend.XOffs, p.Legend.Padding = true, true, 14*vg.Centimeter, 2
	p.Title.Padding = 8
	p.Y.Tick.Marker = plot.TickerFunc(func(_, most float64) (ticks []plot.Tick) {
		for y := 0; float64(y) <= most; y += 1 + int(most)/12 {
			ticks = append(ticks, plot.Tick{Value: float64(y), Label: fmt.Sprint(y, "× ")})
		}
		return ticks
	})
	var ticks plot.ConstantTicks
	for _, bytes := range r.sizes {
		ticks = append(ticks, plot.Tick{Value: float64(bytes), Label: sizeName(bytes)})
	}
	p.X.Tick.Marker = ticks
	p.Add(plotter.NewGrid())

	columns := part.times()
	for i, c := range columns {
		var points plotter.XYs
		for _, bytes := range r.sizes {
			if y := c.value(bytes) / columns[0].value(bytes); !math.IsNaN(y) {
				points = append(points, plotter.XY{X: float64(bytes), Y: y})
			}
		}
		line, marks, err := plotter.NewLinePoints(points)
		if err != nil {
			return err
		}
		line.Color, line.Width, marks.Color, marks.Shape = plotutil.DarkColors[i%7], 1.5, plotutil.DarkColors[i%7], plotutil.Shape(i)
		if !strings.HasPrefix(c.title, "Weft") {
			line.Dashes = []vg.Length{4, 2}
		}
		p.Add(line, marks)
		p.Legend.Add(strings.ReplaceAll(c.title, "`", ""), line, marks)
	}
	p.X.Min, p.X.Max, p.Y.Min = float64(slices.Min(r.sizes))/1.5, float64(slices.Max(r.sizes))*2.5, 0
	return p.Save(22*vg.Centimeter, 12*vg.Centimeter, file)
}
