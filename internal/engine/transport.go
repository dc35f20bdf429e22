// Package engine is what every weft.Comm is made of: the checks and state that
// all calls share, and the one seam, [Transport], behind which data moves.
package engine

import (
	"context"
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel"
)

// NoRank leaves out one side of an exchange.
const NoRank = -1

// Transport is one rank's end of a group. Shared memory, the emulator and MPI each fill it.
type Transport interface {
	// Bind gives the transport its Comm, and the transport whose Subgroup it is, or nil. It precedes every call.
	Bind(c *Comm, parent Transport)

	// Do runs one call whose arguments are valid, and checks it against the peers' signatures.
	// Calls never overlap, none follows an error, and none is purely local (a group of one, or
	// a rank that names itself). Once Do has returned, no peer touches the call's buffers.
	Do(ctx context.Context, call *Call) error

	// Specialises reports whether Do takes a kind of collective. The engine builds the rest
	// from what Do must always take: Barrier and the exchanges.
	Specialises(kind Kind) bool

	// Subgroup is collective: each rank passes the ranks of the group it is to be in, in their
	// new order, or nil to be in none, and then gets nil. The new group runs concurrently with
	// this one and may outlive it.
	Subgroup(ctx context.Context, members []int) (Transport, error)

	// Alloc returns zeroed memory aligned to a cache line, and Free takes it back.
	// Both may run while Do does.
	Alloc(bytes int) (unsafe.Pointer, error)
	Free(p unsafe.Pointer) error

	// Abort breaks the group, so that peers and a running Do return an error that gives the cause.
	// It follows every failed call, may come from any goroutine, and keeps the first cause.
	Abort(cause error)

	// Ended says why not all of the group's ranks will call again, or is nil: a failure, or a rank that has gone.
	// It may run while Do does, and changes nothing.
	Ended() error

	// Leave precedes Close, and follows the last call. If other ranks are why this one leaves,
	// after says so, and peers that miss it get that error.
	Leave(after error)

	// Close leaves the group. It is called once, after every other method has returned.
	Close() error
}

// SwapTransport is a Transport with a shortcut for small calls.
type SwapTransport interface {
	Transport
	Swapper() Swapper
}

// Swapper is that shortcut.
type Swapper interface {
	// Swap tries a call whose src and dst are n consecutive elements each, and which, if it is an exchange,
	// has peer on both sides. Only the operation and the overlap have been checked. Unless Swap reports that
	// it is done, the same call is checked in full and goes to Do, which takes up whatever Swap has begun.
	Swap(kind Kind, t kernel.Type, op kernel.Op, src, dst unsafe.Pointer, n, peer int, label *Label) (done bool)
}

// StridedTransport is a Transport whose exchanges accept buffers with Strides.
// Any other is given packed copies.
type StridedTransport interface {
	Transport
	AcceptsStrides()
}

// CommonTransport is a Transport whose two ranks can hold the same memory.
type CommonTransport interface {
	Transport
	// AllocCommon returns the memory that the peer's n-th AllocCommon returns too, without waiting
	// for the peer. The later of the two gets ErrMismatch if the signatures differ.
	AllocCommon(bytes int, what Signature) (unsafe.Pointer, error)
	// FreeCommon gives up this rank's hold; the memory goes when both have.
	FreeCommon(p unsafe.Pointer) error
}
