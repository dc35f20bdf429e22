package kernel

import (
	"math/bits"
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel/abi"
)

const (
	// chunkBytes bounds what one call reads from a source, since assembly and C cannot be preempted.
	chunkBytes = 256 << 10
	// DirectBytes is the size up to which aligning the destination costs more than it gains.
	DirectBytes = 8 << 10
	// bounceBytes is the size of the bounce buffer through which results go to unequally aligned destinations.
	bounceBytes = 4 << 10
)

// Shortcuts holds the kernel for small calls, and the most elements that it may be given without alignment or chunking.
type Shortcuts [abi.NumTypes][abi.NumOps]struct {
	Reduce abi.Binary
	Limit  int
}

// dispatcher sends short calls to one family and the rest to another, which may be the same.
type dispatcher struct {
	direct              Shortcuts
	short, long         *abi.Table
	shortName, longName string
	shortLimit          [abi.NumTypes]int
}

func newDispatcher(short, long Family) dispatcher {
	d := dispatcher{short: short.table, long: long.table, shortName: short.Name, longName: long.Name}
	for _, t := range Types() {
		d.shortLimit[t] = DirectBytes / t.Size()
		if short.table != long.table {
			d.shortLimit[t] = cgoBreakEven(t)
		}
		for _, op := range Ops() {
			d.direct[t][op].Limit = -1
			if op.AppliesTo(t) {
				d.direct[t][op].Reduce, d.direct[t][op].Limit = short.table.Ops[t][op].Reduce, d.shortLimit[t]
			}
		}
	}
	return d
}

func (d *dispatcher) name(t Type, bytes int) string {
	if bytes <= d.shortLimit[t]*t.Size() {
		return d.shortName
	}
	return d.longName
}

func (d *dispatcher) table(t Type, n int) *abi.Table {
	if n <= d.shortLimit[t] {
		return d.short
	}
	return d.long
}

func (d *dispatcher) reduce(t Type, op Op, dst, a, b unsafe.Pointer, n int) {
	k := &d.direct[t][op]
	if n > k.Limit {
		d.reduceLong(t, op, dst, a, b, n, false)
		return
	}
	if raceEnabled {
		touch(n*t.Size(), dst, a, b)
	}
	k.Reduce(abi.Borrow(dst), abi.Borrow(a), abi.Borrow(b), n)
}

// reduceLong aligns the destination and goes in chunks.
func (d *dispatcher) reduceLong(t Type, op Op, dst, a, b unsafe.Pointer, n int, stream bool) {
	size := t.Size()
	touch(n*size, dst, a, b)
	run := func(reduce abi.Binary, first, count int) {
		offset := first * size
		reduce(at(dst, offset), at(a, offset), at(b, offset), count)
	}
	head, lines, aligned := splitLines(dst, size, n)
	k := &d.table(t, n).Ops[t][op]
	body := k.Stream
	if !stream || !aligned {
		if n*size <= DirectBytes {
			run(k.Reduce, 0, n)
			return
		}
		body, lines = k.Reduce, n-head
	}
	edge := d.short.Ops[t][op].Reduce
	if head > 0 {
		run(edge, 0, head)
	}
	inChunks(head, lines, elements(chunkBytes, size), func(first, count int) { run(body, first, count) })
	if done := head + lines; done < n {
		run(edge, done, n-done)
	}
}

func (d *dispatcher) reduceTwice(t Type, op Op, dst1, dst2, a, b unsafe.Pointer, n int, stream bool) {
	size := t.Size()
	head, lines, aligned := splitLines(dst1, size, n)
	edge := func(first, count int) {
		offset := first * size
		d.reduce(t, op, unsafe.Add(dst1, offset), unsafe.Add(a, offset), unsafe.Add(b, offset), count)
		move(unsafe.Add(dst2, offset), unsafe.Add(dst1, offset), count*size)
	}
	if lines == 0 {
		edge(0, n)
		return
	}
	if stream && (!aligned || (uintptr(dst1)-uintptr(dst2))%abi.Line != 0) {
		d.reduceBounced(t, op, dst1, dst2, a, b, n)
		return
	}
	touch(n*size, dst1, a, b)
	touch(n*size, dst2)
	k := &d.table(t, n).Ops[t][op]
	body := k.Twice
	if stream {
		body = k.TwiceStream
	}
	if head > 0 {
		edge(0, head)
	}
	inChunks(head, lines, elements(chunkBytes, size), func(first, count int) {
		offset := first * size
		body(at(dst1, offset), at(dst2, offset), at(a, offset), at(b, offset), count)
	})
	if done := head + lines; done < n {
		edge(done, n-done)
	}
}

