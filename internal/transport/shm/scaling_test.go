package shm

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/weftfabric/weft/internal/plan"
)

// A model of a small all-reduce, in dependent transfers of a cache line. docs/architecture.md has its rules and its results.

var (
	inFlight = flag.Int("in-flight", 8, "independent misses that a core overlaps")
	payload  = flag.Int("bytes", 32, "bytes that each rank adds")
)

// transfersPerHandshake: a store takes a line from its reader, and a load brings it back.
const transfersPerHandshake = 2

type model struct{ inFlight, bytes int }

// move is the cost of loading or storing independent lines.
func (m model) move(lines int) int { return ceilDiv(lines, m.inFlight) }

// counter returns when the last rank leaves, if all arrive at 0 or one does so and the others are long since waiting.
func (m model) counter(size int, together bool) int {
	data := ceilDiv(m.bytes, lineBytes)
	entryLines := ceilDiv(int(unsafe.Offsetof(entry{}.findings))+8, lineBytes)
	t := m.move(entryLines + data) // store the entry and stage the source
	if t++; together {
		t += size - 1 // additions to one word take turns
	}
	t += m.move((size - 1) * entryLines) // the last compares
	t += m.move((size - 1) * data)       // and reduces,
	t += m.move(data + 1)                // stores the result and the release,
	return t + 1 + m.move(data)          // and the others load one and then the other
}

// noteLines is how many lines hold a note's word and some sources.
func (m model) noteLines(sources int) int {
	return ceilDiv(int(unsafe.Offsetof(note{}.first)-unsafe.Offsetof(note{}.word))+sources*m.bytes, lineBytes)
}

// longAgo is the time of what happened so long ago that it is on no critical path.
const longAgo = -1 << 20

// tree returns when the last rank leaves, given when each arrives. It follows the roles that the transport follows.
func (m model) tree(t tree, arrival func(rank int) int) (last int) {
	roles, reported, released := make([]role, t.size), make([]int, t.size), make([]int, t.size)
	// read loads the words of others' reports, and only then the rest of them.
	read := func(reader, now int, ranks []int) int {
		words, rest := 0, 0
		for _, rank := range ranks {
			if rank != reader {
				now, words, rest = max(now, reported[rank]), words+1, rest+m.noteLines(t.covers(rank))-1
			}
		}
		return now + m.move(words) + m.move(rest)
	}
	for rank := t.size - 1; rank >= 0; rank-- {
		roles[rank] = t.role(rank)
		now := arrival(rank)
		for _, run := range roles[rank].gathers {
			now = read(rank, now, run)
		}
		reported[rank] = now + m.move(m.noteLines(t.covers(rank)))
	}
	for rank, r := range roles {
		var now int
		if r.parent == plan.NoRank {
			now = read(rank, reported[rank], t.top())
		} else {
			now = max(reported[rank], released[r.parent]) + 1 + m.move(m.noteLines(1)-1)
		}
		if len(r.releases) > 0 {
			now += m.move(m.noteLines(1))
		}
		released[rank], last = now, max(last, now)
	}
	return last
}

func (m model) together(size int) int {
	return m.tree(newTree(size), func(int) int { return 0 })
}

// oneLate is the worst over which rank is late.
func (m model) oneLate(size int) (worst int) {
	for late := range size {
		worst = max(worst, m.tree(newTree(size), func(rank int) int {
			if rank == late {
				return 0
			}
			return longAgo
		}))
	}
	return worst
}

func TestModelOfTheTreeIsLogarithmic(t *testing.T) {
	m := model{inFlight: radix, bytes: inlineBytes}
	for size := 3; size <= radix; size++ {
		if got := m.tree(newTree(size), func(int) int { return 0 }); got > 2*transfersPerHandshake {
			t.Errorf("%d ranks take %d transfers, more than two handshakes", size, got)
		}
	}
	// Without data, each level adds a handshake on the way up and one on the way down.
	m.bytes = 0
	for size, levels := range map[int]int{8: 1, 9: 2, 64: 2, 65: 3, 192: 3, 512: 3, MaxGoroutines: 4} {
		if got, most := m.together(size), (2*levels-1)*transfersPerHandshake; got > most {
			t.Errorf("a barrier of %d ranks takes %d transfers, want at most %d", size, got, most)
		}
	}
}

func TestScalingTable(t *testing.T) {
	if *inFlight < 1 || *payload < 0 || *payload > mostShare {
		t.Fatalf("-in-flight must be at least 1, and -bytes from 0 to %d", mostShare)
	}
	m, table := model{*inFlight, *payload}, ""
	for _, size := range []int{4, 8, 16, 64, 192} {
		table += fmt.Sprintf("| %d | %d | %d | %d | %d |\n", size, m.counter(size, true), m.together(size), m.counter(size, false), m.oneLate(size))
	}
	if testing.Verbose() {
		fmt.Print("| Ranks | Counter | Tree | Counter, one rank late | Tree, one rank late |\n", table)
	}
	usual := true
	flag.Visit(func(f *flag.Flag) {
		usual = usual && !slices.Contains([]string{"in-flight", "bytes"}, f.Name)
	})
	page, err := os.ReadFile("../../../docs/architecture.md")
	if usual && (err != nil || !strings.Contains(strings.ReplaceAll(string(page), "\r", ""), table)) {
		t.Errorf("docs/architecture.md does not have the model's table (%v):\n%s", err, table)
	}
}
