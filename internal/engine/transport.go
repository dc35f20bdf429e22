// Package engine is what every weft.Comm is made of: the checks and state that
// all calls share, and the one seam, [Transport], behind which data moves.
package engine

import (
	"context"
	"unsafe"

	"github.com/weftfabric/weft/internal/message"
	"github.com/weftfabric/weft/internal/plan"
)

// Transport is one rank's end of a group. Shared memory, the emulator and MPI each fill it.
type Transport interface {
	// Bind gives the transport its Comm, and the transport whose Subgroup it is, or nil. It precedes every call.
	Bind(c *Comm, parent Transport)

	// Offers lists its algorithms, best first. They must cover the exchanges, Barrier and Split:
	// package algorithm builds any other call from those.
	Offers() []plan.Offer

	// Run runs a plan by one of those algorithms, and checks it against the peers' signatures. Calls never overlap,
	// and none follows an error. Once Run has returned nil, no peer touches the call's buffers.
	plan.Runner

	// NewWire returns the rank's channels for messages. It is called at most once, from any goroutine, when they are first needed.
	NewWire() message.Wire

	// DropMessages gives up the memory of the messages that the rank has been sent, now or later, since it is broken or closed.
	// It may be repeated, and precedes Close. Only the Wire's Prepare, Wake and Close may follow.
	DropMessages()

	// Subgroup is collective: each rank passes the ranks of the group it is to be in, in their
	// new order, or nil to be in none, and then gets nil. The new group runs concurrently with
	// this one and may outlive it.
	Subgroup(ctx context.Context, members []int) (Transport, error)

	// Alloc returns zeroed memory aligned to a cache line, and Free takes it back.
	// Both may run while Run does, so freed memory waits for [AfterCalls].
	Alloc(bytes int) (unsafe.Pointer, error)
	Free(p unsafe.Pointer) error

	// Abort breaks the group, so that peers and a running Run return an error that gives the cause.
	// It follows every failed call, may come from any goroutine, and keeps the first cause.
	Abort(cause error)

	// Reclaim follows Abort, on the goroutine of a call that has failed or panicked.
	// Once it has returned, no peer changes the call's buffers.
	Reclaim()

	// Ended says why not all of the group's ranks will call again, or is nil: a failure, or a rank that has gone.
	// It may run while Run does, and changes nothing.
	Ended() error

	// Leave precedes Close, and follows the last call. If other ranks are why this one leaves,
	// after says so, and peers that miss it get that error.
	Leave(after error)

	// Close leaves the group. It is called once, after every other method has returned.
	// Only Free and FreeCommon may follow, and only while a group related by Subgroup is open.
	Close() error
}

// CommonTransport is a Transport whose two ranks can hold the same memory.
type CommonTransport interface {
	Transport
	// AllocCommon returns the memory that the peer's n-th AllocCommon returns too, without waiting
	// for the peer. The later of the two gets ErrMismatch if the signatures differ. The memory is zeros,
	// or what prepare, if not nil, made of them on one of the ranks before either got it.
	AllocCommon(bytes int, what plan.Signature, prepare func(unsafe.Pointer)) (unsafe.Pointer, error)
	// FreeCommon gives up this rank's hold; the memory goes when both have.
	FreeCommon(p unsafe.Pointer) error
}

// LastingTransport is a Transport whose memory can outlive it. That of a Comm from Join is one.
type LastingTransport interface {
	// AllocLasting is Alloc for memory that keeps its contents until free, which is called once, whatever has closed by then.
	AllocLasting(bytes int) (p unsafe.Pointer, free func(), err error)
}
