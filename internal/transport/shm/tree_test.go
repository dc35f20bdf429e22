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

	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/plan"
	"github.com/weftfabric/weft/internal/testutil/expect"
)

func TestEveryRankReportsOnceAndIsReleasedOnce(t *testing.T) {
	for _, size := range append(firstRanks(200)[3:], 512, 513, MaxGoroutines) {
		tree := newTree(size)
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
			if parent != plan.NoRank && !slices.Contains(tree.role(parent).releases, rank) {
				t.Fatalf("%+v: %d waits for %d, which does not release it", tree, rank, parent)
			}
		}
	}
}

// onTree opens the endpoints of a group of goroutines that meets on the tree.
func onTree(t *testing.T, size int) []*endpoint {
	t.Helper()
	return openEndpoints(t, size, Options{Tune: func(t *Tuning, _ int) { t.OwnCPUs = true }})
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

// Every call, at lengths up to the first that does not go inline, on trees of one to three levels.
func TestInlineOnTheTree(t *testing.T) {
	for _, size := range []int{3, 8, 9, 21, 74} {
		ranks := onTree(t, size)
		for kind := range plan.Kind(plan.NumKinds) {
			if !plan.GroupInline.Takes(kind) || kind == plan.Barrier || kind.Ordered() { // those go inline only without data
				continue
			}
			share, outcome := 4, 4 // bytes for each element in a block
			if kind.Scatters() {
				share, outcome = share*size, outcome*size
			}
			if kind.Gathers() {
				outcome *= size
			}
			most := min(mostShare/share, mostOutcome/outcome)
			for i, n := range []int{1, inlineBytes/4 + 1, most, most + 1} {
				root := (size - 1) * i / 3
				expect.NoError(t, errors.Join(eachRank(ranks, func(e *endpoint) error { return checkCall(t.Context(), e.comm.Do, kind, e.rank, root, size, n) })...))
				if ran := ranks[0].comm.Algorithm(); (ran == plan.GroupInline) != (n <= most) {
					t.Errorf("%v of %d elements among %d ranks ran as %v", kind, n, size, ran)
				}
			}
		}
	}
}

// element is such that a float32 sum shows its order.
func element(rank, i int) float32 { return 1 / float32(1+rank*7+i*3) }

// sample is a rank's call with n elements in a block.
func sample(kind plan.Kind, rank, root, size, n int) *plan.Call {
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
	call := &plan.Call{Kind: kind, Type: kernel.Float32, Op: kernel.Add, Src: plan.Slice(src), Dst: plan.Slice(dst)}
	if kind.Rooted() {
		call.Root = root
	}
	if kind == plan.Broadcast {
		call.Dst = call.Src
	}
	if kind.ToRoot() && rank != root {
		call.Dst = plan.Buffer{}
	}
	if kind == plan.Scatter && rank != root {
		call.Src = plan.Buffer{}
	}
	return call
}

func checkCall(ctx context.Context, do func(context.Context, *plan.Call) error, kind plan.Kind, rank, root, size, n int) error {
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
		ranks := onTree(t, size)
		errs := eachRank(ranks, func(e *endpoint) error {
			call := sample(plan.AllReduce, e.rank, 0, size, 1)
			call.Label = &plan.Label{7: 2}
			for range 2 { // so that both of its reports hold the label
				if err := e.comm.Do(t.Context(), call); err != nil {
					return fmt.Errorf("with equal labels: %s", err.Error())
				}
			}
			if e.rank == odd {
				call.Label[7]++
			}
			return e.comm.Do(t.Context(), call)
		})
		for _, err := range errs {
			expect.Error(t, err, fault.ErrMismatch, fmt.Sprintf("rank %d called", odd))
		}
	}
}

// arrive does the start of a barrier, for a rank that then freezes.
func arrive(e *endpoint) {
	e.collective.call.Plan = &plan.Plan{}
	e.epoch++
	e.me.entry.epoch.Store(e.epoch)
}

func TestTheLateRankIsNotItsParent(t *testing.T) {
	const size = 74
	for _, frozen := range []int{0, 8, 9, 64, 72, 73} {
		for _, arrived := range []bool{false, true} {
			ranks := onTree(t, size)
			if arrived {
				arrive(ranks[frozen])
			}
			ctx, cancel := context.WithCancel(t.Context())
			var others sync.WaitGroup
			others.Go(func() {
				eachRank(slices.Delete(slices.Clone(ranks), frozen, frozen+1), func(e *endpoint) error {
					return e.comm.Do(ctx, &plan.Call{Kind: plan.Barrier})
				})
			})
			// The frozen rank's view is the one that no goroutine is using.
			view := ranks[frozen]
			view.epoch = 1
			late := view.collective.Late()
			for start := time.Now(); !slices.Equal(late, []int{frozen}) && time.Since(start) < time.Minute; late = view.collective.Late() {
				time.Sleep(time.Millisecond)
			}
			cancel()
			others.Wait()
			if settled := view.collective.Late(); !slices.Equal(settled, []int{frozen}) {
				t.Errorf("rank %d froze (arrived: %t), but %v are late", frozen, arrived, settled)
			}
		}
	}
}

// The other ranks pass and close, while rank 8 never hands the outcome to its children.
func TestRanksPassAParentThatFroze(t *testing.T) {
	expect.NoError(t, errors.Join(eachRank(onTree(t, 20), func(e *endpoint) error {
		if e.rank == 8 {
			arrive(e)
			return e.collective.barrier.(*treeBarrier).report(t.Context(), true, 0, &inlineData{})
		}
		return errors.Join(e.comm.Do(t.Context(), &plan.Call{Kind: plan.Barrier}), e.comm.Close())
	})...))
}
