package multihost

import (
	"runtime/debug"
	"unsafe"

	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/plan"
	"github.com/weftfabric/weft/internal/sysmem"
	"github.com/weftfabric/weft/internal/wait"
)

// helper runs the side of an exchange that stays on this host.
type helper struct {
	calls   chan plan.Call
	results chan error
}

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
		g.helper = &helper{make(chan plan.Call), make(chan error)}
		go g.help(g.helper)
	}
	g.local.CountWaitsIn(nil) // only one goroutine may time the Comm's waits
	defer g.local.CountWaitsIn(g.comm)
	g.helper.calls <- *near
	err = fault.ErrPanicked
	defer func() { // the helper uses the caller's buffers, so not even a panic leaves it behind
		if err != nil {
			g.Abort(err)
		}
		g.comm.BeginWait(g.ctx, wait.Clock())
		helperErr := <-g.helper.results
		g.comm.EndWait(wait.Clock())
		if p, ok := helperErr.(*fault.Panic); ok { //nolint:errorlint // a wrapped one is some other goroutine's
			panic(p.Value)
		}
		if err != nil || helperErr != nil {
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
		fault.Guard(func() error { return g.translate(g.local.Do(g.ctx, &call)) }, func(err error, _ bool) {
			if _, panicked := err.(*fault.Panic); panicked { //nolint:errorlint // as above
				g.Abort(fault.ErrPanicked)
			} else if err != nil {
				g.Abort(err)
			}
			h.results <- err
		})
	}
}
