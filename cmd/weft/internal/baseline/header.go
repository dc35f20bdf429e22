package baseline

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/weftfabric/weft/internal/calls"
	"github.com/weftfabric/weft/internal/names"
)

// quantity is a column of sizes or times.
type quantity struct {
	column int
	title  string
	unit   float64 // bytes or nanoseconds; 0 if the header does not say
	call   string  // if the header names one
	order  int     // the lowest is the best column to read
}

// header says what a table's columns hold.
type header struct {
	row
	sizes, times []quantity
	// labels are the columns that name a row's call, type, operation, ranks or workload.
	labels []label
	// numeric are all columns known to hold numbers, which show the file's decimal mark.
	numeric []int
}

type label struct {
	column int
	kind   string
}

var (
	// NFKC has turned the micro sign into the Greek letter.
	timeUnits = map[float64][]string{
		1:   {"ns", "nsec", "nsecs", "nanos", "nanosecond", "nanoseconds"},
		1e3: {"us", "μs", "usec", "usecs", "μsec", "micros", "microsecond", "microseconds"},
		1e6: {"ms", "msec", "msecs", "millis", "millisecond", "milliseconds"},
		1e9: {"s", "sec", "secs", "second", "seconds"},
	}

	labelKinds = map[string]string{
		"call": "call", "collective": "call", "instruction": "call", "variant": "call", "method": "call", "benchmark": "call",
		"op": "op", "operation": "op", "redop": "op", "reduceop": "op",
		"dtype": "type", "type": "type", "datatype": "type",
		"ranks": "ranks", "nranks": "ranks", "numranks": "ranks", "workload": "workload",
	}

	bandwidthPattern = regexp.MustCompile(`(?i)bw\b|bw_|bandwidth|throughput|b/s|bps|b_s\b|per.s(ec|econd)?\b`)
	camelPattern     = regexp.MustCompile(`(\p{Ll}{2})(\p{Lu})`)
	prefixPattern    = regexp.MustCompile(`(\b[kmgt]i?) (b\b|bytes?\b)`)
	bracketPattern   = regexp.MustCompile(`[(\[]\s*\pL{1,9}\s*[)\]]`)
	spreadPattern    = regexp.MustCompile(`^(min|max|minimum|maximum|std|stdev|stddev|sd|error|jitter|total|clock|rounds|p\d+)$`)
)

// timeUnit returns the nanoseconds in a unit, or 0 if the word is none.
func timeUnit(word string) float64 {
	for unit, spellings := range timeUnits {
		if slices.Contains(spellings, strings.ToLower(word)) {
			return unit
		}
	}
	return 0
}

func byteUnit(word string) float64 { return float64(names.ByteUnit(word)) }

// words cuts "Time (µs)", time_us and timeUs alike.
func words(title string) []string {
	title = strings.ToLower(camelPattern.ReplaceAllString(title, "$1 $2"))
	title = prefixPattern.ReplaceAllString(title, "$1$2")
	return strings.FieldsFunc(title, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// cutUnit takes the last word that is a unit out of a title's words.
func cutUnit(title []string, parse func(string) float64) (rest []string, unit float64) {
	for i, word := range slices.Backward(title) {
		if unit := parse(word); unit != 0 {
			return slices.Concat(title[:i], title[i+1:]), unit
		}
	}
	return title, 0
}

func hasAny(title []string, wanted ...string) bool {
	return slices.ContainsFunc(title, func(word string) bool { return slices.Contains(wanted, word) })
}

func parseHeader(r row) *header {
	h := &header{row: r}
	for column, title := range r.cells {
		title := words(title)
		if kind, ok := labelKinds[strings.Join(title, "")]; ok {
			h.labels = append(h.labels, label{column, kind})
		} else if bandwidthPattern.MatchString(r.cells[column]) {
			h.numeric = append(h.numeric, column)
		} else if q, ok := h.asTime(column, title); ok {
			h.times, h.numeric = append(h.times, q), append(h.numeric, column)
		} else if q, ok := h.asSize(column, title); ok {
			h.sizes, h.numeric = append(h.sizes, q), append(h.numeric, column)
		}
	}
	byOrder := func(a, b quantity) int { return a.order - b.order }
	slices.SortStableFunc(h.sizes, byOrder)
	slices.SortStableFunc(h.times, byOrder)
	return h
}

func (h *header) complete() bool { return len(h.sizes) > 0 && len(h.times) > 0 }

func (h *header) asSize(column int, title []string) (quantity, bool) {
	rest, unit := cutUnit(title, byteUnit)
	q := quantity{column: column, title: h.cells[column], unit: unit}
	switch {
	case hasAny(rest, "elements", "elems", "count", "partition", "partitions", "world", "batch", "group", "element"):
		return q, false
	case unit == 0 && !hasAny(rest, "size", "sizes", "nbytes", "msgsize"):
		return q, false
	case unit == 0 && bracketPattern.MatchString(q.title): // an unknown unit must not pass for bytes
		return q, false
	case unit == 0 || len(rest) > 0 && !hasAny(rest, "size", "rank", "core", "message"):
		q.order = 1
	}
	return q, true
}

func (h *header) asTime(column int, title []string) (quantity, bool) {
	rest, unit := cutUnit(title, timeUnit)
	q := quantity{column: column, title: h.cells[column], unit: unit}
	plain := []string{"time", "times", "latency", "lat", "duration", "elapsed", "t"}
	average := []string{"avg", "average", "mean"}
	median := []string{"median", "p50"}
	named := slices.DeleteFunc(slices.Clone(rest), func(word string) bool {
		return slices.Contains(slices.Concat(plain, average, median, []string{"add", "sum", "per", "op", "in", "alone"}), word)
	})
	if call := calls.Find(strings.Join(named, "")); call != nil {
		q.call = call.Name
	}
	switch {
	case q.call != "" && (unit != 0 || q.call != calls.Kernel):
	case unit == 0 && !hasAny(rest, slices.Concat(plain, average, median)...), hasAny(rest, "date", "stamp", "start", "end"):
		return q, false
	case slices.ContainsFunc(named, spreadPattern.MatchString):
		q.order = 4
	case len(named) > 0:
		q.order = 3
	case hasAny(rest, median...):
		q.order = 2
	default:
		q.order = 1
	}
	if unit == 0 {
		q.order += 5
	}
	return q, true
}

// chosenTimes returns a column for each call that has one, or else the one best column.
func (h *header) chosenTimes() []quantity {
	if h.times[0].call == "" {
		return h.times[:1]
	}
	var chosen []quantity
	for _, q := range h.times {
		if q.call != "" && !slices.ContainsFunc(chosen, func(c quantity) bool { return c.call == q.call }) {
			chosen = append(chosen, q)
		}
	}
	return chosen
}
