package multihost

import (
	"cmp"
	"slices"
	"time"
	"unsafe"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/plan"
)

// An exchange involves its partners only, so it goes straight between them and not through their leaders.
// The sender posts an envelope and the receiver its bare signature, and each checks the other's.

func (g *group) exchange() error {
	near, far := g.call.Call(), g.call.Call()
	near.To, far.To = g.divide(g.call.To)
	near.From, far.From = g.divide(g.call.From)
	switch {
	case far.To == plan.NoRank && far.From == plan.NoRank:
		return g.onHost(&near)
	case near.To == plan.NoRank && near.From == plan.NoRank:
		return g.exchangeAcross(&far)
	}
	return g.exchangeBothWays(&near, &far)
}

// divide returns a partner as a rank of this host or as one of another, and NoRank for the other.
func (g *group) divide(rank int) (near, far int) {
	if rank == plan.NoRank || g.members[rank].host != g.me.host {
		return plan.NoRank, rank
	}
	return g.members[rank].local, plan.NoRank
}

// slots is how many chunks of one side are in flight, so that copying one overlaps the transfer of another.
const slots = 2

// side is the progress of sending or of receiving.
type side struct {
	peer                    int
	out, in                 unsafe.Pointer // envelopes
	envelopeOut, envelopeIn Request
	matched                 bool
	bytes, begun, finished  int // of the data that is not inline
	chunks                  [slots]Request
	staging                 *staging
	spill                   engine.Spill // the chunks to send from begun on, if they have had to make room
}

func (s *side) over() bool {
	return s.peer == plan.NoRank || s.matched && s.envelopeOut == 0 && s.finished == s.bytes
}

// remindAfter is how long a partner may take to answer before it is told that this rank is waiting.
const remindAfter = 100 * time.Millisecond

func (g *group) exchangeAcross(call *plan.Call) error {
	send, recv := side{peer: call.To, staging: &g.work}, side{peer: call.From, staging: &g.wire}
	defer func() {
		for _, s := range [...]*side{&send, &recv} {
			g.abandon(&s.envelopeOut, &s.envelopeIn)
			for i := range s.chunks {
				g.abandon(&s.chunks[i])
			}
		}
	}()
	if err := g.postExchange(call, &send, &recv); err != nil {
		return err
	}
	for reminded := false; ; {
		sendBefore, recvBefore := send, recv
		if err := g.stepSend(call, &send); err != nil {
			return err
		}
		if err := g.stepReceive(call, &recv, &send); err != nil {
			return err
		}
		late := make([]int, 0, 2)
		for _, s := range [...]*side{&send, &recv} {
			if !s.over() && !slices.Contains(late, s.peer) {
				late = append(late, s.peer)
			}
		}
		if len(late) == 0 {
			g.waiter.Progressed()
			return nil
		}
		if send != sendBefore || recv != recvBefore {
			g.waiter.Progressed()
			if err := g.interrupted(); err != nil {
				return cmp.Or(g.waiter.Stop(g.ctx, g.waitFor(late)), err)
			}
		}
		if g.waiter.Quiet() >= remindAfter && !reminded {
			reminded = true
			mine := fault.Side{Rank: g.rank, Signature: g.call.Signature, To: g.call.To, From: g.call.From}
			for _, peer := range late {
				g.notify(peer, notice{Waiting: &mine})
			}
		}
		if err := g.waiter.Pause(g.ctx, g.waitFor(late)); err != nil {
			return err
		}
	}
}

func (g *group) chunkBytes() int { return g.tuning.Segment / slots }

func (g *group) postExchange(call *plan.Call, send, recv *side) error {
	if err := g.reserve(&g.exchangeEnvelopes, 4*g.envelopeBytes()); err != nil {
		return err
	}
	width := call.Type.Size()
	send.bytes, recv.bytes = call.Src.Len*width, call.Dst.Len*width
	for i, s := range [...]*side{send, recv} {
		if s.peer == plan.NoRank {
			s.bytes = 0
			continue
		}
		s.out, s.in = g.exchangeEnvelopes.at(2*i*g.envelopeBytes()), g.exchangeEnvelopes.at((2*i+1)*g.envelopeBytes())
		*signatureAt(s.out) = g.call.Signature
		outward, inward, bytes := backward, forward, signatureBytes
		if s == send {
			outward, inward = forward, backward
		}
		if s.bytes <= g.tuning.Inline {
			if s == send {
				kernel.Copy(contents(s.out), call.Src.Ptr, s.bytes)
				bytes += s.bytes
			}
			s.bytes = 0
		} else if err := g.reserve(s.staging, min(s.bytes, g.tuning.Segment)); err != nil {
			return err
		}
		if err := g.receive(&s.envelopeIn, s.peer, inward, s.in, g.envelopeBytes()); err != nil {
			return err
		}
		if err := g.send(&s.envelopeOut, s.peer, outward, s.out, bytes); err != nil {
			return err
		}
	}
	return nil
}

