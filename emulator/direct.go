package emulator

import (
	"context"
	"fmt"

	"github.com/weftfabric/weft/internal/plan"
	"github.com/weftfabric/weft/internal/sysmem"
)

// The calls here send each byte along the route from its source to its destination.

// exchange sends all of src before it receives. A partner may take the two sides
// in separate calls, in either order, and dst may be src.
func (m *member) exchange(ctx context.Context, call *plan.Bound) error {
	src, dst := bytesOf(call.Src, call.Width), bytesOf(call.Dst, call.Width)
	var to peer
	for _, rank := range [...]int{call.From, call.To} {
		if rank == plan.NoRank {
			continue
		}
		var err error
		if to, err = m.peer(rank); err != nil {
			return err
		}
	}
	sent := src
	if call.To == plan.NoRank {
		sent = nil
	}
	if err := sysmem.CheckHeap(int64(len(sent))); err != nil {
		return fmt.Errorf("holding src in flight: %w", err)
	}
	if err := m.offer(ctx, call); err != nil {
		return err
	}
	for s := range spans(len(sent), m.packetBytes) {
		if err := m.interrupted(ctx); err != nil {
			return err
		}
		m.deliver(to, sent[s.lo:s.hi])
		m.comm.Moved()
	}
	if err := m.awaitPartners(ctx); err != nil {
		return err
	}
	for s := range spans(len(dst), m.packetBytes) {
		var err error
		if call.Kind.Reduces() {
			err = m.receiveReduced(ctx, call.From, reduction{call.Type, call.Op}, dst[s.lo:s.hi], src[s.lo:s.hi])
		} else {
			err = m.receiveInto(ctx, call.From, dst[s.lo:s.hi])
		}
		if err != nil {
			return err
		}
		m.comm.Moved()
	}
	return nil
}

// allToAll pairs the ranks off afresh in each round, and has each pair swap blocks, which also works in place.
func (m *member) allToAll(ctx context.Context, call *plan.Bound) error {
	size, width := len(m.members), call.Width
	for round := range size {
		to, err := m.peer((round - m.rank + size) % size)
		if err != nil {
			return err
		}
		src, dst := bytesOf(call.Outgoing(m.rank, to.rank), width), bytesOf(call.Incoming(m.rank, to.rank), width)
		if to.rank == m.rank {
			copy(dst, src)
			continue
		}
		for s := range spans(len(src), m.packetBytes) {
			if err := m.step(ctx); err != nil {
				return err
			}
			if err := m.send(ctx, to, src[s.lo:s.hi]); err != nil {
				return err
			}
			if err := m.receiveInto(ctx, to.rank, dst[s.lo:s.hi]); err != nil {
				return err
			}
		}
	}
	return nil
}
