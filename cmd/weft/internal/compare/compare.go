// Package compare checks a device's result, saved by NumPy, against Weft's result for the same two inputs.
package compare

import (
	"fmt"
	"slices"

	"github.com/weftfabric/weft/cmd/weft/internal/atomicfile"
	"github.com/weftfabric/weft/cmd/weft/internal/npy"
	"github.com/weftfabric/weft/internal/calls"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/names"
)

// Job is one comparison.
type Job struct {
	Files []string // the two inputs, and the device's result unless nothing is to be compared
	Out   string   // where to write the expected tile, if anywhere

	Op        string
	Type      string // empty for the type that the files state
	Tolerance uint64 // in ULPs
	Show      int    // how many differences to list
}

// Run computes the expected tile and compares the device's with it. Without that the report is nil.
func (job Job) Run() (*Report, error) {
	op, err := names.Op(job.Op)
	if err != nil {
		return nil, err
	}
	if err := kernel.Err(); err != nil {
		return nil, err
	}
	if job.Out != "" {
		if err := atomicfile.Check(job.Out, job.Files...); err != nil {
			return nil, err
		}
	}
	tiles, err := load(job.Files)
	if err != nil {
		return nil, err
	}
	stored := tiles[len(tiles)-1].DType
	t, err := job.convert(tiles)
	if err != nil {
		return nil, err
	}
	if !kernel.Applies(t, op) {
		return nil, kernel.Refusal(t, op)
	}
	a, b := tiles[0], tiles[1]
	array, err := npy.New(dtypeOf(t), a.Shape)
	if err != nil {
		return nil, err
	}
	expected := tile{Array: array}
	kernel.Reduce(t, op, expected.pointer(), a.pointer(), b.pointer(), a.Len())

	if job.Out != "" {
		out, err := expected.storedAs(stored, t)
		if err != nil {
			return nil, err
		}
		if err := atomicfile.Write(job.Out, out.Write); err != nil {
			return nil, err
		}
	}
	if len(tiles) == 2 {
		return nil, nil
	}
	report := job.compare(t, a, b, expected, tiles[2])
	report.Op = op.String()
	return report, nil
}

func load(paths []string) ([]tile, error) {
	tiles := make([]tile, len(paths))
	for i, path := range paths {
		array, err := npy.Load(path)
		if err != nil {
			return nil, err
		}
		tiles[i] = tile{array, path}
		if first := tiles[0]; !slices.Equal(first.Shape, array.Shape) {
			return nil, fmt.Errorf("shapes differ: %s is %v and %s is %v", first.path, first.Shape, path, array.Shape)
		}
	}
	return tiles, nil
}

// convert settles the element type, and brings every tile to it.
func (job Job) convert(tiles []tile) (kernel.Type, error) {
	if job.Type == "" {
		return commonType(tiles)
	}
	t, err := names.Type(job.Type)
	for i := 0; i < len(tiles) && err == nil; i++ {
		tiles[i], err = tiles[i].as(t)
	}
	return t, err
}

func (job Job) compare(t kernel.Type, a, b, expected, got tile) *Report {
	r := &Report{
		Version: 1, Status: "match", Type: t.String(), Shape: got.Shape, Elements: got.Len(), Tolerance: job.Tolerance,
		First: []Difference{}, maybeBits: job.Type == "" && !t.Float() && t.Size() <= 2,
	}
	var within, past []int
	worst := -1
	for i := range got.Len() {
		want, have := calls.Bits(t, expected.Data, i), calls.Bits(t, got.Data, i)
		if want == have {
			continue
		}
		wantNaN, haveNaN := t.IsNaN(want), t.IsNaN(have)
		if wantNaN && haveNaN {
			continue
		}
		r.Differ++
		ulps := distance(t, want, have)
		switch {
		case wantNaN || haveNaN:
			r.NaNMismatches++
		case ulps == 0:
			r.ZeroSigns++
		case ulps > r.MaxULP:
			r.MaxULP, worst = ulps, i
		}
		list := &within
		if wantNaN || haveNaN || ulps > job.Tolerance {
			r.Wrong++
			list = &past
		}
		if len(*list) < job.Show {
			*list = append(*list, i)
		}
	}

	describe := func(i int) Difference {
		want, have := calls.Bits(t, expected.Data, i), calls.Bits(t, got.Data, i)
		d := Difference{
			Index: got.Shape.Index(i), Expected: newValue(t, want), Got: newValue(t, have),
			A: newValue(t, calls.Bits(t, a.Data, i)), B: newValue(t, calls.Bits(t, b.Data, i)),
		}
		if !t.IsNaN(want) && !t.IsNaN(have) {
			d.ULP = new(distance(t, want, have))
		}
		return d
	}
	shown := within
	if r.Differ > 0 {
		r.Status = "close"
	}
	if r.Wrong > 0 {
		r.Status, shown = "failed", past
	}
	for _, i := range shown {
		r.First = append(r.First, describe(i))
	}
	if worst >= 0 {
		r.Worst = new(describe(worst))
	}
	return r
}
