package compare

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/weftfabric/weft/cmd/weft/internal/npy"
)

// Report is the outcome of a comparison. Its JSON keys are a contract, which docs/compare.md explains.
type Report struct {
	Version       int          `json:"version"`
	Status        string       `json:"status"`
	Op            string       `json:"op,omitempty"`
	Type          string       `json:"dtype"`
	OutType       string       `json:"out_dtype,omitempty"`
	Ranks         int          `json:"ranks,omitempty"` // unless there are two
	FTZ           bool         `json:"ftz,omitempty"`
	Shape         npy.Shape    `json:"shape"`
	Elements      int          `json:"elements"`
	Tolerance     uint64       `json:"tolerance_ulp"`
	RTol          float64      `json:"rtol,omitempty"`
	ATol          float64      `json:"atol,omitempty"`
	Differ        int          `json:"differ"`
	Wrong         int          `json:"wrong"`
	NaNMismatches int          `json:"nan_mismatches"`
	ZeroSigns     int          `json:"zero_signs"`
	MaxULP        uint64       `json:"max_ulp"`
	Worst         *Difference  `json:"worst,omitempty"`
	First         []Difference `json:"first"`
	Notes         []string     `json:"notes,omitempty"`

	// maybeBits is set when small integers were taken at face value.
	maybeBits bool
}

// Difference is one element that is not as expected.
type Difference struct {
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

// position writes an index as NumPy takes it.
func position(index []int) string {
	if len(index) == 0 {
		return "[()]"
	}
	return strings.ReplaceAll(fmt.Sprint(index), " ", ", ")
}

// WriteText writes the report for a person.
func (r *Report) WriteText(w io.Writer) error {
	var text strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&text, format+"\n", args...) }
	for _, note := range r.Notes {
		line("note: %s", note)
	}
	line("%s, shape %v: %d of %d elements differ", r.subject(), r.Shape, r.Differ, r.Elements)
	if r.Worst != nil {
		line("largest distance: %d ULP, at %s", r.MaxULP, position(r.Worst.Index))
	} else if r.NaNMismatches == 0 {
		line("largest distance: 0 ULP")
	}
	if r.NaNMismatches > 0 {
		line("NaN on one side only: %d", r.NaNMismatches)
	}
	if r.ZeroSigns > 0 {
		line("zeros of the other sign (0 ULP): %d", r.ZeroSigns)
	}
	if len(r.First) > 0 {
		line("")
		r.writeDifferences(&text)
		line("")
	}
	if r.Wrong == 0 {
		line("ok: every element is within %s", r.limit())
	} else {
		line("FAILED: %d of %d elements past %s", r.Wrong, r.Elements, r.limit())
		if r.maybeBits {
			line("The files were read as integers. If they hold the bits of narrow floats, pass --dtype.")
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func (r *Report) subject() string {
	text := r.Type
	if r.Op != "" {
		text = r.Op + " of " + text
	}
	if r.Ranks > 0 {
		text += fmt.Sprintf(" over %d rank%s", r.Ranks, "s"[:min(1, r.Ranks-1)])
	}
	if r.OutType != "" {
		text += " into " + r.OutType
	}
	if r.FTZ {
		text += ", subnormals flushed"
	}
	return text
}

func (r *Report) limit() string {
	ulps, numpy := fmt.Sprintf("%d ULP", r.Tolerance), fmt.Sprintf("rtol %v and atol %v", r.RTol, r.ATol)
	switch {
	case r.RTol == 0 && r.ATol == 0:
		return ulps
	case r.Tolerance == 0:
		return numpy
	}
	return ulps + ", or " + numpy
}

// inputCells returns a row's cells for the inputs, and their heading. JSON has those that a line has no room for.
func (d Difference) inputCells() (heading, cells string) {
	const most = 8
	switch {
	case d.A != Value{}:
		return "a\tb\t", d.A.Text + "\t" + d.B.Text + "\t"
	case d.Inputs == nil:
		return "", ""
	}
	var texts []string
	for _, v := range d.Inputs[:min(most, len(d.Inputs))] {
		texts = append(texts, v.Text)
	}
	if len(d.Inputs) > most {
		texts = append(texts, "...")
	}
	return "inputs\t", strings.Join(texts, ", ") + "\t"
}

func (r *Report) writeDifferences(text *strings.Builder) {
	table := tabwriter.NewWriter(text, 0, 0, 2, ' ', 0)
	heading, _ := r.First[0].inputCells()
	_, _ = fmt.Fprintf(table, "index\t%sexpected\tgot\tULP\n", heading)
	for _, d := range r.First {
		ulps := "-"
		if d.ULP != nil {
			ulps = strconv.FormatUint(*d.ULP, 10)
		}
		_, inputs := d.inputCells()
		_, _ = fmt.Fprintf(table, "%s\t%s%v\t%v\t%s\n", position(d.Index), inputs, d.Expected, d.Got, ulps)
	}
	_ = table.Flush()
	if more := cmp.Or(r.Wrong, r.Differ) - len(r.First); more > 0 {
		fmt.Fprintf(text, "and %d more\n", more)
	}
}
