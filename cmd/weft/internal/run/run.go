// Package run is weft run: it makes one call on every core of an emulated fabric,
// checks each core's result against the portable reference, and reports what the links carried.
package run

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weftfabric/weft/emulator"
	"github.com/weftfabric/weft/fabric"
	"github.com/weftfabric/weft/internal/calls"
	"github.com/weftfabric/weft/internal/sysmem"
)

// ErrCallFailed is matched by an error of the emulated call, which is no fault of the command line.
var ErrCallFailed = errors.New("the call failed")

// core is one core's part in a run.
type core struct {
	calls.Position
	src, dst []byte
	want     iter.Seq[[]byte] // the blocks that dst must hold

	began, ended time.Time
}

func (s Spec) run(ctx context.Context, f *fabric.Fabric, bind calls.Binder) (*Result, error) {
	cores, groups := s.arrange(f)
	available := min(sysmem.Available(), math.MaxInt)
	if err := s.checkMemory(groups, available); err != nil {
		return nil, err
	}
	// Left alone, the collector would let garbage grow as large as the tiles.
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(min(available, debug.SetMemoryLimit(-1))))
	s.prepare(cores, groups)

	traffic, err := emulator.Run(ctx, f, emulator.Options{Unchecked: true}, func(ctx context.Context, on *emulator.Core) error {
		c, comm := &cores[on.All.Rank()], on.All
		if s.Axis != AllCores {
			comm = on.Axis[s.Axis]
		}
		call := bind(ctx, s.Call, calls.Args{Position: c.Position, Comm: comm, Op: s.Op, Src: c.src, Dst: c.dst})
		c.began = time.Now()
		err := call()
		c.ended = time.Now()
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrCallFailed, err)
	}

	r := newResult(traffic)
	r.Cores, r.Groups = len(cores), len(groups)
	var wrong atomic.Int64
	calls.InParallel(len(cores), func(i int) { wrong.Add(s.wrong(&cores[i])) })
	began := slices.MinFunc(cores, func(a, b core) int { return a.began.Compare(b.began) }).began
	for i := range cores {
		c := &cores[i]
		r.Checked += int64(len(c.dst) / s.Element.Size)
		r.Bytes = max(r.Bytes, int64(len(c.src)), int64(len(c.dst)))
		r.Seconds = max(r.Seconds, c.ended.Sub(began).Seconds())
	}
	r.Wrong = wrong.Load()
	return r, nil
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
			c.Position = calls.Ring(rank, len(group), 0)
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
		srcBytes, dstBytes := s.sizes(len(group))
		src, dst := float64(srcBytes), float64(dstBytes)
		for _, c := range group {
			if s.Call.Sends(c.Position) {
				need += src
			}
			if s.Call.Receives(c.Position) {
				need += dst
			}
		}
		need += ranks * coreAllowance
		switch {
		case s.Call.Exchange() && s.Call.Reduces:
			need += 2 * ranks * src // in flight, and each core's own reference
		case s.Call.Exchange():
			need += ranks * src // in flight
		case s.Call.Scans():
			need += ranks * (src + coreAllowance) // each core's own reference, and its partial results
		case s.Call.Folds:
			need += 2*src + ranks*coreAllowance // the group's reference, and the partial results
		case s.Call.Reduces, s.Call.Rooted():
			need += src // the group's reference, or the root's data in flight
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
