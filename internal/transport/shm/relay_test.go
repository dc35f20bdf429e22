package shm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"
	"unsafe"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/testutil/expect"
)

func TestEveryRankReportsOnceAndIsReleasedOnce(t *testing.T) {
	for _, size := range append(firstRanks(200)[3:], 512, 513, MaxGoroutines) {
		for _, rooted := range []bool{false, true} {
			tree := newTree(size, rooted)
			var order []int
			var collect func(rank int)
			collect = func(rank int) {
				order = append(order, rank)
				for _, child := range slices.Concat(tree.role(rank).gathers...) {
					if !slices.Equal(tree.role(child).tells, []int{rank}) {
						t.Fatalf("%+v: %d waits for %d, which does not tell it", tree, rank, child)
					}
					collect(child)
				}
			}
			for _, rank := range tree.top() {
				collect(rank)
			}
			if !slices.Equal(order, firstRanks(size)) {
				t.Fatalf("%+v: the top's reports hold ranks %v", tree, order)
			}
			for rank := range size {
				parent := tree.role(rank).parent
				if parent != engine.NoRank && !slices.Contains(tree.role(parent).releases, rank) {
					t.Fatalf("%+v: %d waits for %d, which does not release it", tree, rank, parent)
				}
			}
		}
	}
}

// onTree opens the endpoints of a group of goroutines that meets on the tree.
func onTree(t *testing.T, size int, rooted bool) []*endpoint {
	t.Helper()
	blocks := &heapBlocks{live: map[uint64]*heapBlock{}}
	shared := world{machine: thisMachine(size, 1, Options{OwnCPUs: true}), sameHeap: true, timeout: time.Minute}
	shared.machine.MixedKernels = rooted
	handle, err := blocks.newBlock(shared.groupBytes(size), size)
	expect.NoError(t, err)
	ranks := make([]*endpoint, size)
	for rank := range ranks {
		w := shared
		w.backend = &heapBackend{heapBlocks: blocks}
		ranks[rank], err = open(&w, handle, firstRanks(size), rank)
		expect.NoError(t, err)
		engine.New(ranks[rank], rank, size) // a transport runs only under a Comm
	}
	return ranks
}

func eachRank(ranks []*endpoint, f func(e *endpoint) error) []error {
	errs := make([]error, len(ranks))
	var running sync.WaitGroup
	for i, e := range ranks {
		running.Go(func() { errs[i] = f(e) })
	}
	running.Wait()
	return errs
}

// Every call, at lengths up to the first that does not ride, on trees of one to three levels.
func TestCargo(t *testing.T) {
	for _, size := range []int{3, 8, 9, 21, 74} {
		for _, rooted := range []bool{false, true} {
			ranks := onTree(t, size, rooted)
			for kind := range engine.Kind(engine.NumKinds) {
				if algorithms[kind] == nil {
					continue
				}
				most := 0
				for ranks[0].collective.cargo(sample(kind, 0, 0, size, most+1)).share > 0 {
					most++
				}
				for i, n := range []int{1, inlineBytes/4 + 1, most, most + 1} {
					root := (size - 1) * i / 3
					expect.NoError(t, errors.Join(eachRank(ranks, func(e *endpoint) error { return checkCall(t.Context(), e.Do, kind, e.rank, root, size, n) })...))
				}
			}
		}
	}
}

// element is such that a float32 sum shows its order.
func element(rank, i int) float32 { return 1 / float32(1+rank*7+i*3) }

// sample is a rank's call with n elements in a block.
func sample(kind engine.Kind, rank, root, size, n int) *engine.Call {
	src, dst := make([]float32, n), make([]float32, n)
	if kind.Scatters() {
		src = make([]float32, n*size)
	}
	if kind.Gathers() {
		dst = make([]float32, n*size)
	}
	for i := range src {
		src[i] = element(rank, i)
	}
	call := &engine.Call{Kind: kind, Type: kernel.Float32, Op: kernel.Add, Src: engine.Slice(src), Dst: engine.Slice(dst)}
	if kind.Rooted() {
		call.Root = root
	}
	if kind == engine.Broadcast {
		call.Dst = call.Src
	}
	if kind.ToRoot() && rank != root {
		call.Dst = engine.Buffer{}
	}
	if kind == engine.Scatter && rank != root {
		call.Src = engine.Buffer{}
	}
	return call
}

