package shm

import (
	"context"
	"math/bits"
	"unsafe"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/plan"
)

// Every exchange, and every collective of two ranks, has the same handshake. Each rank writes a post, reads its
// partners' and checks them, and acknowledges when it has finished with them. The data goes one of three ways:
//
//	inline  in the post's own cache line
//	ring    through the sender's ring, a chunk at a time
//	direct  between the ranks' own buffers, whose addresses are in the posts (exchange_direct.go)
//
// The sender chooses, and says so in its post's locator. If all the data is there once two posts have crossed,
// Run is the whole call. Otherwise it goes on as a transfer (transfer.go).

// Run is engine.Transport's.
func (e *endpoint) Run(ctx context.Context, p *plan.Plan, src, dst unsafe.Pointer) error {
	x := &e.exchanger
	if e.header.failed.Load() != 0 || ctx.Err() != nil {
		return e.stopped(ctx, nil)
	}
	if p.Partner != x.inStep {
		if p.Partner == plan.NoRank {
			return e.outcome(e.collective.run(ctx, p, src, dst))
		}
		if err := x.changePartners(ctx, p); err != nil {
			return err
		}
	}

	x.posted++
	mine := &e.me.posts[x.posted%postCount]
	if p.Labelled && mine.label != p.Label { // an unchanged label stays in the partner's cache
		mine.label = p.Label
	}
	var out outgoing
	if p.Algorithms[0] == plan.Inline {
		copyShort(mine.inline(), unsafe.Add(src, p.SendAt), p.SendBytes)
	} else if err := x.prepare(ctx, p, src, dst, mine, &out); err != nil {
		return e.outcome(err)
	}
	to, from := &x.links[p.To+1], &x.links[p.From+1]
	to.send += to.step
	from.recv += from.step
	sequence, acks := sequenceOf(to.send, from.recv), to.ackSent+from.ackReceived
	mine.head = p.Head
	engine.StoreRelease(&mine.sequence, sequence)
	x.last, x.acksDue = partners{p.To, p.From}, x.acksDue+acks
	if out.flags != 0 || p.Partner == plan.TwoPartners {
		return e.outcome(x.transfer(ctx, p, src, dst, &out))
	}
	if p.Keeps && unsafe.Add(dst, p.KeepAt) != unsafe.Add(src, p.OwnAt) { // while the post travels
		copyShort(unsafe.Add(dst, p.KeepAt), unsafe.Add(src, p.OwnAt), p.BlockBytes())
	}

	// A partner's post that has the same sides the other way round is all that this call waits for.
	partner, counterpart := &e.members[p.Partner], bits.RotateLeft64(sequence, 32)
	theirs := &partner.posts[x.nextPost%postCount]
	// These polls give no spin-loop hint, since a partner in step is less than one hint away.
	for polls := e.wait.Spins(); theirs.sequence.Load() != counterpart; polls-- {
		if polls <= 0 {
			var err error
			if theirs, err = x.awaitCounterpart(ctx, p); err != nil {
				return err
			} else if theirs == nil {
				return e.outcome(x.transfer(ctx, p, src, dst, &out))
			}
			break
		}
	}
	if !theirs.head.Mirrors(&p.Head) || p.Labelled && theirs.label != p.Label || p.RecvBytes > inlineBytes && theirs.locator.flags != 0 {
		return e.outcome(x.transfer(ctx, p, src, dst, &out))
	}
	data := theirs.inline()
	if p.RecvBytes > inlineBytes {
		if data = x.ring.whole(p.Partner, theirs.locator.start, p.RecvBytes); data == nil {
			return fault.ErrCorrupt
		}
	}
	x.nextPost, x.inStep, x.ring.freed = x.nextPost+1, p.Partner, max(x.ring.freed, out.start)
	switch in, own := unsafe.Add(dst, p.RecvAt), unsafe.Add(src, p.OwnAt); {
	case p.Reduce == nil:
		copyShort(in, data, p.RecvBytes)
	case p.PeerFirst:
		p.Reduce(in, data, own, p.RecvLen)
	default:
		p.Reduce(in, own, data, p.RecvLen)
	}
	partner.acks.Add(bits.RotateLeft64(acks, 32)) // what this rank received, the partner sent
	if partner.sleeping.Load() != 0 {
		e.wake(p.Partner)
	}
	return nil
}

// copyShort copies at most a chunk.
func copyShort(dst, src unsafe.Pointer, bytes int) {
	copy(unsafe.Slice((*byte)(dst), uint32(bytes)), unsafe.Slice((*byte)(src), uint32(bytes)))
}

// outcome takes a call's buffers back from the peers. The engine would do so later, when they may be garbage.
func (e *endpoint) outcome(err error) error {
	if err != nil {
		e.Abort(err)
		e.Reclaim()
	}
	e.revoke()
	return err
}

// outgoing is how far a rank's own message has come.
type outgoing struct {
	start, flags uint64 // as in its locator, which a peer could overwrite
	unsent       int    // elements
}

// prepare fills in the locator of a post that is not inline, and starts the message.
func (x *exchanger) prepare(ctx context.Context, p *plan.Plan, src, dst unsafe.Pointer, mine *post, out *outgoing) error {
	condition := x.condition()
	algorithm, l := p.Algorithms[condition], locator{start: x.ring.startFor(p.SendBytes)}
	if algorithm != plan.Ring {
		if algorithm = x.offer(algorithm, p, src, dst, &l); algorithm == plan.DirectLend {
			if err := x.serveIfLent(ctx, p, src, dst, &l); err != nil {
				return err
			}
		}
	}
	x.comm.Ran(plan.Ring) // unless the transfer turns out to be direct
	x.ring.countTraffic(max(p.SendBytes, p.RecvBytes), p.SendBytes)
	*out = outgoing{l.start, l.flags, p.SendLen}
	send := plan.Buffer{Ptr: unsafe.Add(src, p.SendAt), Len: p.SendLen, Strides: p.SrcStrides}
	if p.Strided() {
		out.flags |= chunked
	}
	if algorithm == plan.Ring && p.SendBytes <= inlineBytes {
		mine.locator.flags, out.start, out.unsent = 0, x.ring.written, 0 // a partner that lends looks at the flags
		send.Pack(mine.inline(), 0, p.SendLen, p.Width)
		return nil
	}
	if condition <= plan.Far && x.ring.probeDue(p.SendBytes) && algorithm != plan.DirectLend {
		out.flags |= probed
	}
	if algorithm == plan.Ring {
		if p.RecvLen == 0 && x.tuning.goesFine(p.SendBytes) { // a receiver with nothing else to do starts sooner
			out.flags |= fineChunks
		}
		if wrote := x.ring.writeChunk(&send, p.Width, out, nil); !wrote {
			out.flags |= unwritten
		} else if out.unsent > 0 {
			out.flags |= chunked
		}
	}
	l.flags = out.flags
	mine.locator = l
	return nil
}

// condition says which of a plan's algorithms to take.
func (x *exchanger) condition() plan.Condition {
	switch {
	case x.ring.notWorthGrowing():
		return plan.NoRing
	case x.sameHeap && x.wait.Spins() == 0:
		return plan.SameCPU
	case x.ring.far:
		return plan.Far
	}
	return plan.Near
}
