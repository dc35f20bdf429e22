//go:build libweft_comm && linux

package main

// #include "request.h"
import "C"

import (
	"context"
	"fmt"
	"math"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/weftfabric/weft/internal/elem"
	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/kernel/abi"
	"github.com/weftfabric/weft/internal/plan"
	"github.com/weftfabric/weft/reduce"
)

// elementType is what a weft_comm_type stands for: a Go type, so that it matches a Go rank's.
type elementType struct {
	reflect.Type
	layout       *elem.Layout
	mostElements uint64  // in a block, such that no count of bytes overflows
	misaligned   uintptr // the bits that an address must not have

	// do is [engine.Do], which is quicker than DoElements. It is nil for a type that was defined at run time.
	do func(ctx context.Context, c *engine.Comm, src unsafe.Pointer, srcLen int, dst unsafe.Pointer, dstLen int, form plan.Form, to, from int) error
}

func newElementType(t reflect.Type) *elementType {
	return &elementType{t, elem.LayoutFor(t), math.MaxInt / 2 / C.WEFT_COMM_MAX_RANKS / uint64(t.Size()), uintptr(t.Align() - 1), nil}
}

func builtIn[T any]() *elementType {
	t := newElementType(reflect.TypeFor[T]())
	t.do = func(ctx context.Context, c *engine.Comm, src unsafe.Pointer, srcLen int, dst unsafe.Pointer, dstLen int, form plan.Form, to, from int) error {
		return engine.Do(ctx, c, (*T)(src), srcLen, (*T)(dst), dstLen, form, to, from)
	}
	return t
}

const (
	firstDefined   = 128
	maxElementSize = 1 << 30
)

var types struct {
	sync.Mutex                                // among writers
	byCode     atomic.Pointer[[]*elementType] // with nil for no type; only appended to
}

func init() {
	reals := [...]*elementType{
		builtIn[float64](), builtIn[float32](), builtIn[reduce.Float16](), builtIn[reduce.BFloat16](),
		builtIn[reduce.Float8E4M3](), builtIn[reduce.Float8E4M3FN](), builtIn[reduce.Float8E5M2](),
		builtIn[int8](), builtIn[int16](), builtIn[int32](), builtIn[int64](),
		builtIn[uint8](), builtIn[uint16](), builtIn[uint32](), builtIn[uint64](),
	}
	var _ [abi.NumTypes]*elementType = reals // so that a new type does not compile until it is here
	all := make([]*elementType, firstDefined)
	for _, t := range reals {
		all[t.layout.Unit] = t
	}
	all[C.WEFT_COMM_BOOL] = builtIn[bool]()
	all[C.WEFT_COMM_COMPLEX64] = builtIn[complex64]()
	all[C.WEFT_COMM_COMPLEX128] = builtIn[complex128]()
	types.byCode.Store(&all)
}

// findType returns nil for a code that is no type's.
func findType(code C.weft_comm_type) *elementType {
	if all := *types.byCode.Load(); uint(code) < uint(len(all)) {
		return all[code]
	}
	return nil
}

// elementSize is for a request whose type has been found.
func (r *request) elementSize() int { return findType(r._type).layout.Size() }

// define gives the request the code of a type, which is the same each time.
func (r *request) define(t reflect.Type) {
	types.Lock()
	defer types.Unlock()
	all := *types.byCode.Load()
	code := slices.IndexFunc(all, func(known *elementType) bool { return known != nil && known.Type == t })
	if code < 0 {
		code, all = len(all), append(all, newElementType(t))
		types.byCode.Store(&all)
	}
	r.results[0] = C.int64_t(code)
}

func (r *request) defineArray() error {
	element := findType(r._type)
	if element == nil {
		return refusal("weft: %d is no element type", r._type)
	}
	if r.src_count == 0 || uintptr(r.src_count) > maxElementSize/element.Size() {
		return refusal("weft: an array of %d elements of %d bytes is not from 1 byte to 1 GiB", r.src_count, element.Size())
	}
	r.define(reflect.ArrayOf(int(r.src_count), element.Type))
	return nil
}

func (r *request) defineStruct() error {
	if r.src == nil || r.send_counts == nil || r.src_count == 0 || r.src_count > r.dst_count || r.dst_count > maxElementSize {
		return refusal("weft: a struct needs fields, their offsets, and a size of up to 1 GiB that holds them")
	}
	var fields []reflect.StructField
	for i, code := range unsafe.Slice((*C.weft_comm_type)(r.src), r.src_count) {
		field := findType(code)
		if field == nil {
			return refusal("weft: field %d has %d, which is no element type", i, code)
		}
		fields = append(fields, reflect.StructField{Name: fmt.Sprint("F", i), Type: field.Type})
	}
	t := reflect.StructOf(fields)
	for i, offset := range unsafe.Slice(r.send_counts, r.src_count) {
		if uintptr(offset) != t.Field(i).Offset {
			return refusal("weft: field %d is at byte %d, where Go has it at %d", i, offset, t.Field(i).Offset)
		}
	}
	if uintptr(r.dst_count) != t.Size() {
		return refusal("weft: the struct has %d bytes, where Go's has %d", r.dst_count, t.Size())
	}
	r.define(t)
	return nil
}
