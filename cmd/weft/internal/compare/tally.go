package compare

import (
	"bytes"
	"regexp"
	"strconv"

	"github.com/weftfabric/weft/cmd/weft/internal/fold"
)

// miss is an element that differs.
type miss struct {
	index     int
	want, got uint64
}

// tally counts the differences, and remembers those that the report lists.
type tally struct {
	Report
	tolerance    Tolerance
	show         int
	within, past []miss
	worst        miss
}

// maxListed bounds the values in a report, which is held in memory.
const maxListed = 1 << 19

func (c *comparison) newTally() *tally {
	return &tally{tolerance: c.job.Tolerance, show: min(c.job.Show, max(1, maxListed/(len(c.ranks)+2)))}
}

// add counts a piece. reference is expected before it was rounded to the device's type, if it came from a file.
func (r *tally) add(start int, expected, got, reference fold.Piece) {
	if bytes.Equal(expected.Data, got.Data) {
		return
	}
	t := got.Type
	isClose := r.tolerance.closeness(t, reference.Type)
	for i := range got.Len() {
		m := miss{start + i, expected.Bits(i), got.Bits(i)}
		if m.want == m.got {
			continue
		}
		wantNaN, gotNaN := t.IsNaN(m.want), t.IsNaN(m.got)
		if wantNaN && gotNaN {
			continue
		}
		r.Differ++
		ulps := distance(t, m.want, m.got)
		switch {
		case wantNaN || gotNaN:
			r.NaNMismatches++
		case ulps == 0:
			r.ZeroSigns++
		case ulps > r.MaxULP:
			r.MaxULP, r.worst = ulps, m
		}
		list := &r.within
		if (wantNaN || gotNaN || ulps > r.tolerance.ULP) && !isClose(m.got, reference.Bits(i)) {
			r.Wrong++
			list = &r.past
		}
		if len(*list) < r.show {
			*list = append(*list, m)
		}
	}
}

func (c *comparison) report(tally *tally) (*Report, error) {
	r, job, out := &tally.Report, c.job, c.rule.Out
	r.Version, r.Status, r.First = 1, "match", []Difference{}
	r.Type, r.Shape, r.Elements = out.String(), c.shape, c.shape.Len()
	r.Tolerance, r.RTol, r.ATol, r.FTZ = job.ULP, job.Relative, job.Absolute, job.FTZ
	r.maybeBits = job.Type == "" && job.OutType == "" && !out.Float() && out.Size() <= 2
	if job.Expected == "" {
		r.Op, r.Type = c.rule.Op.String(), c.rule.In.String()
		if len(c.ranks) != 2 {
			r.Ranks = len(c.ranks)
		}
		if c.rule.In != out {
			r.OutType = out.String()
		}
	}
	shown := tally.within
	if r.Differ > 0 {
		r.Status = "close"
	}
	if r.Wrong > 0 {
		r.Status, shown = "failed", tally.past
	}
	if len(shown) == tally.show && tally.show < job.Show {
		c.note("a report lists %d elements at most: -o writes the whole expected tile", tally.show)
	}
	r.Notes = c.notes
	for _, m := range shown {
		d, err := c.difference(m)
		if err != nil {
			return nil, err
		}
		r.First = append(r.First, d)
	}
	if r.MaxULP == 0 {
		return r, nil
	}
	worst, err := c.difference(tally.worst)
	if err != nil {
		return nil, err
	}
	r.Worst = &worst
	return r, nil
}

func (c *comparison) difference(m miss) (Difference, error) {
	t := c.rule.Out
	d := Difference{Index: c.shape.Index(m.index), Expected: newValue(t, m.want), Got: newValue(t, m.got)}
	if !t.IsNaN(m.want) && !t.IsNaN(m.got) {
		d.ULP = new(distance(t, m.want, m.got))
	}
	if c.job.Expected != "" {
		return d, nil
	}
	p := fold.NewPiece(c.rule.In, 1)
	for _, r := range c.ranks {
		if err := r.readRank(r.rank, p, m.index); err != nil {
			return d, err
		}
		d.Inputs = append(d.Inputs, newValue(p.Type, p.Bits(0)))
	}
	if len(d.Inputs) == 2 {
		d.A, d.B, d.Inputs = d.Inputs[0], d.Inputs[1], nil
	}
	return d, nil
}

var numbered = regexp.MustCompile(`^(.*?)(\d+)(\D*)$`)

// noteOrder catches a shell's rank*.npy, which puts rank10 before rank2. The order of a float sum shows in its last bits.
func (c *comparison) noteOrder() {
	inputs := c.job.Inputs
	for i := 1; i < len(inputs) && len(inputs) > 2 && c.rule.Out.Float(); i++ {
		before, after := numbered.FindStringSubmatch(inputs[i-1]), numbered.FindStringSubmatch(inputs[i])
		if before == nil || after == nil || before[1] != after[1] {
			continue
		}
		x, _ := strconv.Atoi(before[2])
		y, _ := strconv.Atoi(after[2])
		if x > y {
			c.note("ranks are taken in the order given, which has %s before %s", inputs[i-1], inputs[i])
			return
		}
	}
}
