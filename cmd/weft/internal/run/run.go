// Package run is weft run: it makes one call on every core of an emulated fabric,
// checks each core's result against the portable reference, and reports what the links carried.
package run

import (
	"context"
	"fmt"
	"math"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weftfabric/weft/emulator"
	"github.com/weftfabric/weft/fabric"
	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/sysmem"
)

// outcome is what one run on one fabric gave.
type outcome struct {
	cores, groups  int
	bytes          int64 // the longest src or dst
	checked, wrong int64 // elements
	elapsed        time.Duration
	traffic        *emulator.Traffic
}

// core is one core's part in a run.
type core struct {
	group    []*core // by rank
	rank     int
	src, dst []byte
	reduced  []byte // the reference's result, if the call reduces

	began, ended time.Time
}

func (c *core) next() int     { return (c.rank + 1) % len(c.group) }
func (c *core) previous() int { return (c.rank + len(c.group) - 1) % len(c.group) }

// caller makes the call. Tests put a faulty one in its place.
type caller func(c *engine.Comm, ctx context.Context, call *engine.Call) error

func (s Spec) run(ctx context.Context, f *fabric.Fabric, do caller) (*outcome, error) {
	cores, groups := s.arrange(f)
	available := min(sysmem.Available(), math.MaxInt)
	if err := s.checkMemory(groups, available); err != nil {
		return nil, err
	}
	// Left alone, the collector would let garbage grow as large as the tiles.
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(min(available, debug.SetMemoryLimit(-1))))
	s.prepare(cores, groups)

	traffic, err := emulator.Run(ctx, f, emulator.Options{}, func(ctx context.Context, on *emulator.Core) error {
		c, comm := &cores[on.All.Rank()], on.All
		if s.Axis != AllCores {
			comm = on.Axis[s.Axis]
		}
		c.began = time.Now()
		err := do((*engine.Comm)(comm), ctx, s.call(c))
		c.ended = time.Now()
		return err
	})
	if err != nil {
		return nil, err
	}

	o := &outcome{cores: len(cores), groups: len(groups), traffic: traffic}
	var wrong atomic.Int64
	inParallel(len(cores), func(i int) { wrong.Add(s.wrong(&cores[i])) })
	began := slices.MinFunc(cores, func(a, b core) int { return a.began.Compare(b.began) }).began
	for i := range cores {
		c := &cores[i]
		o.checked += int64(len(c.dst) / s.Type.Size())
		o.bytes = max(o.bytes, int64(len(c.src)), int64(len(c.dst)))
		o.elapsed = max(o.elapsed, c.ended.Sub(began))
	}
	o.wrong = wrong.Load()
	return o, nil
}

// arrange works out the groups from the fabric alone, so that the emulator's own are checked too.
func (s Spec) arrange(f *fabric.Fabric) (cores []core, groups [][]*core) {
	nodes := f.Nodes()
	cores = make([]core, 2*len(nodes))
	numbers := map[fabric.Node]int{} // of groups, by the first place of their column or row
	for i := range cores {
		var first fabric.Node
		if s.Axis != AllCores {
			first = nodes[i/2]
			mesh, _ := f.Graph().Index(first.Mesh)
			col := first.Chip % f.Graph().Meshes[mesh].Cols
			first.Chip = [2]int{col, first.Chip - col}[s.Axis]
		}
		if _, ok := numbers[first]; !ok {
			numbers[first], groups = len(groups), append(groups, nil)
		}
		groups[numbers[first]] = append(groups[numbers[first]], &cores[i])
	}
	for _, group := range groups {
		for rank, c := range group {
			c.group, c.rank = group, rank
		}
	}
	return cores, groups
}

// coreAllowance is for the emulator's own memory, and for garbage that has yet to be collected.
const coreAllowance = 512 << 10

// memory returns the bytes that a run needs. It is a float since a user may ask for any size.
func (s Spec) memory(groups [][]*core) (need float64) {
	for _, group := range groups {
		ranks := float64(len(group))
		srcLen, dstLen := s.lengths(len(group))
		src, dst := float64(srcLen)*float64(s.Type.Size()), float64(dstLen)*float64(s.Type.Size())
		need += ranks * (src + dst + coreAllowance)
		switch s.Kind {
		case engine.Reduce, engine.Broadcast:
			need -= (ranks - 2) * src // only the root has both buffers
		case engine.SendRecv:
			need += ranks * src // in flight
		case engine.SendRecvReduce:
			need += 2 * ranks * src // in flight, and each core's own reference
		case engine.AllReduce, engine.ReduceScatter:
			need += src
		}
	}
	return need
}

func (s Spec) checkMemory(groups [][]*core, available int64) error {
	need := s.memory(groups)
	if need <= float64(available) {
		return nil
	}
	amount := "over 4 EiB"
	if need < 1<<62 {
		amount = sysmem.Format(int64(need))
	}
	return fmt.Errorf("this run needs %s of memory, and %s is available: lower --bytes", amount, sysmem.Format(available))
}

func (s Spec) prepare(cores []core, groups [][]*core) {
	values, width := newPalette(s.Type), int64(s.Type.Size())
	inParallel(len(cores), func(i int) {
		c := &cores[i]
		src, dst := s.lengths(len(c.group))
		if c.rank != 0 && s.Kind == engine.Broadcast {
			src = 0
		}
		if c.rank != 0 && s.Kind == engine.Reduce {
			dst = 0
		}
		c.src, c.dst = elements(src*width), elements(dst*width)
		values.fill(c.src, s.Op, i, c.rank, len(c.group))
	})
	for _, group := range groups {
		s.expect(group)
	}
	inParallel(len(cores), func(i int) {
		c := &cores[i]
		if s.spoil(c); s.Kind == engine.Broadcast {
			copy(c.dst, c.src)
		}
	})
}

// elements returns memory that is aligned for any element type.
func elements(bytes int64) []byte { return make([]byte, bytes, max(bytes, 16)) }

func (s Spec) call(c *core) *engine.Call {
	if s.Kind == engine.Barrier {
		return &engine.Call{Kind: engine.Barrier}
	}
	call := &engine.Call{Kind: s.Kind, Type: s.Type, Op: s.Op, Src: buffer(s.Type, c.src), Dst: buffer(s.Type, c.dst)}
	if s.Kind == engine.Broadcast {
		call.Src = call.Dst
	}
	if s.Kind.Exchange() {
		call.To, call.From = c.next(), c.previous()
	}
	return call
}

func buffer(t kernel.Type, data []byte) engine.Buffer {
	return engine.Buffer{Ptr: pointerTo(data), Len: len(data) / t.Size()}
}