func checkCall(ctx context.Context, do func(context.Context, *engine.Call) error, kind engine.Kind, rank, root, size, n int) error {
	call := sample(kind, rank, root, size, n)
	if err := do(ctx, call); err != nil {
		return err
	}
	for i, got := range unsafe.Slice((*float32)(call.Dst.Ptr), call.Dst.Len) {
		at, want := i%n, float32(0)
		if kind.Scatters() {
			at += rank * n
		}
		switch {
		case kind.Reduces():
			for other := range size {
				want += element(other, at)
			}
		case kind.Gathers():
			want = element(i/n, at)
		default:
			want = element(root, at)
		}
		if got != want {
			return fmt.Errorf("%v of %d, root %d, rank %d of %d: element %d is %v, want %v", kind, n, root, rank, size, i, got, want)
		}
	}
	return nil
}

func TestOneBitOfOneLabelIsAMismatchForAll(t *testing.T) {
	const size = 74
	for _, odd := range []int{0, 1, 8, 15, 64, 72, 73} {
		ranks := onTree(t, size, odd%2 == 1)
		errs := eachRank(ranks, func(e *endpoint) error {
			call := sample(engine.AllReduce, e.rank, 0, size, 1)
			call.Label = &engine.Label{7: 2}
			for range 2 { // so that both of its reports hold the label
				if err := e.Do(t.Context(), call); err != nil {
					return fmt.Errorf("with equal labels: %s", err.Error())
				}
			}
			if e.rank == odd {
				call.Label[7]++
			}
			return e.Do(t.Context(), call)
		})
		for _, err := range errs {
			expect.Error(t, err, engine.ErrMismatch, fmt.Sprintf("rank %d called", odd))
		}
	}
}

// arrive does the start of a barrier, for a rank that then freezes.
func arrive(e *endpoint) *engine.Call {
	call := &engine.Call{Kind: engine.Barrier}
	e.epoch++
	e.me.entry.epoch.Store(e.epoch)
	return call
}

func TestTheLateRankIsNotItsRelay(t *testing.T) {
	const size = 74
	for _, frozen := range []int{0, 8, 9, 64, 72, 73} {
		for _, arrived := range []bool{false, true} {
			ranks := onTree(t, size, frozen == 64)
			if arrived {
				arrive(ranks[frozen])
			}
			ctx, cancel := context.WithCancel(t.Context())
			var others sync.WaitGroup
			others.Go(func() {
				eachRank(slices.Delete(slices.Clone(ranks), frozen, frozen+1), func(e *endpoint) error {
					return e.Do(ctx, &engine.Call{Kind: engine.Barrier})
				})
			})
			// The frozen rank's view is the one that no goroutine is using.
			view := ranks[frozen]
			view.epoch = 1
			late := view.collective.late()
			for start := time.Now(); !slices.Equal(late, []int{frozen}) && time.Since(start) < time.Minute; late = view.collective.late() {
				time.Sleep(time.Millisecond)
			}
			cancel()
			others.Wait()
			if settled := view.collective.late(); !slices.Equal(settled, []int{frozen}) {
				t.Errorf("rank %d froze (arrived: %t), but %v are late", frozen, arrived, settled)
			}
		}
	}
}

// The other ranks pass and close, while rank 8 never hands the outcome to its children.
func TestRanksPassAParentThatFroze(t *testing.T) {
	for _, rooted := range []bool{false, true} {
		expect.NoError(t, errors.Join(eachRank(onTree(t, 20, rooted), func(e *endpoint) error {
			if e.rank == 8 {
				return e.collective.report(t.Context(), arrive(e), &cargo{})
			}
			return errors.Join(e.Do(t.Context(), &engine.Call{Kind: engine.Barrier}), e.Close())
		})...))
	}
}
