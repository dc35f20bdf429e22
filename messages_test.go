package weft_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/internal/testutil/ranktest"
)

// bounce sends a message each way, rank 0's first.
func bounce[T float32 | struct{ X, Y float32 }](ctx context.Context, c *weft.Comm, buffer []T, from int) (err error) {
	for turn := 0; turn < 2 && err == nil; turn++ {
		if turn == c.Rank() {
			err = weft.Send(ctx, c, buffer, 1-c.Rank(), 1)
		} else {
			_, _, err = weft.Recv(ctx, c, buffer, from, 1)
		}
	}
	return err
}

func TestMessagesDoNotAllocate(t *testing.T) {
	const runs = 50
	for _, setup := range []ranktest.Setup{ranktest.Goroutines, ranktest.Joined} {
		expect.NoError(t, setup.Run(t, 2, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) (err error) {
			floats, points, peer := make([]float32, 100_000), make([]struct{ X, Y float32 }, 100), 1-c.Rank()
			shared, err := weft.Alloc[float32](c, 1000)
			step := func() {
				err = errors.Join(err, weft.Send(ctx, c, floats[:50], peer, 2),
					bounce(ctx, c, floats[:8], peer), bounce(ctx, c, floats, weft.AnyRank), bounce(ctx, c, points, peer), bounce(ctx, c, shared, peer))
				_, _, overtaken := weft.Recv(ctx, c, floats, peer, weft.AnyTag)
				err = errors.Join(err, overtaken)
			}
			for range runs + c.Rank()*(runs+1) {
				step()
			}
			if c.Rank() == 0 {
				if allocs := testing.AllocsPerRun(runs, step); allocs != 0 {
					t.Errorf("%v: %v allocations in each step", setup, allocs)
				}
			}
			return errors.Join(err, c.Barrier(ctx), weft.Free(c, shared))
		}))
	}
}

func TestManyGoroutinesAskAndAnswer(t *testing.T) {
	const clients, servers, questions = 50, 3, 40
	ranktest.InEachSetup(t, func(t *testing.T, setup ranktest.Setup) {
		expect.NoError(t, setup.Run(t, 2, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) error {
			var all sync.WaitGroup
			defer all.Wait()
			for tag := 0; tag < clients && c.Rank() == 0; tag++ {
				all.Go(func() {
					for i := range questions {
						question := slices.Repeat([]int{tag*questions + i}, i*i*tag/8)
						err := weft.Send(ctx, c, question, 1, tag)
						if answer, _, recvErr := weft.Recv[int](ctx, c, nil, 1, tag); err != nil || recvErr != nil || !slices.Equal(answer, question) {
							t.Errorf("client %d, question %d: %v, %v", tag, i, err, recvErr)
							return
						}
					}
				})
			}
			for range servers * c.Rank() {
				all.Go(func() {
					for err := error(nil); !errors.Is(err, weft.ErrPeerLost); {
						question, envelope, recvErr := weft.Recv[int](ctx, c, nil, weft.AnyRank, weft.AnyTag)
						if err = recvErr; err == nil {
							err = weft.Send(ctx, c, question, envelope.From, envelope.Tag)
						}
						if err != nil && !errors.Is(err, weft.ErrPeerLost) {
							t.Error(err)
							return
						}
					}
				})
			}
			return nil
		}))
	})
}

func TestMessagesOnNoComm(t *testing.T) {
	for _, c := range []*weft.Comm{nil, {}} {
		_, _, err := weft.Recv[byte](t.Context(), c, nil, 0, 0)
		expect.Error(t, err, nil, "the Comm is nil")
		expect.Error(t, weft.Send[byte](t.Context(), c, nil, 0, 0), nil, "the Comm is nil")
	}
}

func TestAManagerOfAThousandGoroutines(t *testing.T) {
	const size = 1000
	expect.NoError(t, weft.Run(t.Context(), size, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) error {
		if c.Rank() != 0 {
			return weft.Send(ctx, c, []int{c.Rank()}, 0, 0)
		}
		heard := make([]string, size)
		for range 2 * (size - 1) {
			got, envelope, err := weft.Recv[int](ctx, c, nil, weft.AnyRank, 0)
			heard[envelope.From] += fmt.Sprint(got, errors.Is(err, weft.ErrPeerLost))
		}
		for rank := 1; rank < size; rank++ {
			if want := fmt.Sprintf("[%d] false[] true", rank); heard[rank] != want {
				return fmt.Errorf("heard %q of rank %d, want its message and then its loss", heard[rank], rank)
			}
		}
		return nil
	}))
}

// BenchmarkBacklog times a message that a rank sends and receives behind others, each with its own tag.
func BenchmarkBacklog(b *testing.B) {
	for _, backlog := range []int{0, 1, 100_000} {
		for name, from := range map[string]int{"named": 0, "any": weft.AnyRank} {
			b.Run(fmt.Sprintf("backlog=%d/rank=%s", backlog, name), func(b *testing.B) {
				expect.NoError(b, weft.Run(b.Context(), 1, weft.Options{Timeout: time.Minute}, func(ctx context.Context, c *weft.Comm) (err error) {
					buffer := make([]float32, 8)
					step := func() {
						err = errors.Join(err, weft.Send(ctx, c, buffer, 0, 0))
						_, _, recvErr := weft.Recv(ctx, c, buffer, from, 0)
						err = errors.Join(err, recvErr)
					}
					for tag := range backlog {
						err = errors.Join(err, weft.Send(ctx, c, buffer, 0, 1+tag))
					}
					step()
					runtime.GC()
					for b.Loop() {
						step()
					}
					return err
				}))
			})
		}
	}
}
