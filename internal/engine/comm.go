package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel"
)

// Bits of Comm.state. A call may start only when it is exactly stateOpen.
const (
	stateOpen uint32 = 1 << iota
	stateBusy
	stateBroken
	stateClosed
)

// Comm is one rank's handle on a group. Package weft gives it its public face.
type Comm struct {
	_          [64]byte // Comms of different ranks are neighbours on the heap
	state      atomic.Uint32
	rank, size int
	transport  Transport
	swapper    Swapper // nil if the transport has none
	strided    bool
	generic    [NumKinds]bool
	call, part Call   // the running call, and a step of its generic form; kept here so that they are not allocated
	scratch    []byte // packed copies of strided buffers, or the generic form's operands
	operands   []unsafe.Pointer
	family     *family

	cause     atomic.Pointer[error]
	idle      chan struct{} // closed by the call that Close interrupted, when it has returned
	memory    sync.RWMutex  // keeps Close from overtaking Alloc and Free
	closeOnce sync.Once
	_         [64]byte
}

// New makes the Comm of one rank of a transport's group.
func New(transport Transport, rank, size int) *Comm {
	return newComm(transport, rank, size, &family{})
}

func newComm(transport Transport, rank, size int, f *family) *Comm {
	c := &Comm{rank: rank, size: size, transport: transport, family: f, idle: make(chan struct{})}
	_, c.strided = transport.(StridedTransport)
	c.ForceGeneric(false)
	c.state.Store(stateOpen)
	f.add(c)
	return c
}

// Rank is NoRank for a nil Comm.
func (c *Comm) Rank() int {
	if c == nil {
		return NoRank
	}
	return c.rank
}

// Size is zero for a nil Comm.
func (c *Comm) Size() int {
	if c == nil {
		return 0
	}
	return c.size
}

// Err says why the Comm takes no more calls, or is nil.
func (c *Comm) Err() error {
	if c == nil || c.transport == nil {
		return fmt.Errorf("weft: %w", errNoComm)
	}
	if cause := c.cause.Load(); cause != nil {
		return *cause
	}
	if c.state.Load()&stateClosed != 0 {
		return fmt.Errorf("weft: %w", errClosed)
	}
	return nil
}

// Do checks and runs one call. Any error but a second concurrent call breaks the Comm.
func (c *Comm) Do(ctx context.Context, call *Call) error {
	if !c.enter() {
		return c.refusal()
	}
	return c.finish(ctx, call)
}

// DoSlices is Do for a call with no root, strides or label, at the least cost: a small exchange
// takes about as long as copying a Call and walking through every check would.
func (c *Comm) DoSlices(ctx context.Context, kind Kind, t kernel.Type, op kernel.Op, src, dst unsafe.Pointer, srcLen, dstLen, to, from int) error {
	if !c.enter() {
		return c.refusal()
	}
	bytes, gap := uintptr(srcLen*t.Size()), uintptr(src)-uintptr(dst)
	if to == from && srcLen == dstLen && (gap == 0 || gap >= bytes && -gap >= bytes) &&
		c.maySwap(ctx, op) && c.swapper.Swap(kind, t, op, src, dst, srcLen, to, nil) {
		c.leave()
		return nil
	}
	return c.finish(ctx, &Call{Kind: kind, Type: t, Op: op, To: to, From: from, Src: Buffer{Ptr: src, Len: srcLen}, Dst: Buffer{Ptr: dst, Len: dstLen}})
}

// DoLabelled is DoSlices for a labelled SendRecvReduce with one partner, whose buffers are the same or apart.
func (c *Comm) DoLabelled(ctx context.Context, t kernel.Type, op kernel.Op, src, dst unsafe.Pointer, n, peer int, label *Label) error {
	if !c.enter() {
		return c.refusal()
	}
	if c.maySwap(ctx, op) && c.swapper.Swap(SendRecvReduce, t, op, src, dst, n, peer, label) {
		c.leave()
		return nil
	}
	return c.finish(ctx, &Call{
		Kind: SendRecvReduce, Type: t, Op: op, To: peer, From: peer, Src: Buffer{Ptr: src, Len: n}, Dst: Buffer{Ptr: dst, Len: n}, Label: label,
	})
}

func (c *Comm) maySwap(ctx context.Context, op kernel.Op) bool {
	return c.swapper != nil && op.Valid() && ctx != nil && ctx.Err() == nil
}

// finish runs a call that has entered, and leaves.
func (c *Comm) finish(ctx context.Context, call *Call) error {
	c.call = *call
	err := c.run(ctx)
	c.call.Src.Ptr, c.call.Dst.Ptr = nil, nil
	if err != nil {
		err = c.fail(fmt.Errorf("weft: %v: %w", call.Kind, err), err)
	}
	c.leave()
	return err
}

// Reject breaks the Comm because its caller found its own arguments wrong, so that peers do not wait.
// It returns the error to give the user.
func (c *Comm) Reject(err error) error {
	if !c.enter() {
		return c.refusal()
	}
	defer c.leave()
	return c.fail(err, err)
}

// Abort is [Transport.Abort], for a transport that is built on this Comm.
func (c *Comm) Abort(cause error) { c.transport.Abort(cause) }

var errNilContext = errors.New("the context is nil")

func (c *Comm) run(ctx context.Context) error {
	call := &c.call
	if ctx == nil {
		return errNilContext
	}
	if err := call.check(c.rank, c.size); err != nil {
		return err
	}
	if c.size == 1 || call.Kind.Exchange() && call.To == call.From && (call.To == c.rank || call.To == NoRank) {
		return c.runAlone(ctx)
	}
	if !c.strided && (call.Src.Strides != nil || call.Dst.Strides != nil) {
		return c.runPacked(ctx)
	}
	if c.generic[call.Kind] {
		return c.runGeneric(ctx)
	}
	return c.transport.Do(ctx, call)
}

func (c *Comm) enter() bool {
	return c != nil && c.state.CompareAndSwap(stateOpen, stateOpen|stateBusy)
}

func (c *Comm) leave() {
	if c.state.Add(^(stateBusy-1))&stateClosed != 0 {
		close(c.idle)
	}
}

func (c *Comm) refusal() error {
	if err := c.Err(); err != nil {
		return err
	}
	return fmt.Errorf("weft: %w", errBusy)
}

// fail keeps err for later calls, and tells the peers its cause.
func (c *Comm) fail(err, cause error) error {
	c.cause.Store(&err)
	c.state.Or(stateBroken)
	c.transport.Abort(cause)
	return err
}

// Close leaves the group, first ending a running call. Only the first Close does anything.
func (c *Comm) Close() error {
	if c == nil || c.transport == nil {
		return nil
	}
	var err error
	c.closeOnce.Do(func() {
		if c.state.Or(stateClosed)&stateBusy != 0 {
			c.transport.Abort(errClosed)
			<-c.idle
		}
		c.memory.Lock()
		defer c.memory.Unlock()
		err = c.transport.Close()
		c.family.remove(c)
	})
	return err
}
