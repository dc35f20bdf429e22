package lnc

import (
	"bytes"
	"context"
	"sync/atomic"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/plan"
	"github.com/weftfabric/weft/internal/tile"
)

// A checked exchange is the plain one, with a notice from each core beside it. On one host the notices are on the board,
// where they cost nothing while they stay the same. Only what a notice cannot say takes a second exchange.

// notice is what a core says of the src of an exchange.
type notice struct {
	lo, hi int64  // the unwritten elements, if they are consecutive and of one origin
	origin uint64 // theirs; unread if they are not, and written if there are none
	flags  uint64
}

const (
	large           = 1 << iota // the core has integers whose sum may be in doubt; if neither has, none is
	holdsFiller                 // see pair.hasFiller
	partitionsAlike             // every partition has the first's origins, and the notice speaks of that one
)

type postedNotice [4]atomic.Uint64

func (c *checker) exchange(ctx context.Context, call *plan.Call, in tile.Instruction, src, dst *view) error {
	if c.busy.Swap(true) {
		return errBusy
	}
	defer c.busy.Store(false)
	integers, operands, flags := in == tile.SendRecvCompute && !src.typ.Float(), *src, uint64(0)
	if integers && call.Op == kernel.Add && src.exceeds(true) {
		if err := keep(&operands, dst); err != nil {
			return c.core.reject(in.String(), err)
		}
		flags = large
	}
	c.post(in, flags, call.To, src, dst)
	err := c.core.send(ctx, call, src, dst)
	if err == nil {
		err = c.hear(ctx, call.To, src.typ)
	}
	unwritten := c.sent.origin != uint64(written) || c.heard.origin != uint64(written)
	if err == nil && unwritten {
		err = c.exchangeOrigins(ctx, *call, src, dst)
	}
	if err == nil && integers {
		err = c.checkIntegers(ctx, call.Op, &operands, dst)
	}
	if err != nil {
		return c.failed(in, err)
	}
	if unwritten {
		c.refill(dst)
	}
	return nil
}

func (c *checker) post(in tile.Instruction, flags uint64, to int, src, dst *view) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sent = c.noticeOf(in, src)
	c.sent.flags |= flags
	if c.hasFiller {
		c.sent.flags |= holdsFiller
	}
	if src.ptr != dst.ptr {
		dst.setWritten() // for now, so that Row in another goroutine fills none of it
	}
	if to != c.me && c.board != nil {
		c.exchanges++
		c.mine().notices[c.exchanges%2].store(&c.sent)
	}
}

func (c *checker) hear(ctx context.Context, from int, t kernel.Type) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case from == c.me:
		c.heard = c.sent
	case c.board != nil:
		// The other core cannot use this place again before it has had this one's next exchange.
		c.heard = c.theirs().notices[c.exchanges%2].load()
	default:
		err = trade(ctx, c.core, t, &c.sent, &c.heard)
	}
	c.hasFiller = c.hasFiller || c.heard.flags&holdsFiller != 0
	return err
}

func (c *checker) noticeOf(in tile.Instruction, src *view) notice {
	if src.firstUnwritten() < 0 {
		return notice{origin: uint64(written), flags: partitionsAlike}
	}
	c.blame(&caller{function: in.String()}, src)
	s, part, n := src.memory.shadow, src.recorded(), notice{origin: uint64(unread)}
	if s.collapsed {
		n.flags = partitionsAlike
	}
	all := s.spanOf(part.ptr, part.len)
	if in := all.within(s.unwritten); part.dense {
		if origins := s.origins[in.lo:in.hi]; bytes.Equal(origins[1:], origins[:len(origins)-1]) {
			n.lo, n.hi, n.origin = int64(in.lo-all.lo), int64(in.hi-all.lo), uint64(origins[0])
		}
	}
	return n
}

// speakOfAll turns a notice of a first partition that is all unwritten into one of the whole src.
func (n *notice) speakOfAll(src *view) {
	if n.flags&partitionsAlike != 0 && n.lo == 0 && n.hi == int64(src.len/src.shape[0]) {
		n.hi, n.flags = int64(src.len), n.flags&^partitionsAlike
	}
}

// tells reports whether a notice gives the origins of a src: of its first partition, or of all.
func (n *notice) tells(ofFirst bool) bool {
	return n.origin == uint64(written) || n.origin != uint64(unread) && ofFirst == (n.flags&partitionsAlike != 0)
}

// exchangeOrigins gives dst the origins of what it was made from.
func (c *checker) exchangeOrigins(ctx context.Context, call plan.Call, src, dst *view) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	alike := c.sent.flags&c.heard.flags&partitionsAlike != 0
	if !alike {
		c.sent.speakOfAll(src)
		c.heard.speakOfAll(src)
	}
	part := dst.destination(alike)
	defer dst.follow(&part)
	if !c.sent.tells(alike) || !c.heard.tells(alike) {
		if call.Kind == plan.SendRecvReduce {
			call.Op = kernel.Min
		}
		from, to := src.sourceOrigins(alike), part.originView()
		defer part.mayBeUnwritten()
		return c.core.send(ctx, &call, &from, &to)
	}
	part.setRecordedWritten()
	lesser, greater := &c.heard, &c.sent
	if call.Kind == plan.SendRecvReduce {
		if lesser.origin > greater.origin {
			lesser, greater = greater, lesser
		}
		if greater.lo < lesser.lo || greater.hi > lesser.hi {
			part.setOrigin(span{int(greater.lo), int(greater.hi)}, origin(greater.origin))
		}
	}
	part.setOrigin(span{int(lesser.lo), int(lesser.hi)}, origin(lesser.origin))
	return nil
}

func (p *postedNotice) store(n *notice) {
	for i, word := range [...]uint64{uint64(n.lo), uint64(n.hi), n.origin, n.flags} {
		if p[i].Load() != word {
			engine.StoreRelease(&p[i], word)
		}
	}
}

func (p *postedNotice) load() notice {
	return notice{int64(p[0].Load()), int64(p[1].Load()), p[2].Load(), p[3].Load()}
}
