package baseline

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// table is rows under their header.
type table struct {
	*header
	rows      []row
	base      Case // what the file says of all rows
	delimiter rune
	decimal   byte // 0 while unknown
}

const wantColumns = `want a header with a size and a time, such as "bytes,time (us)", or the output of nccl-tests, OSU's benchmarks, nccom-test or weft bench`

// findTable tries each delimiter, and skips whatever stands above the header.
func findTable(text string) (*table, error) {
	const titleRows = 100
	problem := errors.New("no table found: " + wantColumns)
	var best *table
	for _, delimiter := range "\t;,|" {
		rows, err := splitRows(text, delimiter)
		if err != nil {
			return nil, err
		}
		for i, r := range rows[:min(len(rows), titleRows)] {
			h := parseHeader(r)
			if h.complete() {
				// A title can look like a header, but then another follows it.
				found := &table{header: h, rows: rows[i+1:], delimiter: delimiter}
				found.takeUnitRow()
				if best == nil || found.hasData() && (!best.hasData() || len(r.cells) > len(best.cells)) {
					best = found
				}
				if found.hasData() {
					break
				}
			} else if len(r.cells) > 1 && len(h.sizes) > 0 {
				problem = fmt.Errorf("line %d: no column of times among %.200q: %s", r.line, r.cells, wantColumns)
			} else if len(r.cells) > 1 && len(h.times) > 0 {
				problem = fmt.Errorf("line %d: no column of sizes in bytes among %.200q: %s", r.line, r.cells, wantColumns)
			}
		}
	}
	if best == nil {
		return nil, problem
	}
	return best, nil
}

// hasData reports whether a row with a number comes before any other header.
func (t *table) hasData() bool {
	for _, line := range t.rows {
		if slices.ContainsFunc(line.cells, isNumber) {
			return true
		}
		if parseHeader(line).complete() && !slices.Equal(line.cells, t.cells) {
			break
		}
	}
	return false
}

func isNumber(cell string) bool {
	n := parseNumber(cell)
	return n.asPoint || n.asComma
}

func (b *Timings) parseTable(text string, decimal byte) error {
	t, err := findTable(text)
	if err != nil {
		return err
	}
	return b.readTable(t, decimal)
}

func (b *Timings) readTable(t *table, decimal byte) error {
	size, times := t.sizes[0], t.chosenTimes()
	var titles []string
	for _, q := range times {
		titles = append(titles, strconv.Quote(q.title))
	}
	b.Source = fmt.Sprintf("measured elsewhere; sizes from column %q, times from %s", size.title, strings.Join(titles, ", "))
	t.rows = slices.DeleteFunc(t.rows, func(line row) bool { return t.skips(b, line) })
	t.decimal = decimal
	if decimal == 0 {
		t.inferDecimal(b)
	}
	t.dropConstantLabels(b)
	for _, line := range t.rows {
		if err := t.readRow(b, line, times); err != nil {
			return fmt.Errorf("line %d: %w", line.line, err)
		}
	}
	return nil
}

// takeUnitRow reads the units from a second header row, as nccl-tests prints them.
func (t *table) takeUnitRow() {
	if len(t.rows) == 0 || slices.ContainsFunc(t.rows[0].cells, isNumber) {
		return
	}
	joined := row{t.line, slices.Clone(t.cells)}
	for i := range joined.cells {
		if unit := strings.Trim(t.rows[0].cell(i), "()[]"); unit != "" && (timeUnit(unit) != 0 || byteUnit(unit) != 0) {
			joined.cells[i] += " (" + unit + ")"
		}
	}
	if h := parseHeader(joined); !slices.Equal(joined.cells, t.cells) && h.complete() {
		t.header, t.rows = h, t.rows[1:]
	}
}

var (
	summaryPattern = regexp.MustCompile(`(?i)^(grand |sub)?(totals?|sum|average|avg|mean|geomean|median):?$`)
	// A spreadsheet's errors start as comments do.
	errorPattern = regexp.MustCompile(`^#(N/A|[A-Z/0]+[!?]|#{2,})$`)
)

// skips reports whether a row is a comment, the header again, a sum or a footnote.
func (t *table) skips(b *Timings, line row) bool {
	size := line.cell(t.sizes[0].column)
	first := cmp.Or(line.cells...)
	isOp := first == line.cells[0] && slices.Contains(t.labels, label{0, "op"}) && size != "" && strings.EqualFold(first, "sum")
	footnote := !slices.ContainsFunc(line.cells, isNumber) && (first == line.cells[len(line.cells)-1] || size == "")
	switch {
	case strings.HasPrefix(first, "#") && !errorPattern.MatchString(first), slices.Equal(line.cells, t.cells):
		return true
	case summaryPattern.MatchString(first) && !isOp, footnote:
		b.note("left out: line %d, %.40q", line.line, first)
		return true
	}
	return false
}

