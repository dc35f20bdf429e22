package baseline

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/weftfabric/weft/internal/calls"
)

var (
	// decoration is a terminal's colours, and what mpirun, srun or a log collector puts before a line.
	decoration = regexp.MustCompile(`\x1b\[[\d;?]*[A-Za-z]|^(\d{4}-\d\d-\d\dT\S+ )?(\[[\w@,]+\]( ?<stdout>)?:? ?| *\d+:( |$))?`)
	ncclLog    = regexp.MustCompile(`:\d+:\d+ \[\d+\] NCCL `)

	headerStart = regexp.MustCompile(`(?i)^#?\s*((call\s+)?(size|bytes)\b|avg latency)`)
	// Spaces separate titles, but for those in "Avg Latency(us)" and "Latency (us)".
	titlePattern = regexp.MustCompile(`(?:(?:Avg|Min|Max|P\d+|Tail) )*\S+(?: \(\S+\))?`)
	unitRow      = regexp.MustCompile(`^#?\s*\(B\).*?\((\pL?s)\)`)
	wholeNumber  = regexp.MustCompile(`^\d+(\.0*)?$`)
)

// printedLines returns a log's lines without decoration or NCCL's messages. Those can land in the middle of a row,
// which nccl-tests prints in parts: the row is then put together on its last line.
func printedLines(text string) []string {
	lines := strings.Split(norm.NFKC.String(text), "\n")
	var host, start string
	for i, line := range lines {
		line = decoration.ReplaceAllString(line, "")
		at := ncclLog.FindStringIndex(line)
		if at == nil {
			lines[i], start = strings.TrimSpace(start+line), ""
			continue
		}
		lines[i], line = "", line[:at[0]]
		switch fields := strings.Fields(line); {
		case len(fields) == 1:
			host = cmp.Or(host, fields[0]) // the first to log is the one that prints the table
		case len(fields) > 1 && isNumber(fields[0]):
			// Another host's name stays stuck to the last cell, which spoils that cell only.
			start += strings.TrimSuffix(line, host) + " "
		}
	}
	return lines
}

// parsePrinted reads tables whose columns are set apart by spaces, wherever they stand in a log.
// It reports whether a known benchmark printed any.
func (b *Timings) parsePrinted(text string, decimal byte) (byTool bool, err error) {
	var tables []*toolTable
	var t *toolTable // the one that rows belong to
	var said preamble
	for i, line := range printedLines(text) {
		comment := strings.HasPrefix(line, "#")
		switch unit := unitRow.FindStringSubmatch(line); {
		case headerStart.MatchString(line):
			titles := titlePattern.FindAllString(strings.TrimPrefix(line, "#"), -1)
			if next := newToolTable(said, row{i + 1, titles}); next != nil {
				t, tables, said.used = next, append(tables, next), true
				byTool = byTool || t.tool != ""
			} else if comment {
				t, said.used = nil, true
				byTool = byTool || said.tool != ""
				b.note("left out: the table on line %d, which has no column of times", i+1)
			}
		case unit != nil && t != nil:
			t.timeUnit = unit[1]
		case said.hear(line), t == nil, comment:
		default:
			t.add(b, row{i + 1, strings.Fields(line)})
		}
	}
	return byTool, b.readToolTables(tables, decimal)
}

// toolTable is a table that a benchmark printed or saved, with what the file says of its run.
type toolTable struct {
	*header
	preamble
	rows     []row
	timeUnit string // if the titles lack it
	// checked is the column of the tool's own check, or -1. The header ends with it: in-place figures and comparisons follow.
	checked int
	width   int  // with those
	sized   bool // a barrier's table has no sizes
}

