package run

import (
	"bytes"
	"crypto/subtle"
	"iter"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/kernel"
)

// inParallel calls work for each index below n, on all CPUs.
func inParallel(n int, work func(i int)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(n, runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				work(i)
			}
		})
	}
	workers.Wait()
}

// reference reduces the cores' src with [kernel.Reference].
func (s Spec) reference(cores ...*core) []byte {
	// The reference reads one element of every source in turn. In the sources themselves those lie
	// at one offset of many pages, and evict each other, so it reads a compact copy of a strip of each.
	const strip, stride, stripsAtOnce = 256, 256 + 64, 64
	result := make([]byte, len(cores[0].src))
	inParallel((len(result)+strip*stripsAtOnce-1)/(strip*stripsAtOnce), func(job int) {
		strips, srcs := make([]byte, len(cores)*stride), make([]unsafe.Pointer, len(cores))
		for lo := job * strip * stripsAtOnce; lo < min(len(result), (job+1)*strip*stripsAtOnce); lo += strip {
			hi := min(lo+strip, len(result))
			for i, c := range cores {
				srcs[i] = pointerTo(strips[i*stride:])
				copy(strips[i*stride:], c.src[lo:hi])
			}
			kernel.Reference(s.Type, s.Op, pointerTo(result[lo:]), srcs, (hi-lo)/s.Type.Size())
		}
	})
	return result
}

// expect works out what a group's reductions must give.
func (s Spec) expect(group []*core) {
	if s.Kind == engine.SendRecvReduce {
		for _, c := range group {
			c.reduced = s.reference(c, group[c.previous()])
		}
	} else if s.Kind.Reduces() {
		reduced := s.reference(group...)
		for _, c := range group {
			c.reduced = reduced
		}
	}
}

// results yields each part of a core's dst beside what it must hold.
func (s Spec) results(c *core) iter.Seq2[[]byte, []byte] {
	return func(yield func(got, want []byte) bool) {
		switch s.Kind {
		case engine.AllReduce, engine.Reduce, engine.SendRecvReduce:
			yield(c.dst, c.reduced[:len(c.dst)])
		case engine.ReduceScatter:
			yield(c.dst, c.reduced[c.rank*len(c.dst):][:len(c.dst)])
		case engine.Broadcast:
			yield(c.dst, c.group[0].src)
		case engine.SendRecv:
			yield(c.dst, c.group[c.previous()].src)
		case engine.AllGather, engine.AllToAll:
			block, mine := len(c.dst)/len(c.group), 0
			if s.Kind == engine.AllToAll {
				mine = c.rank * block
			}
			for rank, peer := range c.group {
				if !yield(c.dst[rank*block:][:block], peer.src[mine:][:block]) {
					return
				}
			}
		}
	}
}

var poison = bytes.Repeat([]byte{0x55}, 4096)

// spoil makes every element of a core's dst wrong, so that one which the call does not write is counted.
func (s Spec) spoil(c *core) {
	for got, want := range s.results(c) {
		for len(got) > 0 {
			n := subtle.XORBytes(got, want, poison)
			got, want = got[n:], want[n:]
		}
	}
}

// wrong counts the elements of a core's dst that differ from the reference, other than in the payload of a NaN.
func (s Spec) wrong(c *core) (count int64) {
	width := s.Type.Size()
	for got, want := range s.results(c) {
		if bytes.Equal(got, want) {
			continue
		}
		for i := 0; i < len(got); i += width {
			if !bytes.Equal(got[i:i+width], want[i:i+width]) && (!s.overflowed(got[i:]) || !s.overflowed(want[i:])) {
				count++
			}
		}
	}
	return count
}

// overflowed reports a NaN, which these inputs give only when a sum is too large for a narrow float.
func (s Spec) overflowed(element []byte) bool {
	var wide float32
	if s.Type.Narrow() {
		kernel.Widen(s.Type, unsafe.Pointer(&wide), pointerTo(element), 1)
	}
	return math.IsNaN(float64(wide))
}
