package benchview

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/weftfabric/weft/internal/names"
)

// figure writes at least four significant digits, and no exponent.
func figure(x float64) string {
	if x <= 0 {
		return "0"
	}
	return strconv.FormatFloat(x, 'f', max(0, 3-int(math.Floor(math.Log10(x)))), 64)
}

func micros(ns float64) string { return figure(ns / 1e3) }

func ratio(above, below float64) string {
	if above <= 0 || below <= 0 {
		return "-"
	}
	return strconv.FormatFloat(above/below, 'f', max(2, 1-int(math.Floor(math.Log10(above/below)))), 64) + "x"
}

type column struct {
	title, unit string
	cell        func(Row) string
}

func (d *Document) columns() []column {
	columns := []column{
		{"call", "", func(r Row) string { return r.Call }},
		{"size", "(B)", func(r Row) string { return fmt.Sprint(r.Size) }},
		{"count", "(elements)", func(r Row) string { return fmt.Sprint(r.Count) }},
		{"type", "", func(r Row) string { return cmp.Or(r.Type, "-") }},
		{"redop", "", func(r Row) string { return cmp.Or(r.Op, "-") }},
		{"time", "(us)", func(r Row) string { return micros(r.TimeNs) }},
		{"p50", "(us)", func(r Row) string { return micros(r.P50Ns) }},
		{"p99", "(us)", func(r Row) string { return micros(r.P99Ns) }},
		{"algbw", "(GB/s)", func(r Row) string { return fmt.Sprintf("%.2f", r.AlgBW) }},
		{"busbw", "(GB/s)", func(r Row) string { return fmt.Sprintf("%.2f", r.BusBW) }},
		{"#wrong", "", func(r Row) string {
			if r.Size == 0 {
				return "-"
			}
			return fmt.Sprint(r.Wrong)
		}},
	}
	if d.has(func(r Row) bool { return r.FusedSpeedup > 0 }) {
		columns = append(columns, column{"fused", "speedup", func(r Row) string { return ratio(r.FusedSpeedup, 1) }})
	}
	if d.has(func(r Row) bool { return r.BaselineFusedSpeedup > 0 }) {
		columns = append(columns, column{oneLine(d.Baseline.Name), "fused speedup", func(r Row) string { return ratio(r.BaselineFusedSpeedup, 1) }})
	}
	if d.Baseline != nil {
		columns = append(columns,
			column{oneLine(d.Baseline.Name), "(us)", func(r Row) string {
				if r.BaselineNs == 0 {
					return "-"
				}
				return micros(r.BaselineNs)
			}},
			column{"weft", "speedup", func(r Row) string {
				if r.WithinNoise {
					return "~" + ratio(r.BaselineNs, r.TimeNs)
				}
				return ratio(r.BaselineNs, r.TimeNs)
			}})
	}
	// It comes last, so that the columns which scripts count keep their places.
	if d.has(func(r Row) bool { return r.Algorithm != "" }) {
		columns = append(columns, column{"algorithm", "(rank 0)", func(r Row) string { return cmp.Or(r.Algorithm, "-") }})
	}
	return columns
}

