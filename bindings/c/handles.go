//go:build libweft_comm && linux

package main

// #include "request.h"
import "C"

import (
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/fault"
)

// comm is what a handle stands for.
type comm struct {
	*engine.Comm
	handle          C.uintptr_t // zero in a free slot
	ask, askContext C.uintptr_t // as in a request
}

// firstHandle is far from small numbers and from addresses, which a caller might pass by mistake.
const firstHandle = C.uintptr_t(^uintptr(0) / 3 * 2)

// A handle's low bits are its slot, which is quicker than a map. Handles count up, past those whose slot is taken.
var handles struct {
	sync.Mutex // among writers
	made       atomic.Uintptr
	slots      atomic.Pointer[slots] // replaced, never changed
}

// slots has a power of two.
type slots []comm

func (s slots) of(handle C.uintptr_t) *comm { return &s[uintptr(handle)&uintptr(len(s)-1)] }

func init() { handles.slots.Store(&slots{{}}) }

// findComm returns nil unless the handle is open.
func findComm(handle C.uintptr_t) *comm {
	if c := handles.slots.Load().of(handle); c.handle == handle && c.Comm != nil {
		return c
	}
	return nil
}

var errClosed = fault.Matching(os.ErrClosed, "weft: the Comm is closed")

// whyNotOpen is the error for a handle that findComm has not found.
func whyNotOpen(handle C.uintptr_t) error {
	if uintptr(handle-firstHandle) < handles.made.Load() {
		return errClosed
	}
	return refusal("weft: %#x is no handle from a join or a split", uintptr(handle))
}

// open gives the request a handle for the Comm.
func (r *request) open(c *engine.Comm) {
	handles.Lock()
	defer handles.Unlock()
	old := *handles.slots.Load()
	all := slices.Clone(old)
	if !slices.Contains(old, comm{}) {
		all = make(slots, 2*len(old))
		for _, c := range old {
			*all.of(c.handle) = c
		}
	}
	opened := comm{Comm: c}
	for opened.handle == 0 || all.of(opened.handle).Comm != nil {
		opened.handle = firstHandle + C.uintptr_t(handles.made.Add(1)-1)
	}
	if r.keep_ask {
		opened.ask, opened.askContext = r.ask, r.ask_context
	}
	*all.of(opened.handle) = opened
	handles.slots.Store(&all)
	r.answer(int64(opened.handle), int64(c.Rank()), int64(c.Size()))
}

func dropHandle(handle C.uintptr_t) {
	handles.Lock()
	defer handles.Unlock()
	if findComm(handle) != nil {
		all := slices.Clone(*handles.slots.Load())
		*all.of(handle) = comm{}
		handles.slots.Store(&all)
	}
}

func (r *request) answer(a, b, c int64) {
	r.results = [3]C.int64_t{C.int64_t(a), C.int64_t(b), C.int64_t(c)}
}
