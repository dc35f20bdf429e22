package lnc

import (
	"context"
	"errors"
	"fmt"
	"unsafe"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/plan"
	"github.com/weftfabric/weft/internal/tile"
)

// SendRecvCompute is NKI's sendrecv_compute. It sends src to core sendTo, and sets dst to op(src, received),
// element by element, with what core recvFrom sends. A core that names itself reduces src with src.
// op is Add, Max or Min, as in NKI.
//
// Both tiles are in SBUF or both in PrivateHBM, and they have one shape, though their strides may differ.
// dst may be exactly src, and must otherwise share no element with it.
// The other core must pass the same type, shape, space and op.
//
// Integers are exact, and Add wraps. AWS does not say what the chip does, which probably goes through float32
// and saturates, so unless [Options.Unchecked] is set it is an error if the two ways differ.
func SendRecvCompute[T weft.Element](ctx context.Context, core *Core, src, dst Tile[T], sendTo, recvFrom int, op weft.Op) error {
	s, d := &src.view, &dst.view
	// Two whole tiles of one class meet every rule about tiles, and a small exchange has no time to go through them.
	if c := s.class; c != nil && c == d.class && c.core == core && sendTo == c.peer && recvFrom == c.peer && op <= weft.Min &&
		!s.memory.freed.Load() && !d.memory.freed.Load() {
		return core.comm.Do(ctx, &plan.Call{
			Kind: plan.SendRecvReduce, Type: s.typ, Op: kernel.Op(op), To: sendTo, From: recvFrom, Label: &c.label,
			Src: plan.Buffer{Ptr: s.ptr, Len: s.len}, Dst: plan.Buffer{Ptr: d.ptr, Len: s.len},
		})
	}
	call := plan.Call{Kind: plan.SendRecvReduce, Op: kernel.Op(op), To: sendTo, From: recvFrom}
	if err := core.checkExchange(&call, s, d); err != nil {
		return core.reject("SendRecvCompute", err)
	}
	return core.exchange(ctx, &call, tile.SendRecvCompute, 0, s, d)
}

// class is shared by a core's whole tiles of one shape and space, if SendRecvCompute accepts them.
type class struct {
	core  *Core
	peer  int
	label plan.Label
}

// mostClasses bounds what a core remembers. Forgetting a class only sends some exchanges through the full checks.
const mostClasses = 1024

func (core *Core) classOf(v *view) *class {
	if space := v.memory.space; core.check != nil || core.NumPrograms() == 1 || space != SBUF && space != PrivateHBM {
		return nil
	}
	var label plan.Label
	core.describe(v, &label, tile.SendRecvCompute, 0)
	core.memory.Lock()
	defer core.memory.Unlock()
	if core.classes[label] == nil {
		if core.classes == nil || len(core.classes) == mostClasses {
			core.classes = map[plan.Label]*class{}
		}
		core.classes[label] = &class{core, 1 - core.ProgramID(), label}
	}
	return core.classes[label]
}

// describe fills in what the other core must agree on.
func (core *Core) describe(v *view, label *plan.Label, in tile.Instruction, pipe int) {
	(*tile.Label)(label).Set(in, uint8(v.memory.space), v.axes, &v.shape, pipe, core.opts.Unchecked)
}

// SendRecv is NKI's sendrecv. It sends src to core sendTo and receives core recvFrom's into dst, under the rules
// of [SendRecvCompute], but in SBUF only. pipe is a tag, zero or more, on which the cores must agree; the call blocks.
func SendRecv[T weft.Element](ctx context.Context, core *Core, src, dst Tile[T], sendTo, recvFrom, pipe int) error {
	call := plan.Call{Kind: plan.SendRecv, To: sendTo, From: recvFrom}
	err := core.checkExchange(&call, &src.view, &dst.view)
	if err == nil && pipe < 0 {
		err = fmt.Errorf("pipe %d is negative", pipe)
	}
	if err != nil {
		return core.reject("SendRecv", err)
	}
	return core.exchange(ctx, &call, tile.SendRecv, pipe, &src.view, &dst.view)
}

