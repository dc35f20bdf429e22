//go:build linux && amd64 && cgo

package main

import (
	"context"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/bench/peers/exchange/rival"
)

// The names under which samples are kept.
const (
	weftSlices   = "slices"
	weftAlloc    = "alloc"
	goroutines   = "goroutines"
	channel      = "channel"
	weftUnequal  = "unequal"
	weftEven     = "even"
	mpiOwn       = "mpi"
	mpiUnfused   = "mpi-sendrecv"
	bareCached   = "bare-cached"
	bareStreamed = "bare-streamed"
	bareBuffers  = "bare-two-buffers"
	bareBarrier  = "bare-barrier"
)

var allContenders = []string{weftSlices, weftAlloc, goroutines, channel, weftUnequal, weftEven, mpiOwn, mpiUnfused, bareCached, bareStreamed, bareBuffers, bareBarrier}

// part is one call of a step, with a rank's buffers for blocks of n elements.
type part struct {
	*call
	buffers
	n     int
	spare []float32 // which a call in place leaves unused
}

// parts returns the calls of a step. The first has its buffers cut from b.
func (c *call) parts(b buffers, n, rank, size int) []part {
	parts := []part{{c, c.buffers(b, n, rank, size), n, b.dst}}
	for _, s := range c.then {
		parts = append(parts, s.parts(ordinary(s.bytes/4*size), s.bytes/4, rank, size)...)
	}
	return parts
}

// contender is one rank's part in one way to take steps of one size.
type contender struct {
	name  string
	parts []part
	steps func(steps int) error
}

// withRival is a contender whose loop is in C.
func withRival[How rival.Form | rival.Scheme](name string, loop func(How, int, []rival.Part), how How, parts []part) contender {
	var forC []rival.Part
	for _, p := range parts {
		forC = append(forC, rival.Part{Call: p.mpi, N: p.n, Shortened: p.shortened, Src: p.src, Dst: p.dst, Spare: p.spare})
	}
	return contender{name, parts, func(steps int) error {
		loop(how, steps, forC)
		return nil
	}}
}

func withWeft(ctx context.Context, name string, comm *weft.Comm, parts []part) contender {
	at := place{rank: comm.Rank(), size: comm.Size(), received: make([]int, comm.Size())}
	for to := range at.size {
		at.counts = append(at.counts, parts[0].count(parts[0].n, at.rank, to, at.size))
	}
	scale := scaleFor(at.size)
	return contender{name, parts, func(steps int) error {
		for at.step, at.root, at.fewer = 0, 0, 0; at.step < steps; at.step++ {
			for i := range parts {
				p := &parts[i]
				if err := p.weft(ctx, comm, &p.buffers, &at); err != nil {
					return err
				}
				switch {
				case len(p.src) != len(p.dst):
					nextBlocks(p.src, p.dst, scale, kFor(at.rank, at.step))
				case p.passes(at.rank, at.step):
					next(p.src, p.dst, scale, kFor(at.rank, at.step))
				}
			}
			if at.root++; at.root == at.size {
				at.root = 0
			}
			if at.fewer++; at.fewer == rival.Lengths {
				at.fewer = 0
			}
		}
		return nil
	}}
}

// contenders returns all that can take the steps of a call on blocks of n elements.
func (w *worker) contenders(ctx context.Context, c *call, n int) []contender {
	parts := c.parts(w.slices, n, w.Rank, w.Size)
	all := []contender{withWeft(ctx, weftSlices, w.comm, parts)}
	if c.even != nil {
		return append(all, withWeft(ctx, weftEven, w.comm, c.even.parts(w.slices, n, w.Rank, w.Size)),
			withWeft(ctx, weftUnequal, w.comm, c.withUnequalCounts().parts(w.slices, n, w.Rank, w.Size)))
	}
	if c == fused {
		all = append(all, withWeft(ctx, weftAlloc, w.comm, c.parts(w.allocated, n, w.Rank, w.Size)), contender{name: goroutines, parts: parts})
	}
	if c == messagePingPong && n == len(byValue{}) {
		all = append(all, contender{name: goroutines, parts: parts}, contender{name: channel, parts: overChannels().parts(w.slices, n, w.Rank, w.Size)})
	}
	pair := w.Size == 2
	if w.mpi != nil {
		all = append(all, withRival(mpiOwn, w.mpi.Steps, rival.Own, parts))
		if pair && c.mpi == rival.Allreduce {
			all = append(all, withRival(mpiUnfused, w.mpi.Steps, rival.Unfused, parts))
		}
	}
	if pair && w.BareRing && c != messageStream {
		all = append(all, withRival(bareCached, w.bare.Steps, rival.CachedRing, parts), withRival(bareStreamed, w.bare.Steps, rival.StreamedRing, parts))
	}
	if pair && c == inPlace {
		all = append(all, withRival(bareBuffers, w.bare.Steps, rival.TwoBuffers, parts))
	}
	if crowded(w.Size) && 4*n == w.Cells[0].Bytes {
		all = append(all, withRival(bareBarrier, w.bare.Steps, rival.Barrier, parts))
	}
	return all
}
