package shm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/kernel"
)

// Join returns one rank's Comm when all size ranks have joined under the same name.
func Join(ctx context.Context, name string, rank, size int, opts Options) (*engine.Comm, error) {
	switch {
	case ctx == nil:
		return nil, errors.New("the context is nil")
	case name == "":
		return nil, errors.New("the name is empty")
	case size < 1 || size > MaxProcesses:
		return nil, fmt.Errorf("a group has 1 to %d process ranks, not %d", MaxProcesses, size)
	case rank < 0 || rank >= size:
		return nil, fmt.Errorf("rank %d is not one of the %d ranks", rank, size)
	case kernel.Err() != nil:
		return nil, kernel.Err()
	}
	return join(ctx, name, newHello(rank, size), opts)
}

func join(ctx context.Context, name string, me hello, opts Options) (*engine.Comm, error) {
	h := &processHost{heldOpen: -1}
	h.retain()
	joinedHere.Add(1)
	defer h.release() //nolint:errcheck // either the group holds on, or there is a better error

	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
		return nil, os.NewSyscallError("pipe", err)
	}
	h.heldOpen = pipe[1]
	r := rendezvous{name: name, me: me, opts: opts, patience: engine.Patience(opts.Timeout), host: h, lifeline: pipe[0]}
	defer unix.Close(pipe[0])
	formed, err := r.meet(ctx)
	if err != nil {
		return nil, err
	}
	w := &world{host: h, machine: formed.Machine, patience: r.patience}
	g, err := openGroup(w, formed.Block, firstRanks(me.Size), me.Rank)
	if err != nil {
		return nil, err
	}
	h.claim.yieldWhen(func() bool { return g.header.failed.Load()|g.header.departures.Load() != 0 || h.dead() != 0 })
	g.freeName = h.claim.drop
	return engine.New(g, me.Rank, me.Size), nil
}

// processHost is the host of a process rank.
type processHost struct {
	*arena
	claim *claim

	// Each rank holds the only write end of a pipe, and everyone the read end, which hangs up however
	// the rank's process ends. Unlike a pid, that works across pid namespaces and is never reused.
	heldOpen  int
	lifelines []int

	groups atomic.Int32
}

// These two are spelt out because, under the race detector, Go 1.26's wrapper for a method promoted
// through a pointer leaks a shadow stack frame on each call.

func (h *processHost) address(p unsafe.Pointer, bytes int) uint64 { return h.arena.address(p, bytes) }

func (h *processHost) resolve(address uint64, bytes int) (unsafe.Pointer, error) {
	return h.arena.resolve(address, bytes)
}

func (h *processHost) dead() uint64 {
	var polls [MaxProcesses]unix.PollFd
	for rank, fd := range h.lifelines {
		polls[rank].Fd = int32(fd)
	}
	if n, _ := unix.Poll(polls[:len(h.lifelines)], 0); n <= 0 {
		return 0 // an interrupted look is made again after the next nap
	}
	var dead uint64
	for rank := range h.lifelines {
		if polls[rank].Revents&unix.POLLHUP != 0 {
			dead |= 1 << rank
		}
	}
	return dead
}

func (h *processHost) broke() { h.poisoned.Store(true) }

func (h *processHost) retain() { h.groups.Add(1) }

func (h *processHost) release() error {
	if h.groups.Add(-1) > 0 {
		return nil
	}
	joinedHere.Add(-1)
	h.claim.drop()
	closeAll(h.lifelines)
	if h.heldOpen >= 0 {
		_ = unix.Close(h.heldOpen)
	}
	if h.arena == nil {
		return nil
	}
	return h.close()
}

func closeAll(fds []int) {
	for _, fd := range fds {
		if fd >= 0 {
			_ = unix.Close(fd)
		}
	}
}
