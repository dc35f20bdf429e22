//go:build libweft_comm && linux

package main

// #include "request.h"
import "C"

import (
	"maps"
	"os"
	"sync"
	"sync/atomic"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/fault"
)

// comm is what a handle stands for.
type comm struct {
	*engine.Comm
	ask, askContext C.uintptr_t // as in a request
}

// firstHandle is far from small numbers and from addresses, which a caller might pass by mistake.
const firstHandle = C.uintptr_t(^uintptr(0) / 3 * 2)

var handles struct {
	sync.Mutex // among writers
	made       atomic.Uintptr
	open       atomic.Pointer[map[C.uintptr_t]comm] // replaced, never changed
}

func init() { handles.open.Store(&map[C.uintptr_t]comm{}) }

var errClosed = fault.Matching(os.ErrClosed, "weft: the Comm is closed")

func findComm(handle C.uintptr_t) (comm, error) {
	switch c, ok := (*handles.open.Load())[handle]; {
	case ok:
		return c, nil
	case uintptr(handle-firstHandle) < handles.made.Load():
		return c, errClosed
	default:
		return c, refusal("weft: %#x is no handle from a join or a split", uintptr(handle))
	}
}

func changeHandles(change func(open map[C.uintptr_t]comm)) {
	handles.Lock()
	defer handles.Unlock()
	open := maps.Clone(*handles.open.Load())
	change(open)
	handles.open.Store(&open)
}

// open gives the request a handle for the Comm.
func (r *request) open(c *engine.Comm) {
	handle := firstHandle + C.uintptr_t(handles.made.Add(1)-1)
	opened := comm{Comm: c}
	if r.keep_ask {
		opened.ask, opened.askContext = r.ask, r.ask_context
	}
	changeHandles(func(open map[C.uintptr_t]comm) { open[handle] = opened })
	r.answer(int64(handle), int64(c.Rank()), int64(c.Size()))
}

func (r *request) answer(a, b, c int64) {
	r.results = [3]C.int64_t{C.int64_t(a), C.int64_t(b), C.int64_t(c)}
}