// match looks for the partner's envelope, and checks it when it has come.
func (g *group) match(s *side, sender, receiver unsafe.Pointer) (justNow bool, err error) {
	if _, err := g.done(&s.envelopeOut, s.peer); err != nil || s.matched {
		return false, err
	}
	s.matched, err = g.done(&s.envelopeIn, s.peer)
	if err != nil || !s.matched {
		return false, err
	}
	if !signatureAt(sender).Feeds(signatureAt(receiver)) {
		return false, fault.Mismatch(g.rank, *signatureAt(s.out), s.peer, *signatureAt(s.in))
	}
	return true, nil
}

// chunkAt returns the request and the buffer of the chunk that starts at an offset of a side's data.
func (g *group) chunkAt(s *side, offset int) (*Request, span) {
	slot := offset / g.chunkBytes() % slots
	return &s.chunks[slot], s.staging.span(slot*g.chunkBytes(), min(g.chunkBytes(), s.bytes-offset))
}

func (g *group) hasFreeSlot(s *side) bool {
	return s.begun < s.bytes && s.begun-s.finished < slots*g.chunkBytes()
}

func (g *group) stepSend(call *plan.Call, s *side) error {
	if s.over() {
		return nil
	}
	for g.hasFreeSlot(s) {
		r, chunk := g.chunkAt(s, s.begun)
		if s.spill.Bytes() > 0 {
			s.spill.Pop(unsafe.Slice((*byte)(chunk.memory), chunk.bytes))
		} else {
			kernel.Copy(chunk.memory, unsafe.Add(call.Src.Ptr, s.begun), chunk.bytes)
		}
		if err := g.send(r, s.peer, forward, chunk.memory, chunk.bytes); err != nil {
			return err
		}
		s.begun += chunk.bytes
	}
	if _, err := g.match(s, s.out, s.in); err != nil || s.finished == s.bytes {
		return err
	}
	r, chunk := g.chunkAt(s, s.finished)
	done, err := g.done(r, s.peer)
	if done {
		s.finished += chunk.bytes
	}
	return err
}

func (g *group) stepReceive(call *plan.Call, s, send *side) error {
	if s.over() {
		return nil
	}
	justNow, err := g.match(s, s.in, s.out)
	if err != nil || !s.matched {
		return err
	}
	if s.bytes == 0 {
		if justNow {
			consume(call, 0, span{contents(s.in), call.Dst.Len * call.Type.Size()})
		}
		return nil
	}
	for g.hasFreeSlot(s) {
		r, chunk := g.chunkAt(s, s.begun)
		if err := g.receive(r, s.peer, forward, chunk.memory, chunk.bytes); err != nil {
			return err
		}
		s.begun += chunk.bytes
	}
	if s.finished == s.bytes {
		return nil
	}
	r, chunk := g.chunkAt(s, s.finished)
	if done, err := g.done(r, s.peer); !done || err != nil {
		return err
	}
	// In place, an element must have left before its replacement arrives.
	if next := send.begun + send.spill.Bytes(); call.Src.Ptr == call.Dst.Ptr && next < min(s.finished+chunk.bytes, send.bytes) {
		if send.matched {
			return nil
		}
		room, err := send.spill.Push(min(g.chunkBytes(), send.bytes-next))
		if err != nil {
			return err
		}
		kernel.Copy(unsafe.Pointer(&room[0]), unsafe.Add(call.Src.Ptr, next), len(room))
	}
	consume(call, s.finished, chunk)
	s.finished += chunk.bytes
	return nil
}

// consume puts received bytes into the result, at an offset.
func consume(call *plan.Call, offset int, data span) {
	dst := unsafe.Add(call.Dst.Ptr, offset)
	if call.Kind.Reduces() {
		kernel.Reduce(call.Type, call.Op, dst, unsafe.Add(call.Src.Ptr, offset), data.memory, data.bytes/call.Type.Size())
	} else {
		kernel.Copy(dst, data.memory, data.bytes)
	}
}
