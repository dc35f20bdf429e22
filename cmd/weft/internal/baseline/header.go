package baseline

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/weftfabric/weft/internal/calls"
)

// column is one of a table's.
type column struct {
	index       int
	title, kind string
	call        string  // a column of times can be named after one
	unit        float64 // bytes or nanoseconds; 0 if the title does not say
	order       int     // among sizes or times, the lowest is the best to read
}

const meanTime = `TIME|times?|cputime|latency|lat|duration|elapsed|t|avg|average|mean`

// kinds are tried in order on a title's words, in which TIME and SIZE stand for units. Of two times or sizes, the earlier is read.
var kinds = []struct {
	kind  string
	words *regexp.Regexp
}{
	{"call", regexp.MustCompile(`^(call|collective|benchmark|instruction|variant|method)$`)},
	{"label", regexp.MustCompile(`^((red|reduce)? ?op|operation|(d|data)? ?type)$`)},
	{"ranks", regexp.MustCompile(`^((n|num|number of)? ?(ranks|procs|processes)|np|world ?size)$`)},
	{"workload", regexp.MustCompile(`^workload$`)},
	{"rounds", regexp.MustCompile(`^rounds TIME$`)},
	{"wrong", regexp.MustCompile(`^(n?wrong|validation|defects)$`)},
	{"time", regexp.MustCompile(`^((` + meanTime + `|in|per|op)\b ?)+$`)},
	{"rate", regexp.MustCompile(`bw\b|bandwidth|throughput|speedup|bps\b|(SIZE|per) TIME`)},
	{"time", regexp.MustCompile(`\b(avg|average|mean)\b`)},
	{"time", regexp.MustCompile(`\b(median|p50)\b`)},
	{"time", regexp.MustCompile(`\b(` + meanTime + `)\b`)},
	{"other", regexp.MustCompile(`\b(elements?|elems|count|partitions?|batch|group)\b`)},
	{"size", regexp.MustCompile(`^((message|msg) ?)?(size|SIZE|size SIZE|nbytes)( per (rank|core))?$`)},
	{"size", regexp.MustCompile(`SIZE|sizes?$`)},
	{"repeat", regexp.MustCompile(`^$|\b(run|trial|rep(s|eat|etitions)?|round|iter(ation)?s?|samples|core|rank|id|index)\b`)},
	{"remark", regexp.MustCompile(`\b(date|timestamp|notes?|noise)\b`)},
	{"other", regexp.MustCompile(``)},
}

var (
	// A letter that was lost in saving stays in its word, or "?s" would be seconds.
	wordPattern = regexp.MustCompile(`[kmgt]i? (b|bytes?)\b|[\pL\d?\x{FFFD}]+`)
	camelCase   = regexp.MustCompile(`(\p{Ll}{2})(\p{Lu})`)
	besideCall  = regexp.MustCompile(`\b(` + meanTime + `|median|p50|in|add|sum)\b`)
)

// parseHeader returns nil unless the row names a size and a time.
func parseHeader(r row) *table {
	t := &table{titles: r.cells, Figure: Figure{start: r.line, source: "measured elsewhere"}}
	for i, title := range t.titles {
		c := newColumn(i, title)
		// In weft bench's own CSV the algorithm is an outcome, which may differ between repeats. Elsewhere it tells cases apart.
		if title == "algorithm" && slices.Contains(t.titles, "ranks_are") {
			c.kind = "remark"
		}
		t.columns = append(t.columns, c)
	}
	slices.SortStableFunc(t.columns, func(a, b column) int { return a.order - b.order })
	for _, c := range t.columns {
		newCall := c.call != "" && !slices.ContainsFunc(t.times, func(read column) bool { return read.call == "" || read.call == c.call })
		if c.kind == "time" && (t.times == nil || newCall) {
			t.times = append(t.times, c)
		} else if c.kind == "size" && t.size.kind == "" {
			t.size = c
			t.size.unit = cmp.Or(c.unit, 1)
		}
	}
	if t.size.kind == "" || t.times == nil {
		return nil
	}
	return t
}

func newColumn(index int, title string) column {
	c := column{index: index, title: title}
	words, units := splitTitle(title)
	for !kinds[c.order].words.MatchString(words) {
		c.order++
	}
	c.kind = kinds[c.order].kind
	c.call = callNamed(besideCall.ReplaceAllString(words, ""))
	if c.call != "" {
		c.kind, c.order = "time", 0
	}
	c.unit = units[c.kind]
	if c.kind == "time" && c.unit == 0 {
		c.order += len(kinds)
	}
	return c
}

// splitTitle returns "time TIME" for "Time (µs)", time_us and timeUs alike, and the units by kind.
func splitTitle(title string) (string, map[string]float64) {
	title = strings.ToLower(camelCase.ReplaceAllString(title, "$1 $2"))
	words := wordPattern.FindAllString(strings.ReplaceAll(title, "/s", " per s"), -1)
	units := map[string]float64{}
	for i, word := range words {
		if kind, unit := parseUnit(word); unit != 0 && word != "t" { // a time, not a terabyte
			words[i] = strings.ToUpper(kind)
			units[kind] = unit
		}
	}
	return strings.Join(words, " "), units
}

// callNamed returns the call that a title names, if any. "Kernel time" is a device's, of whatever call, and "message latency" any call's.
func callNamed(title string) string {
	if call := calls.Find(weftName(title)); call != nil && !call.Local() && call.Name != calls.Message {
		return call.Name
	}
	return ""
}
