package multihost

import (
	"cmp"
	"errors"
	"unsafe"

	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/plan"
)

// onHost makes a call among the ranks of this host.
func (g *group) onHost(call *plan.Call) error {
	err := g.local.Do(g.ctx, call)
	g.comm.Moved()
	return g.translate(err)
}

func rawBytes(p unsafe.Pointer, bytes int) plan.Buffer { return plan.Buffer{Ptr: p, Len: bytes} }

func (g *group) hostBarrier() error { return g.onHost(&plan.Call{Kind: plan.Barrier}) }

func (g *group) hostBroadcast(p unsafe.Pointer, bytes, root int) error {
	buf := rawBytes(p, bytes)
	return g.onHost(&plan.Call{Kind: plan.Broadcast, Type: kernel.Uint8, Root: root, Src: buf, Dst: buf})
}

// hostMove copies from one of the host's ranks to another, or to itself. The others skip it.
func (g *group) hostMove(to int, dst unsafe.Pointer, from int, src unsafe.Pointer, bytes int) error {
	call := plan.Call{Kind: plan.SendRecv, Type: kernel.Uint8, To: plan.NoRank, From: plan.NoRank}
	if g.me.local == from {
		call.To, call.Src = to, rawBytes(src, bytes)
	}
	if g.me.local == to {
		call.From, call.Dst = from, rawBytes(dst, bytes)
	}
	if call.To == plan.NoRank && call.From == plan.NoRank {
		return nil
	}
	return g.onHost(&call)
}

// hostGather lays each rank's bytes side by side at an offset of the leader's buffer.
func (g *group) hostGather(all *staging, offset int, mine unsafe.Pointer, bytes int) error {
	for local := range g.home.ranks {
		var dst unsafe.Pointer
		if g.leads() {
			dst = all.at(offset + local*bytes)
		}
		if err := g.hostMove(0, dst, local, mine, bytes); err != nil {
			return err
		}
	}
	return nil
}

// hostScatter is the inverse of hostGather.
func (g *group) hostScatter(mine unsafe.Pointer, all *staging, bytes int) error {
	for local := range g.home.ranks {
		var src unsafe.Pointer
		if g.leads() {
			src = all.at(local * bytes)
		}
		if err := g.hostMove(local, mine, 0, src, bytes); err != nil {
			return err
		}
	}
	return nil
}

// translate turns an error of the host's Comm, which numbers ranks its own way, into one of this group.
func (g *group) translate(err error) error {
	if err == nil {
		return nil
	}
	if own := g.failure.Err(); own != nil {
		return own
	}
	local, ok := errors.AsType[*fault.Fault](err)
	if !ok {
		return bare(err)
	}
	f := local.Renumber(g.home.ranks)
	if f.Cause == fault.CauseDeadlock && len(g.hosts) > 1 {
		f.Text = ", counting partners on their host only"
	}
	return f
}

// bare drops the words that the host's Comm puts before an error, since this group's Comm adds its own.
func bare(err error) error { return cmp.Or(errors.Unwrap(err), err) }
