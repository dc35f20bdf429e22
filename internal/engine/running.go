package engine

import (
	"sync"
	"sync/atomic"
	"unsafe"
)

// Freed memory is reclaimed by epochs. It must outlast the calls that use it, on any Comm, and calls do not record
// what they use. But a call that began before an allocation cannot be using it. So freed memory waits only for the
// calls that began in its lifetime, and a call that blocks for ever holds no more than what was live when it began.

// Epoch orders allocations among calls.
type Epoch uint64

// runningCall is a call that stateAwaited has been set on, or a message that may be in such memory.
type runningCall struct {
	seen    Epoch // it began before this
	waiters []*callsWaiter
}

type callsWaiter struct {
	calls int // that have yet to end
	then  func()
}

var running = struct {
	sync.Mutex
	now      Epoch
	families map[*family]struct{}
	calls    map[*Comm]*runningCall
	messages map[*runningCall]struct{}
	unused   []*runningCall
}{families: map[*family]struct{}{}, calls: map[*Comm]*runningCall{}, messages: map[*runningCall]struct{}{}}

// reclaimable spans all such memory that the process has ever had. The Go heap is seldom within it.
var reclaimable struct{ start, end atomic.Uintptr }

func mayBeReclaimed(p unsafe.Pointer) bool {
	return uintptr(p) < reclaimable.end.Load() && uintptr(p) >= reclaimable.start.Load()
}

// watch has memory wait for the calls of this Comm and of all related to it.
func (c *Comm) watch() {
	running.Lock()
	defer running.Unlock()
	running.families[c.family] = struct{}{}
}

// unwatch undoes watch if this Comm was the last to close.
func (c *Comm) unwatch() {
	running.Lock()
	defer running.Unlock()
	for _, other := range c.family.open() {
		if other.state.Load()&(stateClosed|stateBusy) != stateClosed {
			return
		}
	}
	delete(running.families, c.family)
}

// NewEpoch returns one that follows the start of every running call. A transport takes it before it hands out this memory.
func NewEpoch(p unsafe.Pointer, bytes uintptr) Epoch {
	running.Lock()
	defer running.Unlock()
	if r := &reclaimable; r.end.Load() == 0 || uintptr(p) < r.start.Load() {
		r.start.Store(uintptr(p))
	}
	reclaimable.end.Store(max(reclaimable.end.Load(), uintptr(p)+bytes))
	return noteCalls()
}

func noteCalls() Epoch {
	running.now++
	for f := range running.families {
		for _, c := range f.open() {
			if running.calls[c] == nil && c.awaitCall() {
				running.calls[c] = &runningCall{seen: running.now}
			}
		}
	}
	return running.now
}

// awaitCall reports whether a call is running, which will then call callEnded.
func (c *Comm) awaitCall() bool {
	for state := c.state.Load(); state&stateBusy != 0; state = c.state.Load() {
		if c.state.CompareAndSwap(state, state|stateAwaited) {
			return true
		}
	}
	return false
}

// AfterCalls runs a function once the running calls that began after an epoch have ended:
// at once if there are none, and otherwise as the last of them returns.
func AfterCalls(since Epoch, then func()) {
	w := &callsWaiter{then: then}
	running.Lock()
	noteCalls()
	for _, call := range running.calls {
		w.await(call, since)
	}
	for call := range running.messages {
		w.await(call, since)
	}
	waits := w.calls > 0
	running.Unlock()
	if !waits {
		then()
	}
}

func (w *callsWaiter) await(call *runningCall, since Epoch) {
	if call.seen > since {
		w.calls++
		call.waiters = append(call.waiters, w)
	}
}

// callEnded follows a call during which stateAwaited was set. That bit keeps the next call out until now.
func (c *Comm) callEnded() {
	running.Lock()
	call := running.calls[c]
	delete(running.calls, c)
	c.state.And(^stateAwaited)
	call.endAndUnlock()
}

// beginMessage records a Send or Recv, of which a Comm may have any number. They are seen from their start.
func beginMessage() *runningCall {
	running.Lock()
	defer running.Unlock()
	if len(running.unused) == 0 {
		running.unused = append(running.unused, new(runningCall))
	}
	last := len(running.unused) - 1
	call := running.unused[last]
	call.seen, running.unused, running.messages[call] = running.now+1, running.unused[:last], struct{}{}
	return call
}

func (call *runningCall) endMessage() {
	running.Lock()
	delete(running.messages, call)
	running.unused = append(running.unused, call)
	call.endAndUnlock()
}

// endAndUnlock runs the functions that waited for this call last.
func (call *runningCall) endAndUnlock() {
	var due []func()
	for _, w := range call.waiters {
		if w.calls--; w.calls == 0 {
			due = append(due, w.then)
		}
	}
	call.waiters = nil
	running.Unlock()
	for _, then := range due {
		then()
	}
}
