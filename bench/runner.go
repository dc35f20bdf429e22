package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"
	"unsafe"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/calls"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/sysmem"
	"github.com/weftfabric/weft/lnc"
)

// runner is one rank's part in a sweep.
type runner struct {
	*sweep
	comm     *weft.Comm
	solo     *weft.Comm // rank 0 alone, for the local calls; nil on the other ranks
	core     *lnc.Core
	src, dst []byte
}

func (s *sweep) run(ctx context.Context, c *weft.Comm) (_ *Report, err error) {
	r := &runner{sweep: s, comm: c}
	// This also keeps every rank from allocating until all have checked that there is room.
	processes := make([]int, c.Size())
	if err := weft.AllGather(ctx, c, []int{os.Getpid()}, processes); err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, r.close()) }()
	if err := r.open(ctx); err != nil {
		return nil, err
	}

	var report *Report
	if c.Rank() == 0 {
		report = &Report{Version: 1, Started: time.Now().UTC().Truncate(time.Second), Machine: thisMachine(), Notes: s.notes, Results: slices.Clone(s.results)}
	}
	ranksAre, done := "processes", 0
	if slices.Min(processes) == slices.Max(processes) {
		ranksAre = "goroutines"
	}
	for _, b := range s.batches {
		// Garbage would otherwise grow as large as the buffers, and be collected during a round.
		if c.Rank() == 0 || ranksAre == "processes" {
			runtime.GC()
		}
		r.progress(done)
		measured, err := r.runBatch(ctx, b)
		if err != nil {
			return nil, err
		}
		for i := 0; report != nil && i < len(measured); i++ {
			measured[i].result.RanksAre = ranksAre
			report.Results[b.results[i]] = measured[i].result
		}
		done += len(b.results)
	}
	r.progress(done)
	// No rank leaves, or frees its buffers, while another is at work.
	return report, c.Barrier(ctx)
}

func (r *runner) progress(done int) {
	if r.Progress != nil && r.comm.Rank() == 0 {
		r.Progress(done, len(r.results))
	}
}

func (r *runner) open(ctx context.Context) (err error) {
	srcBytes, dstBytes := r.bufferBytes, r.bufferBytes
	if slices.ContainsFunc(r.results, func(result Result) bool { return calls.Find(result.Call).Local() }) {
		r.solo, err = r.comm.Split(ctx, -r.comm.Rank(), 0)
		if err != nil {
			return err
		}
	}
	if r.solo != nil {
		srcBytes, dstBytes = max(srcBytes, 2*r.localBytes), max(dstBytes, r.localBytes)
	}
	if r.tileBytes > 0 {
		r.core, err = lnc.Attach(r.comm, lnc.Options{Unchecked: true})
		if err != nil {
			return err
		}
	}
	r.src, err = r.buffer(int(srcBytes))
	if err != nil {
		return err
	}
	r.dst, err = r.buffer(int(dstBytes))
	if err != nil {
		return err
	}
	return r.touchChannels(ctx)
}

func (r *runner) buffer(bytes int) ([]byte, error) {
	if r.Alloc {
		return weft.Alloc[byte](r.comm, bytes)
	}
	p, err := sysmem.Aligned(bytes)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(p), bytes), nil
}

// touchChannels sends enough round the ranks that the first result does not pay for the channels' page faults.
func (r *runner) touchChannels(ctx context.Context) error {
	p := calls.Ring(r.comm.Rank(), r.comm.Size(), 0)
	data := make([]byte, (128<<10)/p.Ranks)
	for range 128 {
		if err := weft.SendRecv(ctx, r.comm, data, data, p.To, p.From); err != nil {
			return err
		}
	}
	return nil
}

func (r *runner) close() (err error) {
	if r.Alloc {
		err = errors.Join(weft.Free(r.comm, r.src), weft.Free(r.comm, r.dst))
	}
	if r.solo != nil {
		err = errors.Join(err, r.solo.Close())
	}
	return err
}

// runBatch returns the finished measurements: on rank 0, one for each of the batch's results.
func (r *runner) runBatch(ctx context.Context, b batch) (all []*measurement, err error) {
	var tiles *calls.Tiles // SBUF may hold only one pair, so the batch shares it
	for _, i := range b.results {
		result := r.results[i]
		call := calls.Find(result.Call)
		if call.Tiles && tiles == nil {
			tiles, err = b.element.NewTiles(r.core, result.Count)
			if err != nil {
				return nil, err
			}
		}
		if !call.Local() || r.solo != nil {
			all = append(all, r.newMeasurement(ctx, b, result, tiles))
		}
	}
	for round := range r.rounds() {
		for _, m := range all {
			if err := m.round(ctx, &r.Config, round); err != nil {
				return nil, fmt.Errorf("%s of %d bytes: %w", m.result.Call, m.result.Size, err)
			}
		}
	}
	for _, m := range all {
		if err := m.finish(ctx); err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(all, func(other *measurement) bool { return other.call.Name == m.call.Unfused }); i >= 0 {
			m.result.FusedSpeedup = medianRatio(all[i].result.RoundsNs, m.result.RoundsNs)
		}
	}
	if tiles != nil {
		err = tiles.Free()
	}
	return all, err
}

func (r *runner) newMeasurement(ctx context.Context, b batch, result Result, tiles *calls.Tiles) *measurement {
	call, comm, src, dst, bind := calls.Find(result.Call), r.comm, r.src, r.dst, b.element.Bind
	if call.Local() {
		comm = r.solo
	}
	if call.Tiles {
		src, dst, bind = tiles.Src, tiles.Dst, tiles.Bind
	}
	m := &measurement{
		Position: calls.Ring(comm.Rank(), comm.Size(), r.Root), result: result, call: call, comm: comm,
		element: b.element, typ: b.element.Type, op: b.op, mask: calls.Bounded(b.element.Type), scale: scaleFor(comm.Size()), block: result.Count * b.element.Size,
	}
	if b.op == kernel.Prod {
		m.mask = calls.Factors(b.element.Type)
	}
	if call.Name == calls.TileUnfused && !m.typ.Float() && m.typ.Size() < 4 {
		m.mask.Keep = 0x3F3F_3F3F_3F3F_3F3F // no sum overflows, where TensorTensor would saturate and the reference wrap
	}
	srcBlocks, dstBlocks := call.Blocks(m.Ranks)
	m.src, m.dst = src[:srcBlocks*m.block], dst[:dstBlocks*m.block]
	if !call.Receives(m.Position) {
		m.dst = nil
	}
	args := calls.Args{Position: m.Position, Comm: comm, Op: b.op, Src: m.src, Dst: m.dst}
	if call.InPlace && call.Sends(m.Position) {
		args.Dst, m.dst = m.src, nil
	}
	m.invoke = bind(ctx, call, args)
	if r.tamper != nil {
		r.tamper(m)
	}
	return m
}