var (
	errOneCore = errors.New("it needs an LNC degree above 1, and this core is alone")
	errBusy    = errors.New("lnc: the Core is in another exchange or barrier: it takes one at a time")
)

// reject breaks the Comm, so that the other core does not wait.
func (core *Core) reject(function string, err error) error {
	err = core.named(function, err)
	if core.missing() {
		return err
	}
	// Even if the other core's rejection came first, this core's own mistake is the one to show.
	if told := core.comm.Reject(err); errors.Is(told, err) {
		return told
	}
	return err
}

func (core *Core) checkExchange(call *plan.Call, src, dst *view) error {
	if err := core.holds("src", src); err != nil {
		return err
	}
	if err := core.holds("dst", dst); err != nil {
		return err
	}
	from, to := src.memory.space, dst.memory.space
	switch {
	case core.NumPrograms() == 1:
		return errOneCore
	case uint(call.To) > 1:
		return fmt.Errorf("cannot send to rank %d: ranks are 0 or 1", call.To)
	case uint(call.From) > 1:
		return fmt.Errorf("cannot receive from rank %d: ranks are 0 or 1", call.From)
	case call.To != call.From:
		return fmt.Errorf("sending to rank %d and receiving from rank %d can match nothing: name the same core twice", call.To, call.From)
	case call.Op > kernel.Min:
		return refuseOp(call.Op, "Add, Max or Min")
	case from == SBUF && to == SBUF:
	case call.Kind == plan.SendRecv:
		return fmt.Errorf("src is in %v and dst in %v: both must be in SBUF", from, to)
	case from == PSUM || to == PSUM:
		return fmt.Errorf("src is in %v and dst in %v: PSUM cannot be exchanged", from, to)
	case from == SharedHBM || to == SharedHBM:
		return fmt.Errorf("src is in %v and dst in %v: shared HBM cannot be exchanged", from, to)
	case from != to:
		return fmt.Errorf("src is in %v and dst in %v: spaces cannot be mixed", from, to)
	}
	if src.shape != dst.shape {
		if err := src.pairsWith("src", dst, "dst"); err != nil {
			return err
		}
		return fmt.Errorf("shapes differ: src is %v and dst is %v; Reshape gives one the other's layout", src.String(), dst.String())
	}
	if src.memory != dst.memory {
		return nil
	}
	return dst.clearOf("src", src)
}

func (core *Core) exchange(ctx context.Context, call *plan.Call, in tile.Instruction, pipe int, src, dst *view) (err error) {
	if core.exchanging.Swap(true) {
		return errBusy
	}
	core.describe(src, &core.label, in, pipe)
	if core.check != nil {
		err = core.check.exchange(ctx, call, in, src, dst)
	} else {
		err = core.send(ctx, call, src, dst)
	}
	core.exchanging.Store(false)
	return err
}

// send runs a call on two views, under the core's label.
func (core *Core) send(ctx context.Context, call *plan.Call, src, dst *view) error {
	call.Type, call.Label = src.typ, &core.label
	src.asBuffer(&call.Src, &core.srcStrides)
	dst.asBuffer(&call.Dst, &core.dstStrides)
	return core.comm.Do(ctx, call)
}

// trade swaps a record of the package's own with the other core, under the core's label. t only words a mismatch.
func trade[R identity | notice](ctx context.Context, core *Core, t kernel.Type, mine, theirs *R) error {
	peer, n := 1-core.ProgramID(), int(unsafe.Sizeof(*mine))/t.Size()
	return core.comm.Do(ctx, &plan.Call{
		Kind: plan.SendRecv, Type: t, To: peer, From: peer, Label: &core.label,
		Src: plan.Buffer{Ptr: unsafe.Pointer(mine), Len: n},
		Dst: plan.Buffer{Ptr: unsafe.Pointer(theirs), Len: n},
	})
}

func (v *view) asBuffer(b *plan.Buffer, strides *plan.Strides) {
	b.Ptr, b.Len = v.ptr, v.len
	if !v.dense {
		*strides = v.strides()
		b.Strides = strides
	}
}