// writeTable marks every line but the results with #, as nccl-tests does.
func (d *Document) writeTable(w io.Writer) error {
	var text strings.Builder
	method := fmt.Sprintf("time: the median round's mean; p50, p99: single steps, with %.0f ns of reading the clock; GB = 10^9 B", d.Machine.ClockNs)
	for _, line := range slices.Concat([]string{d.machineLine()}, d.setupLines(), []string{method}, d.creditLines()) {
		fmt.Fprintln(&text, "#", line)
	}
	for _, note := range d.Notes {
		fmt.Fprintln(&text, "# note:", oneLine(note))
	}
	if d.has(func(r Row) bool { return r.WithinNoise }) {
		fmt.Fprintln(&text, "# ~ marks a difference within the rounds' noise")
	}
	fmt.Fprintln(&text, "#")

	columns := d.columns()
	table := tabwriter.NewWriter(&text, 0, 0, 0, ' ', tabwriter.AlignRight)
	line := func(mark string, cell func(column) string) {
		for _, c := range columns {
			mark += "\t  " + cell(c)
		}
		_, _ = fmt.Fprintln(table, mark+"\t")
	}
	line("#", func(c column) string { return c.title })
	line("#", func(c column) string { return c.unit })
	var busSum float64
	for _, r := range d.Rows {
		line(" ", func(c column) string { return c.cell(r) })
		busSum += r.BusBW
	}
	_ = table.Flush()

	verdict := "OK"
	if d.Wrong() > 0 {
		verdict = "FAILED"
	}
	fmt.Fprintf(&text, "#\n# wrong elements: %d %s\n", d.Wrong(), verdict)
	if !d.has(func(r Row) bool { return r.Call != d.Rows[0].Call }) {
		fmt.Fprintf(&text, "# mean bus bandwidth: %.2f GB/s\n", busSum/float64(len(d.Rows)))
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// writeCSV repeats the machine on every row, so that the file is a plain table and rows of several files can be pooled.
func (d *Document) writeCSV(w io.Writer) error {
	number := func(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }
	optional := func(x float64) string {
		if x == 0 {
			return ""
		}
		return number(x)
	}
	m := d.Machine
	var name, source string
	if d.Baseline != nil {
		// A spreadsheet would take a file name such as =x for a formula.
		name, source = strings.TrimLeft(oneLine(d.Baseline.Name), "=+-@ "), oneLine(d.Baseline.Source)
	}
	records := [][]string{strings.Fields(`call size count dtype op root time_ns p50_ns p99_ns algbw busbw wrong fused_speedup iterations
		ranks ranks_are memory workload cpu cpus kernel weft go os os_release arch against_ns against against_source against_fused_speedup within_noise algorithm`)}
	for _, r := range d.Rows {
		root := ""
		if r.Root != nil {
			root = fmt.Sprint(*r.Root)
		}
		noise := ""
		if r.BaselineNs > 0 {
			noise = strconv.FormatBool(r.WithinNoise)
		}
		records = append(records, []string{
			r.Call, fmt.Sprint(r.Size), fmt.Sprint(r.Count), r.Type, r.Op, root,
			number(r.TimeNs), number(r.P50Ns), number(r.P99Ns), number(r.AlgBW), number(r.BusBW), fmt.Sprint(r.Wrong),
			optional(r.FusedSpeedup), fmt.Sprint(r.Iterations), fmt.Sprint(r.Ranks), r.RanksAre, r.Memory, r.Workload,
			m.CPU, fmt.Sprint(m.CPUs), m.Kernel, m.Weft, m.Go, m.OS, m.OSRelease, m.Arch, optional(r.BaselineNs), name, source,
			optional(r.BaselineFusedSpeedup), noise, r.Algorithm,
		})
	}
	return csv.NewWriter(w).WriteAll(records)
}

// writeBenchstat gives each round a line, from which benchstat takes its intervals. Versions and the kernel family
// are comments, since benchstat does not compare files whose configuration lines differ.
func (d *Document) writeBenchstat(w io.Writer) error {
	var text strings.Builder
	m := d.Machine
	fmt.Fprintf(&text, "goos: %s\ngoarch: %s\npkg: github.com/weftfabric/weft\ncpu: %s\n", m.OS, m.Arch, m.CPU)
	for _, line := range slices.Concat([]string{d.machineLine()}, d.setupLines(), d.creditLines()) {
		fmt.Fprintln(&text, "#", line)
	}
	for _, r := range d.Rows {
		name := "BenchmarkWeft/call=" + r.Call
		if r.Type != "" {
			name += "/dtype=" + r.Type
		}
		if r.Op != "" {
			name += "/op=" + r.Op
		}
		name += fmt.Sprintf("/ranks=%d/workload=%s/size=%s", r.Ranks, r.Workload, names.FormatBytes(r.Size))
		if r.Wrong > 0 {
			fmt.Fprintf(&text, "--- FAIL: %s: %d wrong elements\n", name, r.Wrong)
			continue
		}
		for round, ns := range r.RoundsNs {
			fmt.Fprintf(&text, "%s\t%d\t%s ns/op", name, (r.Iterations-round-1)/len(r.RoundsNs)+1, figure(ns))
			if r.Size > 0 && ns > 0 {
				fmt.Fprintf(&text, "\t%s MB/s", figure(1e3*float64(r.Size)/ns))
			}
			fmt.Fprintln(&text)
		}
		if r.BaselineNs > 0 {
			fmt.Fprintf(&text, "# %s: %s ns/op\n", oneLine(d.Baseline.Name), figure(r.BaselineNs))
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}
