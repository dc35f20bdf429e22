// Package weft is fused exchange-and-reduce, and the usual collectives, for ranks on one host.
// Ranks are goroutines ([Run]) or processes ([Join], [JoinEnv]); channels are shared memory, and
// reductions run in SIMD kernels that read the channel, or the peer's memory, and write dst once.
//
// # What a call promises
//
// A nil error means the result is right. No collective returns nil unless all ranks agree on the call,
// element type, length, operation and root; otherwise all get [ErrMismatch]. An exchange checks its partners.
//
// A rank that exits, panics, is killed, is cancelled or rejects its own arguments gives the ranks that
// wait for it an error within a second. The context or [Options.Timeout] ends a wait for a frozen one.
// Any such error breaks the [Comm]: [Comm.Err] and every later call say why. So a server passes
// its worker's context, not a request's. After an error dst is unspecified. [Send] and [Recv] have rules of their own,
// by which messages go on after a poll or a lost rank.
//
// Calls block. Once a call has returned, no other rank touches its ordinary slices. A Comm allocates while it plans its
// first 64 different calls and while its channels grow, and a slice that is passed to a call moves to the heap.
// An uneven call allocates its result if dst lacks the capacity; one too large for memory is an error on all ranks.
//
// # Element types
//
// The calls that have an [Op] take any [Number]. The others, and [Alloc], take any type without pointers; one with them
// is an error. Ranks must agree on a type's layout, not on its name: a type defined from float32 matches float32.
//
// # Arithmetic
//
// All ranks of an all-reduce get the same bits. Operands are folded in rank order whatever the length or
// timing, so [ReduceScatter] followed by [AllGather] equals [AllReduce]. Narrow floats are summed in float32
// and rounded once. Package [reduce] has the rules for each type.
//
// dst may be exactly src; in a call that gathers or scatters, the short slice may be this rank's block of
// the long one. Any other overlap is an error. In an uneven call that holds for the result, however far it extends dst.
package weft