// inferDecimal looks for a cell that is a number with one mark only.
func (t *table) inferDecimal(b *Timings) {
	size, times := t.sizes[0], t.chosenTimes()
	for _, column := range append([]int{times[0].column}, t.numeric...) {
		for _, line := range t.rows {
			cell := line.cell(column)
			n := parseNumber(cell)
			t.decimal = n.only()
			if t.decimal != 0 {
				return
			}
			// A count of bytes has no fraction, so its mark groups thousands.
			if column == size.column && size.unit <= 1 && n.unit == "" && n.ambiguous() && !strings.HasSuffix(cell, "000") {
				t.decimal = n.grouping()
				return
			}
		}
	}
	for i := 0; i < len(times) && t.decimal == 0; i++ {
		t.followConvention(b, times[i])
	}
}

// followConvention settles the mark by the first time such as 1,845, if the delimiter or the unit makes one reading much the likelier.
func (t *table) followConvention(b *Timings, time quantity) {
	for _, line := range t.rows {
		cell := line.cell(time.column)
		n := parseNumber(cell)
		if !n.ambiguous() {
			continue
		}
		unit := cmp.Or(timeUnit(n.unit), time.unit)
		switch comma := strings.Contains(cell, ","); {
		case unit == 1 && (comma || t.delimiter == ';'):
			t.decimal = n.grouping() // a fraction of a nanosecond is unlikely
		case comma && t.delimiter == ';':
			t.decimal = ','
		case !comma && (t.delimiter == ',' || t.delimiter != ';' && unit != 1):
			t.decimal = '.'
		default:
			return
		}
		if value, _ := n.value(t.decimal); t.delimiter != ',' || t.decimal != '.' || strings.Contains(cell, ",") {
			b.note("%q on line %d was read as %v; if that is wrong, pass --decimal", cell, line.line, value)
		}
		return
	}
}

var missing = []string{"", "-", "--", "–", "—", "n/a", "#n/a", "na", "nan", "null", "none"}

func isMissing(cell string) bool { return slices.Contains(missing, strings.ToLower(cell)) }

func (t *table) readRow(b *Timings, line row, times []quantity) error {
	if len(line.cells) > len(t.cells) && isNumber(line.cells[len(t.cells)]) {
		return fmt.Errorf("%d cells under a header of %d: if a number holds a %q, quote it", len(line.cells), len(t.cells), t.delimiter)
	}
	c, known, err := t.readLabels(b, line)
	if err != nil || !known {
		return err
	}
	for _, q := range times {
		if isMissing(line.cell(q.column)) {
			if len(times) == 1 {
				b.note("left out: line %d, which has no time", line.line)
			}
			continue
		}
		size := t.sizes[0]
		size.unit = cmp.Or(size.unit, 1)
		bytes, err := t.read(line, size, byteUnit)
		if err != nil {
			return err
		}
		// A size in a larger unit may have been rounded for show, and is then taken to the nearest byte.
		if bytes >= 1<<53 || size.unit == 1 && parseNumber(line.cell(size.column)).unit == "" && bytes != math.Round(bytes) {
			return fmt.Errorf("%q under %q is not a possible number of bytes", line.cell(size.column), size.title)
		}
		ns, err := t.read(line, q, timeUnit)
		if err != nil {
			return err
		}
		if ns < 1e-3 || ns > 1e15 {
			return fmt.Errorf("%q under %q is not a possible time", line.cell(q.column), q.title)
		}
		c.Size, c.Call = int64(math.Round(bytes)), cmp.Or(q.call, c.Call)
		b.Figures = append(b.Figures, Figure{c, ns})
	}
	return nil
}

// read returns a cell in bytes or nanoseconds. Its own unit overrides the header's.
func (t *table) read(line row, q quantity, parseUnit func(string) float64) (float64, error) {
	cell := line.cell(q.column)
	n := parseNumber(cell)
	value, err := n.value(t.decimal)
	unit := q.unit
	if n.unit != "" {
		unit = parseUnit(n.unit)
	}
	switch {
	case err != nil:
	case unit == 0 && n.unit != "":
		err = fmt.Errorf("has the unknown unit %q", n.unit)
	case unit == 0:
		err = fmt.Errorf(`has no unit: name one in the header, as in "%s (us)"`, q.title)
	default:
		// Fifteen digits drop the binary error of the product, so that 1.845 us is 1845 ns.
		return strconv.ParseFloat(strconv.FormatFloat(value*unit, 'g', 15, 64), 64)
	}
	return 0, fmt.Errorf("%.40q under %q %w", cell, q.title, err)
}
