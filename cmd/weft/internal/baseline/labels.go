package baseline

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/weftfabric/weft/internal/calls"
	"github.com/weftfabric/weft/internal/names"
)

// dropConstantLabels ignores a column that says the same unknown thing on every row, such as a team's name for its kernel.
func (t *table) dropConstantLabels(b *Timings) {
	t.labels = slices.DeleteFunc(t.labels, func(l label) bool {
		if len(t.rows) == 0 || l.kind == "ranks" || l.kind == "workload" {
			return false
		}
		cell := t.rows[0].cell(l.column)
		if _, known := (Case{}).with(cell); known || slices.ContainsFunc(t.rows, func(line row) bool { return line.cell(l.column) != cell }) {
			return false
		}
		b.note("ignored: column %q, which says %.40q throughout", t.cells[l.column], cell)
		return true
	})
}

// with sets the call, the operation or the type, whichever the cell names: teams head a column of calls "op" or "type" too.
func (c Case) with(cell string) (_ Case, known bool) {
	if call := calls.Find(cell); call != nil {
		c.Call = call.Name
	} else if op, err := names.Op(cell); err == nil {
		c.Op = op.String()
	} else if typ, err := calls.FindElement(cell); err == nil {
		c.Type = typ.String()
	} else {
		return c, isMissing(cell)
	}
	return c, true
}

// readLabels reports whether the row is of something that a sweep can time.
func (t *table) readLabels(b *Timings, line row) (c Case, known bool, err error) {
	c = t.base
	for _, l := range t.labels {
		cell := line.cell(l.column)
		switch workload := strings.ToLower(cell); {
		case isMissing(cell):
		case l.kind == "ranks":
			ranks, err := parseNumber(cell).value(t.decimal)
			if err != nil || ranks < 1 || ranks > math.MaxInt32 || ranks != math.Round(ranks) {
				return c, false, fmt.Errorf("%.40q is not a number of ranks", cell)
			}
			c.Ranks = int(ranks)
		case l.kind == "workload":
			if workload == "step" || workload == "call" {
				c.Workload = workload
			}
		default:
			c, known = c.with(cell)
			if !known {
				b.note("left out: rows whose %q is %.40q, which weft bench does not time", t.cells[l.column], cell)
				return c, false, nil
			}
		}
	}
	if c.Call == calls.Kernel && t.base.Workload != "" {
		c.Ranks, c.Workload = 1, "call" // whatever the sweep's other calls ran on
	} else if c.Call == calls.Barrier && t.base.Workload != "" {
		c.Workload = "call"
	}
	return c, true, nil
}
