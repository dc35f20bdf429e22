package compare

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/weftfabric/weft/cmd/weft/internal/fold"
	"github.com/weftfabric/weft/cmd/weft/internal/npy"
	"github.com/weftfabric/weft/cmd/weft/internal/verdict"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/kernel/abi"
)

// Report is the outcome of a comparison. Its JSON keys are a contract, which docs/compare.md explains.
type Report struct {
	Version       int            `json:"version"`
	Status        verdict.Status `json:"status"`
	Model         verdict.Model  `json:"model,omitempty"`
	Saturates     bool           `json:"saturates,omitempty"`
	Undecided     string         `json:"undecided,omitempty"`
	Hidden        *Run           `json:"could_hide,omitempty"`
	Op            string         `json:"op,omitempty"`
	Type          string         `json:"dtype"`
	OutType       string         `json:"out_dtype,omitempty"`
	Ranks         int            `json:"ranks,omitempty"`   // unless there are two
	Outputs       int            `json:"outputs,omitempty"` // if they are stacked
	FTZ           bool           `json:"ftz,omitempty"`
	Shape         npy.Shape      `json:"shape"`
	Elements      int            `json:"elements"`
	Tolerance     uint64         `json:"tolerance_ulp"`
	RTol          float64        `json:"rtol,omitempty"`
	ATol          float64        `json:"atol,omitempty"`
	Differ        int            `json:"differ"`
	Wrong         int            `json:"wrong"`
	WrongRanks    []int          `json:"wrong_ranks,omitempty"`
	Disagree      int            `json:"disagree,omitempty"`
	NaNMismatches int            `json:"nan_mismatches"`
	ZeroSigns     int            `json:"zero_signs"`
	MaxULP        uint64         `json:"max_ulp"`
	Worst         *Difference    `json:"worst,omitempty"`
	First         []Difference   `json:"first"`
	Notes         []string       `json:"notes,omitempty"`

	// maybeBits is set when small integers were taken at face value.
	maybeBits bool
	// ranged is set when an element was judged by the range that right devices have.
	ranged bool
}

// The reasons for which a report is undecided.
const (
	noElements     = "no-elements"
	onlyNaNs       = "only-nans"
	inputCouldHide = "input-could-hide"
)

// Run is a rank's inputs from one index to another, in C order.
type Run struct {
	Rank int    `json:"rank"`
	File string `json:"file"`
	From []int  `json:"from"`
	To   []int  `json:"to"`
}

// Difference is one element that is not as expected.
type Difference struct {
	Rank     *int    `json:"rank,omitempty"` // if the outputs are stacked
	Index    []int   `json:"index"`
	A        Value   `json:"a,omitzero"`
	B        Value   `json:"b,omitzero"`
	Inputs   []Value `json:"inputs,omitempty"` // unless there are two
	Expected Value   `json:"expected"`
	Got      Value   `json:"got"`
	ULP      *uint64 `json:"ulp"` // nil between a NaN and a number
}

// Value is an element as text, since JSON has no NaN, no infinity and no 64-bit integers.
type Value struct {
	Text string `json:"value"`
	Bits string `json:"bits"`
}

func (v Value) String() string { return v.Text + " (" + v.Bits + ")" }

func newValue(t kernel.Type, bits uint64) Value {
	v := Value{Bits: fmt.Sprintf("0x%0*x", 2*t.Size(), bits)}
	switch t.Class() {
	case abi.Float:
		v.Text = strconv.FormatFloat(t.Decode(bits), 'g', -1, max(32, 8*t.Size()))
	case abi.Signed:
		v.Text = strconv.FormatInt(fold.Integer(t, bits), 10)
	case abi.Unsigned:
		v.Text = strconv.FormatUint(bits, 10)
	}
	return v
}

// maxListed bounds the values in a report, which is held in memory.
const maxListed = 1 << 19

