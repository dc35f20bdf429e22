//go:build libweft_comm && linux

package main

// #include <stdlib.h>
// #include "request.h"
import "C"

import (
	"fmt"
	"math"
	"sync"
	"unsafe"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/sysmem"
)

// allocations has the function that frees each result of weft_comm_alloc, by its address.
var allocations = struct {
	sync.Mutex
	free map[uintptr]func()
}{free: map[uintptr]func(){}}

func (r *request) alloc(c *engine.Comm) error {
	switch {
	case r.dst_count == 0:
		return nil
	case uint64(r.dst_count) > math.MaxInt/2:
		return refusal("weft: Alloc: cannot hold %d bytes", r.dst_count)
	}
	p, free, err := c.AllocLasting(int(r.dst_count))
	if err != nil {
		return err
	}
	allocations.Lock()
	defer allocations.Unlock()
	r.dst, allocations.free[uintptr(p)] = p, free
	return nil
}

func free(address uintptr) error {
	if address == 0 {
		return nil
	}
	allocations.Lock()
	free := allocations.free[address]
	delete(allocations.free, address)
	allocations.Unlock()
	if free == nil {
		return refusal("weft: Free: %#x is not from weft_comm_alloc, or was freed already", address)
	}
	free()
	return nil
}

// Allocate is [plan.Allocator]'s, for a result that is longer than the request's dst.
func (r *request) Allocate(bytes int) (unsafe.Pointer, error) {
	if !r.allocate {
		r.results[0] = C.int64_t(bytes / r.elementSize())
		return nil, refusal("the result has %d elements, and there is room for %d", r.results[0], r.dst_count)
	}
	r.freeResult()
	if err := sysmem.Check(int64(bytes)); err != nil {
		return nil, err
	}
	if r.dst = C.realloc(nil, C.size_t(bytes)); r.dst == nil { // cgo's malloc would end the process
		return nil, fmt.Errorf("no memory for a result of %s", sysmem.Format(int64(bytes)))
	}
	return r.dst, nil
}

func (r *request) freeResult() {
	if r.allocate {
		C.free(r.dst)
		r.dst = nil
	}
}