// newToolTable returns nil unless the titles have a size and a time.
func newToolTable(said preamble, titles row) *toolTable {
	t := &toolTable{preamble: said, sized: !strings.EqualFold(said.call, calls.Barrier)}
	if !t.sized {
		titles.cells = slices.Insert(titles.cells, 0, "size")
	}
	if i := slices.Index(titles.cells, "cputime"); i >= 0 {
		titles.cells[i] = "cpu time"
	}
	t.width = len(titles.cells)
	t.checked = slices.IndexFunc(titles.cells, func(title string) bool { return title == "#wrong" || title == "Validation" })
	if t.checked >= 0 {
		titles.cells = titles.cells[:t.checked+1]
	}
	t.header = parseHeader(titles)
	if slices.Contains(t.cells, "res") {
		t.timeUnit = "ms" // the first nccl-tests, which print no units
	}
	if t.tool == "" && slices.Contains(t.cells, "busbw") {
		t.tool = ncclTests
	} else if t.tool == "" && slices.Contains(t.cells, "count(elems)") {
		t.tool = nccomTest
	}
	if !t.complete() {
		return nil
	}
	return t
}

// add keeps a line that is a row of results, and notes one that only starts like a row.
func (t *toolTable) add(b *Timings, line row) {
	if !t.sized && len(line.cells) > 0 && isNumber(line.cells[0]) {
		line.cells = slices.Insert(line.cells, 0, "0")
	}
	size, spare := line.cell(t.sizes[0].column), 2 // a timestamp or an algorithm's name has spaces
	isSize := wholeNumber.MatchString(size)
	if t.tool == "" {
		isSize, spare = isNumber(size), 0 // typed by hand: 4K is a size, and a cell too many may be a unit
	}
	if !isSize || t.cells[0] == "call" && calls.Find(line.cells[0]) == nil {
		return
	}
	for _, l := range t.labels {
		switch cell := line.cell(l.column); {
		case l.kind == "op" && isNumber(cell): // some versions leave it blank where nothing is reduced
			line.cells = slices.Insert(line.cells, l.column, "")
		case l.kind == "type" && cell != "":
			line.cells[l.column] = typeName(cell)
		}
	}
	time, check := line.cell(t.times[0].column), line.cell(t.checked)
	switch {
	case len(line.cells) < len(t.cells) || len(line.cells) > t.width+spare || !isNumber(time) || strings.Trim(time, "0.") == "":
		b.note("left out: line %d, %.60q", line.line, strings.Join(line.cells, " "))
	case check == "Fail" || parseNumber(check).point > 0:
		b.note("left out: results with wrong elements")
	default:
		t.rows = append(t.rows, row{line.line, line.cells[:len(t.cells)]})
	}
}

func (b *Timings) readToolTables(tables []*toolTable, decimal byte) error {
	for _, t := range tables {
		base, known := t.describe(b)
		if !known || len(t.rows) == 0 {
			continue
		}
		if t.times[0].unit == 0 && t.timeUnit != "" {
			t.times[0].unit = timeUnit(t.timeUnit)
		}
		if base.Call == "" && t.tool == ncclTests {
			b.likelyCall = cmp.Or(b.likelyCall, t.likelyCall())
		}
		// These tools never group thousands, so one mark in a time is a decimal one.
		var mark byte
		if t.tool != "" && strings.Contains(t.rows[0].cell(t.times[0].column), ",") {
			mark = ','
		} else if t.tool != "" {
			mark = '.'
		}
		if err := b.readTable(&table{header: t.header, rows: t.rows, base: base, delimiter: ' '}, cmp.Or(decimal, mark)); err != nil {
			return err
		}
		if t.tool != "" {
			b.Source = "output of " + t.tool + ", " + b.Source
		}
		if t.tool == ncclTests && (len(t.times) > 1 || t.width > len(t.cells)) {
			b.note("its out-of-place times were read, not the in-place ones")
		}
	}
	return nil
}

// likelyCall is the commonest call whose rows look like the first, for the versions of nccl-tests that do not name theirs.
func (t *toolTable) likelyCall() string {
	under := func(title string) string { return t.rows[0].cell(slices.Index(t.cells, title)) }
	reduces, rooted := !isMissing(cmp.Or(under("redop"), under("op"))), wholeNumber.MatchString(under("root"))
	switch {
	case reduces && rooted:
		return "reduce"
	case reduces:
		return calls.AllReduce
	case rooted:
		return "broadcast"
	}
	return "all-gather"
}