// judge compares the device's result with the inputs.
func (c *comparison) judge() (*Report, error) {
	job := c.job
	question := verdict.Comparison{
		Rule: c.rule, Len: c.shape.Len(), Ranks: len(c.ranks), Outputs: c.got.ranks, Input: c.readInput, Output: c.got.readRank,
		Expected: job.Expected != "", Tolerance: job.Tolerance, Show: min(job.Show, max(1, maxListed/(len(c.ranks)+2))),
	}
	if question.Expected {
		question.Tolerance = cmp.Or(job.Tolerance, &verdict.Tolerance{})
	}
	result, err := question.Judge()
	if err != nil {
		return nil, err
	}
	if len(result.First) == question.Show && question.Show < job.Show {
		c.note("a report lists %d elements at most: -o writes the whole expected tile", question.Show)
	}
	if result.MixedOverflows {
		c.note("some overflows gave the largest finite value and others did not: a device may saturate only if it always does, so the rarer kind counts as wrong")
	}
	r := c.newReport(result)
	for _, m := range result.First {
		d, err := c.difference(m)
		if err != nil {
			return nil, err
		}
		r.First = append(r.First, d)
	}
	if r.MaxULP == 0 {
		return r, nil
	}
	worst, err := c.difference(result.Worst)
	r.Worst = &worst
	return r, err
}

// newReport fills in all but the elements that are listed.
func (c *comparison) newReport(result *verdict.Result) *Report {
	job, out := c.job, c.rule.Out
	r := &Report{
		Version: 1, Status: result.Status, Model: result.Model, Saturates: result.Saturates,
		Type: out.String(), FTZ: job.FTZ, Shape: c.shape, Elements: c.shape.Len() * c.got.ranks,
		Differ: result.Differ, Wrong: result.Wrong, Disagree: result.Disagree,
		NaNMismatches: result.NaNMismatches, ZeroSigns: result.ZeroSigns, MaxULP: result.MaxULP,
		First: []Difference{}, Notes: c.notes,
		maybeBits: job.Type == "" && job.OutType == "" && !out.Float() && out.Size() <= 2 && !c.rule.Op.Bitwise(),
		ranged:    job.Tolerance == nil && !verdict.Exact(c.rule, len(c.ranks)),
	}
	if t := job.Tolerance; t != nil {
		r.Tolerance, r.RTol, r.ATol = t.ULP, t.Relative, t.Absolute
	}
	if job.Expected == "" {
		r.Op, r.Type = c.rule.Op.String(), c.rule.In.String()
		if len(c.ranks) != 2 {
			r.Ranks = len(c.ranks)
		}
		if c.rule.In != out {
			r.OutType = out.String()
		}
	}
	if c.got.ranks > 1 {
		r.Outputs, r.WrongRanks = c.got.ranks, result.WrongOutputs
	}
	switch run := result.Hidden; {
	case r.Status != verdict.Undecided:
	case r.Elements == 0:
		r.Undecided, r.Model = noElements, ""
	case result.NoNumbers:
		r.Undecided, r.Model = onlyNaNs, ""
	default:
		r.Undecided, r.Hidden = inputCouldHide, &Run{run.Rank, c.ranks[run.Rank].Name, c.shape.Index(run.Start), c.shape.Index(run.End - 1)}
	}
	return r
}

func (c *comparison) difference(m verdict.Miss) (Difference, error) {
	t := c.rule.Out
	d := Difference{Index: c.shape.Index(m.Index), Expected: newValue(t, m.Want), Got: newValue(t, m.Got)}
	if c.got.ranks > 1 {
		d.Rank = &m.Output
	}
	if !t.IsNaN(m.Want) && !t.IsNaN(m.Got) {
		d.ULP = new(verdict.Distance(t, m.Want, m.Got))
	}
	if c.job.Expected != "" {
		return d, nil
	}
	p := fold.NewPiece(c.rule.In, 1)
	for rank := range c.ranks {
		if err := c.readInput(rank, p, m.Index); err != nil {
			return d, err
		}
		d.Inputs = append(d.Inputs, newValue(p.Type, p.Bits(0)))
	}
	if len(d.Inputs) == 2 {
		d.A, d.B, d.Inputs = d.Inputs[0], d.Inputs[1], nil
	}
	return d, nil
}
