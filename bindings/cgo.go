//go:build cgo && !purego && !windows && (amd64 || arm64)

package bindings

/*
#include <stdint.h>
#include "../native/family.h"
#include "../native/fpmode.h"

// Buffers cross as bytes and the list of sources as integers. The kernels keep no pointer,
// and these types spare each call cgo's search of its arguments for unpinned ones.

static void call_reduce(const weft_kernels *k, uint8_t *dst, uint8_t *a, uint8_t *b, size_t n) {
	IN_DEFAULT_MODE(k->reduce(dst, a, b, n));
}

static void call_lines(const weft_kernels *k, uint8_t *dst1, uint8_t *dst2, uint8_t *a, uint8_t *b, size_t n, bool stream) {
	IN_DEFAULT_MODE(k->lines(dst1, dst2, a, b, n, stream));
}

static void call_many(const weft_kernels *k, uint8_t *dst, uintptr_t *srcs, size_t sources, size_t first, size_t n, size_t divisor) {
	IN_DEFAULT_MODE(k->many(dst, (const void *const *)srcs, sources, first, n, divisor));
}

static void call_unary(weft_unary f, uint8_t *dst, uint8_t *src, size_t n) { IN_DEFAULT_MODE(f(dst, src, n)); }

// The list ends in NULL.
static const weft_family *family(int i) {
#ifdef __x86_64__
	return (const weft_family *[]){&weft_family_avx2, &weft_family_avx512, NULL}[i];
#else
	return (const weft_family *[]){&weft_family_neon, NULL}[i];
#endif
}

#cgo noescape call_reduce
#cgo nocallback call_reduce
#cgo noescape call_lines
#cgo nocallback call_lines
#cgo noescape call_many
#cgo nocallback call_many
#cgo noescape call_unary
#cgo nocallback call_unary
*/
import "C"

import (
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel/abi"
	_ "github.com/weftfabric/weft/native" // defines the families
)

// This does not compile unless C has as many types and operations as Go.
var _ [abi.NumTypes][abi.NumOps]C.weft_kernels = C.weft_family{}.ops

// tables holds the families by name.
var tables = func() map[string]*abi.Table {
	tables := map[string]*abi.Table{}
	for i := C.int(0); C.family(i) != nil; i++ {
		tables[C.GoString(C.family(i).name)] = newTable(C.family(i))
	}
	return tables
}()

func newTable(family *C.weft_family) *abi.Table {
	table := &abi.Table{CopyStream: unary(family.copy_stream)}
	for _, t := range abi.Types() {
		for _, op := range abi.Ops() {
			if op.AppliesTo(t) {
				table.Ops[t][op] = forms(&family.ops[t][op])
			}
		}
		if t.Narrow() {
			table.Widen[t], table.Narrow[t] = unary(family.widen[t]), unary(family.narrow[t])
		}
	}
	return table
}

type buffer = *C.uint8_t

func forms(k *C.weft_kernels) abi.Kernels {
	lines := func(stream C.bool) abi.Double {
		return func(dst1, dst2, a, b unsafe.Pointer, n int) {
			C.call_lines(k, buffer(dst1), buffer(dst2), buffer(a), buffer(b), C.size_t(n), stream)
		}
	}
	stream := lines(true)
	return abi.Kernels{
		Reduce: func(dst, a, b unsafe.Pointer, n int) {
			C.call_reduce(k, buffer(dst), buffer(a), buffer(b), C.size_t(n))
		},
		Many: func(dst, srcs unsafe.Pointer, count, first, n, divisor int) {
			C.call_many(k, buffer(dst), (*C.uintptr_t)(srcs), C.size_t(count), C.size_t(first), C.size_t(n), C.size_t(divisor))
		},
		Stream:      func(dst, a, b unsafe.Pointer, n int) { stream(dst, nil, a, b, n) },
		Twice:       lines(false),
		TwiceStream: stream,
	}
}

func unary(f C.weft_unary) abi.Unary {
	return func(dst, src unsafe.Pointer, n int) { C.call_unary(f, buffer(dst), buffer(src), C.size_t(n)) }
}
