package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"
	"unsafe"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/sysmem"
	"github.com/weftfabric/weft/lnc"
)

// sweep is one rank's run of a plan.
type sweep struct {
	*plan
	comm     *weft.Comm
	solo     *weft.Comm // rank 0 alone, for the local calls; nil on the other ranks
	core     *lnc.Core
	src, dst []byte
}

func (p *plan) run(ctx context.Context, c *weft.Comm) (_ *Report, err error) {
	s := &sweep{plan: p, comm: c}
	// This also keeps every rank from allocating until all have checked that there is room.
	processes := make([]int, c.Size())
	if err := weft.AllGather(ctx, c, []int{os.Getpid()}, processes); err != nil {
		return nil, err
	}
	defer func() {
		if closeErr := s.close(); err == nil {
			err = closeErr
		}
	}()
	if err := s.open(ctx); err != nil {
		return nil, err
	}

	var report *Report
	if c.Rank() == 0 {
		report = &Report{Version: 1, Started: time.Now().UTC().Truncate(time.Second), Machine: thisMachine(), Notes: p.notes, Results: slices.Clone(p.results)}
	}
	ranksAre, done := "processes", 0
	if slices.Min(processes) == slices.Max(processes) {
		ranksAre = "goroutines"
	}
	for _, h := range p.heats {
		// Garbage would otherwise grow as large as the buffers, and be collected during a round.
		if c.Rank() == 0 || ranksAre == "processes" {
			runtime.GC()
		}
		s.progress(done)
		trials, err := s.runHeat(ctx, h)
		if err != nil {
			return nil, err
		}
		for i := 0; report != nil && i < len(trials); i++ {
			trials[i].result.RanksAre = ranksAre
			report.Results[h.results[i]] = trials[i].result
		}
		done += len(h.results)
	}
	s.progress(done)
	// No rank leaves, or frees its buffers, while another is at work.
	return report, c.Barrier(ctx)
}

func (s *sweep) progress(done int) {
	if s.Progress != nil && s.comm.Rank() == 0 {
		s.Progress(done, len(s.results))
	}
}

func (s *sweep) open(ctx context.Context) (err error) {
	srcBytes, dstBytes := s.bufferBytes, s.bufferBytes
	if slices.ContainsFunc(s.results, func(r Result) bool { return calls[r.Call].local() }) {
		if s.solo, err = s.comm.Split(ctx, -s.comm.Rank(), 0); err != nil {
			return err
		}
	}
	if s.solo != nil {
		srcBytes, dstBytes = max(srcBytes, 2*s.localBytes), max(dstBytes, s.localBytes)
	}
	if s.tileBytes > 0 {
		if s.core, err = lnc.Attach(s.comm, lnc.Options{}); err != nil {
			return err
		}
	}
	if s.src, err = s.buffer(int(srcBytes)); err != nil {
		return err
	}
	if s.dst, err = s.buffer(int(dstBytes)); err != nil {
		return err
	}
	return s.touchChannels(ctx)
}

func (s *sweep) buffer(bytes int) ([]byte, error) {
	if s.Alloc {
		return weft.Alloc[byte](s.comm, bytes)
	}
	p, err := sysmem.Aligned(bytes)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(p), bytes), nil
}

// touchChannels sends enough round the ranks that the first result does not pay for the channels' page faults.
func (s *sweep) touchChannels(ctx context.Context) error {
	rank, ranks := s.comm.Rank(), s.comm.Size()
	data := make([]byte, (128<<10)/ranks)
	for range 128 {
		if err := weft.SendRecv(ctx, s.comm, data, data, (rank+1)%ranks, (rank+ranks-1)%ranks); err != nil {
			return err
		}
	}
	return nil
}

func (s *sweep) close() (err error) {
	if s.Alloc {
		err = errors.Join(weft.Free(s.comm, s.src), weft.Free(s.comm, s.dst))
	}
	if s.solo != nil {
		err = errors.Join(err, s.solo.Close())
	}
	return err
}

// runHeat returns the finished trials: on rank 0, one for each of the heat's results.
func (s *sweep) runHeat(ctx context.Context, h heat) ([]*trial, error) {
	binder := binders[h.typ](s.core)
	var trials []*trial
	for _, i := range h.results {
		if t := s.newTrial(h, s.results[i]); t != nil {
			if err := binder.bind(ctx, t); err != nil {
				return nil, err
			}
			trials = append(trials, t)
		}
	}
	for round := range s.rounds() {
		for _, t := range trials {
			if err := t.round(ctx, &s.Config, round); err != nil {
				return nil, fmt.Errorf("%s of %d bytes: %w", t.result.Call, t.result.Size, err)
			}
		}
	}
	for _, t := range trials {
		if err := t.finish(ctx); err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(trials, func(u *trial) bool { return u.result.Call == t.call.unfused }); i >= 0 {
			t.result.FusedSpeedup = medianRatio(trials[i].result.RoundsNs, t.result.RoundsNs)
		}
	}
	return trials, binder.release()
}

// newTrial returns nil for a call in which this rank has no part.
func (s *sweep) newTrial(h heat, r Result) *trial {
	t := &trial{result: r, call: calls[r.Call], comm: s.comm, typ: h.typ, op: h.op, root: s.Root, block: r.Count * h.typ.Size()}
	if t.call.local() {
		if t.comm = s.solo; t.comm == nil {
			return nil
		}
	}
	t.data = newData(h.typ, t.comm.Size())
	if !t.call.tiles {
		src, dst := t.call.blocks(t.comm.Rank(), t.comm.Size(), t.root)
		t.src, t.dst = s.src[:src*t.block], s.dst[:dst*t.block]
	}
	return t
}
