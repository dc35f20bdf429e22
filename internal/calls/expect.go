package calls

import (
	"bytes"
	"iter"
	"slices"
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel"
)

// Source returns one block of a rank's src.
type Source func(rank, block int) []byte

// Expected yields the blocks that dst must hold at p, in order: none if the rank does not receive.
// Those that are only moved are the source's own memory.
func (c *Call) Expected(e *Element, op kernel.Op, p Position, source Source) iter.Seq[[]byte] {
	switch {
	case !c.Receives(p):
		return slices.Values[[][]byte](nil)
	case c.Folds:
		return slices.Values([][]byte{folded(e, op, slices.Collect(c.received(p, source)))})
	case c.Senders == BeforeSelf && p.Rank == 0:
		return slices.Values([][]byte{identity(e.Type, op, len(source(0, 0)))})
	case c.Reduces:
		return slices.Values([][]byte{reference(e.Type, op, slices.Collect(c.received(p, source)))})
	}
	return c.received(p, source)
}

// received yields the blocks that the rank at p is sent.
func (c *Call) received(p Position, source Source) iter.Seq[[]byte] {
	mine := 0
	if c.Scatters {
		mine = p.Rank
	}
	var blocks [][]byte
	switch c.Senders {
	case Nobody:
	case Everyone, UpToSelf, BeforeSelf:
		senders := [...]int{Everyone: p.Ranks, UpToSelf: p.Rank + 1, BeforeSelf: p.Rank}[c.Senders]
		// Thousands of ranks may each be sent thousands of blocks, so these are not listed.
		return func(yield func([]byte) bool) {
			for rank := range senders {
				if !yield(source(rank, mine)) {
					return
				}
			}
		}
	case Root:
		blocks = [][]byte{source(p.Root, mine)}
	case Partner:
		blocks = [][]byte{source(p.From, mine)}
	case SelfAndPartner:
		blocks = [][]byte{source(p.Rank, mine), source(p.From, mine)}
	case SelfTwice:
		blocks = [][]byte{source(p.Rank, 0), source(p.Rank, 1)}
	}
	return slices.Values(blocks)
}

// reference reduces the operands with [kernel.Reference].
func reference(t kernel.Type, op kernel.Op, operands [][]byte) []byte {
	// The reference reads one element of every operand in turn. In the operands themselves those lie
	// at one offset of many pages, and evict each other, so it reads a compact copy of a strip of each.
	const strip, stride, perJob = 256, 256 + 64, 64 * 256
	result := Buffer(len(operands[0]))
	InParallel((len(result)+perJob-1)/perJob, func(job int) {
		strips, srcs := make([]byte, len(operands)*stride), make([]unsafe.Pointer, len(operands))
		for lo := job * perJob; lo < min(len(result), (job+1)*perJob); lo += strip {
			hi := min(lo+strip, len(result))
			for i, operand := range operands {
				srcs[i] = pointer(strips[i*stride:])
				copy(strips[i*stride:], operand[lo:hi])
			}
			kernel.Reference(t, op, pointer(result[lo:]), srcs, (hi-lo)/t.Size())
		}
	})
	return result
}

// Wrong counts the elements of got that differ from want, and gives the index of the first.
func Wrong(t kernel.Type, got, want []byte) (count, first int) {
	if bytes.Equal(got, want) {
		return 0, 0
	}
	for i := len(got)/t.Size() - 1; i >= 0; i-- {
		if Bits(t, got, i) != Bits(t, want, i) {
			count, first = count+1, i
		}
	}
	return count, first
}

// Bits returns the bit pattern of element i.
func Bits(t kernel.Type, data []byte, i int) uint64 {
	size := t.Size()
	return kernel.LoadBits(pointer(data[i*size:(i+1)*size:len(data)]), size)
}
