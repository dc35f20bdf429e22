package shm

import (
	"sync/atomic"
	"unsafe"

	"github.com/weftfabric/weft/internal/plan"
)

// note is a report or an outcome on the tree. Its word publishes the rest, and all that its maker has seen published.
// A call of up to inlineBytes without a label needs only the word's cache line.
type note struct {
	label plan.Label
	word  atomic.Uint64 // the barrier's epoch << 8 | findings
	head  plan.Head
	first [inlineBytes]byte // of the data, which goes on past the note
}

var _ [0]byte = [unsafe.Sizeof(note{}) - apartBytes]byte{}

func (n *note) epoch() uint64        { return n.word.Load() >> 8 }
func (n *note) findings() findings   { return findings(n.word.Load()) }
func (n *note) data() unsafe.Pointer { return unsafe.Pointer(&n.first) }

func noteBytes(data int) int { return roundUp(int(unsafe.Offsetof(note{}.first))+data, apartBytes) }

func meetsOnTree(size int, t *Tuning) bool { return t.OwnCPUs && size > 2 }

// treeArea has an outcome for each run of radix ranks, and then for each level of the tree two reports for each rank in it.
type treeArea struct {
	memory unsafe.Pointer
	tree   tree
}

// treeBytes is the size of a group's tree area, a multiple of apartBytes.
func treeBytes(size int, t *Tuning) int {
	if !meetsOnTree(size, t) {
		return 0
	}
	a := treeArea{tree: newTree(size)}
	return a.level(a.tree.topSpan * radix)
}

func (a *treeArea) outcomeBytes() int { return noteBytes(min(a.tree.size*mostShare, mostOutcome)) }

// level returns where the reports of the ranks with a span start.
func (a *treeArea) level(span int) int {
	offset := ceilDiv(a.tree.size, radix) * a.outcomeBytes()
	for below := 1; below < span; below *= radix {
		offset += ceilDiv(a.tree.size, below) * 2 * noteBytes(below*mostShare)
	}
	return offset
}

// outcome returns that of a rank that releases others. One is enough, since all have read it before they next report.
func (a *treeArea) outcome(rank int) *note {
	return (*note)(unsafe.Add(a.memory, rank/radix*a.outcomeBytes()))
}

func (a *treeArea) reporter(rank int) reporter {
	span := a.tree.span(rank)
	bytes := noteBytes(span * mostShare)
	first := unsafe.Add(a.memory, a.level(span)+rank/span*2*bytes)
	return reporter{rank, a.tree.covers(rank), [2]*note{(*note)(first), (*note)(unsafe.Add(first, bytes))}}
}

func (a *treeArea) reporters(ranks []int) []reporter {
	all := make([]reporter, len(ranks))
	for i, rank := range ranks {
		all[i] = a.reporter(rank)
	}
	return all
}
