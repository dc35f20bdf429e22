package search

import (
	"iter"
	"math/bits"
	"slices"
)

// bitset is a set of small numbers. Two that are combined must be of one length.
type bitset []uint64

func newBitset(n int) bitset { return make(bitset, (n+63)/64) }

func (b bitset) has(i int) bool { return b[i>>6]>>(i&63)&1 != 0 }

func (b bitset) empty() bool { return slices.Max(b) == 0 }

func (b bitset) add(items ...int) {
	for _, i := range items {
		b[i>>6] |= 1 << (i & 63)
	}
}

func (b bitset) remove(i int) { b[i>>6] &^= 1 << (i & 63) }

func (b bitset) unite(other bitset) {
	for w, word := range other {
		b[w] |= word
	}
}

func (b bitset) meets(other bitset) bool {
	for w, word := range other {
		if b[w]&word != 0 {
			return true
		}
	}
	return false
}

// take removes the least member and returns it, or -1 if there is none.
func (b bitset) take() int {
	for i := range b.all() {
		b.remove(i)
		return i
	}
	return -1
}

func (b bitset) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for w, word := range b {
			for ; word != 0; word &= word - 1 {
				if !yield(w<<6 + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}
