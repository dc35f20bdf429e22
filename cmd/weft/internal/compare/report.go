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

// Report is the outcome of a comparison. Its JSON keys are a contract, which docs/bench.md explains.
type Report struct {
	Version       int          `json:"version"`
	Status        string       `json:"status"`
	Op            string       `json:"op"`
	Type          string       `json:"dtype"`
	Shape         npy.Shape    `json:"shape"`
	Elements      int          `json:"elements"`
	Tolerance     uint64       `json:"tolerance_ulp"`
	Differ        int          `json:"differ"`
	Wrong         int          `json:"wrong"`
	NaNMismatches int          `json:"nan_mismatches"`
	ZeroSigns     int          `json:"zero_signs"`
	MaxULP        uint64       `json:"max_ulp"`
	Worst         *Difference  `json:"worst,omitempty"`
	First         []Difference `json:"first"`

	// maybeBits is set when small integers were taken at face value.
	maybeBits bool
}

// Difference is one element that is not as expected.
type Difference struct {
	Index    []int   `json:"index"`
	A        Value   `json:"a"`
	B        Value   `json:"b"`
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
	line("%s of %s, shape %v: %d of %d elements differ", r.Op, r.Type, r.Shape, r.Differ, r.Elements)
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
		line("ok: every element is within %d ULP", r.Tolerance)
	} else {
		line("FAILED: %d of %d elements past %d ULP", r.Wrong, r.Elements, r.Tolerance)
		if r.maybeBits {
			line("The files were read as integers. If they hold the bits of narrow floats, pass --dtype.")
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func (r *Report) writeDifferences(text *strings.Builder) {
	table := tabwriter.NewWriter(text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "index\ta\tb\texpected\tgot\tULP")
	for _, d := range r.First {
		ulps := "-"
		if d.ULP != nil {
			ulps = strconv.FormatUint(*d.ULP, 10)
		}
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%v\t%v\t%s\n", position(d.Index), d.A.Text, d.B.Text, d.Expected, d.Got, ulps)
	}
	_ = table.Flush()
	if more := cmp.Or(r.Wrong, r.Differ) - len(r.First); more > 0 {
		fmt.Fprintf(text, "and %d more\n", more)
	}
}
