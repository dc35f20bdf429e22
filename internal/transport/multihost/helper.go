package multihost

import (
	"errors"
	"runtime/debug"
	"unsafe"

	"github.com/weftfabric/weft/internal/plan"
	"github.com/weftfabric/weft/internal/sysmem"
	"github.com/weftfabric/weft/internal/wait"
)

// helper runs the side of an exchange that stays on this host.
type helper struct {
	calls   chan plan.Call
	results chan func() error // returns the side's error, or repeats its panic
}

var errPanicked = errors.New("the call panicked")

// exchangeBothWays runs a side on this host and one across hosts at once: either may be waiting for a rank that waits for the other.
func (g *group) exchangeBothWays(near, far *plan.Call) (err error) {
	if src := &g.call.Src; src.Len > 0 && src.Ptr == g.call.Dst.Ptr {
		width := g.call.Width
		saved, err := g.saveSource(src.Len * width)
		if err != nil {
			return err
		}
		plan.Buffer{Ptr: saved, Len: src.Len}.CopyFrom(*src, width, g.comm)
		near.Src.Ptr, far.Src.Ptr = saved, saved
	}
	if g.helper == nil {
		g.helper = &helper{make(chan plan.Call), make(chan func() error)}
		go g.help(g.helper)
	}
	g.local.CountWaitsIn(nil) // only one goroutine may time the Comm's waits
	defer g.local.CountWaitsIn(g.comm)
	g.helper.calls <- *near
	err = errPanicked
	defer func() { // the helper uses the caller's buffers, so not even a panic leaves it behind
		if err != nil {
			g.Abort(err)
		}
		g.comm.BeginWait(g.ctx, wait.Clock())
		result := <-g.helper.results
		g.comm.EndWait(wait.Clock())
		if helperErr := result(); err != nil || helperErr != nil {
			err = g.failure.Err()
		}
	}()
	return g.exchangeAcross(far)
}

// saveSource returns room for a copy of src, which is kept between calls only if it is small.
func (g *group) saveSource(bytes int) (unsafe.Pointer, error) {
	if bytes > g.tuning.Segment {
		return sysmem.Aligned(bytes)
	}
	err := g.reserve(&g.result, bytes)
	return g.result.memory, err
}

func (g *group) help(h *helper) {
	debug.SetPanicOnFault(true) // the caller may expect that of a mapped file
	for call := range h.calls {
		h.results <- g.helpWith(&call)
	}
}

func (g *group) helpWith(call *plan.Call) (result func() error) {
	defer func() {
		if value := recover(); value != nil {
			g.Abort(errPanicked)
			result = func() error { panic(value) }
		}
	}()
	err := g.translate(g.local.Do(g.ctx, call))
	if err == nil {
		return succeeded
	}
	g.Abort(err)
	return func() error { return err }
}

func succeeded() error { return nil }