// reduceBounced streams to two destinations whose cache lines begin at different elements.
func (d *dispatcher) reduceBounced(t Type, op Op, dst1, dst2, a, b unsafe.Pointer, n int) {
	var buffer [bounceBytes / 8]uint64
	bounce, size := unsafe.Pointer(&buffer), t.Size()
	inChunks(0, n, elements(bounceBytes, size), func(first, count int) {
		offset := first * size
		d.reduce(t, op, bounce, unsafe.Add(a, offset), unsafe.Add(b, offset), count)
		d.copyStream(unsafe.Add(dst1, offset), bounce, count*size)
		d.copyStream(unsafe.Add(dst2, offset), bounce, count*size)
	})
}

func (d *dispatcher) many(t Type, op Op, dst unsafe.Pointer, srcs []unsafe.Pointer, n int) {
	switch len(srcs) {
	case 1:
		Copy(dst, srcs[0], n*t.Size())
	case 2:
		d.reduce(t, op, dst, srcs[0], srcs[1], n)
	default:
		d.fold(t, op, dst, srcs, n, len(srcs))
	}
}

func (d *dispatcher) finish(t Type, op Op, dst unsafe.Pointer, srcs []unsafe.Pointer, n, operands int) {
	if Partial(op, operands) == op {
		d.many(t, op, dst, srcs, n)
	} else {
		d.fold(t, op, dst, srcs, n, operands)
	}
}

func (d *dispatcher) fold(t Type, op Op, dst unsafe.Pointer, srcs []unsafe.Pointer, n, divisor int) {
	size := t.Size()
	touch(n*size, dst, srcs...)
	list := abi.Borrow(unsafe.Pointer(unsafe.SliceData(srcs)))
	// The more sources, the shorter the chunk, in powers of two.
	chunk := elements(max(4*chunkBytes>>bits.Len(uint(len(srcs))), 4*abi.Line), size)
	if n <= chunk {
		d.table(t, n*max(len(srcs)-1, 1)).Ops[t][op].Many(abi.Borrow(dst), list, len(srcs), 0, n, divisor)
		return
	}
	fold := d.long.Ops[t][op].Many
	inChunks(0, n, chunk, func(first, count int) { fold(abi.Borrow(dst), list, len(srcs), first, count, divisor) })
}

func (d *dispatcher) widen(t Type, dst, src unsafe.Pointer, n int) {
	convert(d.table(t, n).Widen[t], dst, src, 4, t.Size(), n)
}

func (d *dispatcher) narrow(t Type, dst, src unsafe.Pointer, n int) {
	convert(d.table(t, n).Narrow[t], dst, src, t.Size(), 4, n)
}

func (d *dispatcher) copyStream(dst, src unsafe.Pointer, bytes int) {
	head, lines, _ := splitLines(dst, 1, bytes)
	if head > 0 {
		move(dst, src, head)
	}
	if lines > 0 {
		convert(d.long.CopyStream, unsafe.Add(dst, head), unsafe.Add(src, head), 1, 1, lines)
	}
	if done := head + lines; done < bytes {
		move(unsafe.Add(dst, done), unsafe.Add(src, done), bytes-done)
	}
}

func convert(run abi.Unary, dst, src unsafe.Pointer, dstSize, srcSize, n int) {
	touch(n*srcSize, nil, src)
	touch(n*dstSize, dst)
	inChunks(0, n, elements(chunkBytes, max(dstSize, srcSize)), func(first, count int) {
		run(at(dst, first*dstSize), at(src, first*srcSize), count)
	})
}

// elements returns bytes/size without a division. Every element size is a power of two.
func elements(bytes, size int) int { return bytes >> bits.TrailingZeros(uint(size)) }

// splitLines counts, of n elements at p, those before a cache line begins and those in the whole lines
// that follow. If p is not a multiple of size no element begins a line, and aligned is false.
func splitLines(p unsafe.Pointer, size, n int) (head, lines int, aligned bool) {
	gap := int(-uintptr(p) % abi.Line)
	head = min(elements(gap, size), n)
	return head, elements((n-head)*size&^(abi.Line-1), size), gap&(size-1) == 0
}

// inChunks covers n elements from first. Since it is not inlined, neither is run,
// whose prologue is where the scheduler and the garbage collector can stop the goroutine.
//
//go:noinline
func inChunks(first, n, chunk int, run func(first, count int)) {
	for n > 0 {
		count := min(n, chunk)
		run(first, count)
		first, n = first+count, n-count
	}
}
