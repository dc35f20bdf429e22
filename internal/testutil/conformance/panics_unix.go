//go:build unix

package conformance

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/kernel"
)

func (config Config) panicCases() []Case {
	if strings.HasPrefix(kernel.Name(kernel.Uint8, 1<<20), "c/") {
		return nil // Go cannot recover from a fault in C
	}
	return []Case{{Name: "a-call-panics", Breaks: true, Run: config.panicInACall}, {Name: "a-message-panics", Breaks: true, Run: panicInAMessage}}
}

// panicInACall has the last rank's src fault, as a truncated mapped file does, on each path that a length selects.
// Only that rank asks for a panic. Every rank's call must end, and its Comm then close.
func (config Config) panicInACall(ctx context.Context, c *weft.Comm) error {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(c.Rank() == c.Size()-1))
	for _, n := range []int{32, 200, 4 << 10, min(100<<10, 50*config.MaxLen)} {
		for _, ring := range []bool{false, true} {
			if err := faultAfterAFewCalls(ctx, c, n, ring); err != nil {
				return fmt.Errorf("%d bytes, round a ring %t: %w", n, ring, err)
			}
		}
	}
	return nil
}

var errFault = errors.New("a fault")

func faultAfterAFewCalls(ctx context.Context, parent *weft.Comm, n int, ring bool) error {
	c, err := parent.Split(ctx, 0, 0)
	if err != nil {
		return err
	}
	src, err := unix.Mmap(-1, 0, n, unix.PROT_READ, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return err
	}
	rank, size, dst := c.Rank(), c.Size(), make([]byte, n*c.Size())
	step := func() (err error) {
		defer func() {
			if recover() != nil {
				err = errFault
			}
		}()
		if !ring {
			return weft.AllGather(ctx, c, src, dst)
		}
		if err := weft.SendRecv(ctx, c, src, dst[:n], (rank+1)%size, (rank+size-1)%size); err != nil {
			return err
		}
		return c.Barrier(ctx)
	}
	if err := errors.Join(step(), step(), step(), parent.Barrier(ctx)); err != nil {
		return err
	}
	if rank == size-1 {
		if err := unix.Mprotect(src, unix.PROT_NONE); err != nil {
			return err
		}
	}
	if err := step(); !errors.Is(err, errFault) && !errors.Is(err, weft.ErrPeerLost) || c.Err() == nil {
		return fmt.Errorf("the call gave %s, and Err %s", fmt.Sprint(err), fmt.Sprint(c.Err()))
	}
	return errors.Join(c.Close(), parent.Barrier(ctx), unix.Munmap(src))
}

// panicInAMessage has the last rank's buffer fault, in a short message and a long one, at each end.
func panicInAMessage(ctx context.Context, parent *weft.Comm) error {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	memory, err := unix.Mmap(-1, 0, 100<<10, unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return err
	}
	for _, buffer := range [][]byte{memory[:32], memory} {
		for _, faults := range []call{
			func(ctx context.Context, c *weft.Comm) error { return weft.Send(ctx, c, buffer, 0, 0) },
			func(ctx context.Context, c *weft.Comm) error {
				err := weft.Send(ctx, c, make([]byte, len(buffer)), c.Rank(), 0)
				_, _, recvErr := weft.Recv(ctx, c, buffer, c.Rank(), 0)
				return errors.Join(err, recvErr)
			},
		} {
			if err := hearOfAPanic(ctx, parent, faults); err != nil {
				return fmt.Errorf("%d bytes: %w", len(buffer), err)
			}
		}
	}
	return unix.Munmap(memory)
}

func hearOfAPanic(ctx context.Context, parent *weft.Comm, faults call) error {
	c, err := parent.Split(ctx, 0, 0)
	if err = errors.Join(err, parent.Barrier(ctx)); err != nil {
		return err
	}
	if last := c.Size() - 1; c.Rank() != last {
		err = isLost(c, recvFrom(last, 0)(ctx, c), last)
	} else {
		fault.Guard(func() error { return faults(ctx, c) }, func(result error, _ bool) {
			if !errors.As(result, new(*fault.Panic)) || !errors.Is(c.Err(), fault.ErrPanicked) {
				err = fmt.Errorf("the call gave %s, and Err %s", fmt.Sprint(result), fmt.Sprint(c.Err()))
			}
		})
	}
	return errors.Join(err, parent.Barrier(ctx), c.Close())
}
