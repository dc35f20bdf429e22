package multihost

import (
	"unsafe"

	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/plan"
)

// An envelope is a signature, followed by data if that is small. Larger data follows in a message
// of its own, and nobody makes room for it before checking the signature.
const signatureBytes = int(unsafe.Sizeof(plan.Signature{}))

func signatureAt(envelope unsafe.Pointer) *plan.Signature { return (*plan.Signature)(envelope) }
func contents(envelope unsafe.Pointer) unsafe.Pointer     { return unsafe.Add(envelope, signatureBytes) }

func (g *group) envelopeBytes() int { return signatureBytes + g.tuning.Inline }

// span is part of a staging buffer.
type span struct {
	memory unsafe.Pointer
	bytes  int
}

func (s *staging) span(offset, bytes int) span {
	if bytes == 0 {
		return span{}
	}
	return span{s.at(offset), bytes}
}

// link is what a leader sends to another, and receives from it, in one round.
type link struct {
	out, in                 span
	envelopeOut, envelopeIn Request
	dataOut, dataIn         Request
}

type leader struct {
	links    []link // by host
	operands []unsafe.Pointer
	agreed   bool // the other leaders are known to be in this call
}

func (l *leader) init(hosts int) {
	l.links, l.operands = make([]link, hosts), make([]unsafe.Pointer, hosts)
}

// round has each leader send every other its link's out, and receive its in.
// The first round of a call also checks their signatures.
func (g *group) round() error {
	err := g.runRound()
	for h := range g.leader.links {
		l := &g.leader.links[h]
		g.abandon(&l.envelopeOut, &l.envelopeIn, &l.dataOut, &l.dataIn)
		*l = link{}
	}
	g.leader.agreed = true
	return err
}

func (g *group) runRound() error {
	if err := g.reserve(&g.envelopes, 2*len(g.hosts)*g.envelopeBytes()); err != nil {
		return err
	}
	for _, step := range [...]func(*group, int, *link) error{(*group).post, (*group).open, (*group).finish} {
		// Each leader starts with its next neighbour, so that no host is everyone's first.
		for i := 1; i < len(g.hosts); i++ {
			h := (g.me.host + i) % len(g.hosts)
			if err := step(g, h, &g.leader.links[h]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (g *group) envelopesOf(h int) (out, in unsafe.Pointer) {
	return g.envelopes.at(2 * h * g.envelopeBytes()), g.envelopes.at((2*h + 1) * g.envelopeBytes())
}

func (g *group) post(h int, l *link) error {
	peer := g.hosts[h].ranks[0]
	if !g.leader.agreed {
		out, in := g.envelopesOf(h)
		*signatureAt(out) = g.call.Signature
		bytes := signatureBytes
		if l.out.bytes <= g.tuning.Inline {
			kernel.Copy(contents(out), l.out.memory, l.out.bytes)
			bytes, l.out = bytes+l.out.bytes, span{}
		}
		if err := g.receive(&l.envelopeIn, peer, collectives, in, g.envelopeBytes()); err != nil {
			return err
		}
		if err := g.send(&l.envelopeOut, peer, collectives, out, bytes); err != nil {
			return err
		}
	}
	if l.out.bytes == 0 {
		return nil
	}
	return g.send(&l.dataOut, peer, collectives, l.out.memory, l.out.bytes)
}

func (g *group) open(h int, l *link) error {
	peer := g.hosts[h].ranks[0]
	if !g.leader.agreed {
		if err := g.await(&l.envelopeIn, h); err != nil {
			return err
		}
		out, in := g.envelopesOf(h)
		if *signatureAt(in) != *signatureAt(out) {
			return fault.Mismatch(g.rank, *signatureAt(out), peer, *signatureAt(in))
		}
		if l.in.bytes <= g.tuning.Inline {
			kernel.Copy(l.in.memory, contents(in), l.in.bytes)
			return nil
		}
	}
	if l.in.bytes == 0 {
		return nil
	}
	return g.receive(&l.dataIn, peer, collectives, l.in.memory, l.in.bytes)
}

func (g *group) finish(h int, l *link) error {
	for _, r := range [...]*Request{&l.envelopeOut, &l.dataOut, &l.dataIn} {
		if err := g.await(r, h); err != nil {
			return err
		}
	}
	return nil
}

// await blames all of a host's ranks, since any of them can hold up its leader.
func (g *group) await(r *Request, h int) error {
	for {
		if done, err := g.done(r, g.hosts[h].ranks[0]); done || err != nil {
			return err
		}
		if err := g.waiter.Pause(g.ctx, g.waitFor(g.hosts[h].ranks)); err != nil {
			return err
		}
	}
}
