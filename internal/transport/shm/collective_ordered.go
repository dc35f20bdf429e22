package shm

import (
	"context"
	"unsafe"

	"github.com/weftfabric/weft/internal/algorithm"
	"github.com/weftfabric/weft/internal/kernel"
)

// An ordered call is shared out as any reduction is. A rank takes each piece of its share through all ranks' operands,
// and gives each rank its result: direct, in its dst, and staged, in place of the operand in its cell.
//
// A fold may block, and a call that fails waits for the ranks that touch its buffers. So a fold reads a peer's own
// buffer only through a copy of one piece, and never runs during a touch.

// shareOf is where the ranks' operands and results are, for the share that begins at a byte of their buffers.
type shareOf struct {
	c      *collective
	direct *offered // nil if they are staged
	begin  int
	cell   int // where that byte is in each staging buffer
}

// touches reports whether a rank's operand and result are a peer's own buffers.
func (s *shareOf) touches(rank int) bool { return s.direct != nil && rank != s.c.rank }

// open returns a rank's operand and result at a byte, until close. The result is nil if the rank gets none.
func (s *shareOf) open(ctx context.Context, rank, at int) (src, dst unsafe.Pointer, err error) {
	c, receives := s.c, s.c.call.Sends(0, rank)
	switch {
	case rank == c.rank:
		return unsafe.Add(c.call.Src.Ptr, at), c.call.Dst.Part(at, 1, 1).Ptr, nil
	case s.direct == nil:
		if src = unsafe.Add(c.staging(rank, c.epoch), s.cell+at-s.begin); receives {
			dst = src
		}
		return src, dst, nil
	}
	if err := c.beginTouch(ctx, at); err != nil {
		return nil, nil, err
	}
	if src = s.direct.src(rank, at); receives {
		dst = s.direct.dst(rank, at)
	}
	return src, dst, s.direct.err
}

func (s *shareOf) close(ctx context.Context, rank int) error {
	if s.touches(rank) {
		return s.c.endTouch(ctx)
	}
	return nil
}

// accumulate does a share, up to its end.
func (c *collective) accumulate(ctx context.Context, s shareOf, end int) error {
	a, p := c.comm.Accumulator(), c.call.Plan
	piece := min(algorithm.PieceBytes(p), max(c.tuning.DirectChunk/p.Grain, 1)*p.Grain)
	do := s.fold
	if p.Kind.Scans() {
		do = s.scan
	}
	for at := s.begin; at < end; at += piece {
		if err := do(ctx, a, at, min(piece, end-at)); err != nil {
			return err
		}
	}
	return nil
}

func (s *shareOf) scan(ctx context.Context, a *algorithm.Accumulator, at, bytes int) error {
	p := s.c.call.Plan
	acc, _ := a.Room(p)
	for rank := range s.c.size {
		src, dst, err := s.open(ctx, rank, at)
		if err != nil {
			return err
		}
		a.Scan(p, rank, acc, src, dst, bytes/p.Width)
		if err := s.close(ctx, rank); err != nil {
			return err
		}
	}
	return s.progressed(ctx)
}

func (s *shareOf) fold(ctx context.Context, a *algorithm.Accumulator, at, bytes int) error {
	c := s.c
	acc, spare := a.Room(c.call.Plan)
	own, inPlace := c.call.Dst, c.call.Dst.Ptr == c.call.Src.Ptr
	stream := s.direct != nil && !inPlace && c.call.BlockBytes() > c.tuning.Stream
	if own.Len > 0 && !stream && (c.rank == 0 || !inPlace) {
		acc = unsafe.Add(own.Ptr, at)
	}
	for rank := range c.size {
		next, _, err := s.open(ctx, rank, at)
		switch {
		case err != nil:
			return err
		case rank == 0 && (next == acc || s.direct == nil && c.rank != 0):
			acc = next
		case rank == 0:
			kernel.Copy(acc, next, bytes)
		case s.touches(rank):
			kernel.Copy(spare, next, bytes)
			next = spare
		}
		if err := s.close(ctx, rank); err != nil {
			return err
		}
		if rank == 0 {
			continue
		}
		if err := a.Apply(acc, next, bytes); err != nil {
			return err
		}
		if err := s.progressed(ctx); err != nil {
			return err
		}
	}
	for rank := range c.size {
		_, dst, err := s.open(ctx, rank, at)
		if err != nil {
			return err
		}
		if dst != nil && dst != acc {
			store(dst, acc, bytes, stream)
		}
		if err := s.close(ctx, rank); err != nil {
			return err
		}
	}
	return nil
}

// progressed keeps the peers from timing out, however slow a fold is, and notices if the call must end.
func (s *shareOf) progressed(ctx context.Context) error {
	s.c.comm.ShowProgress()
	if s.c.header.failed.Load() != 0 || ctx.Err() != nil {
		return s.c.stopped(ctx, nil)
	}
	return nil
}
